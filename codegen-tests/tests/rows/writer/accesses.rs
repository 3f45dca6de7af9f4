//! Accesses. Each goes to an input's copy in `%out`, so what it writes is compared too.

use super::{Value, Writer, spell};
use seldag_dag::{Extension, Field, MemoryFlags, Op, Ordering, Scope, SubclassData, ValueType};

impl Writer<'_> {
    fn address(&mut self, index: usize, ty: ValueType) -> Option<String> {
        let slot = self.rule.slots.get(*self.rule.slots[index].inputs.last()?).filter(|slot| slot.op.is_none())?;
        let shared = slot.twin.unwrap_or(*self.rule.slots[index].inputs.last()?);
        let name = self.values[shared].clone().map_or_else(|| self.input(ty, "%out"), |known| known.name);
        self.values[shared] = Some(Value { ty: ValueType::POINTER, name: name.clone() });
        Some(name)
    }

    /// The scope and ordering of an atomic access, if the draw is one that it can have.
    fn synchronisation(&mut self, index: usize, op: Op, data: SubclassData) -> Option<String> {
        let is_open = |field| self.rule.slots[index].fields.iter().all(|known| known.0 != field);
        let is_pair = matches!(op, Op::CmpXchg | Op::CmpXchgPair);
        let drawn = if is_pair { self.random.u16(1..16) } else { self.random.u16(2..7) };
        let data = if is_open(Field::ORDERING) { data.with(Field::ORDERING, drawn)? } else { data };
        let is_local =
            if is_open(Field::SCOPE) { self.random.u8(..4) == 0 } else { data.scope() == Scope::SingleThread };
        let orderings = match (op, if is_pair { Ordering::NotAtomic } else { data.ordering() }) {
            _ if is_pair => format!("{} {}", data.ordering_pair().0.name(), data.ordering_pair().1.name()),
            (Op::AtomicLoad | Op::AtomicLoadPair, Ordering::Release | Ordering::AcquireRelease)
            | (Op::AtomicStore | Op::AtomicStorePair, Ordering::Acquire | Ordering::AcquireRelease)
            | (Op::Fence, Ordering::Monotonic)
            | (_, Ordering::Unordered) => return None,
            (_, ordering) => ordering.name().into(),
        };
        Some(format!("{}{orderings}", if is_local { "syncscope(\"singlethread\") " } else { "" }))
    }

    /// `ty` is that of the value that is read or written.
    pub(super) fn access(&mut self, index: usize, op: Op, ty: ValueType) -> Option<Value> {
        let slot = &self.rule.slots[index];
        let data = self.data(slot);
        if op == Op::Fence {
            let how = self.synchronisation(index, op, data)?;
            return Some(self.emit(ValueType::CHAIN, format_args!("fence {how}")));
        }
        let is_pair = matches!(op, Op::AtomicLoadPair | Op::AtomicStorePair | Op::CmpXchgPair);
        let stored =
            if is_pair { ValueType::I128 } else { slot.narrow_bytes.map_or(ty, |bytes| ValueType::integer(8 * bytes)) };
        let is_atomic = op.name().starts_with("atomic") || op.has_ordering_pair();
        if data.get(Field::INDEXED) != 0
            || stored == ValueType::CHAIN
            || !(is_atomic || matches!(op, Op::Load | Op::Store))
        {
            return None;
        }
        if is_atomic && !(stored.is_scalar_integer() && stored.bits() >= 8 && stored.bits().is_power_of_two()) {
            return None;
        }
        let operand = |this: &mut Self, number: usize| {
            if is_pair { Some(this.leaf(stored)) } else { this.value(slot.inputs[number], ty) }
        };
        let (address, text) = (self.address(index, stored)?, spell(stored));
        let volatile = if data.memory().contains(MemoryFlags::VOLATILE) { "volatile " } else { "" };
        let hint = if data.memory().contains(MemoryFlags::NONTEMPORAL) { ", !nontemporal !{i32 1}" } else { "" };
        let (atomic, how) =
            if is_atomic { ("atomic ", self.synchronisation(index, op, data)?) } else { Default::default() };
        let rest = format!("{how}, align 32{hint}");
        let old = match op {
            Op::Load | Op::AtomicLoad | Op::AtomicLoadPair => {
                self.emit(stored, format_args!("load {atomic}{volatile}{text}, ptr {address} {rest}"))
            }
            Op::Store | Op::AtomicStore | Op::AtomicStorePair => {
                let mut value = operand(self, 0)?;
                if value.ty.is_float() {
                    self.require(&value, format_args!("fcmp ord {value}, {}", value.name));
                } else if value.ty != stored || !stored.bits().is_multiple_of(8) && stored != ValueType::I1 {
                    value = (value.ty != stored).then(|| self.cast("trunc", &value, stored))?;
                }
                return Some(
                    self.emit(ValueType::CHAIN, format_args!("store {atomic}{volatile}{value}, ptr {address} {rest}")),
                );
            }
            Op::CmpXchg | Op::CmpXchgPair => {
                let (expected, new) = (operand(self, 0)?, operand(self, 1)?);
                let both = self.emit(stored, format_args!("cmpxchg ptr {address}, {expected}, {new} {rest}")).name;
                let is_replaced = self.emit(ValueType::I1, format_args!("extractvalue {{{text}, i1}} {both}, 1"));
                self.keep(&is_replaced);
                self.emit(stored, format_args!("extractvalue {{{text}, i1}} {both}, 0"))
            }
            _ => {
                let name = op.name().trim_start_matches("atomic_").replace("swap", "xchg").replace("sm", "m");
                let value = operand(self, 0)?;
                let old = self.emit(stored, format_args!("atomicrmw {name} ptr {address}, {value} {rest}"));
                return Some(if self.random.bool() { old } else { Value { ty: ValueType::CHAIN, ..old } });
            }
        };
        Some(match data.extension() {
            _ if old.ty == ty || is_pair => old,
            Extension::Sign => self.cast("sext", &old, ty),
            _ => self.cast("zext", &old, ty),
        })
    }
}
