//! What follows a node's name: `.words` that speak of its subclass data, and `{code}` for its payload.

use crate::Result;
use crate::token::Cursor;
use seldag_dag::{CondCode, Extension, Field, IndexedMode, MemoryFlags, Op, OpTraits, Ordering, Promises, Reach};
use seldag_dag::{Scope, SubclassData, ValueType};

#[derive(Clone, Default)]
pub(crate) struct Qualifiers<'a> {
    /// For each field that matters, the set of values that it may have.
    pub fields: Vec<(Field, u32)>,
    /// The bytes in memory of an extending load or a truncating store.
    pub narrow_bytes: Option<u32>,
    pub is_indexed: bool,
    /// The operation of a reduction.
    pub operation: Option<Op>,
    /// The name of an intrinsic or a library function.
    pub name: Option<&'a str>,
    /// Code for the payload, or for each lane of a shuffle's mask.
    pub payload: Option<Cursor<'a>>,
}

impl<'a> Qualifiers<'a> {
    /// Several words for one field allow any of them. A load or a store is plain in all that goes unsaid.
    pub fn read(op: Op, cursor: &mut Cursor<'a>) -> Result<Self> {
        let mut qualifiers = Self::default();
        while cursor.eat_attached(".") {
            match cursor.string() {
                Some(name) => qualifiers.name = Some(name),
                None => {
                    let word = cursor.word()?;
                    qualifiers
                        .add(op, word)
                        .ok_or_else(|| cursor.error(format!("`{}` cannot be `{word}`", op.name())))?;
                }
            }
        }
        if cursor.is_attached("{") {
            qualifiers.payload = cursor.group("{")?;
        }
        if matches!(op, Op::Load | Op::Store) {
            let hints = [MemoryFlags::VOLATILE, MemoryFlags::NONTEMPORAL].map(|flag| Field::of_bit(flag.bits()));
            for field in [Field::EXTENSION, Field::INDEXED].into_iter().chain(hints) {
                if qualifiers.fields.iter().all(|known| known.0 != field) {
                    qualifiers.allow(field, 0);
                }
            }
        }
        Ok(qualifiers)
    }

    fn allow(&mut self, field: Field, value: u16) {
        match self.fields.iter_mut().find(|known| known.0 == field) {
            Some(known) => known.1 |= 1 << value,
            None => self.fields.push((field, 1 << value)),
        }
    }

    fn add(&mut self, op: Op, word: &str) -> Option<()> {
        let data = SubclassData::NONE;
        match op {
            Op::SetCc => {
                let condition = CondCode::NAMED.iter().find(|named| named.1 == word)?.0;
                self.allow(Field::VARIANT, data.with_condition(condition).bits());
            }
            Op::Global => self.allow(Field::VARIANT, *Reach::ALL.iter().find(|it| it.name() == word)? as u16),
            Op::Reduce => self.operation = Some(Op::from_name(word)?),
            _ if op.is(OpTraits::MEMORY) => self.add_to_access(op, word)?,
            _ => self.allow(Field::of_bit(Promises::from_name(&word.to_uppercase())?.bits()), 1),
        }
        Some(())
    }

    fn add_to_access(&mut self, op: Op, word: &str) -> Option<()> {
        if let Some(ty) = ValueType::from_name(word) {
            self.narrow_bytes = Some(ty.bytes());
        } else if let Some(flag) = MemoryFlags::from_name(&word.to_uppercase()) {
            self.allow(Field::of_bit(flag.bits()), 1);
        } else if let Some(&mode) = IndexedMode::ALL.iter().find(|it| it.name() == word) {
            self.is_indexed = mode != IndexedMode::Unindexed;
            self.allow(Field::INDEXED, mode as u16);
        } else if let Some(&scope) = Scope::ALL.iter().find(|it| it.name() == word) {
            self.allow(Field::SCOPE, scope as u16);
        } else if let Some(&ordering) = Ordering::ALL.iter().find(|it| it.name() == word) {
            let encodings = 1..1 << Field::ORDERING.width;
            let joined =
                |&pair: &u16| SubclassData::NONE.with(Field::ORDERING, pair).map(SubclassData::joined_ordering);
            match op.has_ordering_pair() {
                true => encodings
                    .filter(|pair| joined(pair) == Some(ordering))
                    .for_each(|it| self.allow(Field::ORDERING, it)),
                false => self.allow(Field::ORDERING, ordering as u16),
            }
        } else if word == "any" {
            for flag in [MemoryFlags::VOLATILE, MemoryFlags::NONTEMPORAL] {
                (0..2).for_each(|value| self.allow(Field::of_bit(flag.bits()), value));
            }
        } else {
            let name = if word == "trunc" { Extension::Any.name() } else { word };
            self.allow(Field::EXTENSION, *Extension::ALL.iter().find(|it| it.name() == name)? as u16);
        }
        Some(())
    }

    /// The subclass data of a node that is made with these qualifiers.
    pub fn data(&self) -> u16 {
        self.fields.iter().map(|(field, set)| (set.trailing_zeros() as u16) << field.shift).sum()
    }
}
