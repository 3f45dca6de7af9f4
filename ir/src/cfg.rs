//! Predecessors, reverse post-order and dominators of a body, on buffers that the next body reuses.
//!
//! Dominators come from the Semi-NCA algorithm (Georgiadis, 2005) with path compression. Nothing recurses.

use cranelift_entity::EntityRef;

use crate::body::{Block, Body};

const NONE: u32 = u32::MAX;

/// A reachable block, at its index in the depth-first preorder. Its fields are such indices too.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    block: Block,
    /// The parent in the search tree, then an ever higher ancestor as paths are compressed.
    ancestor: u32,
    /// The least semidominator on the path to `ancestor`.
    least: u32,
    semidominator: u32,
    dominator: u32,
    /// An ancestor in the dominator tree, spaced so that any ancestor is a logarithmic number of jumps away.
    jump: u32,
    depth: u32,
    /// The size of its subtree in the dominator tree.
    descendants: u32,
    /// The first number in that subtree that no child has yet.
    next_number: u32,
}

/// A block's subtree in a preorder of the dominator tree.
#[derive(Clone, Copy, Debug)]
struct Subtree {
    first: u32,
    size: u32,
}

/// The control-flow graph of one body.
#[derive(Debug, Default)]
pub struct Cfg {
    predecessor_starts: Vec<u32>,
    predecessors: Vec<Block>,
    reverse_post_order: Vec<Block>,
    preorder_index: Vec<u32>,
    vertices: Vec<Vertex>,
    subtrees: Vec<Subtree>,
    stack: Vec<(u32, u32)>,
}

impl Cfg {
    /// Analyses a body, forgetting the last one.
    pub fn compute(&mut self, body: &Body) {
        self.find_predecessors(body);
        self.search(body);
        self.find_semidominators();
        self.find_dominators();
        self.number_dominator_tree(body);
    }

    /// The source of each edge to a block, by rising id, with repeats and with unreachable blocks.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let starts = &self.predecessor_starts[block.index()..];
        &self.predecessors[starts[0] as usize..starts[1] as usize]
    }

    /// The reachable blocks, each after its dominators.
    #[inline]
    pub fn reverse_post_order(&self) -> &[Block] {
        &self.reverse_post_order
    }

    /// Whether a path leads from the entry to the block. Only in such blocks do definitions dominate their uses.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.preorder_index[block.index()] != NONE
    }

    /// The closest strict dominator of a reachable block other than the entry.
    #[inline]
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        let index = self.preorder_index[block.index()];
        (index != 0 && index != NONE).then(|| self.vertices[self.vertices[index as usize].dominator as usize].block)
    }

    /// Whether both blocks are reachable and every path to `block` passes `dominator`. Takes constant time.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let subtree = self.subtrees[dominator.index()];
        self.subtrees[block.index()].first.wrapping_sub(subtree.first) < subtree.size
    }

    /// The blocks in a preorder of the dominator tree, and then the unreachable ones.
    pub(crate) fn dominator_preorder(&self) -> Vec<Block> {
        let mut order = vec![Block::ENTRY; self.vertices.len()];
        for (index, subtree) in self.subtrees.iter().enumerate() {
            match subtree.first {
                NONE => order.push(Block::new(index)),
                first => order[first as usize] = Block::new(index),
            }
        }
        order
    }

    fn find_predecessors(&mut self, body: &Body) {
        let starts = &mut self.predecessor_starts;
        starts.clear();
        starts.resize(body.block_count() + 1, 0);
        for successor in body.blocks().flat_map(|block| body.successors(block)) {
            starts[successor.index()] += 1;
        }
        let mut edges = 0;
        for start in starts.iter_mut() {
            edges += *start;
            *start = edges;
        }
        self.predecessors.resize(edges as usize, Block::ENTRY);
        for block in body.blocks().rev() {
            for successor in body.successors(block) {
                starts[successor.index()] -= 1;
                self.predecessors[starts[successor.index()] as usize] = block;
            }
        }
    }

    fn search(&mut self, body: &Body) {
        self.preorder_index.clear();
        self.preorder_index.resize(body.block_count(), NONE);
        self.vertices.clear();
        self.reverse_post_order.clear();
        self.discover(Block::ENTRY, 0);
        while let Some((index, visited)) = self.stack.last_mut() {
            let (index, block) = (*index, self.vertices[*index as usize].block);
            // Visiting the last successor first puts the first one first in the reverse post-order.
            match body.successors(block).iter().nth_back(*visited as usize) {
                Some(&successor) => {
                    *visited += 1;
                    if !self.is_reachable(successor) {
                        self.discover(successor, index);
                    }
                }
                None => {
                    self.reverse_post_order.push(block);
                    self.stack.pop();
                }
            }
        }
        self.reverse_post_order.reverse();
    }

    fn discover(&mut self, block: Block, parent: u32) {
        let index = self.vertices.len() as u32;
        self.preorder_index[block.index()] = index;
        self.stack.push((index, 0));
        self.vertices.push(Vertex {
            block,
            ancestor: parent,
            least: index,
            semidominator: index,
            dominator: parent,
            jump: 0,
            depth: 0,
            descendants: 1,
            next_number: 1,
        });
    }

    fn find_semidominators(&mut self) {
        for index in (1..self.vertices.len()).rev() {
            let Vertex { block, dominator: mut semidominator, .. } = self.vertices[index];
            for edge in self.predecessor_starts[block.index()]..self.predecessor_starts[block.index() + 1] {
                let predecessor = self.preorder_index[self.predecessors[edge as usize].index()];
                if predecessor != NONE {
                    semidominator = semidominator.min(self.least_above(predecessor, index as u32));
                }
            }
            self.vertices[index].semidominator = semidominator;
            self.vertices[index].least = semidominator;
        }
    }

    /// The least semidominator among `start` and those of its ancestors that come after `current`.
    fn least_above(&mut self, start: u32, current: u32) -> u32 {
        let mut top = start;
        while self.vertices[top as usize].ancestor > current {
            let ancestor = self.vertices[top as usize].ancestor;
            self.stack.push((top, ancestor));
            top = ancestor;
        }
        while let Some((index, ancestor)) = self.stack.pop() {
            let Vertex { ancestor, least, .. } = self.vertices[ancestor as usize];
            let vertex = &mut self.vertices[index as usize];
            vertex.ancestor = ancestor;
            vertex.least = vertex.least.min(least);
        }
        self.vertices[start as usize].least
    }

    /// A vertex's dominator is the nearest of its parent's dominators that does not come after its semidominator.
    fn find_dominators(&mut self) {
        let vertices = &mut self.vertices;
        for index in 1..vertices.len() {
            let Vertex { mut dominator, semidominator, .. } = vertices[index];
            while dominator > semidominator {
                let above = vertices[dominator as usize];
                dominator = if above.jump > semidominator { above.jump } else { above.dominator };
            }
            let parent = vertices[dominator as usize];
            let landing = vertices[parent.jump as usize];
            let equal_jumps = parent.depth - landing.depth == landing.depth - vertices[landing.jump as usize].depth;
            let vertex = &mut vertices[index];
            vertex.dominator = dominator;
            vertex.depth = parent.depth + 1;
            vertex.jump = if equal_jumps { landing.jump } else { dominator };
        }
    }

    fn number_dominator_tree(&mut self, body: &Body) {
        let vertices = &mut self.vertices;
        for index in (1..vertices.len()).rev() {
            let Vertex { dominator, descendants, .. } = vertices[index];
            vertices[dominator as usize].descendants += descendants;
        }
        self.subtrees.clear();
        self.subtrees.resize(body.block_count(), Subtree { first: NONE, size: 0 });
        self.subtrees[0] = Subtree { first: 0, size: vertices[0].descendants };
        for index in 1..vertices.len() {
            let Vertex { block, dominator, descendants, .. } = vertices[index];
            let first = vertices[dominator as usize].next_number;
            vertices[dominator as usize].next_number += descendants;
            vertices[index].next_number = first + 1;
            self.subtrees[block.index()] = Subtree { first, size: descendants };
        }
    }
}
