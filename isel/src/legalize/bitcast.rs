//! Bitcasts from or to an illegal type. Where no register can simply be read anew, the bits pass through an integer.

use crate::lowering::Lowering;
use crate::types::{Action, VECTOR_BITS, Values};
use seldag_dag::{Head, NodeMaker, Op, SdValue, ValueType};

impl Lowering {
    pub(super) fn legalize_bitcast(&mut self, to: ValueType, value: SdValue) -> SdValue {
        let from = self.dag.ty(value);
        match (self.legal.action(from), self.legal.action(to), self.low_lane_form(from), self.low_lane_form(to)) {
            (Action::Halve, Action::Halve, ..) => {
                let halves: Values = self.pieces(value).into_iter().map(|half| self.bitcast(to.half(), half)).collect();
                self.glue(to, &halves)
            }
            (.., Some(from_register), Some(to_register)) => {
                let register = match from.is_vector() {
                    true => self.pieces(value)[0],
                    false => {
                        let blank = self.undef(from_register);
                        self.insert_lane(blank, 0, value)
                    }
                };
                let register = self.bitcast(to_register, register);
                if to.is_vector() { self.glue(to, &[register]) } else { self.extract_lane(register, 0) }
            }
            _ => {
                let bits = self.as_integer(value);
                self.integer_as(to, bits)
            }
        }
    }

    /// The legal vector whose low bits hold a `ty` just as memory would.
    fn low_lane_form(&self, ty: ValueType) -> Option<ValueType> {
        let fits = ty.bits() < VECTOR_BITS && ty.bits().is_power_of_two() && (!ty.is_vector() || ty.lanes() > 1);
        fits.then(|| ty.with_lanes(VECTOR_BITS / ty.lane_bits())).filter(|&register| self.legal.contains(register))
    }

    /// The vector of words that a register of type `ty` can be read as.
    fn words_of(&self, ty: ValueType) -> Option<ValueType> {
        (ty.bits() > 64 && self.legal.contains(ty)).then(|| ValueType::I64.with_lanes(ty.bits().div_ceil(64)))
    }

    fn as_integer(&mut self, value: SdValue) -> SdValue {
        let from = self.dag.ty(value);
        let integer = ValueType::integer(from.bits());
        let value = self.words_of(from).map_or(value, |words| self.bitcast(words, value));
        let ty = self.dag.ty(value);
        let parts: Values = match self.legal.action(ty) {
            _ if !ty.is_vector() => return self.bitcast(integer, value),
            Action::Promote(mask) if ty.lane_bits() == 1 && self.legal.contains(mask) => {
                let mask = self.unary(Op::SExt, mask, value);
                let signs = self.unary(Op::SignBits, ValueType::I32, mask);
                return self.resize(Op::ZExt, integer, signs);
            }
            Action::Promote(_) | Action::Halve => {
                self.halves(value).into_iter().map(|half| self.bitcast(integer.half(), half)).collect()
            }
            _ => {
                let lanes: Values = (0..ty.lanes()).map(|lane| self.extract_lane(value, lane)).collect();
                lanes.into_iter().map(|lane| self.bitcast(ty.lane().to_integer(), lane)).collect()
            }
        };
        self.join_bits(integer, &parts)
    }

    fn integer_as(&mut self, to: ValueType, bits: SdValue) -> SdValue {
        let ty = self.words_of(to).unwrap_or(to);
        if !ty.is_vector() {
            return self.bitcast(to, bits);
        }
        let lane = |index| {
            let lane = self.bits_at(bits, index * ty.lane_bits(), ty.lane().to_integer());
            self.bitcast(ty.lane(), lane)
        };
        let lanes: Values = (0..ty.lanes()).map(lane).collect();
        let vector = self.make(Head::new(Op::BuildVector, ty), &lanes);
        self.bitcast(to, vector)
    }

    /// The integer of type `ty` that has the bits of `parts`, the lowest first.
    pub(super) fn join_bits(&mut self, ty: ValueType, parts: &[SdValue]) -> SdValue {
        let (mut joined, mut position) = (self.constant(ty, 0), 0);
        for &part in parts {
            let wide = self.resize(Op::ZExt, ty, part);
            let placed = self.binary_with(Op::Shl, wide, position);
            joined = self.binary(Op::Or, joined, placed);
            position += i64::from(self.dag.ty(part).bits());
        }
        joined
    }

    /// The bits of an integer from `position` on, as the integer type `ty`.
    pub(super) fn bits_at(&mut self, value: SdValue, position: u32, ty: ValueType) -> SdValue {
        let lowered = self.binary_with(Op::Srl, value, position.into());
        self.resize(Op::AnyExt, ty, lowered)
    }
}
