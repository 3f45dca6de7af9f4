//! `alloca`s, of fixed place or made as the function runs, and the stack protector that guards them.

use super::Builder;
use super::registers::plain_edge;
use crate::types::Values;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use seldag_dag::{CondCode, Head, MemoryFlags, MemoryInfo, NodeMaker, Op, Reach, SdValue, SubclassData, ValueType};
use seldag_ir::{self as ir, AttributeFlags, Operation, Type};
use seldag_machine::{SlotKind, SymbolData};

const VOLATILE: SubclassData = SubclassData::NONE.with_memory(MemoryFlags::VOLATILE);

/// The size from which `ssp` guards an array of bytes, unless the function names another.
const GUARDED_BUFFER: u64 = 8;

/// Whether a type has an array in it, and the size of its largest array of bytes.
fn arrays_in(types: &ir::Types, ty: Type, known: &mut FxHashMap<Type, Option<u64>>) -> Option<u64> {
    let found = match (known.get(&ty), types.array(ty)) {
        (Some(&found), _) => return found,
        (_, Some((length, Type::I8))) => return Some(length),
        (_, Some((_, element))) => return arrays_in(types, element, known).or(Some(0)),
        _ => types.fields(ty).iter().map(|&field| arrays_in(types, field, known)).max()?,
    };
    // Structs that each hold the one before twice would otherwise take exponential time.
    known.insert(ty, found);
    found
}

impl Builder<'_> {
    /// Gives a slot to each `alloca` of the entry block that has a constant size, and one to the guard if it is needed.
    pub(super) fn lay_out_frame(&mut self) {
        let (ir, types, attributes) = (self.ir, self.types(), &self.ir.module[self.ir.header.attributes]);
        let is_guarded = attributes.has(AttributeFlags::SSP | AttributeFlags::SSP_STRONG | AttributeFlags::SSP_REQ);
        let mut needs_guard = attributes.has(AttributeFlags::SSP_REQ);
        let mut arrays = FxHashMap::default();
        for index in 0..self.survey.allocas.len() {
            let local = self.survey.allocas[index];
            let operation = ir.operation(local);
            let count = ir.constants().int(operation.operands[0]).filter(|_| ir.block_of(local) == ir::Block::ENTRY);
            let size = count.map(|count| count.saturating_mul(types.size(operation.element_type())).max(1));
            let buffer = if count == Some(1) {
                is_guarded.then(|| arrays_in(types, operation.element_type(), &mut arrays)).flatten()
            } else {
                Some(size.unwrap_or(u64::MAX))
            };
            let least = || {
                attributes
                    .string("stack-protector-buffer-size")
                    .and_then(|size| size.parse().ok())
                    .unwrap_or(GUARDED_BUFFER)
            };
            let is_exposed =
                attributes.has(AttributeFlags::SSP_STRONG) && self.survey.locals[local.index()].is_needed_whole;
            needs_guard |= is_guarded
                && (is_exposed
                    || buffer.is_some_and(|bytes| attributes.has(AttributeFlags::SSP_STRONG) || bytes >= least()));
            if let Some(size) = size {
                let slot = self.new_slot(size, operation.align.bytes().min(1 << 31));
                self.function.slots[slot].kind =
                    if is_guarded && buffer.is_some() { SlotKind::Protected } else { SlotKind::Local };
                let info = &mut self.survey.locals[local.index()];
                (info.slot, info.is_deferred) = (slot.into(), true);
            }
        }
        self.protector = (needs_guard && !self.is_naked()).then(|| self.special_slot(SlotKind::Guard, 8, 8));
    }

    pub(super) fn dynamic_allocation(&mut self, operation: Operation) -> SdValue {
        let (align, stack_align) = (operation.align.bytes() as i64, i64::from(self.target.registers().stack_align));
        let count = self.value(operation.operands[0]);
        let count = self.resize(Op::ZExt, ValueType::POINTER, count);
        let size =
            self.lowering.binary_with(Op::Mul, count, self.ir.module.types().size(operation.element_type()) as i64);
        let padded = self.binary_with(Op::Add, size, (align - stack_align).max(0));
        let size = self.round_up(padded, stack_align);
        let top = self.make(Head::new(Op::StackPointer, ValueType::POINTER), &[]);
        let bottom = self.binary(Op::Sub, top, size);
        match self.function.frame.probe_interval {
            0 => self.set_stack_pointer(bottom),
            interval => self.probe_down([top, bottom], interval),
        }
        let slot = self.special_slot(SlotKind::DynamicArea, 0, 1);
        let area = self.slot_address(slot);
        let start = self.unary(Op::DynamicArea, ValueType::POINTER, area);
        if align > stack_align { self.round_up(start, align) } else { start }
    }

    pub(super) fn round_up(&mut self, value: SdValue, align: i64) -> SdValue {
        let raised = self.binary_with(Op::Add, value, align - 1);
        self.binary_with(Op::And, raised, -align)
    }

    pub(super) fn set_stack_pointer(&mut self, address: SdValue) {
        self.function.frame.dynamic_stack = true;
        self.effect(Op::SetStackPointer, &[address]);
    }

    /// Moves the stack pointer from the first address down to the second, and touches the stack at every step.
    fn probe_down(&mut self, ends: [SdValue; 2], interval: u32) {
        self.repeat(ends, |this, [top, bottom]| {
            let left = this.binary(Op::Sub, top, bottom);
            let most = this.constant(ValueType::POINTER, interval.into());
            let step = this.binary(Op::UMin, left, most);
            let top = this.binary(Op::Sub, top, step);
            this.set_stack_pointer(top);
            this.load_volatile(top, MemoryInfo::aligned(8));
            ([top, bottom], this.setcc(CondCode::NE, top, bottom))
        });
    }

    fn load_volatile(&mut self, address: SdValue, info: MemoryInfo) -> SdValue {
        self.make(Head::access(Op::Load, ValueType::POINTER, VOLATILE, info), &[address])
    }

    /// The secret that the guard holds.
    pub(super) fn stack_secret(&mut self) -> SdValue {
        let (space, address) = match self.target.stack_guard() {
            Some((space, address)) => (space, self.constant(ValueType::POINTER, address)),
            None => (0, self.symbol_address(SymbolData::Runtime("__stack_chk_guard"), Reach::Table)),
        };
        self.load_volatile(address, MemoryInfo::aligned(8).in_space(space))
    }

    pub(super) fn place_guard(&mut self) {
        let Some(slot) = self.protector else { return };
        let (secret, guard) = (self.stack_secret(), self.slot_address(slot));
        self.make(Head::access(Op::Store, ValueType::CHAIN, VOLATILE, MemoryInfo::aligned(8)), &[secret, guard]);
    }

    /// Before the function is left: ends the program if the guard has changed. `values` are all that outlive this.
    pub(super) fn check_guard(&mut self, values: Values) -> Values {
        let Some(slot) = self.protector else { return values };
        let is_leaf = |this: &Self, value: SdValue| matches!(this.dag[value].op, Op::Global | Op::Constant);
        let carried: Vec<_> =
            values.iter().map(|&it| if is_leaf(self, it) { Err(self.dag[it]) } else { Ok(self.carry(it)) }).collect();
        let (guard, secret) = (self.slot_address(slot), self.stack_secret());
        let found = self.load_volatile(guard, MemoryInfo::aligned(8));
        let (is_intact, intact) = (self.setcc(CondCode::EQ, secret, found), self.new_block());
        self.leave_if(is_intact, plain_edge(intact, 1 << 20), 1);
        self.call_library("__stack_chk_fail", ValueType::CHAIN, &[]);
        self.end_cold_block();
        self.start_block(intact);
        carried
            .into_iter()
            .map(|it| it.map(|it| self.fetch(it)).unwrap_or_else(|leaf| self.dag.leaf(leaf.head(), leaf.immediate())))
            .collect()
    }
}
