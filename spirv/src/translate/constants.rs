//! Constants. Integers are folded as they are declared, since types depend on them. Others are made where they are used.

use rspirv::spirv::{Decoration, Op};
use rustc_hash::FxHashMap;
use seldag_ir::{ConstantBuilder, MAX_NESTING, Result, Value};

use super::Translator;
use super::globals::Place;
use super::types::unsupported;
use crate::module::{Id, Instruction};

impl Translator<'_> {
    /// The value of an integer or a boolean constant, zero-extended.
    pub(super) fn integer(&self, id: Id) -> Option<u64> {
        self.integers.get(&id).copied()
    }

    fn width(&self, ty: Id) -> Option<u32> {
        self.types.get(&ty)?.as_ref().ok()?.int_bits()
    }

    fn signed(&self, id: Id) -> Option<i64> {
        let spare = 64 - self.width(self.module.definition(id)?.ty)?;
        Some((self.integer(id)? as i64) << spare >> spare)
    }

    /// The bits of a scalar constant that is written out, or those that specialise it.
    fn bits(&self, it: Instruction<'_>) -> Option<u64> {
        let written = match it.op {
            Op::Constant | Op::SpecConstant => u64::from(it.word(1)) << 32 | u64::from(it.word(0)),
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => 0,
            _ => return None,
        };
        let number = self.module.decoration(it.id, Decoration::SpecId);
        let given = self.specializations.iter().find(|&&(other, _)| Some(other) == number).map(|&(_, bits)| bits);
        Some(given.map_or(written, |bits| if it.op == Op::SpecConstant { bits } else { u64::from(bits != 0) }))
    }

    /// The value of an instruction that is an integer or a boolean constant.
    pub(super) fn fold(&self, it: Instruction<'_>) -> Option<u64> {
        let spare = 64 - self.width(it.ty)?;
        let number = if it.op == Op::SpecConstantOp { self.fold_operation(it)? } else { self.bits(it)? };
        Some(number << spare >> spare)
    }

    fn fold_operation(&self, it: Instruction<'_>) -> Option<u64> {
        let (op, a, signed_a) = (Op::from_u32(it.word(0))?, self.integer(it.word(1))?, self.signed(it.word(1))?);
        let (b, signed_b) = (self.integer(it.word(2)), self.signed(it.word(2)));
        Some(match op {
            Op::UConvert | Op::Bitcast => a,
            Op::SConvert => signed_a as u64,
            Op::SNegate => a.wrapping_neg(),
            Op::Not | Op::LogicalNot => !a,
            Op::Select => self.integer(it.word(if a != 0 { 2 } else { 3 }))?,
            Op::IAdd => a.wrapping_add(b?),
            Op::ISub => a.wrapping_sub(b?),
            Op::IMul => a.wrapping_mul(b?),
            Op::UDiv => a.checked_div(b?)?,
            Op::UMod => a.checked_rem(b?)?,
            Op::SDiv => signed_a.checked_div(signed_b?)? as u64,
            Op::SRem => signed_a.checked_rem(signed_b?)? as u64,
            Op::ShiftLeftLogical => a.wrapping_shl(b? as u32),
            Op::ShiftRightLogical => a.wrapping_shr(b? as u32),
            Op::ShiftRightArithmetic => signed_a.wrapping_shr(b? as u32) as u64,
            Op::BitwiseAnd | Op::LogicalAnd => a & b?,
            Op::BitwiseOr | Op::LogicalOr => a | b?,
            Op::BitwiseXor => a ^ b?,
            Op::IEqual | Op::LogicalEqual => (a == b?).into(),
            Op::INotEqual | Op::LogicalNotEqual => (a != b?).into(),
            Op::ULessThan => (a < b?).into(),
            Op::UGreaterThan => (a > b?).into(),
            Op::SLessThan => (signed_a < signed_b?).into(),
            Op::SGreaterThan => (signed_a > signed_b?).into(),
            _ => return None,
        })
    }

    /// A constant in some pool, of which `made` remembers the composites.
    pub(super) fn constant(
        &self,
        id: Id,
        user: Instruction<'_>,
        pool: &mut ConstantBuilder<'_>,
        made: &mut FxHashMap<Id, Value>,
        depth: u32,
    ) -> Result<Value> {
        let it = self.module.definition(id).filter(|it| it.offset < user.offset && it.ty != 0 && depth <= MAX_NESTING);
        let it = it.ok_or_else(|| user.error(format_args!("%{id} is no value that is defined before it")))?;
        let ty = self.ty(it.ty, it)?;
        if let Some(number) = self.integer(id) {
            return Ok(pool.int(ty, number));
        }
        Ok(match (it.op, made.get(&id)) {
            (_, Some(&value)) => value,
            (Op::Constant | Op::SpecConstant, _) => {
                pool.float_bits(ty, self.bits(it).expect("it is written out").into())
            }
            (Op::ConstantNull, _) => pool.zero(ty),
            (Op::Undef, _) => pool.poison(ty),
            (Op::ConstantComposite | Op::SpecConstantComposite, _) => {
                let members = it.words.iter().map(|&member| self.constant(member, it, pool, made, depth + 1));
                let members = members.collect::<Result<Vec<_>>>()?;
                *made.entry(id).or_insert(pool.aggregate(ty, &members))
            }
            (Op::Variable, _) => match self.variables.get(&id) {
                Some(&Place::Global(global)) => global.into(),
                Some(Place::Refused(error)) => return Err(error.clone()),
                _ => return Err(user.error(format_args!("the address of %{id} is no constant"))),
            },
            (Op::SpecConstantOp, _) if self.keeps_address(it) => {
                self.constant(it.word(1), it, pool, made, depth + 1)?
            }
            (Op::SpecConstantOp, _) => {
                return Err(it.error("this operation is not supported in a composite or an initialiser"));
            }
            (Op::ConstantSampler, _) => return Err(it.error(unsupported(it.op))),
            _ => return Err(user.error(format_args!("%{id} is not defined on every path to this use"))),
        })
    }

    /// Whether an `OpSpecConstantOp` gives the address that it is given.
    fn keeps_address(&self, it: Instruction<'_>) -> bool {
        match Op::from_u32(it.word(0)) {
            Some(Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr) => {
                self.pointee(it.id, it).is_ok() && self.pointee(it.word(1), it).is_ok()
            }
            Some(Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain) => {
                it.from(2).iter().all(|&index| self.integer(index) == Some(0))
            }
            _ => false,
        }
    }
}
