//! A function's blocks, values and calls.
//!
//! A phi is a mutable variable, which each predecessor assigns. A function that leads to a barrier is translated in the
//! place of each call, so that a kernel's own function holds all its barriers.

use rspirv::spirv::{FunctionParameterAttribute, Op};
use rustc_hash::FxHashMap;
use seldag_ir::{Block, FunctionBuilder, GlobalId, MAX_NESTING, ModuleBuilder, Mutable, Result, Type, Value};

use super::barriers::Resumption;
use super::globals::Place;
use super::group::Group;
use super::{Translator, linkage};
use crate::WorkItem;
use crate::module::{Id, Instruction};

/// What an id stands for.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub value: Value,
    /// In a kernel with barriers: its number among the values that may have to be kept across one.
    pub kept: Option<usize>,
}

/// The ids of one SPIR-V function, at one call if it is translated in place.
#[derive(Default)]
pub(super) struct Frame {
    values: FxHashMap<Id, Binding>,
    blocks: FxHashMap<Id, Block>,
    phis: FxHashMap<Id, Mutable>,
    /// For each label, the variables that its block assigns as it ends, each with its value.
    assignments: FxHashMap<Id, Vec<(Mutable, Id)>>,
    label: Id,
    /// Where a return goes, and the variable of its result.
    exit: Option<(Block, Option<Mutable>)>,
}

/// The translation of one IR function.
pub(super) struct Body<'t, 'a> {
    pub shared: &'t mut Translator<'a>,
    pub ir: FunctionBuilder<'t>,
    /// The instruction in hand.
    pub it: Instruction<'a>,
    pub item: Value,
    /// In a kernel's own function.
    pub group: Option<Group>,
    pub resumption: Option<Resumption>,
    frame: Frame,
    composites: FxHashMap<Id, Value>,
    /// How deep calls and operations on constants are nested.
    depth: u32,
}

impl<'t, 'a> Body<'t, 'a> {
    pub fn new(
        shared: &'t mut Translator<'a>,
        builder: &'t mut ModuleBuilder,
        global: GlobalId,
        it: Instruction<'a>,
        item: usize,
    ) -> Self {
        let mut ir = builder.define(global);
        let item = ir.parameter(item);
        Self {
            shared,
            ir,
            it,
            item,
            group: None,
            resumption: None,
            frame: Frame::default(),
            composites: FxHashMap::default(),
            depth: 0,
        }
    }

    /// Defines a function that takes the work-item and then its own parameters.
    pub fn define(
        shared: &'t mut Translator<'a>,
        builder: &'t mut ModuleBuilder,
        global: GlobalId,
        function: Instruction<'a>,
    ) -> Result<()> {
        let count = shared.parameters(function).count();
        let mut body = Self::new(shared, builder, global, function, 0);
        let arguments: Vec<_> =
            (1..=count).map(|index| Binding { value: body.ir.parameter(index), kept: None }).collect();
        body.function(function, &arguments)?;
        body.ir.finish()
    }

    pub fn ty(&self, id: Id) -> Result<Type> {
        self.shared.ty(id, self.it)
    }

    /// The value of an id here.
    pub fn value(&mut self, id: Id) -> Result<Value> {
        if let Some(&binding) = self.frame.values.get(&id) {
            return Ok(self.read(binding));
        }
        let module = self.shared.module;
        match (self.shared.variables.get(&id), module.defined_as(id, Op::SpecConstantOp)) {
            (Some(&Place::BuiltIn(offset)), _) => Ok(self.item_address(offset)),
            (Some(&Place::Local(offset)), _) => {
                let memory = self.item_field(Type::PTR, std::mem::offset_of!(WorkItem, local_memory));
                Ok(self.offset(memory, offset))
            }
            (_, Some(it)) if self.shared.integer(id).is_none() && it.offset < self.it.offset => {
                let op = Op::from_u32(it.word(0)).expect("the operand was checked");
                self.nested(|this| this.compute(Instruction { op, words: &it.words[1..], ..it }))
            }
            _ => self.shared.constant(id, self.it, &mut self.ir.constants(), &mut self.composites, 0),
        }
    }

    pub fn operand(&mut self, index: usize) -> Result<Value> {
        self.value(self.it.word(index))
    }

    /// The values of the first `N` operands.
    pub fn operands<const N: usize>(&mut self) -> Result<[Value; N]> {
        let mut values = [Value::NULL; N];
        for (index, value) in values.iter_mut().enumerate() {
            *value = self.operand(index)?;
        }
        Ok(values)
    }

    pub fn values(&mut self, ids: &[Id]) -> Result<Vec<Value>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    /// Does some work for another instruction, and comes back to the one in hand.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.it;
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(outer.error("calls that reach a barrier, or operations on constants, nest too deep"));
        }
        let result = work(self)?;
        self.depth -= 1;
        self.start(outer).map(|()| result)
    }

    fn start(&mut self, it: Instruction<'a>) -> Result<()> {
        self.ir.module().check()?;
        self.it = it;
        self.ir.module().mark(it.offset);
        let budget = self.shared.budget.checked_sub(1 + it.words.len());
        self.shared.budget = budget.ok_or_else(|| it.error("the module grows too much when it is translated"))?;
        Ok(())
    }

    /// Translates a function from the current block on. A return goes to `exit`, with the result in the variable.
    pub fn inline(
        &mut self,
        function: Instruction<'a>,
        arguments: &[Binding],
        exit: (Block, Option<Mutable>),
    ) -> Result<()> {
        let outer = std::mem::replace(&mut self.frame, Frame { exit: Some(exit), ..Frame::default() });
        self.nested(|this| this.function(function, arguments))?;
        self.frame = outer;
        Ok(())
    }

    fn function(&mut self, function: Instruction<'a>, arguments: &[Binding]) -> Result<()> {
        let parameters: Vec<_> = self.shared.parameters(function).collect();
        if parameters.len() != arguments.len() {
            return Err(self.it.error("the callee takes another number of arguments"));
        }
        for (&parameter, &argument) in parameters.iter().zip(arguments) {
            self.start(parameter)?;
            self.frame.values.insert(parameter.id, argument);
            self.expect_type(argument.value)?;
            if self.shared.has_attribute(parameter, FunctionParameterAttribute::ByVal) {
                let copy = self.private_copy(parameter.id)?;
                self.bind(copy)?;
            }
        }
        let instructions =
            self.shared.module.after(function).skip(parameters.len()).take_while(|it| it.op != Op::FunctionEnd);
        for it in instructions.clone().filter(|it| matches!(it.op, Op::Label | Op::Phi)) {
            self.start(it)?;
            if it.op == Op::Label {
                self.frame.blocks.insert(it.id, self.ir.new_block());
                continue;
            }
            let variable = self.blank_variable(it.ty)?;
            self.frame.phis.insert(it.id, variable);
            it.words
                .chunks(2)
                .for_each(|pair| self.frame.assignments.entry(pair[1]).or_default().push((variable, pair[0])));
        }
        let first = instructions
            .clone()
            .find(|it| it.op == Op::Label)
            .ok_or_else(|| function.error("the function has no body"))?;
        self.jump(self.frame.blocks[&first.id]);
        instructions.into_iter().try_for_each(|it| self.instruction(it))
    }

    fn blank_variable(&mut self, ty: Id) -> Result<Mutable> {
        let ty = self.ty(ty)?;
        let blank = self.ir.constants().poison(ty);
        Ok(self.ir.variable(blank))
    }

    fn expect_type(&mut self, value: Value) -> Result<()> {
        self.ir.module().check()?;
        if self.ir.type_of(value) == self.ty(self.it.ty)? {
            Ok(())
        } else {
            Err(self.it.error("its operands do not give its result type"))
        }
    }

    /// Gives the instruction in hand its result.
    pub fn bind(&mut self, value: Value) -> Result<()> {
        self.expect_type(value)?;
        let binding = self.keep(value);
        self.frame.values.insert(self.it.id, binding);
        Ok(())
    }

    fn instruction(&mut self, it: Instruction<'a>) -> Result<()> {
        self.start(it)?;
        match it.op {
            Op::Label => {
                self.frame.label = it.id;
                self.ir.switch_to(self.frame.blocks[&it.id]);
                Ok(())
            }
            Op::Phi => {
                let value = self.ir.get(self.frame.phis[&it.id]);
                self.bind(value)
            }
            Op::Branch | Op::BranchConditional | Op::Switch | Op::Return | Op::ReturnValue | Op::Unreachable => {
                self.terminator()
            }
            Op::Nop
            | Op::Line
            | Op::NoLine
            | Op::LoopMerge
            | Op::SelectionMerge
            | Op::LifetimeStart
            | Op::LifetimeStop => Ok(()),
            Op::Undef | Op::AssumeTrueKHR => Ok(()),
            Op::FunctionCall => self.call()?.map_or(Ok(()), |value| self.bind(value)),
            Op::ExtInst => self.extended()?.map_or(Ok(()), |value| self.bind(value)),
            _ if it.id == 0 => self.effect(),
            _ => self.compute(it).and_then(|value| self.bind(value)),
        }
    }

    /// The result of an instruction that is no call and no phi.
    fn compute(&mut self, it: Instruction<'a>) -> Result<Value> {
        self.start(it)?;
        for family in [Self::arithmetic, Self::memory, Self::composite, Self::conversion, Self::atomic] {
            if let Some(value) = family(self)? {
                return Ok(value);
            }
        }
        Err(it.error(super::types::unsupported(it.op)))
    }

    fn block(&self, label: Id) -> Result<Block> {
        self.frame
            .blocks
            .get(&label)
            .copied()
            .ok_or_else(|| self.it.error(format_args!("%{label} is no label of this function")))
    }

    pub fn jump(&mut self, to: Block) {
        self.note_edges(&[to]);
        self.ir.jump(to);
    }

    fn terminator(&mut self) -> Result<()> {
        let it = self.it;
        for (variable, id) in self.frame.assignments.remove(&self.frame.label).unwrap_or_default() {
            let value = self.value(id)?;
            self.ir.set(variable, value);
        }
        match (it.op, self.frame.exit) {
            (Op::Branch, _) => self.jump(self.block(it.word(0))?),
            (Op::BranchConditional, _) => {
                let (condition, targets) = (self.operand(0)?, [self.block(it.word(1))?, self.block(it.word(2))?]);
                self.note_edges(&targets);
                self.ir.branch(condition, targets[0], targets[1]);
            }
            (Op::Switch, _) => {
                let (selector, default) = (self.operand(0)?, self.block(it.word(1))?);
                let words = self.ir.type_of(selector).int_bits().unwrap_or(32).div_ceil(32) as usize;
                let number =
                    |words: &[u32]| words.iter().rev().fold(0, |number, &word| number << 32 | i128::from(word));
                let cases = it
                    .from(2)
                    .chunks_exact(words + 1)
                    .map(|case| Ok((number(&case[..words]), self.block(case[words])?)));
                let cases = cases.collect::<Result<Vec<_>>>()?;
                self.note_edges(&cases.iter().map(|case| case.1).chain([default]).collect::<Vec<_>>());
                self.ir.switch(selector, default, &cases);
            }
            (Op::Unreachable, _) => self.ir.unreachable(),
            (_, exit) => {
                let result = (it.op == Op::ReturnValue).then(|| self.operand(0)).transpose()?;
                match (exit, result) {
                    (None, _) => self.ir.ret(result),
                    (Some((block, None)), None) => self.jump(block),
                    (Some((block, Some(variable))), Some(result)) => {
                        self.ir.set(variable, result);
                        self.jump(block);
                    }
                    _ => return Err(it.error("this does not return the function's result type")),
                }
            }
        }
        Ok(())
    }

    fn call(&mut self) -> Result<Option<Value>> {
        let (it, module) = (self.it, self.shared.module);
        let callee =
            module.defined_as(it.word(0), Op::Function).ok_or_else(|| it.error("the callee is no function"))?;
        let (arguments, is_void) = (self.values(it.from(1))?, self.ty(it.ty)? == Type::VOID);
        if let Some((name, true)) = linkage(module, callee.id) {
            if name == "printf" {
                return self.printf(it.from(1)).map(Some);
            }
            return self.import(&name, &arguments);
        }
        if !self.shared.waiting.contains(&callee.id) {
            let global = self.shared.declare_function(callee, None, self.ir.module())?;
            let item = self.item_address(0);
            let result = self.ir.call(global, &[&[item], &arguments[..]].concat());
            return Ok((!is_void).then_some(result));
        }
        let (after, result) = (self.ir.new_block(), (!is_void).then(|| self.blank_variable(it.ty)).transpose()?);
        let arguments: Vec<_> = arguments.into_iter().map(|value| self.keep(value)).collect();
        self.inline(callee, &arguments, (after, result))?;
        self.ir.switch_to(after);
        Ok(result.map(|variable| self.ir.get(variable)))
    }
}
