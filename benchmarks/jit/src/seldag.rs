//! A program through seldag's builder.

use ::seldag::ir::{FunctionBuilder, IntPredicate, ModuleBuilder, Mutable, Opcode, Type, Value};
use ::seldag::jit::{Jit, JitModule};

use crate::Entry;
use crate::program::{Operator, Program, Statement, VARIABLES};

pub struct Compiler {
    jit: Jit,
    /// As in the other JIT, nothing is freed.
    modules: Vec<JitModule>,
}

impl Compiler {
    pub fn new() -> Self {
        Self { jit: Jit::new().unwrap(), modules: Vec::new() }
    }

    pub fn compile(&mut self, program: &Program) -> Entry {
        let mut module = ModuleBuilder::new();
        let function = module.declare_function("f", Type::I64, &[Type::PTR, Type::I64]);
        let mut body = module.define(function);
        let rounds = body.parameter(1);
        let variables: [Mutable; VARIABLES + 1] = std::array::from_fn(|_| body.variable(rounds));
        let (again, done) = (body.new_block(), body.new_block());
        body.jump(again);
        body.switch_to(again);
        build(&program.0, &variables, &mut body);
        let (counter, one, zero) = (body.get(variables[VARIABLES]), body.int(Type::I64, 1), body.int(Type::I64, 0));
        let counter = body.binary(Opcode::Sub, counter, one);
        body.set(variables[VARIABLES], counter);
        let goes_on = body.icmp(IntPredicate::Ne, counter, zero);
        body.branch(goes_on, again, done);
        body.switch_to(done);
        let result = body.get(variables[0]);
        body.ret(result);
        body.finish().unwrap();
        let module = self.jit.add(&module.finish().unwrap()).unwrap();
        // SAFETY: the function has this signature, and the module has no constructor and is kept.
        let entry = unsafe { std::mem::transmute::<*mut u8, Entry>(module.address("f").unwrap()) };
        self.modules.push(module);
        entry
    }
}

fn cell_address(cell: usize, body: &mut FunctionBuilder<'_>) -> Value {
    let (cells, index) = (body.parameter(0), body.int(Type::I64, cell as i64));
    body.element_pointer(Type::I64, cells, &[index])
}

fn build(statements: &[Statement], variables: &[Mutable], body: &mut FunctionBuilder<'_>) {
    for statement in statements {
        let (to, opcode, left, right) = match *statement {
            Statement::Compute { to, operator, left, right } => {
                let opcode = match operator {
                    Operator::Add => Opcode::Add,
                    Operator::Subtract => Opcode::Sub,
                    Operator::Multiply => Opcode::Mul,
                    Operator::Xor => Opcode::Xor,
                };
                (to, opcode, left, body.get(variables[right]))
            }
            Statement::Mix { to, from, amount } => {
                let (from, amount) = (body.get(variables[from]), body.int(Type::I64, amount));
                (to, Opcode::Xor, to, body.binary(Opcode::LShr, from, amount))
            }
            Statement::Load { to, cell } => {
                let address = cell_address(cell, body);
                (to, Opcode::Add, to, body.load(Type::I64, address))
            }
            Statement::Store { from, cell } => {
                let (value, address) = (body.get(variables[from]), cell_address(cell, body));
                body.store(value, address);
                continue;
            }
            Statement::If { mask, body: ref inner } => {
                let (counter, mask, zero) =
                    (body.get(variables[VARIABLES]), body.int(Type::I64, mask), body.int(Type::I64, 0));
                let bit = body.binary(Opcode::And, counter, mask);
                let (holds, then, after) = (body.icmp(IntPredicate::Eq, bit, zero), body.new_block(), body.new_block());
                body.branch(holds, then, after);
                body.switch_to(then);
                build(inner, variables, body);
                body.jump(after);
                body.switch_to(after);
                continue;
            }
        };
        let left = body.get(variables[left]);
        let result = body.binary(opcode, left, right);
        body.set(variables[to], result);
    }
}
