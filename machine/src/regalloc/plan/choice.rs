//! Weighs the registers for one bundle. Costs are in reloads for each call of the function.

use super::{Obstacles, Planner};
use crate::regalloc::liveness::{Goal, Scope};
use crate::{Block, PReg, RegSet};
use cranelift_entity::EntityRef;

/// What the first use of a callee-saved register costs. A call that returns without a frame pays only part of that.
const CALLEE_SAVED_COST: f32 = 0.5;
const COPY_COST: f32 = 0.6;
/// What the bytes of a store and a reload cost, however rarely they run.
const DEPARTURE_SIZE_COST: f32 = 0.05;
/// The hints of a bundle that are heeded.
const MOST_HINTS: usize = 64;

/// How many blocks are weighed between two checks that some register is still worth weighing.
const BLOCKS_PER_CHECK: usize = 8;

/// A cost for each register of a class, in fours.
#[derive(Default)]
struct Costs([[f32; 4]; PReg::PER_CLASS as usize / 4]);

impl Costs {
    #[inline]
    fn add(&mut self, registers: RegSet, cost: f32) {
        const BITS: [[f32; 4]; 16] = {
            let (mut bits, mut index) = ([[0.0; 4]; 16], 0);
            while index < 64 {
                bits[index / 4][index % 4] = (((index / 4) >> (index % 4)) & 1) as f32;
                index += 1;
            }
            bits
        };
        let numbers = registers.numbers();
        for (group, four) in self.0.iter_mut().enumerate().take(if numbers >> 16 == 0 { 4 } else { 8 }) {
            let bits = BITS[numbers as usize >> (4 * group) & 15];
            *four = std::array::from_fn(|index| four[index] + bits[index] * cost);
        }
    }

    #[inline]
    fn of(&self, register: PReg) -> f32 {
        self.0.as_flattened()[usize::from(register.number())]
    }
}

impl Planner<'_> {
    /// The register that serves the bundle best, if any is better than memory. The `failing` ones do not serve everywhere.
    pub(super) fn choose(&mut self, failing: RegSet) -> Option<PReg> {
        let registers = self.context.registers_of(self.class);
        let mut memory_cost = self.bundles.weight(self.leader);
        if self.liveness.value(self.leader).scope == Scope::Constant {
            let cfg = self.context.cfg;
            memory_cost -=
                self.segments.iter().map(|it| cfg.entry_frequency(cfg.block_at[it.start as usize])).sum::<f32>();
        }
        let (gains, hinted) = self.gains();
        let perfect = (registers & self.plan.usable).without(failing);
        if !perfect.is_empty() {
            let best = (perfect & hinted).max_by(|&a, &b| gains.of(a).total_cmp(&gains.of(b)));
            return best.or(perfect.first()).filter(|_| memory_cost > 0.0);
        }
        let unsaved = registers.without(failing).first();
        let saving_cost =
            (CALLEE_SAVED_COST * (1.0 - self.liveness.quick_returns[0] / 2.0) - self.plan.regret).max(0.0);
        let (register, cost) = self.cheapest(failing, &gains, memory_cost, saving_cost);
        match register {
            Some(register) if !self.plan.usable.contains(register) => self.plan.regret = 0.0,
            _ if unsaved.is_some() => self.plan.regret += cost.max(0.0),
            _ => {}
        }
        register
    }

    /// The same where no register is perfect, with what the choice costs.
    fn cheapest(&mut self, failing: RegSet, gains: &Costs, memory_cost: f32, saving_cost: f32) -> (Option<PReg>, f32) {
        let registers = self.context.registers_of(self.class);
        let to_save = registers.without(failing).first().filter(|_| saving_cost < memory_cost);
        let limit = if to_save.is_some() { saving_cost } else { memory_cost };
        let Some((missed, departures, def_cost)) = self.failure_costs(registers & failing, limit) else {
            return (to_save, limit);
        };
        let mut best = (f32::INFINITY, None);
        for register in registers {
            // Each departure ends in a reload, and starts with a store unless the definitions are the cheaper place.
            let departures = departures.of(register);
            let cost = missed.of(register)
                + departures
                + departures.min(def_cost)
                + if self.plan.usable.contains(register) { 0.0 } else { saving_cost };
            if cost < memory_cost && cost - gains.of(register) < best.0 {
                best = (cost - gains.of(register), Some(register));
            }
        }
        (best.1, best.0.min(memory_cost))
    }

    /// What the copies cost that each register would save, and the registers that save any.
    #[inline]
    fn gains(&self) -> (Costs, RegSet) {
        let (mut gains, mut hinted) = (Costs::default(), RegSet::EMPTY);
        for hint in self.bundles.hints(self.leader).take(MOST_HINTS) {
            let register = match hint.goal {
                Goal::Register(register) => Some(register),
                Goal::Value(other) => self.plan.homes[other.index()],
                Goal::None => None,
            };
            if let Some(register) = register {
                gains.0.as_flattened_mut()[usize::from(register.number())] += hint.frequency * COPY_COST;
                hinted.insert(register);
            }
        }
        (gains, hinted)
    }

    /// What the uses cost in the blocks where each register fails, how often the bundle comes into such blocks, and what
    /// storing it at its definitions costs. It gives up once every register costs more than `limit`.
    fn failure_costs(&mut self, registers: RegSet, limit: f32) -> Option<(Costs, Costs, f32)> {
        let (cfg, leader) = (self.context.cfg, self.leader.as_u32());
        let (mut missed, mut departures, mut all_defs) = (Costs::default(), Costs::default(), 0.0);
        for (index, segment) in self.segments.iter().enumerate() {
            let ((first, last), ends) = (self.blocks_of(segment), self.plan.ends[index]);
            let (value, mut next_use) = (self.liveness.value(segment.value), segment.first_use);
            let mut cost = if value.hull.start == segment.start { value.def_cost } else { 0.0 };
            all_defs += cost;
            for number in first..last + 1 {
                if number % BLOCKS_PER_CHECK == 0 && { registers }.all(|it| missed.of(it) + departures.of(it) >= limit)
                {
                    return None;
                }
                let (block, plan) = (Block::new(number), &self.plan.blocks[number]);
                let inner = Obstacles { taken: plan.taken, clobbered: plan.clobbered };
                let failing = registers
                    & self.failing(if number == first {
                        ends[0]
                    } else if number == last {
                        ends[1]
                    } else {
                        inner
                    });
                let node = &cfg.nodes[block];
                self.plan.failures[number] = (leader, failing);
                while let Some(found) = self
                    .liveness
                    .uses
                    .get(next_use as usize)
                    .filter(|it| it.position < node.positions.end.min(segment.end))
                {
                    (cost, next_use) = (cost + found.cost, found.next);
                }
                let own_cost = std::mem::take(&mut cost);
                if failing.is_empty() {
                    continue;
                }
                if own_cost > 0.0 {
                    missed.add(failing, own_cost);
                }
                if segment.start > node.positions.start {
                    departures.add(failing, node.frequency + DEPARTURE_SIZE_COST);
                    continue;
                }
                // A run of failing blocks is paid for once, on the way in.
                for entry in cfg.predecessors(block).iter().take_while(|it| it.block < block) {
                    let (owner, before) = self.plan.failures[entry.block.index()];
                    if owner == leader && !failing.without(before).is_empty() {
                        departures.add(
                            failing.without(before),
                            cfg.edge_frequencies[entry.edge as usize] + DEPARTURE_SIZE_COST,
                        );
                    }
                }
            }
        }
        Some((missed, departures, all_defs))
    }
}
