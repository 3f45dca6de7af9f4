//! Masked accesses, a lane at a time and without branches: a lane that is off goes to a stack slot instead.

use crate::build::{Builder, NOTHING};
use crate::types::Values;
use seldag_dag::{Head, MemoryInfo, NodeMaker, Op, SdValue, ValueType};
use seldag_ir::Call;

impl Builder<'_> {
    pub(super) fn masked_access(&mut self, name: &str, call: &Call, arguments: &[SdValue]) -> Option<SdValue> {
        let (pointer_index, data, mask) = match (name, arguments) {
            ("load" | "gather" | "expandload", &[.., mask, fallback]) => (0, fallback, mask),
            ("store" | "scatter" | "compressstore", &[value, .., mask]) => (1, value, mask),
            _ => return None,
        };
        let (ty, info, is_load) = (self.dag.ty(data), MemoryInfo::aligned(1), pointer_index == 0);
        if !ty.lane_bits().is_multiple_of(8) || self.memory_info(call.arguments[pointer_index], 1).space() != 0 {
            self.refuse("a masked access needs lanes of whole bytes in address space 0");
        }
        let (mut pointer, size) = (arguments[pointer_index], ty.lane().bytes());
        let slot = self.new_slot(size.into(), 1);
        let (elsewhere, mut loaded) = (self.slot_address(slot), Values::new());
        for lane in 0..ty.lanes() {
            let is_on = self.extract_lane(mask, lane);
            let own = if self.dag.ty(pointer).is_vector() { self.extract_lane(pointer, lane) } else { pointer };
            let address = self.select(is_on, own, elsewhere);
            if is_load {
                loaded.push(self.lowering.load(ty.lane(), address, 0, info));
            } else {
                let value = self.extract_lane(data, lane);
                self.lowering.store(value, address, 0, info);
            }
            if own == pointer {
                let is_packed = matches!(name, "expandload" | "compressstore");
                let lanes = if is_packed {
                    self.unary(Op::ZExt, ValueType::POINTER, is_on)
                } else {
                    self.constant(ValueType::POINTER, 1)
                };
                let step = self.binary_with(Op::Mul, lanes, size.into());
                pointer = self.binary(Op::Add, pointer, step);
            }
        }
        let loaded = is_load.then(|| self.make(Head::new(Op::BuildVector, ty), &loaded));
        Some(loaded.map_or(NOTHING, |loaded| self.choose(mask, loaded, data)))
    }
}
