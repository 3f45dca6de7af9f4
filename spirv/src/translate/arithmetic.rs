//! Arithmetic, logic, comparisons and the classes of floats.

use rspirv::spirv::Op;
use seldag_ir::{FloatPredicate as F, IntPredicate as I, Opcode, Result, Value};

use super::body::Body;

enum Binary {
    Plain(Opcode),
    Shift(Opcode),
    Int(I),
    Float(F),
}

fn binary(op: Op) -> Option<Binary> {
    use Binary::*;
    Some(match op {
        Op::IAdd => Plain(Opcode::Add),
        Op::ISub => Plain(Opcode::Sub),
        Op::IMul => Plain(Opcode::Mul),
        Op::FAdd => Plain(Opcode::FAdd),
        Op::FSub => Plain(Opcode::FSub),
        Op::FMul => Plain(Opcode::FMul),
        Op::FDiv => Plain(Opcode::FDiv),
        Op::FRem => Plain(Opcode::FRem),
        Op::BitwiseAnd | Op::LogicalAnd => Plain(Opcode::And),
        Op::BitwiseOr | Op::LogicalOr => Plain(Opcode::Or),
        Op::BitwiseXor => Plain(Opcode::Xor),
        Op::ShiftLeftLogical => Shift(Opcode::Shl),
        Op::ShiftRightLogical => Shift(Opcode::LShr),
        Op::ShiftRightArithmetic => Shift(Opcode::AShr),
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => Int(I::Eq),
        Op::INotEqual | Op::LogicalNotEqual | Op::PtrNotEqual => Int(I::Ne),
        Op::UGreaterThan => Int(I::Ugt),
        Op::UGreaterThanEqual => Int(I::Uge),
        Op::ULessThan => Int(I::Ult),
        Op::ULessThanEqual => Int(I::Ule),
        Op::SGreaterThan => Int(I::Sgt),
        Op::SGreaterThanEqual => Int(I::Sge),
        Op::SLessThan => Int(I::Slt),
        Op::SLessThanEqual => Int(I::Sle),
        Op::FOrdEqual => Float(F::Oeq),
        Op::FOrdNotEqual | Op::LessOrGreater => Float(F::One),
        Op::FOrdGreaterThan => Float(F::Ogt),
        Op::FOrdGreaterThanEqual => Float(F::Oge),
        Op::FOrdLessThan => Float(F::Olt),
        Op::FOrdLessThanEqual => Float(F::Ole),
        Op::FUnordEqual => Float(F::Ueq),
        Op::FUnordNotEqual => Float(F::Une),
        Op::FUnordGreaterThan => Float(F::Ugt),
        Op::FUnordGreaterThanEqual => Float(F::Uge),
        Op::FUnordLessThan => Float(F::Ult),
        Op::FUnordLessThanEqual => Float(F::Ule),
        Op::Ordered => Float(F::Ord),
        Op::Unordered => Float(F::Uno),
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn arithmetic(&mut self) -> Result<Option<Value>> {
        let op = self.it.op;
        if let Some(binary) = binary(op) {
            let [a, b] = self.operands()?;
            return Ok(Some(match binary {
                Binary::Plain(opcode) => self.op(opcode, a, b),
                Binary::Int(predicate) => self.ir.icmp(predicate, a, b),
                Binary::Float(predicate) => self.ir.fcmp(predicate, a, b),
                Binary::Shift(opcode) => {
                    let bits = self.bits(a);
                    let amount = self.resize(b, bits, false);
                    self.op(opcode, a, amount)
                }
            }));
        }
        Ok(Some(match op {
            Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod | Op::FMod | Op::Dot | Op::VectorTimesScalar => {
                self.operands().map(|[a, b]| self.compound(op, a, b))?
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => self.two_results()?,
            Op::Select => self.operands().map(|[condition, a, b]| self.ir.select(condition, a, b))?,
            Op::CopyObject | Op::ExpectKHR => self.operand(0)?,
            Op::SNegate
            | Op::FNegate
            | Op::Not
            | Op::LogicalNot
            | Op::BitReverse
            | Op::Any
            | Op::All
            | Op::IsNan
            | Op::IsInf
            | Op::IsFinite
            | Op::IsNormal
            | Op::SignBitSet => self.operand(0).map(|a| self.unary(op, a))?,
            Op::BitCount => {
                let (a, ty) = (self.operand(0)?, self.ty(self.it.ty)?);
                let (count, bits) = (self.intrinsic("ctpop", &[a]), self.type_bits(ty));
                self.resize(count, bits, false)
            }
            _ => return Ok(None),
        }))
    }

    fn unary(&mut self, op: Op, a: Value) -> Value {
        match op {
            Op::SNegate => {
                let zero = self.int_like(a, 0);
                self.op(Opcode::Sub, zero, a)
            }
            Op::FNegate => self.ir.unary(Opcode::FNeg, a),
            Op::Not | Op::LogicalNot => self.op_with(Opcode::Xor, a, -1),
            Op::BitReverse => self.intrinsic("bitreverse", &[a]),
            Op::Any => self.fold_lanes(Opcode::Or, a),
            Op::All => self.fold_lanes(Opcode::And, a),
            Op::IsNan => self.ir.fcmp(F::Uno, a, a),
            Op::SignBitSet => {
                let bits = self.as_int(a);
                self.compare_with(I::Slt, bits, 0)
            }
            _ => {
                let magnitude = self.intrinsic("fabs", &[a]);
                let test =
                    self.float_compare_with(if op == Op::IsInf { F::Oeq } else { F::Olt }, magnitude, f64::INFINITY);
                if op != Op::IsNormal {
                    return test;
                }
                let least = match self.bits(a) {
                    16 => 2f64.powi(-14),
                    32 => f32::MIN_POSITIVE.into(),
                    _ => f64::MIN_POSITIVE,
                };
                let is_large = self.float_compare_with(F::Oge, magnitude, least);
                self.op(Opcode::And, test, is_large)
            }
        }
    }

    fn compound(&mut self, op: Op, a: Value, b: Value) -> Value {
        match op {
            Op::UDiv => self.divide(Opcode::UDiv, a, b),
            Op::UMod => self.divide(Opcode::URem, a, b),
            Op::SDiv => self.divide(Opcode::SDiv, a, b),
            Op::SRem => self.divide(Opcode::SRem, a, b),
            Op::Dot => {
                let products = self.op(Opcode::FMul, a, b);
                self.fold_lanes(Opcode::FAdd, products)
            }
            Op::VectorTimesScalar => {
                let factor = self.spread(b, a);
                self.op(Opcode::FMul, a, factor)
            }
            // A remainder that is not zero takes the sign of the divisor.
            _ => {
                let rest = if op == Op::SMod { self.divide(Opcode::SRem, a, b) } else { self.op(Opcode::FRem, a, b) };
                let [rest_bits, divisor_bits] = [rest, b].map(|value| self.as_int(value));
                let signs = self.op(Opcode::Xor, rest_bits, divisor_bits);
                let differ = self.compare_with(I::Slt, signs, 0);
                let is_some = if op == Op::SMod {
                    self.compare_with(I::Ne, rest, 0)
                } else {
                    self.float_compare_with(F::One, rest, 0.0)
                };
                let moves = self.op(Opcode::And, differ, is_some);
                let moved = self.op(if op == Op::SMod { Opcode::Add } else { Opcode::FAdd }, rest, b);
                self.ir.select(moves, moved, rest)
            }
        }
    }

    /// In OpenCL a division by zero, or one that overflows, gives some value and does not trap. It divides by 1 here.
    fn divide(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let is_signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
        let mut traps = self.compare_with(I::Eq, b, 0);
        if is_signed {
            let least = -1i128 << (self.bits(a) - 1);
            let (is_least, negates) = (self.compare_with(I::Eq, a, least), self.compare_with(I::Eq, b, -1));
            let overflows = self.op(Opcode::And, is_least, negates);
            traps = self.op(Opcode::Or, traps, overflows);
        }
        let one = self.int_like(b, 1);
        let divisor = self.ir.select(traps, one, b);
        self.op(opcode, a, divisor)
    }

    /// Both halves of a sum, a difference or a product.
    fn two_results(&mut self) -> Result<Value> {
        let ([a, b], ty) = (self.operands()?, self.ty(self.it.ty)?);
        let bits = self.bits(a);
        let [a, b] = [a, b].map(|value| self.resize(value, 2 * bits, self.it.op == Op::SMulExtended));
        let whole = match self.it.op {
            Op::IAddCarry => self.op(Opcode::Add, a, b),
            Op::ISubBorrow => self.op(Opcode::Sub, a, b),
            _ => self.op(Opcode::Mul, a, b),
        };
        let high = self.op_with(Opcode::LShr, whole, if self.it.op == Op::ISubBorrow { 2 * bits - 1 } else { bits });
        Ok((0..).zip([whole, high]).fold(self.ir.constants().poison(ty), |pair, (index, half)| {
            let half = self.resize(half, bits, false);
            self.ir.insert_value(pair, half, &[index])
        }))
    }
}
