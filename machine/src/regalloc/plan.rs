//! Chooses a home register for each bundle, heaviest first.
//!
//! A bundle need not get its register everywhere. In a block where the register is taken, or where the local values
//! leave no room, it goes without; at a call that destroys the register it is stored, and loaded when next needed. The
//! register on which that costs least wins, unless living in memory costs less. So a value is split around cold calls
//! and crowded cold blocks, and stays in one register across all the rest.
//!
//! The whole function is planned first. Then each loop in which some bundle came off badly is planned again by the uses
//! inside it, outer loops first, which splits values at the loop's edges.

use super::Context;
use super::bundles::Bundles;
use super::liveness::{Goal, Liveness, Scope, Segment};
use crate::{Block, Function, PReg, RegClass, RegSet, Registers, Span, VReg};
use cranelift_entity::{EntityRef, packed_option::PackedOption};

const NONE: u32 = u32::MAX;
/// What the first use of a callee-saved register costs, in reloads for each call of the function.
const CALLEE_SAVED_COST: f32 = 0.5;
/// What a copy costs, in reloads.
const COPY_COST: f32 = 0.6;
/// Loops with at most this many levels inside them can be planned again.
const TALLEST_REPLANNED_LOOP: u32 = 3;
/// For a longer run of positions, what holds anywhere in its block is taken to hold in it.
const LONGEST_SCAN: u32 = 128;
/// The blocks that one round of planning may visit, for each position of the function.
const VISITS_PER_POSITION: usize = 48;

/// The right of a value to a register in part of one block.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub value: VReg,
    pub register: PReg,
    /// Whether it starts at the block's entry.
    pub is_at_entry: bool,
    next: u32,
}

#[derive(Clone, Copy, Default)]
struct BlockPlan {
    first_claim: u32,
    /// The claims of the round before this one.
    first_old_claim: u32,
    claim_count: i32,
    /// The registers that are claimed for all of the block, and for part of it.
    throughout: RegSet,
    in_part: RegSet,
    clobbered: RegSet,
    local_peak: [i32; 2],
    /// Whether some bundle lost anything here.
    is_troubled: bool,
    /// The first block of the region that is being planned, if this block is in one.
    region: PackedOption<Block>,
    /// The registers that fail the candidate with this number here.
    failing: (u32, RegSet),
}

/// A bundle within one region.
#[derive(Clone, Copy)]
struct Candidate {
    leader: VReg,
    region: Block,
    /// Those of the bundle's segments that touch the region.
    segments: Span,
    /// The first use in the region of the first of those.
    first_use: u32,
    /// What living in memory there costs.
    weight: f32,
    def_cost: f32,
    is_wide: bool,
}

/// The part of a segment that is in one block.
#[derive(Clone, Copy)]
struct Piece {
    block: Block,
    positions: Span,
    value: VReg,
    cost: f32,
    /// The registers that cannot be claimed, and those that would not last.
    taken: RegSet,
    failing: RegSet,
}

#[derive(Default)]
pub(super) struct Plan {
    blocks: Vec<BlockPlan>,
    claims: Vec<Claim>,
    /// For each position: the registers that are claimed there, but not for all of the block.
    claimed: Vec<RegSet>,
    /// The registers that cost nothing more to use: the caller saves them, or the prologue does already.
    pub usable: RegSet,
    /// For each leader: the register that its bundle got last.
    latest: Vec<Option<PReg>>,
    candidates: Vec<Candidate>,
    queue: Vec<u64>,
    pieces: Vec<Piece>,
    serial: u32,
    /// For each block: the first block from it on that is in a region.
    next_in_region: Vec<u32>,
}

struct Planner<'a> {
    plan: &'a mut Plan,
    function: &'a Function,
    context: Context<'a>,
    liveness: &'a Liveness,
    bundles: &'a Bundles,
}

impl Plan {
    pub fn compute(&mut self, function: &Function, context: Context, liveness: &Liveness, bundles: &Bundles) {
        self.reset(function, context, liveness);
        let mut planner = Planner { plan: self, function, context, liveness, bundles };
        planner.plan_regions();
        let heights = context.cfg.nodes.values().filter(|node| node.is_header()).map(|node| node.height + 1);
        for height in (0..heights.max().unwrap_or(0).min(TALLEST_REPLANNED_LOOP + 1)).rev() {
            if planner.reopen_troubled_loops(height) {
                planner.plan_regions();
            }
        }
    }

    pub fn claims(&self, block: Block) -> impl Iterator<Item = &Claim> {
        self.list(self.blocks[block.index()].first_claim)
    }

    /// The registers that are claimed for all of `block`.
    pub fn claimed_throughout(&self, block: Block) -> RegSet {
        self.blocks[block.index()].throughout
    }

    /// The other registers that are claimed at any of `positions`, which are in `block`.
    #[inline]
    pub fn claimed_in_part(&self, block: Block, positions: Span) -> RegSet {
        union_over(&self.claimed, positions, self.blocks[block.index()].in_part)
    }

    /// The registers in which a value would not last through `positions`, which are in `block`.
    #[inline]
    pub fn clobbered(&self, liveness: &Liveness, block: Block, positions: Span) -> RegSet {
        let instructions = Span { end: positions.end - 1, ..positions };
        union_over(&liveness.clobbered, instructions, self.blocks[block.index()].clobbered)
    }

    fn list(&self, first: u32) -> impl Iterator<Item = &Claim> {
        std::iter::successors(self.claims.get(first as usize), |claim| self.claims.get(claim.next as usize))
    }

    fn reset(&mut self, function: &Function, context: Context, liveness: &Liveness) {
        self.blocks.clear();
        self.blocks.extend(context.cfg.nodes.values().map(|node| {
            let pressures = liveness.local_pressure[node.positions.range()].iter();
            BlockPlan {
                first_claim: NONE,
                first_old_claim: NONE,
                clobbered: liveness.clobbered[node.positions.range()].iter().fold(RegSet::EMPTY, |all, &it| all | it),
                local_peak: pressures.fold([0, 0], |peak, it| [peak[0].max(it[0]), peak[1].max(it[1])]),
                region: Block::new(0).into(),
                ..BlockPlan::default()
            }
        }));
        self.next_in_region.clear();
        self.next_in_region.extend(0..=self.blocks.len() as u32);
        self.claims.clear();
        self.claimed.clear();
        self.claimed.resize(context.cfg.block_at.len(), RegSet::EMPTY);
        self.latest.clear();
        self.latest.resize(function.vregs.len(), None);
        self.usable = !function.frame.callee_saved | liveness.all_clobbered;
        self.serial = 0;
    }
}

/// The union of `sets` at `positions`, all of which are within `bound`.
#[inline]
fn union_over(sets: &[RegSet], positions: Span, bound: RegSet) -> RegSet {
    if bound.is_empty() || positions.end - positions.start > LONGEST_SCAN {
        return bound;
    }
    sets[positions.range()].iter().fold(RegSet::EMPTY, |all, &set| all | set)
}

impl Planner<'_> {
    /// Makes a region of each troubled loop of this height, with no claims. Returns whether there is any.
    fn reopen_troubled_loops(&mut self, height: u32) -> bool {
        let plan = &mut *self.plan;
        plan.blocks.iter_mut().for_each(|block| block.region = None.into());
        for (header, node) in self.context.cfg.nodes.iter().filter(|(_, it)| it.is_header() && it.height == height) {
            let blocks = &mut plan.blocks[header.index()..node.loop_end as usize];
            if !blocks.iter().any(|block| block.is_troubled) {
                continue;
            }
            for block in blocks {
                *block = BlockPlan {
                    first_claim: NONE,
                    first_old_claim: block.first_claim,
                    clobbered: block.clobbered,
                    local_peak: block.local_peak,
                    region: header.into(),
                    ..BlockPlan::default()
                };
            }
            plan.claimed[self.context.cfg.loop_positions(header).range()].fill(RegSet::EMPTY);
        }
        for (index, block) in plan.blocks.iter().enumerate().rev() {
            plan.next_in_region[index] =
                if block.region.is_some() { index as u32 } else { plan.next_in_region[index + 1] };
        }
        (plan.next_in_region[0] as usize) < plan.blocks.len()
    }

    fn plan_regions(&mut self) {
        let mut visits = VISITS_PER_POSITION * self.context.cfg.block_at.len();
        self.plan.candidates.clear();
        for &value in &self.liveness.traced {
            if self.bundles.leader(value) == value && self.liveness.value(value).scope != Scope::Untraced {
                self.add_candidates(value, self.plan.candidates.len() < visits / 8);
            }
        }
        let plan = &mut *self.plan;
        plan.queue.clear();
        let keys = plan.candidates.iter().enumerate().map(|(at, it)| u64::from(!it.weight.to_bits()) << 32 | at as u64);
        plan.queue.extend(keys);
        plan.queue.sort_unstable();
        for index in 0..self.plan.queue.len() {
            let candidate = self.plan.candidates[self.plan.queue[index] as u32 as usize];
            if self.cut_into_pieces(&candidate, &mut visits) {
                let register = self.choose(&candidate);
                self.claim(&candidate, register);
            }
        }
    }

    fn region_positions(&self, region: Block) -> Span {
        let cfg = self.context.cfg;
        if region.index() == 0 { Span::new(0, cfg.block_at.len()) } else { cfg.loop_positions(region) }
    }

    /// Adds a candidate for each region that a bundle touches; without `has_room`, only for one in each segment.
    fn add_candidates(&mut self, leader: VReg, has_room: bool) {
        let cfg = self.context.cfg;
        for (index, segment) in self.bundles.segments(leader, self.liveness).iter().enumerate() {
            let value = self.liveness.value(segment.value);
            let (mut position, mut next_use) = (segment.start, segment.first_use);
            while position < segment.end {
                let block = self.plan.next_in_region[cfg.block_at[position as usize].index()];
                let Some(region) = self.plan.blocks.get(block as usize).and_then(|it| it.region.expand()) else {
                    break;
                };
                let Span { start, end } = self.region_positions(region);
                if start >= segment.end {
                    break;
                }
                self.take_uses(&mut next_use, start);
                let first_use = next_use;
                let is_defined_here = (start.max(segment.start)..end).contains(&value.hull.start);
                let def_cost = if is_defined_here { value.def_cost } else { 0.0 };
                let weight = def_cost + self.take_uses(&mut next_use, end.min(segment.end));
                let is_wide = self.function.vregs[segment.value].size > 8;
                match self.plan.candidates.last_mut() {
                    Some(last) if (last.leader, last.region) == (leader, region) => {
                        last.segments.end = index as u32 + 1;
                        last.weight += weight;
                        last.def_cost += def_cost;
                        last.is_wide |= is_wide;
                    }
                    _ => {
                        let segments = Span::new(index, index + 1);
                        let candidate = Candidate { leader, region, segments, first_use, weight, def_cost, is_wide };
                        self.plan.candidates.push(candidate);
                    }
                }
                position = if has_room { end } else { segment.end };
            }
        }
    }

    /// Steps over the uses before `end`, and returns their cost.
    #[inline]
    fn take_uses(&self, next: &mut u32, end: u32) -> f32 {
        let mut cost = 0.0;
        while let Some(found) = self.liveness.uses.get(*next as usize).filter(|found| found.position < end) {
            cost += found.cost;
            *next = found.next;
        }
        cost
    }

    /// Fills `pieces`, unless that takes more `visits` than are left.
    fn cut_into_pieces(&mut self, candidate: &Candidate, visits: &mut usize) -> bool {
        let cfg = self.context.cfg;
        let region = self.region_positions(candidate.region);
        let class = self.function.vregs[candidate.leader].class;
        self.plan.pieces.clear();
        let segments = &self.bundles.segments(candidate.leader, self.liveness)[candidate.segments.range()];
        for (index, &Segment { start, end, value, first_use }) in segments.iter().enumerate() {
            let (start, end) = (start.max(region.start), end.min(region.end));
            let blocks = cfg.block_at[start as usize].index()..cfg.block_at[end as usize - 1].index() + 1;
            let Some(left) = visits.checked_sub(blocks.len() - 1) else { return false };
            *visits = left;
            let mut next_use = if index == 0 { candidate.first_use } else { first_use };
            let data = self.liveness.value(value);
            let mut def_cost = if data.hull.start == start { data.def_cost } else { 0.0 };
            for block in blocks.map(Block::new) {
                let whole = cfg.nodes[block].positions;
                let positions = Span { start: start.max(whole.start), end: end.min(whole.end) };
                let cost = std::mem::take(&mut def_cost) + self.take_uses(&mut next_use, positions.end);
                let plan = &self.plan.blocks[block.index()];
                let (in_part, mut clobbered) = if positions == whole {
                    (plan.in_part, plan.clobbered)
                } else {
                    (self.plan.claimed_in_part(block, positions), self.plan.clobbered(self.liveness, block, positions))
                };
                if candidate.is_wide && !(clobbered & Registers::of_class(class)).is_empty() {
                    clobbered = clobbered | self.liveness.upper_clobbered;
                }
                let taken =
                    if self.has_room(plan, positions, class) { plan.throughout | in_part } else { !RegSet::EMPTY };
                self.plan.pieces.push(Piece { block, positions, value, cost, taken, failing: taken | clobbered });
            }
        }
        true
    }

    /// Whether one more claim at `positions` leaves enough registers for the local values.
    #[inline]
    fn has_room(&self, plan: &BlockPlan, positions: Span, class: RegClass) -> bool {
        let registers = self.context.registers_of(class);
        let count = self.context.register_counts[class as usize];
        if plan.local_peak[class as usize] + plan.claim_count < count {
            return true;
        }
        let stride = 1 + (positions.end - positions.start) / LONGEST_SCAN;
        positions.range().step_by(stride as usize).all(|position| {
            let claimed = (self.plan.claimed[position] | plan.throughout) & registers;
            self.liveness.local_pressure[position][class as usize] + (claimed.size() as i32) < count
        })
    }

    /// The register that serves the candidate best, if any is better than memory.
    fn choose(&mut self, candidate: &Candidate) -> Option<PReg> {
        let cfg = self.context.cfg;
        let registers = self.context.registers_of(self.function.vregs[candidate.leader].class);
        let mut costs = self.failure_costs(candidate, registers);
        let cost_of = |costs: &[f32; 32], register: PReg| costs[usize::from(register.number())];
        let add = |costs: &mut [f32; 32], registers: RegSet, cost: f32| {
            registers.for_each(|register| costs[usize::from(register.number())] += cost);
        };
        add(&mut costs, registers.without(self.plan.usable), CALLEE_SAVED_COST);

        let mut memory_cost = candidate.weight;
        let first = self.plan.pieces[0];
        let mut preferences = [0.0; 32];
        if candidate.region.index() != 0 {
            // Whatever changes at the edge of a loop costs a move on the way in and another on the way out.
            let entries = cfg.entry_frequency(candidate.region);
            let old_claims = self.plan.list(self.plan.blocks[first.block.index()].first_old_claim);
            let mut old_register = None;
            for claim in old_claims.filter(|claim| registers.contains(claim.register)) {
                if claim.value == first.value {
                    old_register = Some(claim.register);
                } else {
                    preferences[usize::from(claim.register.number())] += entries * COPY_COST;
                }
            }
            let enters = first.positions.start == cfg.nodes[candidate.region].positions.start;
            match old_register {
                Some(register) => {
                    memory_cost += if enters { 2.0 * entries } else { 0.0 };
                    add(&mut costs, registers.without(RegSet::of(&[register])), entries * COPY_COST);
                }
                None if enters => memory_cost -= entries * COPY_COST,
                None => {}
            }
        } else if self.liveness.value(candidate.leader).scope == Scope::Constant {
            let headers = self.liveness.segments(candidate.leader).iter().map(|it| cfg.block_at[it.start as usize]);
            memory_cost -= headers.map(|header| cfg.entry_frequency(header)).sum::<f32>();
        }
        let region_frequency = cfg.nodes[candidate.region].frequency;
        for hint in self.bundles.hints(candidate.leader) {
            let register = match hint.goal {
                Goal::Register(register) => Some(register),
                Goal::Value(other) => self.plan.latest[other.index()],
                Goal::None => None,
            };
            if let Some(register) = register {
                let frequency =
                    if candidate.region.index() == 0 { hint.frequency } else { hint.frequency.min(region_frequency) };
                preferences[usize::from(register.number())] -= frequency * COPY_COST;
            }
        }
        let mut best = (f32::INFINITY, None);
        for register in registers.filter(|&register| cost_of(&costs, register) < memory_cost) {
            let cost = cost_of(&costs, register) + cost_of(&preferences, register);
            if cost < best.0 {
                best = (cost, Some(register));
            }
        }
        best.1
    }

    /// For each register, by its number: what the blocks cost in which it fails the candidate.
    fn failure_costs(&mut self, candidate: &Candidate, registers: RegSet) -> [f32; 32] {
        let cfg = self.context.cfg;
        let plan = &mut *self.plan;
        plan.serial += 1;
        let (mut missed, mut departures) = ([0.0f32; 32], [0.0f32; 32]);
        for piece in &plan.pieces {
            let failing = piece.failing & registers;
            plan.blocks[piece.block.index()].failing = (plan.serial, failing);
            if failing.is_empty() {
                continue;
            }
            if piece.cost > 0.0 {
                failing.for_each(|register| missed[usize::from(register.number())] += piece.cost);
            }
            // A run of failing blocks is paid for once, on the way in.
            if piece.positions.start == cfg.nodes[piece.block].positions.start {
                for entry in cfg.predecessors(piece.block).iter().take_while(|it| it.block < piece.block) {
                    let (serial, before) = plan.blocks[entry.block.index()].failing;
                    let frequency = cfg.edge_frequencies[entry.edge as usize];
                    let newly = if serial == plan.serial { failing.without(before) } else { RegSet::EMPTY };
                    newly.for_each(|register| departures[usize::from(register.number())] += frequency);
                }
            } else {
                let frequency = cfg.nodes[piece.block].frequency;
                failing.for_each(|register| departures[usize::from(register.number())] += frequency);
            }
        }
        // Each departure ends in a reload, and starts with a store unless the definitions are the cheaper place.
        std::array::from_fn(|number| missed[number] + departures[number] + departures[number].min(candidate.def_cost))
    }

    fn claim(&mut self, candidate: &Candidate, register: Option<PReg>) {
        let plan = &mut *self.plan;
        let Some(register) = register else {
            for piece in plan.pieces.iter().filter(|piece| piece.cost > 0.0) {
                plan.blocks[piece.block.index()].is_troubled = true;
            }
            return;
        };
        plan.usable.insert(register);
        plan.latest[candidate.leader.index()] = Some(register);
        for piece in &plan.pieces {
            let block = &mut plan.blocks[piece.block.index()];
            block.is_troubled |= piece.failing.contains(register);
            if piece.taken.contains(register) {
                continue;
            }
            let whole = self.context.cfg.nodes[piece.block].positions;
            if piece.positions == whole {
                block.throughout.insert(register);
            } else {
                block.in_part.insert(register);
                plan.claimed[piece.positions.range()].iter_mut().for_each(|claimed| claimed.insert(register));
            }
            block.claim_count += 1;
            let next = std::mem::replace(&mut block.first_claim, plan.claims.len() as u32);
            let is_at_entry = piece.positions.start == whole.start;
            plan.claims.push(Claim { value: piece.value, register, is_at_entry, next });
        }
    }
}
