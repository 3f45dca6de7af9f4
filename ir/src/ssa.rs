//! Turns variables into SSA values, for the builder and for plain `alloca`s alike.
//!
//! What goes in is each block's reads and writes, in order. Phis go on the iterated dominance frontier of the writes (Cytron
//! and others, 1991), and one walk of the dominator tree gives each read its value. Where that would take more than linear
//! work, nothing is done. Many phis serve nothing, so [`Body::remove_unused`] should follow.

use cranelift_entity::{EntityRef, entity_impl};

use crate::arrange::Fate;
use crate::body::{LocalData, Name, Origin};
use crate::constants::Span;
use crate::{Block, Body, Cfg, Constant, Instruction, Local, Opcode, Position, Type, Value};

/// How many entries of frontiers and operands of phis there may be for each instruction and access.
const WORK_PER_LOCAL: usize = 64;

/// A variable of one body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Variable(u32);
entity_impl!(Variable, "variable");

/// What happens to a variable.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Access {
    /// This instruction stands for its value.
    Read(Local),
    /// It gets a value, whose definition dominates the access.
    Write(Value),
}

/// A list for each key, all in one array.
#[derive(Debug)]
pub(crate) struct Lists<T> {
    /// The first and the last item of each key.
    ends: Vec<(u32, u32)>,
    /// Each item with the next of its list.
    items: Vec<(T, u32)>,
}

impl<T: Copy> Lists<T> {
    const NONE: u32 = u32::MAX;

    pub fn new(keys: usize, capacity: usize) -> Self {
        Self { ends: vec![(Self::NONE, Self::NONE); keys], items: Vec::with_capacity(capacity) }
    }

    #[inline]
    pub fn push(&mut self, key: impl EntityRef, item: T) {
        if key.index() >= self.ends.len() {
            self.ends.resize(2 * key.index() + 1, (Self::NONE, Self::NONE));
        }
        let ((first, last), number) = (&mut self.ends[key.index()], self.items.len());
        *self.items.get_mut(*last as usize).map_or(first, |last| &mut last.1) = number as u32;
        *last = number as u32;
        self.items.push((item, Self::NONE));
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.items.iter_mut().map(|(item, _)| item)
    }

    #[inline]
    pub fn of(&self, key: impl EntityRef) -> impl Iterator<Item = T> + Clone {
        let mut next = self.ends.get(key.index()).map_or(Self::NONE, |ends| ends.0);
        std::iter::from_fn(move || {
            let item;
            (item, next) = *self.items.get(next as usize)?;
            Some(item)
        })
    }
}

/// Some variables of a body.
#[derive(Debug)]
pub(crate) struct Variables {
    pub types: Vec<Type>,
    /// By block.
    pub accesses: Lists<(Variable, Access)>,
}

impl Variables {
    /// Appends phis to a verified body, and gives the fates that replace the reads, unless that is too much work.
    pub fn resolve(&self, body: &mut Body, cfg: &Cfg) -> Option<Vec<Fate>> {
        let first_phi = body.local_count();
        let phis = self.place_phis(body, cfg)?;
        self.add_phis(body, cfg, &phis);
        let mut fates = body.usual_fates();
        self.rename(body, cfg, &phis, first_phi, &mut fates);
        Some(fates)
    }

    /// The variables that need a phi in each block, each with the number of that phi among all.
    fn place_phis(&self, body: &Body, cfg: &Cfg) -> Option<Lists<(Variable, u32)>> {
        #[derive(Clone, Copy)]
        struct Seen {
            last_writer: Option<Block>,
            /// Whether some block reads it before it writes it.
            is_imported: bool,
        }
        let mut budget = WORK_PER_LOCAL * (body.local_count() + self.accesses.items.len());
        let frontiers = frontiers(body, cfg, &mut budget)?;
        let mut writers = Lists::new(self.types.len(), self.accesses.items.len());
        let mut seen = vec![Seen { last_writer: None, is_imported: false }; self.types.len()];
        for block in body.blocks() {
            let has_frontier = frontiers.of(block).next().is_some();
            for (variable, access) in self.accesses.of(block) {
                let seen = &mut seen[variable.index()];
                match access {
                    Access::Read(_) => seen.is_imported |= seen.last_writer != Some(block),
                    _ if seen.last_writer.replace(block) != Some(block) && has_frontier => {
                        writers.push(variable, block);
                    }
                    _ => {}
                }
            }
        }
        let mut phis = Lists::new(body.block_count(), writers.items.len());
        let (mut pending, mut last_phi) = (Vec::new(), vec![None; body.block_count()]);
        for variable in (0..self.types.len()).filter(|&it| seen[it].is_imported).map(Variable::new) {
            pending.extend(writers.of(variable));
            while let Some(block) = pending.pop() {
                for join in frontiers.of(block) {
                    budget = budget.checked_sub(1)?;
                    if last_phi[join.index()].replace(variable) != Some(variable) {
                        budget = budget.checked_sub(cfg.predecessors(join).len())?;
                        phis.push(join, (variable, phis.items.len() as u32));
                        pending.push(join);
                    }
                }
            }
        }
        Some(phis)
    }

    /// Appends the phis, with room for their operands. Those of one block share their list of incoming blocks.
    fn add_phis(&self, body: &mut Body, cfg: &Cfg, phis: &Lists<(Variable, u32)>) {
        let (first, count) = (body.local_count(), phis.items.len());
        body.locals.resize(first + count, body.locals[0]);
        for block in body.blocks().filter(|&block| phis.of(block).next().is_some()) {
            let (extra, edges) = (body.targets.len() as u32, cfg.predecessors(block));
            body.targets.extend_from_slice(edges);
            for (variable, phi) in phis.of(block) {
                let instruction = Instruction { extra, ..Instruction::new(Opcode::Phi, self.types[variable.index()]) };
                body.operands.resize(body.operands.len() + edges.len(), Value::NULL);
                let operands = Span::since(body.operands.len() - edges.len(), &body.operands);
                body.locals[first + phi as usize] = LocalData { instruction, operands, block };
            }
        }
        let Some(&caller) = body.callers.last() else { return name_new_locals(body) };
        body.callers.resize(first + count, caller);
        body.origins.resize(first + count, Origin::new(Position::NONE));
    }

    /// Replaces the reads and fills in the phis.
    fn rename(&self, body: &mut Body, cfg: &Cfg, phis: &Lists<(Variable, u32)>, first_phi: usize, fates: &mut [Fate]) {
        let mut current = vec![None; self.types.len()];
        // The values that the blocks on the path from the entry have replaced.
        let mut shadowed: Vec<(Block, Variable, Option<Value>)> = Vec::with_capacity(4 * self.types.len());
        let mut edges_done = vec![0; body.block_count()];
        for block in cfg.dominator_preorder() {
            while let Some((_, variable, value)) = shadowed.pop_if(|(by, ..)| !cfg.dominates(*by, block)) {
                current[variable.index()] = value;
            }
            let mut define = |variable: Variable, value, current: &mut [Option<Value>]| {
                shadowed.push((block, variable, current[variable.index()].replace(value)));
            };
            let value_of = |variable: Variable, current: &[Option<Value>], body: &mut Body| {
                current[variable.index()]
                    .unwrap_or_else(|| body.constants.intern(self.types[variable.index()], Constant::Undef))
            };
            for (variable, phi) in phis.of(block) {
                define(variable, Local::new(first_phi + phi as usize).into(), &mut current);
            }
            for (variable, access) in self.accesses.of(block) {
                match access {
                    Access::Read(local) => fates[local.index()] = Fate::Replaced(value_of(variable, &current, body)),
                    Access::Write(value) if cfg.is_reachable(block) => {
                        define(variable, Fate::follow(fates, value), &mut current)
                    }
                    Access::Write(_) => {}
                }
            }
            for index in 0..body.successors(block).len() {
                let successor = body.successors(block)[index];
                let edge = edges_done[successor.index()];
                edges_done[successor.index()] += 1;
                for (variable, phi) in phis.of(successor) {
                    let LocalData { instruction, operands, .. } = body.locals[first_phi + phi as usize];
                    body.targets[instruction.extra as usize + edge] = block;
                    body.operands[operands.start as usize + edge] = value_of(variable, &current, body);
                }
            }
        }
    }
}

/// The dominance frontier of each block.
fn frontiers(body: &Body, cfg: &Cfg, budget: &mut usize) -> Option<Lists<Block>> {
    let (mut frontiers, mut last_join) =
        (Lists::new(body.block_count(), body.block_count()), vec![None; body.block_count()]);
    for &join in cfg.reverse_post_order().iter().filter(|&&block| cfg.predecessors(block).len() > 1) {
        let dominator = cfg.immediate_dominator(join);
        for &predecessor in cfg.predecessors(join).iter().filter(|&&block| cfg.is_reachable(block)) {
            let mut runner = Some(predecessor);
            while let Some(block) = runner.filter(|_| runner != dominator)
                && last_join[block.index()].replace(join) != Some(join)
            {
                frontiers.push(block, join);
                (runner, *budget) = (cfg.immediate_dominator(block), budget.checked_sub(1)?);
            }
        }
    }
    Some(frontiers)
}

/// Gives the locals that the text does not have the numbers after its last.
fn name_new_locals(body: &mut Body) {
    let number = |name| if let Name::Number(number) = name { number } else { 0 };
    let names = body.origins.iter().map(|origin| origin.name).chain(body.blocks.iter().map(|block| block.name));
    let mut last = names.map(number).max().unwrap_or(0);
    body.origins.resize_with(body.locals.len(), || {
        last = last.wrapping_add(1);
        Origin { name: Name::Number(last), ..Origin::new(Position::NONE) }
    });
}
