//! Finds the segments of the values that leave their block, from the last use back to the definition.

use super::{Liveness, NO_USE, Scope, Segment, Value};
use crate::cfg::Cfg;
use crate::{Block, Span, VReg};
use cranelift_entity::EntityRef;

impl Liveness {
    pub(super) fn find_segments(&mut self, cfg: &Cfg, value: VReg, steps: &mut usize) {
        let Value { hull, scope, first_use, .. } = *self.value(value);
        let first = self.segments.len();
        let last_block = cfg.block_at[hull.end as usize - 1];
        if scope == Scope::Constant {
            self.cover_loops(cfg, value);
        } else if hull.start >= cfg.nodes[last_block].positions.start {
            self.segments.push(Segment { start: hull.start, end: hull.end, value, first_use });
        } else if *steps > 0 {
            *steps = steps.saturating_sub(self.trace(cfg, value));
        } else {
            let end = cfg.nodes[last_block].outermost.expand().map_or(hull.end, |it| cfg.loop_positions(it).end);
            self.segments.push(Segment { start: hull.start, end, value, first_use });
            self.values[value.index()].scope = Scope::Untraced;
        }
        let data = &mut self.values[value.index()];
        data.segments = Span::new(first, self.segments.len());
        data.hull.end = self.segments[first..].last().map_or(hull.end, |last| last.end);
    }

    /// Gives a constant one segment for each outermost loop that uses it.
    fn cover_loops(&mut self, cfg: &Cfg, value: VReg) {
        let mut covered = 0;
        let mut next = self.value(value).first_use;
        while let Some(found) = self.uses.get(next as usize) {
            if found.position >= covered
                && let Some(header) = cfg.nodes[cfg.block_at[found.position as usize]].outermost.expand()
            {
                let Span { start, end } = cfg.loop_positions(header);
                self.segments.push(Segment { start, end, value, first_use: next });
                covered = end;
            }
            next = found.next;
        }
    }

    /// Appends the segments of a value that leaves its block, and returns the number of steps that took.
    fn trace(&mut self, cfg: &Cfg, value: VReg) -> usize {
        let Value { hull, first_use, .. } = *self.value(value);
        let home = cfg.block_at[hull.start as usize];
        let first = self.segments.len();
        // The uses wait at the start of the new segments, to be taken last first.
        let mut next = first_use;
        while let Some(found) = self.uses.get(next as usize) {
            self.segments.push(Segment { start: found.position, end: found.position + 1, value, first_use: next });
            next = found.next;
        }
        let found_start = self.segments.len();
        let mut unvisited = found_start;
        let mut steps = 0;
        let mut block = cfg.block_at[hull.end as usize - 1];
        loop {
            // `marked` holds the blocks at whose exit the value is live.
            let is_live_out = self.marked[block.index() / 64] >> (block.index() % 64) & 1 != 0;
            let mut end = if is_live_out { cfg.nodes[block].positions.end } else { self.segments[unvisited - 1].end };
            let mut top = block;
            let mut around = cfg.nodes[block].header;
            while let Some(header) = around.expand().filter(|&header| header > home) {
                (top, end, around) = (header, cfg.loop_positions(header).end, cfg.nodes[header].outer);
                steps += 1;
            }
            let start = cfg.nodes[top].positions.start.max(hull.start);
            let mut first_use = NO_USE;
            while unvisited > first && self.segments[unvisited - 1].start >= start {
                unvisited -= 1;
                first_use = self.segments[unvisited].first_use;
            }
            match self.segments[found_start..].last_mut() {
                Some(later) if later.start == end => {
                    later.start = start;
                    later.first_use = if first_use == NO_USE { later.first_use } else { first_use };
                }
                _ => self.segments.push(Segment { start, end, value, first_use }),
            }
            for word in top.index() / 64..=block.index() / 64 {
                self.marked[word] &= if word == top.index() / 64 { (1 << (top.index() % 64)) - 1 } else { 0 };
            }
            if top <= home {
                break;
            }
            let last_use = (unvisited > first).then(|| cfg.block_at[self.segments[unvisited - 1].start as usize]);
            steps += self.mark_entries(cfg, top);
            top = self.pass_through(cfg, top, last_use.unwrap_or(home), home, &mut steps);
            self.segments.last_mut().expect("it is live there").start = cfg.nodes[top].positions.start;
            let word = (0..=top.index() / 64).rev().find(|&word| self.marked[word] != 0).expect("it has an entry");
            steps += 1 + (block.index() / 64 - word) / 8;
            block = Block::new(word * 64 + self.marked[word].ilog2() as usize).max(last_use.unwrap_or(home));
        }
        self.segments[found_start..].reverse();
        self.segments.drain(first..found_start);
        steps
    }

    /// Goes back from `top` over the blocks after `stop` that do nothing but pass the value on, and returns the last.
    #[inline]
    fn pass_through(&mut self, cfg: &Cfg, mut top: Block, stop: Block, home: Block, steps: &mut usize) -> Block {
        while top.index() > stop.index() + 1 {
            let block = Block::new(top.index() - 1);
            let (word, bit) = (&mut self.marked[block.index() / 64], 1 << (block.index() % 64));
            if *word & bit == 0 || cfg.nodes[block].header.expand().is_some_and(|header| header > home) {
                break;
            }
            *word &= !bit;
            // It is no header, so all its predecessors come before it.
            let entries = cfg.predecessors(block);
            entries.iter().for_each(|it| self.marked[it.block.index() / 64] |= 1 << (it.block.index() % 64));
            *steps += entries.len();
            top = block;
        }
        top
    }

    /// Marks the blocks that lead into `top` or its loop from before it, and returns the number of steps that took.
    fn mark_entries(&mut self, cfg: &Cfg, top: Block) -> usize {
        let node = &cfg.nodes[top];
        let end = if node.earliest_source < top.into() { node.loop_end } else { top.as_u32() + 1 };
        let mut steps = 0;
        for block in (top.as_u32()..end).map(Block::from_u32) {
            steps += 1;
            for entry in cfg.predecessors(block).iter().take_while(|it| it.block < top) {
                self.marked[entry.block.index() / 64] |= 1 << (entry.block.index() % 64);
                steps += 1;
            }
        }
        steps
    }
}
