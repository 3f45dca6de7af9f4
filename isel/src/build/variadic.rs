//! Variable lists of arguments. The registers that may hold unnamed ones are saved in one area: integers, then vectors.

use super::Builder;
use crate::types::{Values, register_for};
use seldag_dag::{CondCode, MemoryInfo, NodeMaker, Op, SdValue, ValueType};
use seldag_ir::Operation;
use seldag_machine::PReg;

/// For each register class, the type as which a register is saved.
const SAVED_TYPES: [ValueType; 2] = [ValueType::I64, ValueType::I64.with_lanes(2)];
const FIELD: MemoryInfo = MemoryInfo::aligned(4);

impl Builder<'_> {
    /// Where register `number` of a class is saved in the area.
    fn saved_at(&self, class: usize, number: usize) -> u64 {
        let start =
            if class == 0 { 0 } else { self.saved_at(0, self.c_convention().arguments[0].len()).next_multiple_of(16) };
        start + number as u64 * u64::from(SAVED_TYPES[class].bytes())
    }

    fn saved_end(&self, class: usize) -> u64 {
        self.saved_at(class, self.c_convention().arguments[class].len())
    }

    /// Where the `va_list`'s pointer for a class points in the area.
    fn base_at(&self, class: usize) -> u64 {
        if self.c_convention().va_list.counts_from_end { self.saved_end(class) } else { 0 }
    }

    fn save_area(&mut self) -> SdValue {
        let slot = self.save_area.unwrap_or_else(|| self.lowering.new_slot(self.saved_end(1), 16));
        self.save_area = Some(slot);
        self.slot_address(slot)
    }

    /// The class and number of each register that may hold an unnamed argument.
    fn unnamed(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (used, registers) = (self.signature.arguments.used, self.signature.convention.arguments);
        let classes = if self.signature.is_variadic && !self.is_naked() { 0..2 } else { 0..0 };
        classes.flat_map(move |class| (used[class]..registers[class].len()).map(move |number| (class, number)))
    }

    pub(super) fn unnamed_registers(&self) -> Vec<(ValueType, PReg)> {
        self.unnamed()
            .map(|(class, number)| (SAVED_TYPES[class], self.signature.convention.arguments[class][number]))
            .collect()
    }

    pub(super) fn save_unnamed_registers(&mut self, values: &[SdValue]) {
        for ((class, number), &value) in self.unnamed().zip(values) {
            let (area, offset) = (self.save_area(), self.saved_at(class, number));
            self.lowering.store(value, area, offset, MemoryInfo::aligned(16));
        }
    }

    /// What came in the registers that may hold unnamed arguments.
    pub(super) fn unnamed_arguments(&mut self) -> Values {
        let unnamed = self.unnamed();
        let load = |(class, number)| {
            let (area, offset) = (self.save_area(), self.saved_at(class, number));
            self.lowering.load(SAVED_TYPES[class], area, offset, MemoryInfo::aligned(16))
        };
        unnamed.map(load).collect()
    }

    pub(super) fn start_list(&mut self, list: SdValue) {
        let (signature, layout) = (self.signature, self.c_convention().va_list);
        if !signature.is_variadic || signature.convention.arguments != self.c_convention().arguments {
            return self.refuse("`llvm.va_start` needs a variadic function that takes its arguments as C does");
        }
        let (area, stack) = (self.save_area(), self.incoming_address(signature, signature.arguments.stack_size));
        self.lowering.store(stack, list, layout.stack.into(), FIELD);
        for class in 0..2 {
            let (base, next) =
                (self.base_at(class) as i64, self.saved_at(class, signature.arguments.used[class]) as i64);
            let (offset, base) = (self.constant(ValueType::I32, next - base), self.binary_with(Op::Add, area, base));
            self.lowering.store(offset, list, layout.offsets[class].into(), FIELD);
            self.lowering.store(base, list, layout.bases[class].into(), FIELD);
        }
    }

    /// `va_arg`, of a scalar or a vector that one register or a pair of them would hold.
    pub(super) fn next_argument(&mut self, operation: Operation) -> SdValue {
        let (list, ty) = (self.value(operation.operands[0]), self.first_leaf_type(operation.ty));
        if operation.ty.is_aggregate() || ty.bits() > 128 {
            self.refuse("`va_arg` of this type is not supported");
            return self.assemble_from(operation.ty, &mut std::iter::empty());
        }
        let (convention, class) = (self.c_convention(), register_for(ty).0 as usize);
        let (layout, size) = (convention.va_list, i64::from(ty.bytes().next_power_of_two().max(8)));
        let [stack, base] = [layout.stack, layout.bases[class]]
            .map(|it| self.lowering.load(ValueType::POINTER, list, it.into(), FIELD));
        let mut offset = self.lowering.load(ValueType::I32, list, layout.offsets[class].into(), FIELD);
        if convention.allocates_in_blocks {
            offset = self.round_up(offset, size);
        }
        let next_offset = self.binary_with(Op::Add, offset, size.max(SAVED_TYPES[class].bytes().into()));
        let limit = if ty == ValueType::F80 {
            i32::MIN.into()
        } else {
            self.saved_end(class) as i64 - self.base_at(class) as i64
        };
        let is_saved = self.setcc_with(CondCode::SLE, next_offset, limit);
        let wide_offset = self.unary(Op::SExt, ValueType::POINTER, offset);
        let (saved, on_stack) = (self.binary(Op::Add, base, wide_offset), self.round_up(stack, size));
        let next_stack = self.binary_with(Op::Add, on_stack, size);
        for (in_register, otherwise, field) in
            [(next_offset, offset, layout.offsets[class]), (stack, next_stack, layout.stack)]
        {
            let value = self.select(is_saved, in_register, otherwise);
            self.lowering.store(value, list, field.into(), FIELD);
        }
        let address = self.select(is_saved, saved, on_stack);
        self.lowering.load(ty, address, 0, FIELD)
    }
}
