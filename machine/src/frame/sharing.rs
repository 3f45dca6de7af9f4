//! Lets stack slots share memory when they are never in use at the same position.
//!
//! A slot's lifetime is the run of positions from the first to the last at which it holds a value: for a spill slot as
//! the allocator says, and for a local as its lifetime markers do. A slot with neither shares nothing.

use crate::cfg::Cfg;
use crate::{Block, Function, Opcode, Slot, SlotKind, Span};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The blocks that following lifetimes may visit, for each position of the function.
const VISITS_PER_POSITION: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Marker {
    slot: Slot,
    position: u32,
    is_start: bool,
}

#[derive(Default)]
pub(crate) struct SlotSharing {
    lifetimes: SecondaryMap<Slot, Span>,
    storage: Vec<Slot>,
    markers: Vec<Marker>,
    /// For each block: the last slot that was followed into it.
    visited: Vec<Option<Slot>>,
    pending: Vec<u32>,
    by_start: Vec<(u32, Slot)>,
    /// The slots that own memory, by kind and size class, each with the end of its latest lifetime.
    owners: Vec<BinaryHeap<Reverse<(u32, Slot)>>>,
}

impl SlotSharing {
    /// Starts on a function, whose instructions are still those that `cfg` numbered.
    pub fn read_markers(&mut self, function: &Function, cfg: &Cfg) {
        self.lifetimes.clear();
        self.markers.clear();
        if function.slots.values().filter(|slot| slot.kind != SlotKind::OutgoingArguments).count() < 2 {
            return;
        }
        for (block, data) in &function.blocks {
            for (inst, position) in function.insts[data.insts.range()].iter().zip(cfg.nodes[block].positions.start..) {
                if matches!(inst.opcode, Opcode::LIFETIME_START | Opcode::LIFETIME_END)
                    && let Some(slot) = function.operands[inst.first_operand as usize].slot()
                {
                    self.markers.push(Marker { slot, position, is_start: inst.opcode == Opcode::LIFETIME_START });
                }
            }
        }
        let mut markers = std::mem::take(&mut self.markers);
        markers.sort_unstable();
        self.visited.clear();
        self.visited.resize(function.blocks.len(), None);
        let mut visits = VISITS_PER_POSITION * cfg.block_at.len();
        for own in markers.chunk_by(|a, b| a.slot == b.slot) {
            self.lifetimes[own[0].slot] = self.follow(function, cfg, own, &mut visits).unwrap_or_default();
        }
        self.markers = markers;
    }

    /// The lifetime that the markers of one slot give, if it can be found in the `visits` that are left.
    fn follow(&mut self, function: &Function, cfg: &Cfg, markers: &[Marker], visits: &mut usize) -> Option<Span> {
        let slot = markers[0].slot;
        self.pending.clear();
        self.pending.extend(markers.iter().filter(|it| it.is_start).map(|it| it.position + 1));
        let mut lifetime = Span { start: *self.pending.first()?, end: 0 };
        while let Some(position) = self.pending.pop() {
            *visits = visits.checked_sub(1)?;
            let block: Block = cfg.block_at[position as usize];
            let block_end = cfg.nodes[block].positions.end;
            let next = markers.get(markers.partition_point(|it| it.position < position));
            let next = next.filter(|marker| marker.position < block_end);
            lifetime.start = lifetime.start.min(position);
            lifetime.end = lifetime.end.max(next.map_or(block_end, |marker| marker.position + 1));
            for edge in function.edges[function.blocks[block].successors.range()].iter().filter(|_| next.is_none()) {
                if self.visited[edge.target.index()].replace(slot) != Some(slot) {
                    self.pending.push(cfg.nodes[edge.target].positions.start);
                }
            }
        }
        Some(lifetime)
    }

    /// Extends the lifetime of `slot` over `positions`.
    pub fn cover(&mut self, slot: Slot, positions: Span) {
        let old = if self.lifetimes[slot].end == 0 { positions } else { self.lifetimes[slot] };
        self.lifetimes[slot] = Span { start: old.start.min(positions.start), end: old.end.max(positions.end) };
    }

    /// Decides which slots share, and makes the owners of memory large enough for all who use it.
    pub fn share(&mut self, function: &mut Function) {
        self.storage.clear();
        self.storage.extend(function.slots.keys());
        self.by_start.clear();
        if !function.frame.returns_twice {
            self.by_start.extend(self.lifetimes.iter().filter(|it| it.1.end != 0).map(|(slot, it)| (it.start, slot)));
        }
        if self.by_start.len() < 2 {
            return;
        }
        self.by_start.sort_unstable();
        self.owners.resize_with(2 * (u64::BITS as usize + 1), BinaryHeap::new);
        self.owners.iter_mut().for_each(BinaryHeap::clear);
        for &(start, slot) in &self.by_start {
            let data = function.slots[slot];
            let size_class = (u64::BITS - data.size.saturating_sub(1).leading_zeros()) as usize;
            let owners = match data.kind {
                SlotKind::Local => &mut self.owners[2 * size_class],
                SlotKind::Protected => &mut self.owners[2 * size_class + 1],
                _ => continue,
            };
            let is_free = owners.peek().is_some_and(|Reverse((end, _))| *end <= start);
            let owner = is_free.then(|| owners.pop()).flatten().map_or(slot, |Reverse((_, owner))| owner);
            owners.push(Reverse((self.lifetimes[slot].end, owner)));
            self.storage[slot.index()] = owner;
            let shared = &mut function.slots[owner];
            (shared.size, shared.align) = (shared.size.max(data.size), shared.align.max(data.align));
        }
    }

    /// The slot whose memory `slot` has.
    pub fn storage(&self, slot: Slot) -> Slot {
        self.storage[slot.index()]
    }
}
