//! Does an operation on a wide integer in its two halves, which may be too wide themselves.

use crate::lowering::Lowering;
use seldag_dag::{CondCode, Head, NodeMaker, Op, SdValue, ValueType};

/// The code of a product grows with the square of its width.
const WIDEST_PRODUCT: u32 = 16384;

/// The low and the high half.
type Halves = [SdValue; 2];

impl Lowering {
    /// The operation by halves, unless it is left to the `expand` rules.
    pub(in crate::legalize) fn expand_integer(&mut self, head: Head, inputs: &[SdValue]) -> Option<SdValue> {
        let op = head.op;
        let halves = match (op, inputs) {
            (Op::BuildPair, &[low, high]) => [low, high],
            (Op::SetCc, &[a, b]) => return Some(self.expand_comparison(head.data.condition(), a, b)),
            (Op::Select, &[condition, a, b]) => {
                let (a, b) = (self.both_halves(a), self.both_halves(b));
                [0, 1].map(|half| self.select(condition, a[half], b[half]))
            }
            (Op::Freeze | Op::Bswap | Op::BitReverse, &[a]) => {
                let [low, high] = self.both_halves(a).map(|half| self.unary(op, head.ty.half(), half));
                if op == Op::Freeze { [low, high] } else { [high, low] }
            }
            (Op::Ctpop | Op::Ctlz | Op::Cttz, &[a]) => [self.expand_count(op, a), self.constant(head.ty.half(), 0)],
            (Op::Shl | Op::Srl | Op::Sra, &[a, amount]) => self.expand_shift(op, a, amount),
            (Op::URem, &[a, b]) if head.ty.bits() > 128 => self.expand_small_remainder(a, b)?,
            (Op::Mul, _) if head.ty.bits() > WIDEST_PRODUCT => {
                self.refuse(format!("a product can have {WIDEST_PRODUCT} bits at most"));
                return None;
            }
            (Op::And | Op::Or | Op::Xor | Op::Add | Op::Sub | Op::Mul, &[a, b]) => {
                let (a, b) = (self.both_halves(a), self.both_halves(b));
                match op {
                    Op::Add => self.make_results(Head::new(Op::AddParts, head.ty.half()), [a, b].as_flattened()),
                    Op::Sub => self.make_results(Head::new(Op::SubParts, head.ty.half()), [a, b].as_flattened()),
                    Op::Mul => self.expand_product(a, b),
                    _ => [0, 1].map(|half| self.binary(op, a[half], b[half])),
                }
            }
            _ => return None,
        };
        Some(self.glue(head.ty, &halves))
    }

    fn both_halves(&mut self, value: SdValue) -> Halves {
        let pieces = self.pieces(value);
        [pieces[0], pieces[1]]
    }

    fn expand_comparison(&mut self, condition: CondCode, a: SdValue, b: SdValue) -> SdValue {
        let bound = self.dag.as_constant(b);
        let (a, b) = (self.both_halves(a), self.both_halves(b));
        match (condition, bound) {
            (CondCode::EQ | CondCode::NE, _) => {
                let [low, high] = [0, 1].map(|half| self.binary(Op::Xor, a[half], b[half]));
                let differences = self.binary(Op::Or, low, high);
                self.setcc_with(condition, differences, 0)
            }
            (CondCode::SLT, Some(0)) | (CondCode::SGT, Some(-1)) => self.setcc(condition, a[1], b[1]),
            _ => {
                let is_tied = self.setcc(CondCode::EQ, a[1], b[1]);
                let (low, high) = (self.setcc(condition.unsigned(), a[0], b[0]), self.setcc(condition, a[1], b[1]));
                self.select(is_tied, low, high)
            }
        }
    }

    fn expand_count(&mut self, op: Op, value: SdValue) -> SdValue {
        let [low, high] = self.both_halves(value);
        let ty = self.dag.ty(low);
        let (near, far) = if op == Op::Ctlz { (high, low) } else { (low, high) };
        let (near_count, far_count) = (self.unary(op, ty, near), self.unary(op, ty, far));
        let sum = self.binary(Op::Add, near_count, far_count);
        if op == Op::Ctpop {
            return sum;
        }
        let is_empty = self.setcc_with(CondCode::EQ, near, 0);
        self.select(is_empty, sum, near_count)
    }

    fn expand_product(&mut self, a: Halves, b: Halves) -> Halves {
        let ty = self.dag.ty(a[0]);
        let is_sign_extended =
            |[low, high]: Halves| match (self.dag.as_constant(low), self.dag.inputs_of(Op::Sra, high)) {
                (Some(low), _) => self.dag.as_constant(high) == Some(low >> 63),
                (_, Some([source, amount])) => {
                    source == low && self.dag.as_constant(amount) == Some(i64::from(ty.bits()) - 1)
                }
                _ => false,
            };
        if is_sign_extended(a) && is_sign_extended(b) {
            return [Op::Mul, Op::MulHighSigned].map(|op| self.binary(op, a[0], b[0]));
        }
        let [low, carry] = self.make_results(Head::new(Op::UMulLoHi, ty), &[a[0], b[0]]);
        let crossed = [0, 1].map(|half| self.binary(Op::Mul, a[half], b[1 - half]));
        [low, crossed.into_iter().fold(carry, |sum, term| self.binary(Op::Add, sum, term))]
    }

    fn expand_shift(&mut self, op: Op, value: SdValue, amount: SdValue) -> Halves {
        let [low, high] = self.both_halves(value);
        let (ty, amount) = (self.dag.ty(low), self.pieces(amount)[0]);
        let bits = i64::from(ty.bits());
        // Bits move from the source half to the other one, and the fill takes their place.
        let (source, other, funnel) = if op == Op::Shl { (low, high, Op::Fshl) } else { (high, low, Op::Fshr) };
        let fill = if op == Op::Sra { self.binary_with(Op::Sra, high, bits - 1) } else { self.constant(ty, 0) };
        let within = self.binary_with(Op::And, amount, bits - 1);
        let shifted = self.binary(op, source, within);
        let is_whole = self.dag.as_constant(within) == Some(0);
        let mixed = if is_whole { other } else { self.make(Head::new(funnel, ty), &[high, low, amount]) };
        let beyond = self.binary_with(Op::And, amount, bits);
        let is_far = self.setcc_with(CondCode::NE, beyond, 0);
        let (source, other) = (self.select(is_far, fill, shifted), self.select(is_far, shifted, mixed));
        if op == Op::Shl { [source, other] } else { [other, source] }
    }

    /// The remainder by a constant below 2³¹, from those of the halves.
    fn expand_small_remainder(&mut self, value: SdValue, divisor: SdValue) -> Option<Halves> {
        let divisor = self.dag.as_constant(divisor).filter(|divisor| (1..1 << 31).contains(divisor))?;
        let half = self.dag.ty(value).half();
        let [low, high] = self.both_halves(value).map(|half| {
            let remainder = self.binary_with(Op::URem, half, divisor);
            self.unary(Op::Trunc, ValueType::I64, remainder)
        });
        let weight = (0..half.bits()).fold(1, |power, _| power * 2 % divisor);
        let weighted = self.binary_with(Op::Mul, high, weight);
        let sum = self.binary(Op::Add, weighted, low);
        let remainder = self.binary_with(Op::URem, sum, divisor);
        Some([self.unary(Op::ZExt, half, remainder), self.constant(half, 0)])
    }
}
