//! Atomic instructions and fences.
//!
//! A work-group runs on one thread, so a scope up to the work-group is that of a single thread. The instruction is atomic
//! among all threads even so, and only its ordering is free.

use rspirv::spirv::{MemorySemantics, Op, Scope};
use seldag_ir::{Access, AtomicOperation, Flags, IntPredicate, Ordering, Result, Type, Value};

use super::body::Body;

fn update(op: Op) -> Option<AtomicOperation> {
    Some(match op {
        Op::AtomicExchange => AtomicOperation::Xchg,
        Op::AtomicIAdd | Op::AtomicIIncrement => AtomicOperation::Add,
        Op::AtomicISub | Op::AtomicIDecrement => AtomicOperation::Sub,
        Op::AtomicSMin => AtomicOperation::Min,
        Op::AtomicUMin => AtomicOperation::UMin,
        Op::AtomicSMax => AtomicOperation::Max,
        Op::AtomicUMax => AtomicOperation::UMax,
        Op::AtomicAnd => AtomicOperation::And,
        Op::AtomicOr => AtomicOperation::Or,
        Op::AtomicXor => AtomicOperation::Xor,
        Op::AtomicFAddEXT => AtomicOperation::FAdd,
        Op::AtomicFMinEXT => AtomicOperation::FMin,
        Op::AtomicFMaxEXT => AtomicOperation::FMax,
        _ => return None,
    })
}

/// The part of an ordering that an access can have which only reads, or only writes.
fn one_sided(access: Access, kept: Ordering) -> Access {
    let ordering = access.ordering.map(|ordering| match ordering {
        Ordering::AcqRel => kept,
        Ordering::Acquire | Ordering::Release if ordering != kept => Ordering::Monotonic,
        _ => ordering,
    });
    Access { ordering, ..access }
}

impl Body<'_, '_> {
    /// What the operands at these indices say. One that is no constant asks for the most.
    fn ordered(&self, scope: usize, semantics: usize) -> Access {
        let [scope, semantics] =
            [scope, semantics].map(|index| self.shared.integer(self.it.word(index)).map(|it| it as u32));
        let semantics = semantics.map_or(MemorySemantics::SEQUENTIALLY_CONSISTENT, MemorySemantics::from_bits_truncate);
        let has = |flag| semantics.intersects(flag | MemorySemantics::ACQUIRE_RELEASE);
        let ordering = match (has(MemorySemantics::ACQUIRE), has(MemorySemantics::RELEASE)) {
            _ if semantics.contains(MemorySemantics::SEQUENTIALLY_CONSISTENT) => Ordering::SeqCst,
            (true, true) => Ordering::AcqRel,
            (true, false) => Ordering::Acquire,
            (false, true) => Ordering::Release,
            (false, false) => Ordering::Monotonic,
        };
        let mut flags = Flags::empty();
        flags.set(Flags::VOLATILE, semantics.contains(MemorySemantics::VOLATILE));
        flags.set(
            Flags::SINGLE_THREAD,
            matches!(scope.and_then(Scope::from_u32), Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation)),
        );
        Access { align: None, ordering: Some(ordering), flags }
    }

    pub(super) fn atomic(&mut self) -> Result<Option<Value>> {
        let (op, access) = (self.it.op, self.ordered(1, 2));
        Ok(Some(match (op, update(op)) {
            (_, Some(operation)) => {
                let (address, ty) = (self.operand(0)?, self.ty(self.it.ty)?);
                let value = if self.it.words.len() > 3 { self.operand(3)? } else { self.ir.int(ty, 1) };
                self.ir.atomic_update(operation, address, value, access)
            }
            (Op::AtomicLoad, _) => {
                let (address, ty) = (self.operand(0)?, self.ty(self.it.ty)?);
                self.ir.load_with(ty, address, one_sided(access, Ordering::Acquire))
            }
            (Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak, _) => {
                let on_failure = one_sided(self.ordered(1, 3), Ordering::Acquire).ordering.unwrap_or(Ordering::SeqCst);
                let (address, new, expected) = (self.operand(0)?, self.operand(4)?, self.operand(5)?);
                self.exchange(address, expected, new, access, on_failure)
            }
            (Op::AtomicFlagTestAndSet, _) => {
                let (address, one) = (self.operand(0)?, self.ir.int(Type::I32, 1));
                let old = self.ir.atomic_update(AtomicOperation::Xchg, address, one, access);
                self.compare_with(IntPredicate::Ne, old, 0)
            }
            _ => return Ok(None),
        }))
    }

    /// Gives the old value.
    pub(super) fn exchange(
        &mut self,
        address: Value,
        expected: Value,
        new: Value,
        access: Access,
        on_failure: Ordering,
    ) -> Value {
        let pair = self.ir.compare_exchange(address, expected, new, access, on_failure);
        self.ir.extract_value(pair, &[0])
    }

    fn fence(&mut self, access: Access) {
        if access.ordering != Some(Ordering::Monotonic) {
            self.ir.fence(Access { flags: access.flags & Flags::SINGLE_THREAD, ..access });
        }
    }

    /// A barrier, a fence or an atomic store.
    pub(super) fn ordered_effect(&mut self) -> Result<()> {
        match self.it.op {
            Op::MemoryBarrier => self.fence(self.ordered(0, 1)),
            Op::ControlBarrier if self.shared.integer(self.it.word(0)) == Some(Scope::Workgroup as u64) => {
                self.fence(self.ordered(1, 2));
                self.barrier()?;
            }
            Op::ControlBarrier => {
                return Err(self.it.error("only a work-group can wait at a barrier; subgroups are not supported"));
            }
            op => {
                let value = if op == Op::AtomicStore { self.operand(3)? } else { self.ir.int(Type::I32, 0) };
                let address = self.operand(0)?;
                self.ir.store_with(value, address, one_sided(self.ordered(1, 2), Ordering::Release));
            }
        }
        Ok(())
    }
}
