//! Puts the allocated function together: the assigned instructions, the stores that turned out to be needed, and the
//! moves of the edges. New blocks follow all the old ones.

use super::Context;
use super::assign::Assignment;
use super::edges::{EdgeMoves, Fix, Site};
use super::moves::{Place, Sequencer, copy};
use super::spills::Spills;
use crate::{Block, BlockData, Edge, EdgeKind, Function, Inst, PReg, Span, VReg};
use cranelift_entity::{EntityRef, packed_option::PackedOption};

#[derive(Default)]
pub(super) struct Rewriter {
    /// For each new block: the block and the edge that it stands on.
    pub split_edges: Vec<(Block, u32)>,
    insts: Vec<Inst>,
    sequencer: Sequencer,
    /// For each old block: the new one that has taken over its address.
    landings: Vec<PackedOption<Block>>,
}

struct Run<'a> {
    out: &'a mut Rewriter,
    function: &'a mut Function,
    context: Context<'a>,
    assignment: &'a Assignment,
    edges: &'a EdgeMoves,
    spills: &'a mut Spills,
}

impl Rewriter {
    pub fn run(
        &mut self,
        function: &mut Function,
        context: Context,
        assignment: &Assignment,
        edges: &EdgeMoves,
        spills: &mut Spills,
    ) {
        self.split_edges.clear();
        self.insts.clear();
        self.sequencer.reset();
        self.landings.clear();
        self.landings.resize(function.blocks.len(), None.into());
        let mut run = Run { out: self, function, context, assignment, edges, spills };
        let mut fixes = &edges.fixes[..];
        for block in assignment.blocks.keys() {
            let (own, later) = fixes.split_at(fixes.iter().take_while(|fix| fix.source == block).count());
            run.rewrite_block(block, own);
            own.iter().for_each(|fix| run.split_edge(fix));
            fixes = later;
        }
        for (block, _) in &mut function.labelled_blocks {
            *block = self.landings[block.index()].expand().unwrap_or(*block);
        }
        std::mem::swap(&mut function.insts, &mut self.insts);
    }
}

impl Run<'_> {
    fn rewrite_block(&mut self, block: Block, fixes: &[Fix]) {
        let assigned = &self.assignment.blocks[block];
        let start = self.out.insts.len();
        let mut next = assigned.insts.start as usize;
        for point in &self.assignment.store_points[assigned.store_points.range()] {
            if self.spills.is_stored(point.value, point.is_def) {
                self.out.insts.extend_from_slice(&self.assignment.insts[next..point.before as usize]);
                next = point.before as usize;
                self.store(point.value, point.register);
            }
        }
        self.out.insts.extend_from_slice(&self.assignment.insts[next..assigned.insts.end as usize]);
        for fix in fixes.iter().filter(|fix| matches!(fix.site, Site::EndOfSource | Site::BeforeJump)) {
            let jump = if fix.site == Site::BeforeJump { self.out.insts.pop() } else { None };
            self.emit(fix);
            self.out.insts.extend(jump);
        }
        self.function.blocks[block].insts = Span::new(start, self.out.insts.len());
    }

    /// Leads an edge through a new block, if it needs one.
    fn split_edge(&mut self, fix: &Fix) {
        let edge = self.function.edges[fix.edge as usize];
        let start = self.out.insts.len();
        match fix.site {
            Site::EndOfSource => {}
            Site::BeforeJump => {
                self.function.edges[fix.edge as usize].target = self.out.landings[edge.target.index()].unwrap();
            }
            Site::NewBlock => {
                self.emit(fix);
                if self.out.insts.len() > start {
                    let block = self.add_block(fix, start, Span::default(), edge.arguments);
                    self.function.edges[fix.edge as usize] = Edge { target: block, arguments: Span::default(), ..edge };
                }
            }
            Site::Landing => {
                self.emit(fix);
                let parameters = self.function.blocks[edge.target].parameters;
                self.add_block(fix, start, parameters, parameters);
            }
        }
    }

    /// Makes a block of the instructions from `start` on, which goes on to the target of the edge of `fix`.
    fn add_block(&mut self, fix: &Fix, start: usize, parameters: Span, arguments: Span) -> Block {
        let Edge { target, kind, .. } = self.function.edges[fix.edge as usize];
        let successors = Span::new(self.function.edges.len(), self.function.edges.len() + 1);
        self.function.edges.push(Edge { target, arguments, weight: 1, kind: EdgeKind::Direct });
        let insts = Span::new(start, self.out.insts.len());
        let block = self.function.blocks.push(BlockData { insts, parameters, successors, ..BlockData::default() });
        self.out.split_edges.push((fix.source, fix.edge));
        if kind == EdgeKind::Indirect {
            self.out.landings[target.index()] = block.into();
        }
        block
    }

    fn emit(&mut self, fix: &Fix) {
        for &(value, register) in &self.edges.losses[fix.losses.range()] {
            if self.spills.is_stored(value, false) {
                self.store(value, register);
            }
        }
        if !fix.moves.range().is_empty() {
            let out = &mut *self.out;
            let expendable = (!self.function.frame.callee_saved | self.assignment.touched).without(fix.kept);
            out.sequencer.moves.extend_from_slice(&self.edges.moves[fix.moves.range()]);
            out.sequencer.run(self.function, self.context, expendable, Inst::NO_ORIGIN, &mut out.insts);
        }
    }

    fn store(&mut self, value: VReg, register: PReg) {
        let slot = Place::Slot(self.spills.slot(self.function, value));
        let size = self.function.vregs[value].size;
        self.out.insts.push(copy(self.function, slot, Place::Register(register), size, Inst::NO_ORIGIN));
    }
}
