//! Conversions, with their rounding modes and saturation.

use rspirv::spirv::{Decoration, FPRoundingMode as Rounding, Op};
use seldag_ir::{FloatPredicate as F, IntPredicate as I, Opcode, Result, Type, Value};

use super::body::Body;

impl Body<'_, '_> {
    pub(super) fn conversion(&mut self) -> Result<Option<Value>> {
        let it = self.it;
        if !(Op::ConvertFToU as u32..=Op::Bitcast as u32).contains(&(it.op as u32)) {
            return Ok(None);
        }
        let (value, ty, module) = (self.operand(0)?, self.ty(it.ty)?, self.shared.module);
        let rounding = module.decoration(it.id, Decoration::FPRoundingMode).and_then(Rounding::from_u32);
        let saturates = module.decoration(it.id, Decoration::SaturatedConversion).is_some();
        let (bits, from) = (self.type_bits(ty), self.ir.type_of(value));
        Ok(Some(match it.op {
            Op::UConvert | Op::SConvert if !saturates => self.resize(value, bits, it.op == Op::SConvert),
            Op::UConvert => self.saturate(value, false, bits, false),
            Op::SConvert => self.saturate(value, true, bits, true),
            Op::SatConvertSToU => self.saturate(value, true, bits, false),
            Op::SatConvertUToS => self.saturate(value, false, bits, true),
            Op::ConvertFToU | Op::ConvertFToS => {
                self.float_to_int(value, ty, it.op == Op::ConvertFToS, rounding, saturates)
            }
            Op::ConvertUToF | Op::ConvertSToF => self.int_to_float(value, ty, it.op == Op::ConvertSToF, rounding),
            Op::FConvert => self.convert_float(value, ty.scalar(), rounding),
            Op::ConvertPtrToU => self.ir.cast(Opcode::PtrToInt, value, ty),
            Op::ConvertUToPtr => self.ir.cast(Opcode::IntToPtr, value, ty),
            Op::PtrCastToGeneric | Op::GenericCastToPtr => value,
            Op::Bitcast if from.is_pointer() == ty.is_pointer() => self.bitcast(value, ty),
            Op::Bitcast if from.is_pointer() => {
                let number = self.ir.cast(Opcode::PtrToInt, value, Type::I64);
                self.bitcast(number, ty)
            }
            Op::Bitcast => {
                let number = self.bitcast(value, Type::I64);
                self.ir.cast(Opcode::IntToPtr, number, ty)
            }
            _ => return Ok(None),
        }))
    }

    /// The nearest integer of `bits` bits.
    pub(super) fn saturate(&mut self, mut value: Value, is_signed: bool, bits: u32, to_signed: bool) -> Value {
        let own = self.bits(value);
        let magnitude = bits - u32::from(to_signed);
        if is_signed && (!to_signed || bits < own) {
            let least = self.int_like(value, if to_signed { -1i128 << magnitude } else { 0 });
            value = self.intrinsic("smax", &[value, least]);
        }
        if magnitude < own - u32::from(is_signed) {
            let greatest = self.int_like(value, !(-1i128 << magnitude));
            value = self.intrinsic(if is_signed { "smin" } else { "umin" }, &[value, greatest]);
        }
        self.resize(value, bits, is_signed)
    }

    fn float_to_int(
        &mut self,
        value: Value,
        ty: Type,
        is_signed: bool,
        rounding: Option<Rounding>,
        saturates: bool,
    ) -> Value {
        let value = match rounding {
            Some(Rounding::RTE) => self.intrinsic("roundeven", &[value]),
            Some(Rounding::RTP) => self.intrinsic("ceil", &[value]),
            Some(Rounding::RTN) => self.intrinsic("floor", &[value]),
            Some(Rounding::RTZ) | None => value,
        };
        if !saturates {
            return self.ir.cast(if is_signed { Opcode::FpToSi } else { Opcode::FpToUi }, value, ty);
        }
        let from = self.ir.type_of(value);
        self.overloaded(if is_signed { "fptosi.sat" } else { "fptoui.sat" }, &[ty, from], ty, &[value])
    }

    fn int_to_float(&mut self, value: Value, ty: Type, is_signed: bool, rounding: Option<Rounding>) -> Value {
        let nearest = self.ir.cast(if is_signed { Opcode::SiToFp } else { Opcode::UiToFp }, value, ty);
        let Some(rounding) = rounding.filter(|&it| it != Rounding::RTE) else { return nearest };
        // Twice the width holds whatever the integer was rounded to.
        let bits = 2 * self.bits(value);
        let exact = self.resize(value, bits, is_signed);
        let wide = self.ir.type_of(exact);
        let back = self.float_to_int(nearest, wide, true, None, true);
        let [is_above, is_below] = [I::Sgt, I::Slt].map(|predicate| self.ir.icmp(predicate, back, exact));
        self.redirect(nearest, is_above, is_below, rounding)
    }

    /// A float in lanes of another type.
    pub(super) fn convert_float(&mut self, value: Value, lane: Type, rounding: Option<Rounding>) -> Value {
        let (nearest, from) = (self.resize_float(value, lane), self.ir.type_of(value));
        let Some(rounding) = rounding.filter(|&it| it != Rounding::RTE) else { return nearest };
        let back = self.resize_float(nearest, from.scalar());
        let [is_above, is_below] = [F::Ogt, F::Olt].map(|predicate| self.ir.fcmp(predicate, back, value));
        self.redirect(nearest, is_above, is_below, rounding)
    }

    /// Moves a float that was rounded to nearest to its neighbour, if it lies on the wrong side of the exact value. The
    /// neighbours of a float are those of its bits, zero and infinity included.
    fn redirect(&mut self, nearest: Value, is_above: Value, is_below: Value, rounding: Rounding) -> Value {
        let (ty, bits) = (self.ir.type_of(nearest), self.as_int(nearest));
        let is_negative = self.compare_with(I::Slt, bits, 0);
        let [inward, outward] = [-1, 1].map(|step| self.op_with(Opcode::Add, bits, step));
        let (is_wrong, moved) = match rounding {
            Rounding::RTP => (is_below, self.ir.select(is_negative, inward, outward)),
            Rounding::RTN => (is_above, self.ir.select(is_negative, outward, inward)),
            _ => (self.ir.select(is_negative, is_below, is_above), inward),
        };
        let bits = self.ir.select(is_wrong, moved, bits);
        self.bitcast(bits, ty)
    }
}
