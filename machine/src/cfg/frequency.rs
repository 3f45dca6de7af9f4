//! Estimates how often blocks and edges run, from edge weights and, where those are guesses, from the loops.
//!
//! Each loop, inner ones first, is run once on paper to see how much of its flow comes back to the header. That gives
//! the factor by which the header multiplies what enters it in one last pass over the function.

use super::Cfg;
use crate::{Block, EdgeKind, Function, InstInfo, Traits};
use cranelift_entity::EntityRef;
use std::ops::Range;

/// The weight of an edge that leaves a loop, against one that stays.
const EXIT_WEIGHT: f32 = 1.0 / 31.0;
/// The weight of an edge to a cold block, against any other.
const COLD_WEIGHT: f32 = 1.0 / 2048.0;
/// A side of a two-way branch that is less likely than this is cold.
const COLD_PROBABILITY: f32 = 1.0 / 200.0;
const MOST_ITERATIONS: f32 = 1024.0;
/// Loops with more levels than this inside them are not measured, which keeps deep nests linear.
const TALLEST_MEASURED_LOOP: u32 = 6;
const UNMEASURED_ITERATIONS: f32 = 2.0;
/// Frequencies stay in this range, where sums of them neither vanish nor overflow.
const FREQUENCY_RANGE: (f32, f32) = (1e-12, 1e20);

impl Cfg {
    pub(super) fn estimate_frequencies(&mut self, function: &Function, rows: &[InstInfo]) {
        self.find_dead_ends(function, rows);
        self.assign_probabilities(function);
        self.edge_frequencies.resize(function.edges.len(), 0.0);
        self.loop_scales.clear();
        self.loop_scales.resize(self.nodes.len(), 1.0);
        for header in function.blocks.keys().rev() {
            let node = self.nodes[header];
            if node.is_header() {
                self.loop_scales[header.index()] = if node.height > TALLEST_MEASURED_LOOP {
                    UNMEASURED_ITERATIONS
                } else {
                    self.propagate(function, header.index()..node.loop_end as usize);
                    let back_edges = self.predecessors(header).iter().filter(|it| it.block >= header);
                    let returning: f32 = back_edges.map(|it| self.edge_frequencies[it.edge as usize]).sum();
                    1.0 / (1.0 - returning).max(1.0 / MOST_ITERATIONS)
                };
            }
        }
        self.propagate(function, 0..self.nodes.len());
        self.spread_coldness(function);
    }

    /// Marks as cold the blocks from which every way leads to a cold block or stops without returning.
    fn find_dead_ends(&mut self, function: &Function, rows: &[InstInfo]) {
        for (block, data) in function.blocks.iter().rev() {
            let edges = &function.edges[data.successors.range()];
            let returns = function.last_traits(block, rows).contains(Traits::RETURNS);
            let is_doomed = edges.iter().all(|edge| edge.kind == EdgeKind::Unwind || self.nodes[edge.target].is_cold);
            self.nodes[block].is_cold = data.is_cold || (is_doomed && !returns);
        }
    }

    fn assign_probabilities(&mut self, function: &Function) {
        self.probabilities.resize(function.edges.len(), 0.0);
        for (block, data) in &function.blocks {
            let edges = data.successors.range();
            if edges.len() == 1 {
                self.probabilities[edges.start] = 1.0;
                continue;
            }
            let mut total = 0.0;
            for index in edges.clone() {
                let edge = function.edges[index];
                let mut weight = edge.weight.max(1) as f32;
                if !data.has_known_weights {
                    if edge.kind == EdgeKind::Unwind || self.nodes[edge.target].is_cold {
                        weight *= COLD_WEIGHT;
                    }
                    if self.nodes[block].header.expand().is_some_and(|header| !self.is_in_loop(edge.target, header)) {
                        weight *= EXIT_WEIGHT;
                    }
                }
                self.probabilities[index] = weight;
                total += weight;
            }
            self.probabilities[edges].iter_mut().for_each(|weight| *weight /= total);
        }
    }

    /// Sends one unit of flow into the first of `blocks`.
    fn propagate(&mut self, function: &Function, blocks: Range<usize>) {
        let first = Block::new(blocks.start);
        for block in blocks.map(Block::new) {
            let sources = self.predecessors(block).iter().filter(|it| (first..block).contains(&it.block));
            let inflow: f32 = sources.map(|it| self.edge_frequencies[it.edge as usize]).sum();
            let frequency = if block == first { 1.0 } else { inflow * self.loop_scales[block.index()] };
            let frequency = frequency.clamp(FREQUENCY_RANGE.0, FREQUENCY_RANGE.1);
            self.nodes[block].frequency = frequency;
            for edge in function.blocks[block].successors.range() {
                self.edge_frequencies[edge] = frequency * self.probabilities[edge];
            }
        }
    }

    /// Leaves as cold the blocks that only unlikely edges lead to.
    fn spread_coldness(&mut self, function: &Function) {
        self.nodes[Block::new(0)].is_cold = false;
        for block in function.blocks.keys().skip(1) {
            let is_dead_end = self.nodes[block].is_cold;
            self.nodes[block].is_cold = self.predecessors(block).iter().take_while(|it| it.block < block).all(|it| {
                let source = &self.nodes[it.block];
                let ways = function.blocks[it.block].successors.range().len();
                let leaves_loop = source.header.expand().is_some_and(|header| !self.is_in_loop(block, header));
                let is_unlikely = self.probabilities[it.edge as usize] * ways as f32 / 2.0 < COLD_PROBABILITY;
                source.is_cold || (is_unlikely && (is_dead_end || !leaves_loop))
            });
        }
    }
}
