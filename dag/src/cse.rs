//! The table that finds an existing node equal to a new one.
//!
//! Entries carry the epoch in which they were made, so starting a block clears nothing. Only a prefix of the table is in
//! use, so one huge block does not spread the next small one over many cache lines.

use crate::graph::Entry;
use crate::{SdNode, SdValue};

const FIRST_SIZE: usize = 128;

#[derive(Debug)]
pub(crate) struct CseTable {
    /// The epoch, and the node.
    entries: Vec<(u32, SdValue)>,
    epoch: u32,
    size: usize,
    filled: usize,
}

impl Default for CseTable {
    fn default() -> Self {
        Self { entries: vec![(0, SdValue(0)); FIRST_SIZE], epoch: 1, size: FIRST_SIZE, filled: 0 }
    }
}

/// Everything that tells two nodes apart.
#[inline]
fn key(node: &SdNode) -> [u64; 3] {
    let [a, b, c] = node.operands.map(|operand| u64::from(operand.0));
    let word = u64::from(node.word & !node.loose_bits());
    let head = node.op as u64 | u64::from(node.count) << 8 | word << 16 | u64::from(node.ty.to_bits()) << 32;
    [head, u64::from(node.payload) | c << 32, a | b << 32]
}

impl CseTable {
    pub(crate) fn clear(&mut self) {
        self.start_epoch(FIRST_SIZE);
    }

    fn start_epoch(&mut self, size: usize) {
        if self.epoch == u32::MAX {
            *self = Self::default();
        }
        if self.entries.len() < size {
            self.entries.resize(size, (0, SdValue(0)));
        }
        (self.epoch, self.size, self.filled) = (self.epoch + 1, size, 0);
    }

    /// The node equal to `node`. If there is none, `node` is entered under the name `value`.
    #[inline(always)]
    pub(crate) fn find_or_enter(&mut self, nodes: &[Entry], node: &SdNode, value: SdValue) -> Option<SdValue> {
        if self.filled * 2 >= self.size {
            self.grow(nodes);
        }
        let wanted = key(node);
        let mixed =
            (wanted[0] ^ wanted[1].rotate_left(11) ^ wanted[2].rotate_left(21)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut index = ((mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize & (self.size - 1);
        loop {
            let entry = &mut self.entries[index];
            if entry.0 != self.epoch {
                *entry = (self.epoch, value);
                self.filled += 1;
                return None;
            }
            if key(&nodes[entry.1.0 as usize].node) == wanted {
                return Some(entry.1);
            }
            index = (index + 1) & (self.size - 1);
        }
    }

    #[cold]
    fn grow(&mut self, nodes: &[Entry]) {
        self.start_epoch((nodes.len() * 4).next_power_of_two().max(self.size * 2));
        for (index, node) in
            nodes.iter().map(|entry| &entry.node).enumerate().filter(|(_, node)| !node.head().is_effect())
        {
            self.find_or_enter(nodes, node, SdValue(index as u32));
        }
    }
}
