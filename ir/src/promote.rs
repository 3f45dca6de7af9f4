//! Turns plain `alloca`s into SSA values.
//!
//! A variable is a scalar or a vector in the entry block that is only loaded and stored whole. Phis go on the iterated
//! dominance frontier of its stores (Cytron and others, 1991), one walk of the dominator tree gives each load its value,
//! and phis that nothing needs go again. Where that would take more than linear work, the body stays as it is.

use cranelift_entity::EntityRef;

use crate::arrange::Fate;
use crate::body::{LocalData, Name, Origin};
use crate::constants::Span;
use crate::{Block, Body, Cfg, Constant, Flags, Instruction, Local, Module, Opcode, Ordering, Position, Type, Value};

/// How many entries of frontiers and operands of phis there may be for each instruction.
const WORK_PER_LOCAL: usize = 64;

/// Indexes the variables. They keep the numbers of their `alloca`s.
type Variable = usize;

/// Promotes the variables of a verified body. Its control flow does not change.
pub(crate) fn promote(module: &Module, body: &mut Body, cfg: &Cfg) {
    let Some(types) = find_variables(module, body) else { return };
    let mut promotion = Promotion { module, body, cfg, types };
    if let Some(phis) = promotion.place_phis() {
        promotion.rename(&phis);
    }
}

fn is_lifetime_marker(module: &Module, body: &Body, local: Local) -> bool {
    let name = body.operands(local)[0].as_global().and_then(|callee| module[callee].intrinsic_name());
    name.is_some_and(|name| name.starts_with("lifetime."))
}

/// The type of each local of the entry block that is a variable, unless there is none.
fn find_variables(module: &Module, body: &Body) -> Option<Vec<Option<Type>>> {
    let type_of = |local: Local| {
        let operation = body.operation(local);
        let is_single = operation.opcode == Opcode::Alloca && body.constants.int(operation.operands[0]) == Some(1);
        is_single.then(|| operation.element_type()).filter(|ty| ty.is_scalar_or_vector())
    };
    let last = body.instructions(Block::ENTRY).rfind(|&local| type_of(local).is_some())?;
    let mut types: Vec<_> = (0..=last.index()).map(|index| type_of(Local::new(index))).collect();
    let mut count = types.iter().flatten().count();
    for user in (0..body.local_count()).map(Local::new) {
        let operation = body.operation(user);
        for (position, operand) in operation.operands.iter().enumerate() {
            let Some(entry @ &mut Some(ty)) = operand.as_local().and_then(|it| types.get_mut(it.index())) else {
                continue;
            };
            let is_plain = operation.ordering == Ordering::NotAtomic && !operation.flags.contains(Flags::VOLATILE);
            let is_allowed = match operation.opcode {
                Opcode::Load => is_plain && operation.ty == ty,
                Opcode::Store => is_plain && position == 1 && body.type_of(operation.operands[0]) == ty,
                opcode => opcode == Opcode::Call && is_lifetime_marker(module, body, user),
            };
            if !is_allowed {
                (*entry, count) = (None, count.checked_sub(1).filter(|&count| count > 0)?);
            }
        }
    }
    Some(types)
}

struct Promotion<'a> {
    module: &'a Module,
    body: &'a mut Body,
    cfg: &'a Cfg,
    types: Vec<Option<Type>>,
}

/// The run of `pairs`, which are sorted, that has `block` first.
fn of_block<T>(pairs: &[(Block, T)], block: Block) -> std::ops::Range<usize> {
    pairs.partition_point(|pair| pair.0 < block)..pairs.partition_point(|pair| pair.0 <= block)
}

impl Promotion<'_> {
    fn variable(&self, value: Value) -> Option<Variable> {
        value.as_local().map(Local::index).filter(|&index| matches!(self.types.get(index), Some(Some(_))))
    }

    /// The variable that an instruction loads, stores or marks the lifetime of.
    fn accessed(&self, local: Local) -> Option<(Opcode, Variable)> {
        let operation = self.body.operation(local);
        let variable = self.variable(*operation.operands.last()?)?;
        debug_assert!(operation.opcode != Opcode::Call || is_lifetime_marker(self.module, self.body, local));
        Some((operation.opcode, variable))
    }

    /// Each block with each block of its dominance frontier, sorted.
    fn frontiers(&self, budget: &mut usize) -> Option<Vec<(Block, Block)>> {
        let (cfg, mut pairs) = (self.cfg, Vec::new());
        let mut last_join = vec![None; self.body.block_count()];
        for &join in cfg.reverse_post_order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
            for &predecessor in cfg.predecessors(join).iter().filter(|&&block| cfg.is_reachable(block)) {
                let mut runner = Some(predecessor);
                while let Some(block) = runner.filter(|_| runner != cfg.immediate_dominator(join))
                    && last_join[block.index()].replace(join) != Some(join)
                {
                    pairs.push((block, join));
                    (runner, *budget) = (cfg.immediate_dominator(block), budget.checked_sub(1)?);
                }
            }
        }
        pairs.sort_unstable();
        Some(pairs)
    }

    /// The blocks that store each variable that some block loads before it stores it, sorted.
    fn stores(&self) -> Vec<(Variable, Block)> {
        let (mut stores, mut last_store) = (Vec::new(), vec![None; self.types.len()]);
        let mut is_imported = vec![false; self.types.len()];
        for block in self.body.blocks() {
            for (opcode, variable) in self.body.instructions(block).filter_map(|local| self.accessed(local)) {
                match opcode {
                    Opcode::Load => is_imported[variable] |= last_store[variable] != Some(block),
                    Opcode::Store if last_store[variable].replace(block) != Some(block) => {
                        stores.push((variable, block))
                    }
                    _ => {}
                }
            }
        }
        stores.retain(|&(variable, _)| is_imported[variable]);
        stores.sort_unstable();
        stores
    }

    /// Each block with each variable that needs a phi there, sorted.
    fn place_phis(&self) -> Option<Vec<(Block, Variable)>> {
        let mut budget = WORK_PER_LOCAL * self.body.local_count();
        let frontiers = self.frontiers(&mut budget)?;
        let (mut phis, mut pending, mut last_phi) = (Vec::new(), Vec::new(), vec![None; self.body.block_count()]);
        for stores in self.stores().chunk_by(|a, b| a.0 == b.0) {
            let variable = stores[0].0;
            pending.extend(stores.iter().map(|&(_, block)| block));
            while let Some(block) = pending.pop() {
                for &(_, join) in &frontiers[of_block(&frontiers, block)] {
                    budget = budget.checked_sub(1)?;
                    if last_phi[join.index()].replace(variable) != Some(variable) {
                        budget = budget.checked_sub(self.cfg.predecessors(join).len())?;
                        phis.push((join, variable));
                        pending.push(join);
                    }
                }
            }
        }
        phis.sort_unstable();
        Some(phis)
    }

    /// Appends the phis, with room for their operands. Those of one block share their list of incoming blocks.
    fn add_phis(&mut self, phis: &[(Block, Variable)]) {
        let body = &mut *self.body;
        let number = |name| if let Name::Number(number) = name { number } else { 0 };
        let names = body.origins.iter().map(|origin| origin.name).chain(body.blocks.iter().map(|block| block.name));
        let mut last_number = names.map(number).max().unwrap_or(0);
        for group in phis.chunk_by(|a, b| a.0 == b.0) {
            let (extra, edges) = (body.targets.len() as u32, self.cfg.predecessors(group[0].0));
            body.targets.extend_from_slice(edges);
            for &(block, variable) in group {
                let instruction = Instruction {
                    extra,
                    ..Instruction::new(Opcode::Phi, self.types[variable].expect("it is a variable"))
                };
                body.operands.extend(edges.iter().map(|_| Value::NULL));
                let operands = Span::since(body.operands.len() - edges.len(), &body.operands);
                body.locals.push(LocalData { instruction, operands, block });
                last_number = last_number.wrapping_add(1);
                body.origins.push(Origin { name: Name::Number(last_number), ..Origin::new(Position::NONE) });
                body.callers.extend(body.callers.get(variable).copied());
            }
        }
    }

    fn rename(&mut self, phis: &[(Block, Variable)]) {
        let (first_phi, cfg) = (self.body.local_count(), self.cfg);
        self.add_phis(phis);
        let mut fates = self.body.usual_fates();
        let undefined =
            |ty: &Option<Type>| ty.map_or(Value::NULL, |ty| self.body.constants.intern(ty, Constant::Undef));
        let mut current: Vec<Value> = self.types.iter().map(undefined).collect();
        // The values that the blocks on the path from the entry have replaced.
        let mut shadowed: Vec<(Block, Variable, Value)> = Vec::new();
        let mut edges_done = vec![0; self.body.block_count()];
        let mut order: Vec<Block> = self.body.blocks().collect();
        order.sort_unstable_by_key(|&block| cfg.dominator_preorder(block));
        for block in order {
            let is_reachable = cfg.is_reachable(block);
            while let Some((_, variable, value)) =
                shadowed.pop_if(|(by, ..)| !is_reachable || !cfg.dominates(*by, block))
            {
                current[variable] = value;
            }
            let mut define = |variable: Variable, value, current: &mut [Value]| {
                shadowed.push((block, variable, std::mem::replace(&mut current[variable], value)));
            };
            of_block(phis, block).for_each(|phi| define(phis[phi].1, Local::new(first_phi + phi).into(), &mut current));
            for local in self.body.instructions(block) {
                let Some((opcode, variable)) = self.accessed(local) else { continue };
                if opcode == Opcode::Store && is_reachable {
                    define(variable, replaced(self.body.operands(local)[0], &fates), &mut current);
                }
                fates[local.index()] =
                    Fate::Replaced(if opcode == Opcode::Load { current[variable] } else { Value::NULL });
            }
            for index in 0..self.body.successors(block).len() {
                let successor = self.body.successors(block)[index];
                let edge = edges_done[successor.index()];
                edges_done[successor.index()] += 1;
                for phi in of_block(phis, successor) {
                    let LocalData { instruction, operands, .. } = self.body.locals[first_phi + phi];
                    self.body.targets[instruction.extra as usize + edge] = block;
                    self.body.operands[operands.start as usize + edge] = current[phis[phi].1];
                }
            }
        }
        self.remove_unused(first_phi, fates);
    }

    /// Removes the variables with their accesses, and the new phis that no other instruction depends on.
    fn remove_unused(&mut self, first_phi: usize, mut fates: Vec<Fate>) {
        (0..self.types.len())
            .filter(|&it| self.types[it].is_some())
            .for_each(|it| fates[it] = Fate::Replaced(Value::NULL));
        let mut is_needed = vec![false; fates.len() - first_phi];
        let mut pending: Vec<usize> =
            (0..first_phi).filter(|&index| !matches!(fates[index], Fate::Replaced(_))).collect();
        while let Some(user) = pending.pop() {
            for local in self.body.operands(Local::new(user)).iter().filter_map(|&it| replaced(it, &fates).as_local()) {
                if local.index().checked_sub(first_phi).is_some_and(|phi| !std::mem::replace(&mut is_needed[phi], true))
                {
                    pending.push(local.index());
                }
            }
        }
        let records = std::mem::take(&mut self.body.debug_records).into_iter();
        let is_gone =
            |value: &Value| value.as_local().is_some_and(|local| matches!(fates[local.index()], Fate::Replaced(_)));
        self.body.debug_records =
            records.filter(|record| !self.body.debug_values(record).iter().any(is_gone)).collect();
        for (fate, _) in fates[first_phi..].iter_mut().zip(is_needed).filter(|(_, is_needed)| !is_needed) {
            *fate = Fate::Replaced(Value::NULL);
        }
        self.body.arrange(&fates);
    }
}

fn replaced(value: Value, fates: &[Fate]) -> Value {
    match value.as_local().map(|local| fates[local.index()]) {
        Some(Fate::Replaced(other)) => other,
        _ => value,
    }
}
