//! Floating-point operations that heed the rounding mode and raise exceptions.
//!
//! Instructions keep the order of their nodes, so the plain operation will do if it is neither merged nor dropped. Its
//! float operands are therefore pinned by a copy of their own, and its result is always computed.

use crate::build::Builder;
use crate::build::operation::direct_op;
use crate::types::Values;
use seldag_dag::{CondCode, Head, NodeMaker, Op, SdValue, SubclassData, ValueType};
use seldag_ir::{Call, Constant, FloatPredicate, Opcode};

impl Builder<'_> {
    pub(super) fn constrained(
        &mut self,
        name: &str,
        call: &Call,
        ty: ValueType,
        arguments: &[SdValue],
    ) -> Option<SdValue> {
        let pin = |&argument: &SdValue| {
            let head = Head::new(Op::Freeze, self.dag.ty(argument)).with_payload(self.local.as_u32() + 1);
            self.dag.insert(head, &[argument])
        };
        let inputs: Values = arguments.iter().map(pin).collect();
        let value = match (
            Opcode::from_keyword(name.as_bytes()).and_then(direct_op).filter(|_| name != "trunc"),
            &inputs[..],
        ) {
            (_, &[a, b]) if matches!(name, "fcmp" | "fcmps") => {
                let Constant::Metadata(predicate) = self.ir.constant(call.arguments[2])? else { return None };
                let predicate = FloatPredicate::from_keyword(&self.ir.module.metadata_string(predicate)?)?;
                if name == "fcmps" {
                    self.signal_if_unordered(a, b);
                }
                self.compare_floats(predicate as u8, SubclassData::NONE, a, b)
            }
            (Some(op), _) if op.input_count() == Some(inputs.len()) => self.arithmetic(Head::new(op, ty), &inputs),
            _ if ty.is_float() || inputs.iter().all(|&input| self.dag.ty(input).is_float()) => {
                self.computation(name, ty, &inputs)?
            }
            _ => return None,
        };
        let mut leaves = Values::new();
        self.flatten(value, &mut leaves);
        leaves.into_iter().for_each(|leaf| _ = self.carry(leaf));
        Some(value)
    }

    /// Converting any NaN to an integer raises the invalid exception, and converting zero raises none.
    fn signal_if_unordered(&mut self, a: SdValue, b: SdValue) {
        let (is_unordered, ty) = (self.compare(CondCode::UNO, a, b), self.dag.ty(a));
        let (nan, zero) = (self.constant(ty, -1), self.constant(ty, 0));
        let chosen = self.choose(is_unordered, nan, zero);
        let converted = self.unary(Op::FpToSI, ty.with_lane(ValueType::I32), chosen);
        self.carry(converted);
    }
}
