//! Reductions, and the intrinsics that move lanes.

use crate::build::Builder;
use seldag_dag::{CondCode, Head, NodeMaker, Op, SdValue, ValueType};
use seldag_ir::Flags;

fn reduction_op(name: &str) -> Option<Op> {
    match name {
        "fmin" => Some(Op::FMinNum),
        "fmax" => Some(Op::FMaxNum),
        "add" | "mul" | "and" | "or" | "xor" | "smin" | "smax" | "umin" | "umax" => Op::from_name(name),
        "fadd" | "fmul" | "fminimum" | "fmaximum" => Op::from_name(name),
        _ => None,
    }
}

impl Builder<'_> {
    /// `name` is without `vector.`.
    pub(super) fn vector_intrinsic(&mut self, name: &str, ty: ValueType, arguments: &[SdValue]) -> Option<SdValue> {
        if let Some(op) = name.strip_prefix("reduce.").and_then(reduction_op) {
            return Some(self.reduce(op, ty, arguments));
        }
        let (&a, lanes) = (arguments.first()?, ty.lanes() as i32);
        let (source, index) =
            (self.dag.ty(a), arguments.last().and_then(|&index| i32::try_from(self.dag.as_constant(index)?).ok()));
        let (b, mask): (_, Vec<_>) = match (name, arguments) {
            _ if !source.is_vector() || !ty.is_vector() || source.lane() != ty.lane() => return None,
            ("reverse", _) => (a, (0..lanes).rev().collect()),
            ("extract", &[_, _]) => (a, (index?..).take(lanes as usize).collect()),
            ("interleave2", &[_, b]) if self.dag.ty(b) == source => {
                (b, (0..lanes).map(|lane| lane / 2 + lane % 2 * lanes / 2).collect())
            }
            ("insert", &[_, part, _]) if self.dag.ty(part).is_vector() && self.dag.ty(part).lane() == ty.lane() => {
                let replaced = index?..index?.checked_add(self.dag.ty(part).lanes() as i32)?;
                let origin = |lane| if replaced.contains(&lane) { lanes + lane - replaced.start } else { lane };
                (self.subvector(part, 0, source.lanes()), (0..lanes).map(origin).collect())
            }
            _ => return None,
        };
        mask.iter().all(|lane| (0..2 * source.lanes() as i32).contains(lane)).then(|| self.pick_lanes(ty, a, b, &mask))
    }

    fn reduce(&mut self, op: Op, ty: ValueType, arguments: &[SdValue]) -> SdValue {
        let (head, flags) = (Head::new(Op::Reduce, ty).with_payload(op as u32), self.ir.instruction(self.local).flags);
        match *arguments {
            [start, vector] if flags.contains(Flags::REASSOC) => {
                let joined = self.make(head, &[vector]);
                self.binary(op, start, joined)
            }
            [start, vector] => (0..self.dag.ty(vector).lanes()).fold(start, |joined, lane| {
                let lane = self.extract_lane(vector, lane);
                self.binary(op, joined, lane)
            }),
            [vector] if ty == ValueType::I1 => {
                let integer = ValueType::integer(self.dag.ty(vector).lanes());
                let bits = self.bitcast(integer, vector);
                match op {
                    Op::Or | Op::UMax | Op::SMin => self.setcc_with(CondCode::NE, bits, 0),
                    Op::Add | Op::Xor => {
                        let count = self.unary(Op::Ctpop, integer, bits);
                        self.unary(Op::Trunc, ty, count)
                    }
                    _ => self.setcc_with(CondCode::EQ, bits, -1),
                }
            }
            _ => self.make(head, arguments),
        }
    }
}
