//! Leads edges past the blocks that need no code of their own: empty ones, and short ones that repeat another.

use super::{Layout, is_silent};
use crate::cfg::Cfg;
use crate::{Block, Function, Inst, InstInfo, Opcode, Operand, Traits};

const LONGEST_MERGED_BLOCK: usize = 6;
/// How many of the blocks that go on to the same one are compared with another.
const MOST_COMPARISONS: usize = 8;

impl Layout {
    /// Later blocks are settled first, and only they stand in for others, so no edge changes its direction.
    pub(super) fn thread_edges(&mut self, function: &mut Function, rows: &[InstInfo], cfg: &Cfg) {
        for index in (1..self.ranked.len()).rev() {
            let block = self.ranked[index].1;
            let data = &function.blocks[block];
            let [edge] = function.edges[data.successors.range()] else { continue };
            let insts = &function.insts[data.insts.range()];
            if insts.len() > LONGEST_MERGED_BLOCK
                || cfg.nodes.get(block).is_some_and(|node| node.is_header())
                || insts.iter().any(|inst| inst.opcode == Opcode::LANDING_PAD)
                || function.last_traits(block, rows).contains(Traits::JUMPS)
            {
                continue;
            }
            let next = self.nodes[edge.target].destination;
            let twin = || {
                let siblings = std::iter::successors(self.nodes[next].first_short.expand(), |&it| {
                    self.nodes[it].next_short.expand()
                });
                siblings.take(MOST_COMPARISONS).find(|&other| have_same_code(function, block, other))
            };
            match code_of(function, block).next().map_or(Some(next), |_| twin()) {
                Some(destination) => {
                    let node = self.nodes[block];
                    (self.nodes[block].destination, self.nodes[block].is_done) = (destination, true);
                    if destination != next {
                        self.nodes[destination].frequency += node.frequency;
                        self.nodes[destination].is_cold &= node.is_cold;
                        self.edge_frequencies[function.blocks[destination].successors.start as usize] += node.frequency;
                    }
                }
                None => {
                    self.nodes[block].next_short = std::mem::replace(&mut self.nodes[next].first_short, block.into())
                }
            }
        }
        for data in function.blocks.values() {
            for edge in &mut function.edges[data.successors.range()] {
                edge.target = self.nodes[edge.target].destination;
            }
        }
        for (block, _) in &mut function.labelled_blocks {
            *block = self.nodes[*block].destination;
        }
    }
}

fn code_of(function: &Function, block: Block) -> impl Iterator<Item = (Opcode, &[Operand])> {
    let insts = function.insts[function.blocks[block].insts.range()].iter();
    insts
        .filter(|&&inst| !is_silent(inst, &function.operands))
        .map(|inst: &Inst| (inst.opcode, &function.operands[inst.operands()]))
}

fn have_same_code(function: &Function, first: Block, second: Block) -> bool {
    code_of(function, first).eq(code_of(function, second))
}
