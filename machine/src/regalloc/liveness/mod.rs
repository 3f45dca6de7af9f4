//! Where each value is live, what its uses cost if it is in memory, and which register it would like.
//!
//! One backward scan settles every value that stays inside its block. The others are traced from their uses up to their
//! definition, taking a whole loop in one step. If that takes more than a fixed amount of work for each instruction, the
//! remaining values count as live from their definition to beyond their last use, which costs only quality.

mod trace;

use super::Context;
use crate::{
    AddressPartKind, Block, Forms, Function, Inst, Opcode, Operand, PReg, RegOperand, RegSet, Role, Span, Traits, VReg,
};
use cranelift_entity::EntityRef;

pub(super) const NO_USE: u32 = u32::MAX;

/// What a use costs in memory, as a part of a reload: when the reload folds into the instruction, when the value was in
/// a register a moment ago, when it is only passed along an edge, and when it is a constant to make again.
const FOLDED_COST: f32 = 0.7;
const REPEATED_COST: f32 = 0.4;
const EDGE_COST: f32 = 0.2;
const CONSTANT_COST: f32 = 0.5;
/// What is added to every frequency, for the bytes of a reload that never runs.
const SIZE_COST: f32 = 0.03;
/// The steps that tracing may take for each position of the function.
const STEPS_PER_POSITION: usize = 64;

/// Where a value is headed.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(super) enum Goal {
    None,
    /// Into a fixed operand.
    Register(PReg),
    /// Into the register of another value, through tied operands or along an edge.
    Value(VReg),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// Within one block and between two calls.
    Local,
    /// Across a call or a block's end, so worth a place in the plan.
    Planned,
    /// As `Planned`, but its range is an overestimate, so it stays out of the plan.
    Untraced,
    /// A floating constant. Its segments are the loops that use it.
    Constant,
}

#[derive(Clone, Copy)]
pub(super) struct Value {
    /// From its definition to just past its last use. Empty if it does not occur.
    pub hull: Span,
    segments: Span,
    /// The head of its list in [`Liveness::uses`], which ascends.
    pub first_use: u32,
    pub scope: Scope,
    pub goal: Goal,
    /// Just past the position where the chain of tied operands that it starts reaches the goal, or dies.
    pub reach: u32,
    /// What storing it at its definition costs.
    pub def_cost: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub position: u32,
    pub next: u32,
    /// What it costs if the value has no register.
    pub cost: f32,
}

/// A run of positions in which a value is live.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    pub start: u32,
    pub end: u32,
    pub value: VReg,
    /// The first of the value's uses that is not before the segment.
    pub first_use: u32,
}

/// A copy that is saved if `value` is where `goal` says.
#[derive(Clone, Copy)]
pub(super) struct Affinity {
    pub value: VReg,
    pub goal: Goal,
    pub frequency: f32,
}

#[derive(Default)]
pub(super) struct Liveness {
    values: Vec<Value>,
    pub uses: Vec<Use>,
    segments: Vec<Segment>,
    pub affinities: Vec<Affinity>,
    /// The values that have segments.
    pub traced: Vec<VReg>,
    /// For each position: the registers that the next instruction destroys or takes for fixed operands.
    pub clobbered: Vec<RegSet>,
    /// The registers that any instruction writes by name.
    pub all_clobbered: RegSet,
    /// The registers whose upper part any instruction destroys.
    pub upper_clobbered: RegSet,
    /// Whether the function has any call but tail calls.
    pub has_calls: bool,
    /// The size of the widest value that must be in a fixed register.
    pub widest_fixed_use: u8,
    /// For each position and class: how many local values are live.
    pub local_pressure: Vec<[i32; 2]>,
    /// For each block: how likely the function is to return from its entry without a call or a loop.
    pub quick_returns: Vec<f32>,
    /// A set of blocks, as bits.
    marked: Vec<u64>,
}

/// Where the backward scan is.
#[derive(Clone, Copy)]
struct Cursor {
    position: u32,
    frequency: f32,
    /// The position before the next call in the block, or else the block's exit.
    barrier: u32,
}

impl Liveness {
    pub fn compute(&mut self, function: &Function, context: Context) {
        let cfg = context.cfg;
        self.reset(function, cfg.block_at.len());
        for block in function.blocks.keys().rev() {
            self.scan_block(function, context, block);
        }
        let mut live = [0, 0];
        for change in &mut self.local_pressure {
            live = [live[0] + change[0], live[1] + change[1]];
            *change = live;
        }
        self.marked.clear();
        self.marked.resize(function.blocks.len().div_ceil(64), 0);
        let mut steps = STEPS_PER_POSITION * cfg.block_at.len();
        for index in 0..self.traced.len() {
            self.find_segments(cfg, self.traced[index], &mut steps);
        }
    }

    pub fn value(&self, value: VReg) -> &Value {
        &self.values[value.index()]
    }

    pub fn segments(&self, value: VReg) -> &[Segment] {
        &self.segments[self.value(value).segments.range()]
    }

    /// If `value`, which is no constant, is live at `position`: the first position from there on at which it is not.
    #[inline]
    pub fn live_until(&self, value: VReg, position: u32) -> Option<u32> {
        let Value { hull, segments, .. } = *self.value(value);
        if segments.end - segments.start <= 1 {
            return (hull.start <= position && position < hull.end).then_some(hull.end);
        }
        let segments = &self.segments[segments.range()];
        let segment = segments.get(segments.partition_point(|it| it.end <= position))?;
        (segment.start <= position).then_some(segment.end)
    }

    /// What the definition and the uses in the segments of `value` cost if it has no register.
    pub fn weight(&self, value: VReg) -> f32 {
        let mut weight = self.value(value).def_cost;
        for segment in self.segments(value) {
            let mut next = segment.first_use;
            while let Some(found) = self.uses.get(next as usize).filter(|found| found.position < segment.end) {
                (weight, next) = (weight + found.cost, found.next);
            }
        }
        weight
    }

    /// Whether anything reads `value`.
    pub fn is_used(&self, value: VReg) -> bool {
        self.value(value).first_use != NO_USE
    }

    fn reset(&mut self, function: &Function, positions: usize) {
        self.values.clear();
        let (hull, segments) = Default::default();
        let unused =
            Value { hull, segments, first_use: NO_USE, scope: Scope::Local, goal: Goal::None, reach: 0, def_cost: 0.0 };
        self.values.resize(function.vregs.len(), unused);
        for (value, data) in self.values.iter_mut().zip(function.vregs.values()) {
            value.scope = if data.constant.is_some() { Scope::Constant } else { Scope::Local };
        }
        self.quick_returns.clear();
        self.quick_returns.resize(function.blocks.len(), 0.0);
        (self.widest_fixed_use, self.has_calls) = (0, false);
        self.uses.clear();
        self.segments.clear();
        self.affinities.clear();
        self.traced.clear();
        self.clobbered.clear();
        self.clobbered.resize(positions, RegSet::EMPTY);
        self.local_pressure.clear();
        self.local_pressure.resize(positions + 1, [0, 0]);
        (self.all_clobbered, self.upper_clobbered) = (RegSet::EMPTY, RegSet::EMPTY);
    }

    fn scan_block(&mut self, function: &Function, context: Context, block: Block) {
        let (data, node) = (&function.blocks[block], &context.cfg.nodes[block]);
        let exit = node.positions.end - 1;
        let mut cursor = Cursor { position: exit, frequency: node.frequency + SIZE_COST, barrier: exit };
        for index in data.successors.range() {
            let edge = &function.edges[index];
            let frequency = context.cfg.edge_frequencies[index] + SIZE_COST;
            let parameters = &function.edge_values[function.blocks[edge.target].parameters.range()];
            for (&argument, &parameter) in function.edge_values[edge.arguments.range()].iter().zip(parameters) {
                let is_dead = edge.target > block && !self.is_used(parameter);
                if !is_dead && self.value(argument).scope != Scope::Constant {
                    self.add_use(argument, Cursor { frequency, ..cursor }, EDGE_COST);
                    self.add_goal(argument, Goal::Value(parameter), exit + 1, Cursor { frequency, ..cursor });
                }
            }
        }
        for inst in function.insts[data.insts.range()].iter().rev() {
            cursor.position -= 1;
            self.scan_inst(function, context, *inst, &mut cursor);
        }
        if cursor.barrier == exit && !node.is_header() {
            let onward = data.successors.range().map(|edge| {
                context.cfg.edge_frequencies[edge] * self.quick_returns[function.edges[edge].target.index()]
            });
            let returns = function.last_traits(block, context.rows).contains(Traits::RETURNS);
            self.quick_returns[block.index()] = if returns { 1.0 } else { onward.sum::<f32>() / node.frequency };
        }
        for &parameter in &function.edge_values[data.parameters.range()] {
            if self.is_used(parameter) {
                self.add_to_plan(parameter, cursor.position, EDGE_COST * cursor.frequency);
            }
        }
    }

    fn scan_inst(&mut self, function: &Function, context: Context, inst: Inst, cursor: &mut Cursor) {
        let row = &context.rows[usize::from(inst.opcode.0)];
        let operands = &function.operands[inst.operands()];
        let after = Cursor { position: cursor.position + 1, ..*cursor };
        if row.traits & (Traits::CALLS | Traits::RETURNS) == Traits::CALLS {
            (cursor.barrier, self.has_calls) = (cursor.position, true);
        }
        let (mut written, mut read) = (row.clobbers, RegSet::EMPTY);
        let mut tie = None;
        for (index, operand) in operands.iter().enumerate() {
            match *operand {
                Operand::Reg(RegOperand { reg, role, fixed, tied }) => {
                    let Some(value) = reg.as_virtual() else { continue };
                    if role != Role::Use {
                        self.add_def(function, value, after);
                        tie = tie.or(tied.or((inst.opcode == Opcode::COPY).then_some(1)).map(|it| (value, it)));
                        if let Some(register) = fixed {
                            written.insert(register);
                            let goal = Goal::Register(register);
                            self.affinities.push(Affinity { value, goal, frequency: cursor.frequency });
                        }
                    } else if let Some(register) = fixed {
                        read.insert(register);
                        self.widest_fixed_use = self.widest_fixed_use.max(function.vregs[value].size);
                        if self.value(value).scope != Scope::Constant {
                            self.add_use(value, *cursor, EDGE_COST + FOLDED_COST);
                            self.add_goal(value, Goal::Register(register), after.position, *cursor);
                        }
                    } else {
                        let folds = row.operands.get(index).is_some_and(|it| it.forms.contains(Forms::MEM));
                        self.add_use(value, *cursor, if folds { FOLDED_COST } else { 1.0 });
                    }
                }
                Operand::Mem(address) => {
                    for part in [address.base, address.index] {
                        if let AddressPartKind::Reg(reg) = part.kind()
                            && let Some(value) = reg.as_virtual()
                        {
                            self.add_use(value, *cursor, 1.0);
                        }
                    }
                }
                Operand::Clobbers(registers) => written = written | registers,
                Operand::ClobbersUpper(registers) => self.upper_clobbered = self.upper_clobbered | registers,
                _ => {}
            }
        }
        self.clobbered[cursor.position as usize] = written | read;
        self.all_clobbered = self.all_clobbered | written | read;
        if let Some((def, first)) = tie {
            let count = if row.traits.contains(Traits::COMMUTES) { 2 } else { 1 };
            self.add_tie(def, operands.iter().skip(usize::from(first)).take(count), *cursor);
        }
    }

    /// Lets the `sources` whose register `def` may take share its goal.
    fn add_tie<'a>(&mut self, def: VReg, sources: impl Iterator<Item = &'a Operand>, cursor: Cursor) {
        let Value { scope, goal, reach, .. } = *self.value(def);
        let (goal, reach) = if scope == Scope::Local { (goal, reach) } else { (Goal::Value(def), cursor.position + 1) };
        for source in sources {
            if let Operand::Reg(operand) = source
                && let Some(value) = operand.reg.as_virtual()
                && self.value(value).scope != Scope::Constant
            {
                self.add_goal(value, goal, reach, cursor);
            }
        }
    }

    #[inline]
    fn add_use(&mut self, value: VReg, cursor: Cursor, cost: f32) {
        let data = &mut self.values[value.index()];
        let is_constant = data.scope == Scope::Constant;
        match self.uses.get_mut(data.first_use as usize) {
            Some(next) if next.position <= cursor.barrier => next.cost *= REPEATED_COST,
            Some(_) => {}
            None => {
                data.hull.end = cursor.position + 1;
                data.reach = cursor.position + 1;
                if is_constant {
                    self.traced.push(value);
                }
            }
        }
        let cost = cost * cursor.frequency * if is_constant { CONSTANT_COST } else { 1.0 };
        let next = std::mem::replace(&mut data.first_use, self.uses.len() as u32);
        self.uses.push(Use { position: cursor.position, next, cost });
    }

    #[inline]
    fn add_goal(&mut self, value: VReg, goal: Goal, reach: u32, cursor: Cursor) {
        let data = &mut self.values[value.index()];
        if data.hull.end == cursor.position + 1 {
            (data.goal, data.reach) = (goal, reach);
        }
        if goal != Goal::None {
            self.affinities.push(Affinity { value, goal, frequency: cursor.frequency });
        }
    }

    #[inline]
    fn add_def(&mut self, function: &Function, value: VReg, cursor: Cursor) {
        let data = &mut self.values[value.index()];
        data.hull = Span { start: cursor.position, end: data.hull.end.max(cursor.position + 1) };
        data.reach = data.reach.max(data.hull.end);
        // A call may be its last use, but a use at the block's exit is on an edge.
        let is_call = !self.clobbered[cursor.barrier as usize].is_empty();
        if data.hull.end <= cursor.barrier + u32::from(is_call) || data.first_use == NO_USE {
            let class = function.vregs[value].class as usize;
            self.local_pressure[data.hull.start as usize][class] += 1;
            self.local_pressure[data.hull.end as usize][class] -= 1;
            return;
        }
        let first = &mut self.uses[data.first_use as usize];
        if first.position <= cursor.barrier {
            first.cost *= REPEATED_COST;
        }
        self.add_to_plan(value, cursor.position, cursor.frequency);
    }

    fn add_to_plan(&mut self, value: VReg, start: u32, def_cost: f32) {
        let data = &mut self.values[value.index()];
        (data.scope, data.hull.start, data.def_cost) = (Scope::Planned, start, def_cost);
        self.traced.push(value);
    }
}
