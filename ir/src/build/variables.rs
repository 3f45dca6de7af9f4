//! Mutable variables. Within a block each is just its last value, and [`crate::ssa`] joins the blocks.

use cranelift_entity::EntityRef;

use super::{Caller, FunctionBuilder};
use crate::arrange::Fate;
use crate::ssa::{Access, Lists, Variable, Variables};
use crate::{Block, Cfg, Instruction, Local, Opcode, Result, Type, Value};

/// A variable of a function that may be assigned any number of times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mutable(Variable);

/// The last access of a variable.
#[derive(Clone, Copy, Debug)]
struct Latest {
    block: Block,
    value: Value,
}

/// The variables of a body under construction.
#[derive(Debug)]
pub(super) struct Mutables {
    variables: Variables,
    latest: Vec<Latest>,
    /// Each write of another block's value, which must dominate it.
    distant_writes: Vec<(Local, Block, Caller)>,
}

impl Mutables {
    pub fn new(capacity: usize) -> Self {
        let variables = Variables { types: Vec::with_capacity(capacity / 4), accesses: Lists::new(8, capacity) };
        Self { variables, latest: Vec::with_capacity(capacity / 4), distant_writes: Vec::new() }
    }

    /// Follows the renumbering of the locals.
    pub fn renumber(&mut self, values: &[Value]) {
        let local = |old: Local| values[old.index()].as_local().expect("every local has stayed");
        for (_, access) in self.variables.accesses.all_mut() {
            *access = match *access {
                Access::Read(old) => Access::Read(local(old)),
                Access::Write(value) => Access::Write(value.as_local().map_or(value, |old| local(old).into())),
            };
        }
        self.distant_writes.iter_mut().for_each(|write| write.0 = local(write.0));
    }
}

impl FunctionBuilder<'_> {
    /// A new variable, which is assigned `initial` here.
    #[track_caller]
    pub fn variable(&mut self, initial: Value) -> Mutable {
        let ty = self.type_of(initial);
        let variable = Mutable(Variable::new(self.mutables.latest.len()));
        self.parent.check_type(ty);
        self.mutables.variables.types.push(ty);
        self.mutables.latest.push(Latest { block: self.current_block(), value: initial });
        self.set(variable, initial);
        variable
    }

    #[inline]
    #[track_caller]
    fn latest(&mut self, Mutable(variable): Mutable) -> Option<(Latest, Type)> {
        self.require(variable.index() < self.mutables.latest.len(), "this variable is not of this function");
        Some((*self.mutables.latest.get(variable.index())?, self.mutables.variables.types[variable.index()]))
    }

    /// The value that a variable has here.
    #[track_caller]
    pub fn get(&mut self, variable: Mutable) -> Value {
        let (block, Some((latest, ty))) = (self.current_block(), self.latest(variable)) else { return Value::NULL };
        if latest.block == block {
            return latest.value;
        }
        // Until the body is finished, the read is a load from nowhere.
        let value = self.push(Instruction::new(Opcode::Load, ty), &[Value::NULL]);
        let read = Access::Read(Local::new(self.body.locals.len() - 1));
        self.mutables.variables.accesses.push(block, (variable.0, read));
        self.mutables.latest[variable.0.index()] = Latest { block, value };
        value
    }

    /// Assigns a variable.
    #[track_caller]
    pub fn set(&mut self, variable: Mutable, value: Value) {
        let (block, Some((_, ty))) = (self.current_block(), self.latest(variable)) else { return };
        self.check_open();
        if self.type_of(value) != ty {
            return self.parent.mistake.note("the value does not have the variable's type");
        }
        if let Some(local) = value.as_local()
            && self.body.locals.get(local.index()).is_some_and(|it| it.block != block)
        {
            self.mutables.distant_writes.push((local, block, self.parent.mistake.caller()));
        }
        self.mutables.variables.accesses.push(block, (variable.0, Access::Write(value)));
        self.mutables.latest[variable.0.index()] = Latest { block, value };
    }

    /// Takes the variables out of a verified body, and gives the fates that bring it back to its form.
    pub(super) fn resolve_variables(&mut self, cfg: &Cfg) -> Result<Vec<Fate>> {
        for &(local, block, caller) in self.mutables.distant_writes.iter().filter(|it| cfg.is_reachable(it.1)) {
            let home = self.body.block_of(local);
            let is_invoke = self.body.instruction(local).opcode == Opcode::Invoke;
            let start = if is_invoke { self.body.successors(home)[0] } else { home };
            if !cfg.dominates(start, block) || (is_invoke && !crate::verify::returns_alone(&self.body, cfg, home)) {
                return Err(caller.error("the value is not defined on every path to this assignment".into()));
            }
        }
        let Some(mut fates) = self.mutables.variables.resolve(&mut self.body, cfg) else {
            return Ok(self.keep_variables_in_memory());
        };
        if !self.mutables.latest.is_empty() {
            self.body.remove_unused(&mut fates);
        }
        Ok(fates)
    }

    /// Gives each variable a slot, which a block loads as it starts and stores as it ends.
    fn keep_variables_in_memory(&mut self) -> Vec<Fate> {
        let Variables { types, accesses } = std::mem::replace(&mut self.mutables, Mutables::new(0)).variables;
        let mut fates = self.body.usual_fates();
        for block in self.body.blocks() {
            fates[self.body.terminator(block).index()] = Fate::Trailing;
        }
        let slots: Vec<_> = types.iter().map(|&ty| self.alloca(ty)).collect();
        fates.resize(self.body.local_count(), Fate::Leading);
        let mut written = vec![None; types.len()];
        for block in self.body.blocks() {
            for (variable, access) in accesses.of(block) {
                let (slot, written) = (slots[variable.index()], &mut written[variable.index()]);
                match (access, *written) {
                    (Access::Read(read), Some((writer, value))) if writer == block => {
                        // It stays an instruction, since `value` may be a read whose fate is still open.
                        self.body.locals[read.index()].instruction.opcode = Opcode::Freeze;
                        self.body.operands[self.body.locals[read.index()].operands.start as usize] = value;
                    }
                    (Access::Read(read), _) => {
                        self.body.operands[self.body.locals[read.index()].operands.start as usize] = slot;
                    }
                    (Access::Write(value), _) => {
                        *written = Some((block, value));
                        self.append(Instruction::new(Opcode::Store, Type::VOID), &[value, slot], block);
                    }
                }
            }
        }
        fates.resize(self.body.local_count(), Fate::Kept);
        fates
    }
}
