//! The names of one function's values and blocks. Numbers index an array; only spelled names are hashed.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Identifier;
use crate::{Block, Local, Type};

/// What a name stands for.
#[derive(Clone, Copy, Default)]
pub(super) enum Meaning {
    #[default]
    Undefined,
    Local(Local, Type),
    Block(Block),
}

/// Where a name's meaning is kept, or will be.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Numbered(u32),
    Named(u32),
}

/// A name as the text has it, without its spelling.
#[derive(Clone, Copy)]
pub(super) struct LocalName {
    pub slot: Slot,
    pub number: Option<u32>,
}

#[derive(Default)]
pub(super) struct Locals<'a> {
    numbered: Vec<Meaning>,
    named: Vec<Meaning>,
    names: FxHashMap<Cow<'a, [u8]>, u32>,
    /// Numbers may have gaps. Those from here on are treated as names, so that the array stays in proportion.
    dense_limit: u32,
    /// The least number that the next definition may have.
    pub next_number: u32,
}

impl<'a> Locals<'a> {
    pub fn reset(&mut self, dense_limit: u32) {
        // Clearing costs a table's capacity, which one large body must not make every later one pay.
        if self.names.capacity() > 64 * (self.names.len() + 16) {
            self.names = FxHashMap::default();
        }
        self.names.clear();
        self.numbered.clear();
        self.named.clear();
        self.dense_limit = dense_limit;
        self.next_number = 0;
    }

    #[inline(always)]
    pub fn slot(&mut self, name: Identifier<'a>) -> Slot {
        match name {
            Identifier::Number(number) if number < self.dense_limit => Slot::Numbered(number),
            _ => self.named_slot(name),
        }
    }

    #[inline(always)]
    pub fn name(&mut self, name: Identifier<'a>) -> LocalName {
        let number = if let Identifier::Number(number) = name { Some(number) } else { None };
        LocalName { slot: self.slot(name), number }
    }

    #[inline(never)]
    fn named_slot(&mut self, name: Identifier<'a>) -> Slot {
        let key = match name {
            Identifier::Text(text) => text,
            number => number.key().into_owned().into(),
        };
        Slot::Named(*self.names.entry(key).or_insert_with(|| {
            self.named.push(Meaning::Undefined);
            self.named.len() as u32 - 1
        }))
    }

    #[inline(always)]
    pub fn get(&self, slot: Slot) -> Meaning {
        match slot {
            Slot::Numbered(number) => self.numbered.get(number as usize).copied().unwrap_or_default(),
            Slot::Named(index) => self.named[index as usize],
        }
    }

    /// Gives a name its meaning, or says why it cannot have one.
    #[inline(always)]
    pub fn define(&mut self, name: LocalName, meaning: Meaning) -> Result<(), String> {
        if let Some(number) = name.number {
            if number < self.next_number || number == u32::MAX {
                return Err(out_of_order(self.next_number));
            }
            self.next_number = number + 1;
        }
        match name.slot {
            Slot::Numbered(number) => {
                if self.numbered.len() < number as usize {
                    self.numbered.resize(number as usize, Meaning::Undefined);
                }
                self.numbered.push(meaning);
            }
            Slot::Named(index) => {
                if !matches!(std::mem::replace(&mut self.named[index as usize], meaning), Meaning::Undefined) {
                    return Err("this name is defined twice".into());
                }
            }
        }
        Ok(())
    }
}

#[cold]
fn out_of_order(next: u32) -> String {
    format!("numbers must rise through a function, and the next free one is {next}")
}
