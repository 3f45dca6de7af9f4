//! Brings a body whose locals were added in any order back to its form: blocks contiguous, and phis first.

use cranelift_entity::EntityRef;

use crate::body::LocalData;
use crate::constants::Span;
use crate::{Block, Body, Local, Opcode, Value};

/// What becomes of a local.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    /// It stays, in its order.
    Kept,
    /// It stays, and goes before all of its block that are merely kept.
    Leading,
    /// It goes. Whatever used it uses this constant, or this local that stays.
    Replaced(Value),
}

impl Body {
    /// Sorts and renumbers the locals. Arguments must be `Leading`.
    pub(crate) fn arrange(&mut self, fates: &[Fate]) {
        let stays = |index: usize| !matches!(fates[index], Fate::Replaced(_));
        let mut next = vec![0; self.blocks.len()];
        (0..fates.len()).filter(|&index| stays(index)).for_each(|index| next[self.locals[index].block.index()] += 1);
        let mut count = 0;
        for (block, next) in self.blocks.iter_mut().zip(&mut next) {
            block.locals = Span { start: count, end: count + *next };
            (*next, count) = (count, block.locals.end);
        }
        self.blocks[Block::ENTRY.index()].locals.start = self.argument_count;
        let (mut values, mut order) = (vec![Value::NULL; fates.len()], vec![0; count as usize]);
        for fate in [Fate::Leading, Fate::Kept] {
            for index in (0..fates.len()).filter(|&index| fates[index] == fate) {
                let next = &mut next[self.locals[index].block.index()];
                (values[index], order[*next as usize]) = (Local::from_u32(*next).into(), index);
                *next += 1;
            }
        }
        let renumbered = |value: Value| value.as_local().map_or(value, |local| values[local.index()]);
        let new = |value: Value| match value.as_local().map(|local| fates[local.index()]) {
            Some(Fate::Replaced(other)) => renumbered(other),
            _ => renumbered(value),
        };
        for record in &mut self.debug_records {
            // Only an instruction that is no terminator goes, so one that stays follows in its block.
            let following = (record.before.index()..).find(|&index| stays(index)).expect("a terminator stays");
            record.before = values[following].as_local().expect("it stays");
        }
        self.operands.iter_mut().for_each(|operand| *operand = new(*operand));
        self.locals = order.iter().map(|&index| self.locals[index]).collect();
        self.origins = order.iter().map(|&index| self.origins[index]).collect();
        self.callers = order.iter().map_while(|&index| self.callers.get(index).copied()).collect();
    }

    /// The fate that leaves each local where its kind belongs.
    pub(crate) fn usual_fates(&self) -> Vec<Fate> {
        let leads = |local: &LocalData| matches!(local.instruction.opcode, Opcode::Argument | Opcode::Phi);
        self.locals.iter().map(|local| if leads(local) { Fate::Leading } else { Fate::Kept }).collect()
    }
}
