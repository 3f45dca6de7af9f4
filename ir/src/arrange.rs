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
    /// It stays, and goes after those.
    Trailing,
    /// It goes. Whatever used it uses this constant, or this local that stays.
    Replaced(Value),
}

impl Fate {
    /// What stands for a value once these fates have been met.
    #[inline]
    pub fn follow(fates: &[Self], value: Value) -> Value {
        match value.as_local().map(|local| fates[local.index()]) {
            Some(Self::Replaced(other)) => other,
            _ => value,
        }
    }

    /// Which part of its block a local goes to, if it stays.
    #[inline]
    fn part(self) -> Option<usize> {
        match self {
            Self::Leading => Some(0),
            Self::Kept => Some(1),
            Self::Trailing => Some(2),
            Self::Replaced(_) => None,
        }
    }
}

impl Body {
    /// Sorts and renumbers the locals, and gives what each has become. Arguments must be `Leading`.
    pub(crate) fn arrange(&mut self, fates: &[Fate]) -> Vec<Value> {
        let mut next = vec![[0; 3]; self.blocks.len()];
        for (local, part) in self.locals.iter().zip(fates).filter_map(|(local, fate)| Some((local, fate.part()?))) {
            next[local.block.index()][part] += 1;
        }
        let mut count = 0;
        for (block, next) in self.blocks.iter_mut().zip(&mut next) {
            let start = count;
            next.iter_mut().for_each(|next| (*next, count) = (count, count + *next));
            block.locals = Span { start, end: count };
        }
        self.blocks[Block::ENTRY.index()].locals.start = self.argument_count;
        let mut order = vec![0; count as usize];
        let place = |(index, (local, fate)): (usize, (&LocalData, &Fate))| {
            let Some(next) = fate.part().map(|part| &mut next[local.block.index()][part]) else { return Value::NULL };
            order[*next as usize] = index;
            Local::from_u32(std::mem::replace(next, *next + 1)).into()
        };
        let mut values: Vec<Value> = self.locals.iter().zip(fates).enumerate().map(place).collect();
        let renumbered = |value: Value, values: &[Value]| value.as_local().map_or(value, |local| values[local.index()]);
        for (index, fate) in fates.iter().enumerate() {
            if let Fate::Replaced(other) = *fate {
                values[index] = renumbered(other, &values);
            }
        }
        for record in &mut self.debug_records {
            // Only an instruction that is no terminator goes, so one that stays follows in its block.
            let following =
                (record.before.index()..).find(|&index| fates[index].part().is_some()).expect("a terminator stays");
            record.before = values[following].as_local().expect("it stays");
        }
        self.operands.iter_mut().for_each(|operand| *operand = renumbered(*operand, &values));
        self.locals = order.iter().map(|&index| self.locals[index]).collect();
        self.origins = order.iter().map(|&index| self.origins[index]).collect();
        if !self.callers.is_empty() {
            self.callers = order.iter().map(|&index| self.callers[index]).collect();
        }
        values
    }

    /// The fate that leaves each local where its kind belongs.
    pub(crate) fn usual_fates(&self) -> Vec<Fate> {
        let leads = |local: &LocalData| matches!(local.instruction.opcode, Opcode::Argument | Opcode::Phi);
        self.locals.iter().map(|local| if leads(local) { Fate::Leading } else { Fate::Kept }).collect()
    }
}
