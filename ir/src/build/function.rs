//! A body under construction: its blocks, its mutable variables, and how it is finished.
//!
//! Blocks may be filled in any order. Finishing sorts the instructions, verifies them, and turns variables into phis.

use cranelift_entity::EntityRef;

use super::{ConstantBuilder, ModuleBuilder};
use crate::arrange::Fate;
use crate::body::{BlockData, LocalData, Name, Origin};
use crate::constants::Span;
use crate::global::Definition;
use crate::verify::Verifier;
use crate::{
    Align, AttributeFlags, Block, Body, Cfg, Function, GlobalId, GlobalKind, Instruction, Local, Module, Opcode,
    Position, Result, Type, Value,
};

/// About how many bytes of text an instruction takes, which is how the sizes of bodies are told.
const TEXT_PER_LOCAL: usize = 60;

/// A variable of a function that may be assigned any number of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mutable {
    slot: Value,
    ty: Type,
}

/// Appends instructions to the blocks of one function.
#[derive(Debug)]
#[must_use = "the function is defined by `finish`"]
pub struct FunctionBuilder<'a> {
    pub(super) parent: &'a mut ModuleBuilder,
    pub(super) body: Body,
    /// `None` if there is no such function to define.
    function: Option<GlobalId>,
    current: Block,
    is_terminated: Vec<bool>,
    /// The `alloca`s that go to the start of the entry block.
    slots: Vec<Local>,
}

impl<'a> FunctionBuilder<'a> {
    #[track_caller]
    pub(super) fn new(parent: &'a mut ModuleBuilder, function: Option<GlobalId>) -> Self {
        let mut this = Self {
            parent,
            body: Body::default(),
            function,
            current: Block::ENTRY,
            is_terminated: Vec::new(),
            slots: Vec::new(),
        };
        this.new_block();
        let module = &this.parent.module;
        let parameters =
            function.and_then(|id| module.types.signature(module[id].value_type)).map(|it| it.parameters.clone());
        for &ty in parameters.iter().flatten() {
            this.append(Instruction::new(Opcode::Argument, ty), &[], Block::ENTRY);
        }
        this.body.argument_count = this.body.locals.len() as u32;
        this
    }

    /// The module, in which more can be declared.
    pub fn module(&mut self) -> &mut ModuleBuilder {
        self.parent
    }

    /// Makes the constants of this body.
    pub fn constants(&mut self) -> ConstantBuilder<'_> {
        let ModuleBuilder { module, mistake } = self.parent;
        ConstantBuilder {
            pool: &mut self.body.constants,
            types: &module.types,
            global_count: module.globals.len(),
            mistake,
        }
    }

    /// See [`ConstantBuilder::int`].
    #[track_caller]
    pub fn int(&mut self, ty: Type, number: impl Into<i128>) -> Value {
        self.constants().int(ty, number)
    }

    /// See [`ConstantBuilder::float`].
    #[track_caller]
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constants().float(ty, number)
    }

    /// The parameter with an index.
    #[track_caller]
    pub fn parameter(&mut self, index: usize) -> Value {
        let exists = self.require(index < self.body.argument_count as usize, "the function has no such parameter");
        if exists { Local::new(index).into() } else { Value::NULL }
    }

    /// The type of a value of this body.
    #[inline]
    #[track_caller]
    pub fn type_of(&mut self, value: Value) -> Type {
        let ty = match value.as_local().and_then(|local| self.body.locals.get(local.index())) {
            Some(local) => Some(local.instruction.ty),
            None => self.constants().type_of(value),
        };
        self.require(ty != Some(Type::VOID), "this instruction has no result to use");
        ty.unwrap_or(Type::VOID)
    }

    /// An empty block.
    pub fn new_block(&mut self) -> Block {
        self.body.blocks.push(BlockData {
            locals: Span::default(),
            successors: Span::default(),
            name: Name::Number(0),
        });
        self.is_terminated.push(false);
        Block::new(self.body.blocks.len() - 1)
    }

    /// The block that instructions are appended to.
    pub fn current_block(&self) -> Block {
        self.current
    }

    /// Appends to another block from now on.
    #[track_caller]
    pub fn switch_to(&mut self, block: Block) {
        if self.check_block(block) {
            self.current = block;
        }
    }

    /// Room for one value in the frame, which lasts as long as the call, wherever this stands.
    #[track_caller]
    pub fn alloca(&mut self, ty: Type) -> Value {
        self.alloca_aligned(ty, Align::BYTE)
    }

    /// The same, with at least this alignment.
    #[track_caller]
    pub fn alloca_aligned(&mut self, ty: Type, align: Align) -> Value {
        let (instruction, one) = (self.allocation(ty), self.int(Type::I32, 1));
        let slot =
            self.append(Instruction { align: instruction.align.max(align), ..instruction }, &[one], Block::ENTRY);
        self.slots.push(slot);
        slot.into()
    }

    /// A new variable, which is assigned `initial` here.
    #[track_caller]
    pub fn variable(&mut self, initial: Value) -> Mutable {
        let ty = self.type_of(initial);
        let variable = Mutable { slot: self.alloca(ty), ty };
        self.store(initial, variable.slot);
        variable
    }

    /// The value that a variable has here.
    #[track_caller]
    pub fn get(&mut self, variable: Mutable) -> Value {
        self.load(variable.ty, variable.slot)
    }

    /// Assigns a variable.
    #[track_caller]
    pub fn set(&mut self, variable: Mutable, value: Value) {
        let is_same = self.type_of(value) == variable.ty;
        self.require(is_same, "the value does not have the variable's type");
        self.store(value, variable.slot);
    }

    #[inline]
    #[track_caller]
    pub(super) fn require(&mut self, holds: bool, what: &str) -> bool {
        self.parent.mistake.require(holds, what)
    }

    #[track_caller]
    pub(super) fn check_block(&mut self, block: Block) -> bool {
        self.require(block.index() < self.body.blocks.len(), "this block is not of this function")
    }

    #[inline]
    #[track_caller]
    pub(super) fn append_operands(&mut self, operands: &[Value]) -> Span {
        for &operand in operands {
            self.type_of(operand);
        }
        self.body.operands.extend_from_slice(operands);
        Span::since(self.body.operands.len() - operands.len(), &self.body.operands)
    }

    #[track_caller]
    pub(super) fn append(&mut self, instruction: Instruction, operands: &[Value], block: Block) -> Local {
        let operands = self.append_operands(operands);
        self.body.locals.push(LocalData { instruction, operands, block });
        self.body.origins.push(Origin::new(Position::NONE));
        self.body.callers.push(self.parent.mistake.caller());
        Local::new(self.body.locals.len() - 1)
    }

    /// Appends to the current block.
    #[track_caller]
    pub(super) fn push(&mut self, instruction: Instruction, operands: &[Value]) -> Value {
        let is_open = !self.is_terminated[self.current.index()] || instruction.opcode == Opcode::Phi;
        self.require(is_open, "the block has already ended");
        self.append(instruction, operands, self.current).into()
    }

    #[track_caller]
    pub(super) fn terminate(&mut self, instruction: Instruction, operands: &[Value], successors: &[Block]) -> Value {
        let value = self.push(instruction, operands);
        for &block in successors {
            self.check_block(block);
        }
        let body = &mut self.body;
        body.targets.extend_from_slice(successors);
        body.blocks[self.current.index()].successors =
            Span::since(body.targets.len() - successors.len(), &body.targets);
        self.is_terminated[self.current.index()] = true;
        value
    }

    /// Defines the function, or gives the first mistake in the module so far.
    #[track_caller]
    pub fn finish(mut self) -> Result<()> {
        if let Some(block) = self.is_terminated.iter().position(|&ends| !ends) {
            self.parent
                .mistake
                .note(format_args!("block {block} does not end in a terminator such as `ret` or `jump`"));
        }
        let function = self.function.filter(|&function| self.parent.header(function).is_some());
        self.parent.mistake.result()?;
        let mut fates = self.body.usual_fates();
        self.slots.iter().for_each(|slot| fates[slot.index()] = Fate::Leading);
        self.body.arrange(&fates);
        let outcome = install(&mut self.parent.module, function.expect("else there is a mistake"), self.body);
        self.parent.mistake.first = outcome.clone().err();
        outcome
    }
}

fn install(module: &mut Module, id: GlobalId, mut body: Body) -> Result<()> {
    let header = module[id].as_function().expect("it was checked to be a function");
    let signature = module.types.signature(module[id].value_type).expect("a function has a signature");
    let mut cfg = Cfg::default();
    cfg.compute(&body);
    number(&mut body);
    Verifier::default().function(Function { module, id, header, signature, body: &body, cfg: &cfg })?;
    if !module[header.attributes].has(AttributeFlags::OPT_NONE) {
        crate::promote::promote(module, &mut body, &cfg);
        number(&mut body);
    }
    let length = (body.local_count() * TEXT_PER_LOCAL) as u32;
    if let GlobalKind::Function(header) = &mut module.globals[id].kind {
        header.definition =
            Some(Definition { parameters: Vec::new(), start: Position::NONE, length, block_addresses: Vec::new() });
    }
    module.built.insert(id, (body, cfg));
    Ok(())
}

/// Names the arguments, the blocks and the results as the text form would.
fn number(body: &mut Body) {
    let mut numbers = (0..).map(Name::Number);
    let mut next = || numbers.next().expect("there are more numbers than locals");
    body.arguments().for_each(|argument| body.origins[argument.index()].name = next());
    for block in body.blocks() {
        body.blocks[block.index()].name = next();
        for local in body.instructions(block).filter(|local| body.locals[local.index()].instruction.ty != Type::VOID) {
            body.origins[local.index()].name = next();
        }
    }
}
