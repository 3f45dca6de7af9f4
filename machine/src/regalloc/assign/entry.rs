//! Decides what the registers hold at the start of a block.

use super::{Assigner, Held};
use crate::cfg::Predecessor;
use crate::{EdgeKind, PReg, RegSet, Span, VReg};
use cranelift_entity::EntityRef;

const MOSTLY: f32 = 0.7;

/// How a value reaches a block along the edges from earlier blocks.
struct Arrival {
    /// The part of the flow for which having it in a register costs no load.
    ready: f32,
    is_always_ready: bool,
    /// Whether it is in its slot on all of them.
    is_clean: bool,
}

impl Assigner<'_> {
    /// Fills the registers, and returns their snapshot if the edges into the block may need moves.
    pub(super) fn enter_block(&mut self) -> Option<Span> {
        let cfg = self.context.cfg;
        let all = cfg.predecessors(self.block);
        let parameters = self.function.blocks[self.block].parameters;
        match all {
            [] => return None,
            [only] if parameters.range().is_empty() && only.block.index() + 1 == self.block.index() => {
                self.carry_on();
                return None;
            }
            _ => self.occupied.for_each(|register| self.release(register)),
        }
        if let ([only], true) = (all, parameters.range().is_empty()) {
            self.inherit(*only);
            return None;
        }
        for (index, parameter) in self.function.edge_values[parameters.range()].iter().enumerate() {
            self.out.parameter_indices[parameter.index()] = index as u32;
        }
        let earlier = &all[..all.partition_point(|it| it.block < self.block)];
        let is_pad = self.function.edges[all[0].edge as usize].kind == EdgeKind::Unwind;
        let barred = if is_pad { self.liveness.clobbered[self.position as usize] } else { RegSet::EMPTY };
        let is_header = cfg.nodes[self.block].is_header();
        let open = self.expected.without(barred | self.shunned);
        self.admit_settled(earlier, open);
        for register in open.without(self.occupied) {
            let value = self.claimants[register.index()];
            let arrival = self.arrival(value, earlier);
            // A value that comes from memory on some edges is better loaded once, where it is used.
            let is_wanted = arrival.ready >= if arrival.is_clean || is_header { MOSTLY } else { 0.5 };
            if is_wanted || (is_header && self.is_used_in_loop(value)) {
                self.admit(value, register, &arrival);
            }
        }
        if !is_header {
            self.keep_unplanned(earlier, barred);
        }
        Some(self.take_snapshot())
    }

    /// Starts with the registers as the block before left them.
    fn carry_on(&mut self) {
        for register in self.occupied {
            match self.still_live_until(self.held[register.index()]) {
                Some(until) => self.held[register.index()].until = until,
                None => self.release(register),
            }
        }
    }

    fn inherit(&mut self, from: Predecessor) {
        for index in self.out.blocks[from.block].exit.range() {
            let held = self.out.snapshots[index];
            if let Some(until) = self.still_live_until(held) {
                self.bind(Held { until, ..held });
            }
        }
    }

    /// As [`Self::live_until`] here, for what an earlier block held.
    #[inline]
    fn still_live_until(&mut self, held: Held) -> Option<u32> {
        if held.until > self.position { Some(held.until) } else { self.live_until(held.value, self.position) }
    }

    /// Admits the values that are at home on all `edges`, as most are.
    fn admit_settled(&mut self, edges: &[Predecessor], open: RegSet) {
        let (mut settled, mut dirty) = (open, RegSet::EMPTY);
        for edge in edges {
            let mut at_home = RegSet::EMPTY;
            for held in self.out.snapshot(self.out.blocks[edge.block].exit) {
                at_home.insert_if(held.register, self.claimants[held.register.index()] == held.value);
                dirty.insert_if(held.register, !held.is_clean);
            }
            settled = settled & at_home;
        }
        for index in self.out.blocks[edges[edges.len() - 1].block].exit.range() {
            let held = self.out.snapshots[index];
            if settled.contains(held.register)
                && let Some(until) = self.still_live_until(held)
            {
                self.bind(Held { until, is_clean: !dirty.contains(held.register), ..held });
            }
        }
    }

    /// Leaves values without a home in the registers that they have on the likeliest edge, where that loads nothing.
    fn keep_unplanned(&mut self, edges: &[Predecessor], barred: RegSet) {
        let frequency = |it: &&Predecessor| self.context.cfg.edge_frequencies[it.edge as usize];
        let likeliest = *edges
            .iter()
            .filter(|it| self.shunned.is_empty() || self.out.blocks[it.block].is_frugal)
            .max_by(|a, b| frequency(a).total_cmp(&frequency(b)))
            .expect("it is reachable");
        let exit = self.out.blocks[likeliest.block].exit;
        let barred = barred | self.plan.claimed_throughout(self.block);
        for index in self.function.blocks[self.block].parameters.range() {
            let parameter = self.function.edge_values[index];
            if self.liveness.is_used(parameter) && self.home_of(parameter).is_none() {
                let argument = self.source(parameter, likeliest);
                let held = self.out.snapshot(exit).iter().find(|held| held.value == argument);
                if let Some(register) = held.map(|it| it.register).filter(|&it| !(self.occupied | barred).contains(it))
                {
                    let arrival = self.arrival(parameter, edges);
                    if arrival.ready >= 0.5 {
                        self.admit(parameter, register, &arrival);
                    }
                }
            }
        }
        for index in exit.range() {
            let Held { value, register, .. } = self.out.snapshots[index];
            let is_open = !(self.occupied | barred).contains(register) && self.register_of(value).is_none();
            if is_open && !self.is_constant(value) && self.liveness.live_until(value, self.position).is_some() {
                let arrival = self.arrival(value, edges);
                if arrival.is_always_ready {
                    self.admit(value, register, &arrival);
                }
            }
        }
    }

    fn is_used_in_loop(&mut self, value: VReg) -> bool {
        (!self.is_constant(value) && self.is_parameter(value))
            || self.next_use(value, self.position) < self.context.cfg.loop_positions(self.block).end
    }

    fn is_parameter(&self, value: VReg) -> bool {
        self.liveness.value(value).hull.start == self.position
    }

    /// What `value` is called before `edge`.
    fn source(&self, value: VReg, edge: Predecessor) -> VReg {
        if !self.is_parameter(value) {
            return value;
        }
        let arguments = self.function.edges[edge.edge as usize].arguments;
        self.function.edge_values[(arguments.start + self.out.parameter_indices[value.index()]) as usize]
    }

    fn arrival(&self, value: VReg, edges: &[Predecessor]) -> Arrival {
        let (mut ready, mut total) = (0.0, 0.0);
        let (mut is_always_ready, mut is_clean) = (true, true);
        for &edge in edges {
            let source = self.source(value, edge);
            let held = self.out.snapshot(self.out.blocks[edge.block].exit).iter().find(|held| held.value == source);
            let frequency = self.context.cfg.edge_frequencies[edge.edge as usize];
            total += frequency;
            if held.is_some() || (source != value && self.is_constant(source)) {
                ready += frequency;
            } else {
                is_always_ready = false;
            }
            is_clean &= held.is_none_or(|held| held.is_clean) && self.spills.share_a_slot(source, value);
        }
        Arrival { ready: ready / total, is_always_ready, is_clean }
    }

    fn admit(&mut self, value: VReg, register: PReg, arrival: &Arrival) {
        let until = self.live_until(value, self.position).expect("it is live at the entry");
        let mut is_clean = arrival.is_clean;
        if self.is_parameter(value) {
            // Nothing is known yet of the back edges.
            is_clean &= !self.context.cfg.nodes[self.block].is_header();
            if is_clean {
                self.spills.slot(self.function, value);
            } else {
                self.add_def(value, register);
            }
        }
        self.out.touched.insert(register);
        self.bind(Held { value, until, register, is_clean });
    }
}
