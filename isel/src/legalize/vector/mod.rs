//! Vector operations that work lane by lane: done in more lanes, in two halves, or in each lane as a scalar.

mod conversion;
mod lanes;
mod shuffle;

use crate::lowering::Lowering;
use crate::table::Kind;
use crate::types::{Action, VECTOR_BITS, Values};
use seldag_dag::{Head, NodeMaker, Op, OpTraits, SdValue, ValueType};

impl Lowering {
    /// For a node with an illegal vector type, unless it is left to the `expand` rules.
    pub(super) fn legalize_vector(&mut self, head: Head, inputs: &[SdValue]) -> Option<SdValue> {
        if !head.op.is(OpTraits::LANEWISE) {
            return self.move_lanes(head, inputs);
        }
        let (from, to) = (self.dag.ty(*inputs.last()?), head.ty);
        let actions = [self.legal.action(from), self.legal.action(to)];
        let promotion = [from, to].into_iter().zip(actions).find_map(|(ty, action)| match action {
            Action::Promote(wide) => Some((ty, wide)),
            _ => None,
        });
        // The lanes that widening makes up could trap in a division, and would each cost a call for a float's remainder.
        let is_costly = matches!(head.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem | Op::FRem);
        Some(match promotion {
            _ if is_costly || actions.contains(&Action::Scalarize) => self.scalarize(head, inputs),
            _ if !to.lanes().is_power_of_two() => self.in_more_lanes(head, inputs, to.lanes().next_power_of_two()),
            Some(_) if matches!(head.op, Op::ZExt | Op::SExt | Op::AnyExt | Op::Trunc) => {
                self.legalize_resize(head, inputs[0])
            }
            Some((narrow, wide)) => match self.promote(head, inputs, narrow, wide) {
                Some(results) => results[0],
                None => self.scalarize(head, inputs),
            },
            None if from.lane_bits() != to.lane_bits() => self.convert_lanes(head, inputs[0]),
            None => match actions[1] {
                Action::Widen(wide) => self.in_more_lanes(head, inputs, wide.lanes()),
                _ => self.in_halves(head, inputs),
            },
        })
    }

    /// For a node of legal types that no rule covers: the same in narrower registers, or by other moves of lanes.
    pub(super) fn simplify_vector_operation(&mut self, head: Head, inputs: &[SdValue]) -> Option<SdValue> {
        if !head.op.is(OpTraits::LANEWISE) {
            return self.move_lanes(head, inputs);
        }
        let from = self.dag.ty(*inputs.last()?);
        match head.ty.is_vector() {
            true if from.lane_bits() != head.ty.lane_bits() => Some(self.convert_lanes(head, inputs[0])),
            true if head.ty.bits() > VECTOR_BITS => Some(self.in_halves(head, inputs)),
            _ => None,
        }
    }

    /// Whether an operation on a wide register has no rule of the target's for a narrower one either.
    pub(super) fn gains_nothing_by_halving(&mut self, head: Head, inputs: &[SdValue]) -> bool {
        let is_alike = head.op.is(OpTraits::LANEWISE) && head.op.is(OpTraits::UNIFORM) && head.op.result_count() == 1;
        if !is_alike || !head.ty.is_vector() || head.ty.bits() <= VECTOR_BITS {
            return false;
        }
        let half = head.ty.half();
        let stand_in = |&input: &SdValue| match self.dag.as_constant(input) {
            Some(constant) => self.constant(half, constant),
            None => self.undef(half),
        };
        let stand_ins: Values = inputs.iter().map(stand_in).collect();
        let probe = self.dag.insert(head.with_type(half), &stand_ins);
        !self.matcher().is_covered(probe) && self.matcher().find(Kind::Expand, probe).is_none()
    }

    /// The operation on `lanes` lanes from `first` on.
    fn in_lanes(&mut self, head: Head, inputs: &[SdValue], first: u32, lanes: u32) -> SdValue {
        let part =
            |&input: &SdValue| if self.dag.ty(input).is_vector() { self.subvector(input, first, lanes) } else { input };
        let parts: Values = inputs.iter().map(part).collect();
        self.make(head.with_type(head.ty.with_lanes(lanes)), &parts)
    }

    fn in_more_lanes(&mut self, head: Head, inputs: &[SdValue], lanes: u32) -> SdValue {
        let wide = self.in_lanes(head, inputs, 0, lanes);
        self.subvector(wide, 0, head.ty.lanes())
    }

    fn in_halves(&mut self, head: Head, inputs: &[SdValue]) -> SdValue {
        let half = head.ty.lanes() / 2;
        let halves = [0, half].map(|first| self.in_lanes(head, inputs, first, half));
        self.make(Head::new(Op::Concat, head.ty), &halves)
    }

    pub(super) fn scalarize(&mut self, head: Head, inputs: &[SdValue]) -> SdValue {
        self.build_lanes(head.ty, |this, lane| {
            let scalar =
                |&input: &SdValue| if this.dag.ty(input).is_vector() { this.extract_lane(input, lane) } else { input };
            let mut scalars: Values = inputs.iter().map(scalar).collect();
            if head.op == Op::Select {
                scalars[0] = this.resize(Op::AnyExt, ValueType::I1, scalars[0]);
            }
            if head.op != Op::SetCc {
                return this.make(head.with_type(head.ty.lane()), &scalars);
            }
            let holds = this.make(head.with_type(ValueType::I1), &scalars);
            this.unary(Op::SExt, head.ty.lane(), holds)
        })
    }

    fn build_lanes(&mut self, ty: ValueType, mut lane: impl FnMut(&mut Self, u32) -> SdValue) -> SdValue {
        let lanes: Values = (0..ty.lanes()).map(|index| lane(self, index)).collect();
        self.make(Head::new(Op::BuildVector, ty), &lanes)
    }
}
