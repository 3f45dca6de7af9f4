//! Puts a function's blocks in order and finds its loops and frequencies.
//!
//! The blocks are renumbered, and unreachable ones dropped. Afterwards every loop is a run of blocks that starts with
//! its header, and an edge leads to a higher number unless it leads back to the header of a loop that it is in.
//!
//! The gaps around instructions are numbered in the same order. A block of `n` instructions has `n + 1` *positions*:
//! its entry, and one after each instruction.

mod frequency;
mod loops;

use crate::{Block, BlockData, Function, InstInfo, Span};
use cranelift_entity::{EntityRef, PrimaryMap, packed_option::PackedOption};
use loops::LoopFinder;

/// What is known of one block.
#[derive(Clone, Copy, Default)]
pub(crate) struct Node {
    predecessors: Span,
    /// The positions, from its entry to its exit.
    pub positions: Span,
    /// The header of the innermost loop that it is in; itself, for a header.
    pub header: PackedOption<Block>,
    /// For a header: the header of the loop around its own.
    pub outer: PackedOption<Block>,
    /// The header of the outermost loop that it is in.
    pub outermost: PackedOption<Block>,
    /// For a header: the number of the first block after its loop. Otherwise 0.
    pub loop_end: u32,
    /// For a header: how many levels of loops are inside its own.
    pub height: u32,
    /// For a header: the earliest block that leads to another block of its loop. One before the header makes it irreducible.
    pub earliest_source: PackedOption<Block>,
    /// Whether every way to it is unlikely.
    pub is_cold: bool,
    /// How often it runs for each call of the function.
    pub frequency: f32,
}

impl Node {
    pub fn is_header(&self) -> bool {
        self.loop_end != 0
    }
}

/// An edge, seen from its target.
#[derive(Clone, Copy)]
pub(crate) struct Predecessor {
    pub block: Block,
    /// The index in [`Function::edges`].
    pub edge: u32,
}

/// The analyses of a function's control flow.
#[derive(Default)]
pub(crate) struct Cfg {
    pub nodes: PrimaryMap<Block, Node>,
    /// How often each edge is taken for each call of the function.
    pub edge_frequencies: Vec<f32>,
    /// The block of each position.
    pub block_at: Vec<Block>,
    predecessors: Vec<Predecessor>,
    finder: LoopFinder,
    old_blocks: PrimaryMap<Block, BlockData>,
    loop_scales: Vec<f32>,
    probabilities: Vec<f32>,
}

impl Cfg {
    /// Reorders the blocks of `function` and analyses it.
    pub fn compute(&mut self, function: &mut Function, rows: &[InstInfo]) {
        self.finder.run(function, &mut self.nodes);
        self.renumber(function);
        self.link(function);
        self.find_side_entries();
        self.estimate_frequencies(function, rows);
    }

    /// The edges into `block`, by the order of their sources.
    pub fn predecessors(&self, block: Block) -> &[Predecessor] {
        &self.predecessors[self.nodes[block].predecessors.range()]
    }

    /// Whether `block` is in the loop of `header`.
    pub fn is_in_loop(&self, block: Block, header: Block) -> bool {
        header <= block && block.as_u32() < self.nodes[header].loop_end
    }

    /// The positions of the loop of `header`.
    pub fn loop_positions(&self, header: Block) -> Span {
        let last = Block::from_u32(self.nodes[header].loop_end - 1);
        Span { start: self.nodes[header].positions.start, end: self.nodes[last].positions.end }
    }

    /// How often the loop of `header` is entered there.
    pub fn entry_frequency(&self, header: Block) -> f32 {
        let entries = self.predecessors(header).iter().take_while(|it| it.block < header);
        entries.map(|it| self.edge_frequencies[it.edge as usize]).sum()
    }

    fn renumber(&mut self, function: &mut Function) {
        std::mem::swap(&mut function.blocks, &mut self.old_blocks);
        function.blocks.clear();
        for &old in self.finder.order() {
            let data = self.old_blocks[old];
            for edge in &mut function.edges[data.successors.range()] {
                edge.target = self.finder.new_name(edge.target).expect("a successor is reachable");
            }
            function.blocks.push(data);
        }
        // Nothing jumps to an unreachable block, but its address must still be some place in the function.
        for (block, _) in &mut function.labelled_blocks {
            *block = self.finder.new_name(*block).unwrap_or(Block::new(0));
        }
        for (block, entries) in &mut function.jump_tables {
            *block = self.finder.new_name(*block).unwrap_or_else(|| {
                entries.clear();
                Block::new(0)
            });
        }
    }

    fn find_side_entries(&mut self) {
        for block in self.nodes.keys().rev() {
            let node = &self.nodes[block];
            if let Some(header) = if node.is_header() { node.outer } else { node.header }.expand() {
                // Every block sorts before none.
                let earliest = node.earliest_source.min(self.predecessors(block)[0].block.into());
                self.nodes[header].earliest_source = self.nodes[header].earliest_source.min(earliest);
            }
        }
    }

    /// Numbers the positions and lists the predecessors.
    fn link(&mut self, function: &Function) {
        self.block_at.clear();
        for (block, data) in &function.blocks {
            let start = self.block_at.len();
            self.block_at.resize(start + data.insts.range().len() + 1, block);
            self.nodes[block].positions = Span::new(start, self.block_at.len());
            for edge in &function.edges[data.successors.range()] {
                self.nodes[edge.target].predecessors.end += 1;
            }
        }
        let mut total = 0;
        for node in self.nodes.values_mut() {
            let count = node.predecessors.end;
            node.predecessors = Span { start: total, end: total };
            total += count;
        }
        self.predecessors.resize(total as usize, Predecessor { block: Block::new(0), edge: 0 });
        for (block, data) in &function.blocks {
            for edge in data.successors.range() {
                let list = &mut self.nodes[function.edges[edge].target].predecessors;
                self.predecessors[list.end as usize] = Predecessor { block, edge: edge as u32 };
                list.end += 1;
            }
        }
    }
}
