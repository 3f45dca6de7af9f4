//! The builder's variables, against an interpreter.

use seldag::ir::{Block, FunctionBuilder, IntPredicate, ModuleBuilder, Mutable, Opcode, Type};
use seldag::jit::Jit;

use crate::get;

/// `to = 3 * left + right`, or with no `right` a plain copy.
type Statement = (usize, usize, Option<usize>);

/// Blocks that each take one step from a budget, and go to their first successor if some bit of it is set.
struct Program {
    variable_count: usize,
    blocks: Vec<(Vec<Statement>, [usize; 2])>,
}

impl Program {
    fn interpret(&self, mut steps: i64) -> i64 {
        let (mut values, mut block): (Vec<i64>, _) = ((0..self.variable_count as i64).collect(), 0);
        while let Some((statements, successors)) = self.blocks.get(block).filter(|_| steps > 0) {
            for &(to, left, right) in statements {
                values[to] = right.map_or(values[left], |it| values[left].wrapping_mul(3).wrapping_add(values[it]));
            }
            steps -= 1;
            block = successors[usize::from(steps & 1 << (block % 12) == 0)];
        }
        values.into_iter().fold(0, |sum, value| sum.wrapping_mul(3).wrapping_add(value))
    }

    /// If `is_scattered`, every block is filled in two goes.
    fn build(&self, body: &mut FunctionBuilder<'_>, is_scattered: bool) {
        let steps = body.parameter(0);
        let (steps, [zero, one, three]) = (body.variable(steps), [0, 1, 3].map(|it| body.int(Type::I64, it)));
        let numbers: Vec<_> = (0..self.variable_count).map(|index| body.int(Type::I64, index as u64)).collect();
        let variables: Vec<Mutable> = numbers.into_iter().map(|number| body.variable(number)).collect();
        let starts: Vec<Block> = (0..=self.blocks.len()).map(|_| body.new_block()).collect();
        let exit = starts[self.blocks.len()];
        let combine = |body: &mut FunctionBuilder<'_>, left, right: Mutable| {
            let (product, right) = (body.binary(Opcode::Mul, left, three), body.get(right));
            body.binary(Opcode::Add, product, right)
        };
        let fill = |body: &mut FunctionBuilder<'_>, index: usize, is_first_half: bool| {
            let statements = &self.blocks[index].0;
            let (first, second) = statements.split_at(if is_scattered { statements.len() / 2 } else { 0 });
            body.switch_to(starts[index]);
            for &(to, left, right) in if is_first_half { first } else { second } {
                let left = body.get(variables[left]);
                let value = right.map_or(left, |right| combine(body, left, variables[right]));
                body.set(variables[to], value);
            }
        };
        body.jump(starts[0]);
        (0..self.blocks.len()).for_each(|index| fill(body, index, true));
        for (index, (_, successors)) in self.blocks.iter().enumerate().rev() {
            fill(body, index, false);
            let (before, mask, choice) = (body.get(steps), body.int(Type::I64, 1 << (index % 12)), body.new_block());
            let left = body.binary(Opcode::Sub, before, one);
            body.set(steps, left);
            let bit = body.binary(Opcode::And, left, mask);
            let is_set = body.icmp(IntPredicate::Ne, bit, zero);
            body.switch(left, choice, &[(0, exit)]);
            body.switch_to(choice);
            body.branch(is_set, starts[successors[0]], starts[successors[1]]);
        }
        body.switch_to(exit);
        let sum = variables.iter().fold(zero, |sum, &variable| combine(body, sum, variable));
        body.ret(sum);
    }

    /// Says whether the variables were kept in memory.
    fn check(&self, jit: &Jit, is_scattered: bool) -> bool {
        let mut module = ModuleBuilder::new();
        let function = module.declare_function("f", Type::I64, &[Type::I64]);
        let mut body = module.define(function);
        self.build(&mut body, is_scattered);
        body.finish().unwrap();
        let module = module.finish().unwrap();
        let function = get::<fn(i64) -> i64>(&jit.add(&module).unwrap(), "f");
        [1, 2, 37, 5000].into_iter().for_each(|steps| assert_eq!(function.call(steps), self.interpret(steps)));
        module.print().unwrap().contains("alloca")
    }

    fn random(random: &mut fastrand::Rng, variable_count: usize, block_count: usize) -> Self {
        let mut block = |index: usize| {
            let (length, other) = (random.usize(..5), random.usize(..block_count));
            let mut variable = || random.usize(..variable_count);
            let statements = (0..length).map(|it| (variable(), variable(), (it % 3 != 1).then(&mut variable)));
            (statements.collect(), [if index % 7 == 6 && block_count < 20 { other } else { index + 1 }, other])
        };
        Self { variable_count, blocks: (0..block_count).map(&mut block).collect() }
    }
}

#[test]
fn variables_hold_their_values_in_any_control_flow() {
    let (jit, mut random) = (Jit::new().unwrap(), fastrand::Rng::with_seed(1));
    for round in 0..60 {
        assert!(!Program::random(&mut random, 1 + round % 5, 1 + round % 13).check(&jit, round % 2 == 0));
    }
}

#[test]
fn variables_that_need_too_many_phis_stay_in_memory() {
    let program = Program::random(&mut fastrand::Rng::with_seed(1), 1500, 800);
    assert!(program.check(&Jit::new().unwrap(), true));
}
