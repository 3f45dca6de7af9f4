//! Brings a body whose locals were added in any order back to its form: blocks contiguous, and phis first.

use cranelift_entity::EntityRef;

use crate::body::LocalData;
use crate::constants::Span;
use crate::{Block, Body, Flags, Instruction, Local, Opcode, Ordering, Value};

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

/// Whether an instruction is needed even if its result is not.
fn must_stay(instruction: &Instruction) -> bool {
    use Opcode::*;
    match instruction.opcode {
        Load => instruction.ordering != Ordering::NotAtomic || instruction.flags.contains(Flags::VOLATILE),
        Argument | Alloca | Store | Fence | CmpXchg | AtomicRmw | Call | VaArg | LandingPad => true,
        opcode => opcode.is_terminator(),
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

    /// Lets go of all that no effect depends on, such as a variable that only feeds itself around a loop.
    pub(crate) fn remove_unused(&self, fates: &mut [Fate]) {
        let (mut is_used, mut passed) = (vec![false; fates.len()], Vec::new());
        // Most operands come before their users, and so are marked in time for the sweep.
        for index in (0..fates.len()).rev() {
            is_used[index] |= fates[index].part().is_some() && must_stay(&self.locals[index].instruction);
            let mut next = is_used[index].then_some(index);
            while let Some(user) = next {
                for &operand in self.operands(Local::new(user)) {
                    let Some(operand) = Fate::follow(fates, operand).as_local().map(Local::index) else { continue };
                    if !std::mem::replace(&mut is_used[operand], true) && operand > index {
                        passed.push(operand);
                    }
                }
                next = passed.pop();
            }
        }
        for (fate, _) in fates.iter_mut().zip(is_used).filter(|(fate, is_used)| !is_used && fate.part().is_some()) {
            *fate = Fate::Replaced(Value::NULL);
        }
    }

    /// The fate that leaves each local where its kind belongs.
    pub(crate) fn usual_fates(&self) -> Vec<Fate> {
        let leads = |local: &LocalData| matches!(local.instruction.opcode, Opcode::Argument | Opcode::Phi);
        self.locals.iter().map(|local| if leads(local) { Fate::Leading } else { Fate::Kept }).collect()
    }
}
