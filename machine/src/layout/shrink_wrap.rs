//! Moves the prologue off the paths that return early.
//!
//! A block is *bare* if it runs before the frame is built: it touches neither the stack nor a saved register, and only
//! bare blocks lead to it. Where control passes from bare blocks to another, a new block builds the frame. A short return
//! that both kinds of block lead to gets a bare copy instead.

use super::{Layout, Node, is_silent};
use crate::cfg::Cfg;
use crate::{Block, BlockData, EdgeKind, Function, InstInfo, Opcode, Operand, RegSet, Traits};
use cranelift_entity::EntityRef;

/// The part of all calls that must return bare, for each prologue.
const LEAST_GAIN: f32 = 0.1;
const MOST_PROLOGUES: usize = 3;
const LONGEST_COPIED_RETURN: usize = 8;

/// The state of the frame in a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FrameState {
    Bare,
    /// The block starts with the prologue.
    Building,
    Built,
}

/// How control comes to a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Inflow {
    /// How often it comes from bare blocks.
    bare: Option<f32>,
    has_frame: bool,
    is_bare: bool,
    /// Whether the block returns, and would do so without a frame.
    can_return_bare: bool,
    /// Where the bare blocks go instead.
    substitute: Option<Block>,
}

impl Layout {
    /// Sets the state of the frame in every block. Only a block with a frame may touch the `frame_registers`.
    pub(super) fn shrink_wrap(
        &mut self,
        function: &mut Function,
        rows: &[InstInfo],
        cfg: &Cfg,
        frame_registers: RegSet,
    ) {
        let entry = Block::new(0);
        // A prologue that probes has no register to spare, except at the entry.
        let size = function
            .slots
            .values()
            .fold(0u64, |sum, slot| sum.saturating_add(slot.size).saturating_add(slot.align.into()));
        let may_probe = function.frame.probe_interval != 0 && size >= u64::from(function.frame.probe_interval / 2);
        let always_signs = function.frame.return_signing == crate::ReturnSigning::Always;
        if may_probe || always_signs || function.prefers_size || needs_frame(function, entry, rows, frame_registers) {
            return self.nodes[entry].frame = FrameState::Building;
        }
        self.trace_bare_blocks(function, rows, cfg, frame_registers);
        let (mut gain, mut prologues) = (0.0, 0);
        for inflow in &self.inflows {
            match inflow.bare {
                Some(frequency) if inflow.can_return_bare => gain += frequency,
                Some(_) if !inflow.is_bare => prologues += 1,
                _ => {}
            }
        }
        if prologues > MOST_PROLOGUES || gain < LEAST_GAIN * prologues as f32 {
            return self.nodes[entry].frame = FrameState::Building;
        }
        for index in (0..self.ranked.len()).rev() {
            let block = self.ranked[index].1;
            match self.inflows[block.index()] {
                Inflow { is_bare: true, .. } => {
                    self.nodes[block].frame = FrameState::Bare;
                    for edge in &mut function.edges[function.blocks[block].successors.range()] {
                        edge.target = self.inflows[edge.target.index()].substitute.unwrap_or(edge.target);
                    }
                }
                Inflow { bare: Some(frequency), can_return_bare, .. } => {
                    self.add_substitute(function, block, frequency, can_return_bare)
                }
                _ => {}
            }
        }
        self.ranked.sort();
    }

    fn trace_bare_blocks(&mut self, function: &Function, rows: &[InstInfo], cfg: &Cfg, frame_registers: RegSet) {
        self.inflows.clear();
        self.inflows.resize(function.blocks.len(), Inflow::default());
        self.inflows[0].bare = Some(1.0);
        for &(rank, block) in self.ranked.iter().filter(|it| !self.nodes[it.1].is_done) {
            let (data, inflow) = (&function.blocks[block], &mut self.inflows[block.index()]);
            if inflow.bare.is_some() && !needs_frame(function, block, rows, frame_registers) {
                let is_header = cfg.nodes.get(block).is_some_and(|node| node.is_header());
                let goes_back =
                    function.edges[data.successors.range()].iter().any(|it| self.nodes[it.target].rank <= rank);
                inflow.is_bare = !(inflow.has_frame || is_header || goes_back);
                inflow.can_return_bare = function.last_traits(block, rows).contains(Traits::RETURNS)
                    && (inflow.is_bare || data.insts.range().len() <= LONGEST_COPIED_RETURN);
            }
            let is_bare = inflow.is_bare;
            for edge in data.successors.range() {
                let target = function.edges[edge].target;
                if is_bare {
                    *self.inflows[target.index()].bare.get_or_insert(0.0) += self.edge_frequencies[edge];
                } else {
                    self.inflows[target.index()].has_frame = true;
                }
            }
        }
    }

    /// Adds the block that bare blocks go to in place of `block`: its copy, or else a prologue.
    fn add_substitute(&mut self, function: &mut Function, block: Block, frequency: f32, is_copy: bool) {
        let substitute = function.blocks.push(if is_copy { function.blocks[block] } else { BlockData::default() });
        let (frame, rank) = (if is_copy { FrameState::Bare } else { FrameState::Building }, self.nodes[block].rank - 1);
        self.nodes.push(Node { frequency, frame, rank, destination: substitute, ..self.nodes[block] });
        if is_copy {
            self.nodes[block].frequency -= frequency;
        } else {
            self.lead(function, substitute, block);
        }
        self.ranked.push((rank, substitute));
        self.inflows[block.index()].substitute = Some(substitute);
    }
}

fn needs_frame(function: &Function, block: Block, rows: &[InstInfo], frame_registers: RegSet) -> bool {
    let data = &function.blocks[block];
    let mut touched = RegSet::EMPTY;
    for &inst in &function.insts[data.insts.range()] {
        let row = &rows[usize::from(inst.opcode.0)];
        if inst.opcode == Opcode::INLINE_ASM
            || (row.traits.contains(Traits::CALLS) && !row.traits.contains(Traits::RETURNS))
        {
            return true;
        }
        if is_silent(inst, &function.operands) {
            continue;
        }
        touched = touched | row.clobbers;
        for operand in &function.operands[inst.operands()] {
            let mut operand = function.input_of_constant(*operand);
            match operand {
                _ if operand.slot().is_some() => return true,
                Operand::Clobbers(registers) if !row.traits.contains(Traits::RETURNS) => touched = touched | registers,
                _ => operand.for_each_reg(|reg, _| touched = touched | RegSet::of(reg.as_physical().as_slice())),
            }
        }
    }
    !(touched & frame_registers).is_empty()
        || function.edges[data.successors.range()].iter().any(|it| it.kind != EdgeKind::Direct)
}
