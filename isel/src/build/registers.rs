//! Values that cross from one machine block to another, in virtual registers: one for each legal part, numbered in a row.

use super::{Builder, machine_block};
use crate::types::Values;
use cranelift_entity::EntityRef;
use seldag_dag::{Head, Op, SdValue, ValueType};
use seldag_ir::{self as ir, Local, Opcode, Type, Value};
use seldag_machine::{Block, Edge, EdgeKind, Span, VReg};
use std::ops::Range;

/// A value that the machine blocks of one instruction share.
#[derive(Clone, Copy)]
pub(super) struct Carried {
    ty: ValueType,
    first: VReg,
}

impl Builder<'_> {
    /// The type in which a local's value crosses. A load that its one user extends has that user's type.
    fn crossing_type(&self, local: Local) -> Type {
        self.ir.instruction(self.extension_of(local).unwrap_or(local)).ty
    }

    /// Appends new registers for a value of type `ty`.
    fn add_registers(&mut self, ty: ValueType) {
        let (part, count) = self.legal.parts(ty);
        (0..count).for_each(|_| _ = self.new_vreg(part));
    }

    fn register_count(&mut self, ty: Type) -> u32 {
        if ty.is_aggregate() {
            let leaves = self.lowering.leaves(self.ir.module.types(), ty);
            return leaves.iter().map(|leaf| self.legal.parts(leaf.0).1).sum();
        }
        let ty = self.ty(ty);
        self.legal.parts(ty).1
    }

    fn new_registers(&mut self, ty: Type) -> VReg {
        let first = self.function.vregs.next_key();
        self.lowering.leaves(self.ir.module.types(), ty).into_iter().for_each(|(leaf, _)| self.add_registers(leaf));
        first
    }

    /// The numbers of the registers in which other blocks find a local.
    fn registers_of(&mut self, local: Local) -> Range<u32> {
        let ty = self.crossing_type(local);
        let first = self.survey.locals[local.index()].register.expand().unwrap_or_else(|| self.new_registers(ty));
        self.survey.locals[local.index()].register = first.into();
        self.named_registers(first, ty, local)
    }

    /// The numbers of the registers of a `ty` from `first` on, which dumps call after `local`.
    fn named_registers(&mut self, first: VReg, ty: Type, local: Local) -> Range<u32> {
        let registers = first.as_u32()..first.as_u32() + self.register_count(ty);
        if let Some(tracer) = &mut self.tracer {
            tracer.name_registers(registers.clone(), local);
        }
        registers
    }

    fn read_registers(&mut self, ty: ValueType, next: &mut u32) -> SdValue {
        let legal = self.legal;
        legal.join(self.lowering, ty, &mut |lowering, part| {
            *next += 1;
            lowering.dag.leaf(Head::new(Op::CopyFromReg, part).with_payload(*next - 1), 0)
        })
    }

    /// Defines those of the registers from `first` on that `is_wanted`.
    fn write_registers(&mut self, value: SdValue, first: u32, is_wanted: impl Fn(&Self, VReg) -> bool) {
        let (legal, mut leaves, mut parts) = (self.legal, Values::new(), Values::new());
        self.flatten(value, &mut leaves);
        leaves.into_iter().for_each(|leaf| legal.split(self.lowering, leaf, Op::AnyExt, &mut parts));
        for (register, part) in (first..).zip(parts) {
            if is_wanted(self, VReg::from_u32(register)) {
                self.dag.insert(Head::new(Op::CopyToReg, ValueType::CHAIN).with_payload(register), &[part]);
            }
        }
    }

    pub(super) fn import(&mut self, local: Local) -> SdValue {
        let mut next = self.registers_of(local).start;
        self.assemble(self.crossing_type(local), &mut |this, ty| this.read_registers(ty, &mut next))
    }

    /// Makes sure that a later machine block of this IR block can read `value`.
    pub(super) fn keep(&mut self, value: Value) {
        if let Some(local) = value.as_local().filter(|&local| self.is_in_hand(local)) {
            self.registers_of(local).for_each(|register| _ = self.selection.imported.insert(VReg::from_u32(register)));
        }
    }

    /// Exports the locals before `end` that other blocks read.
    pub(super) fn export_until(&mut self, end: Local) {
        for local in (self.unexported..end.index()).map(Local::new) {
            let info = &self.survey.locals[local.index()];
            if let Some(first) = info
                .register
                .expand()
                .filter(|_| info.slot.is_none() && self.ir.instruction(local).opcode != Opcode::Phi)
            {
                let value = self.value(local.into());
                self.write_registers(value, first.as_u32(), |this, register| {
                    this.selection.imported.contains(register)
                });
            }
        }
        self.unexported = self.unexported.max(end.index());
    }

    /// Exports all that the rest of the IR block may read, so that the instruction in hand can end the machine block.
    pub(super) fn export_for_split(&mut self) {
        for local in (self.unexported..self.local.index()).map(Local::new) {
            let info = &self.survey.locals[local.index()];
            if info.feeds_phi || info.uses > 0 && info.last_user > self.local {
                self.keep(local.into());
            }
        }
        self.export_until(self.local);
    }

    pub(super) fn carry(&mut self, value: SdValue) -> Carried {
        let carried = self.new_carried(self.dag.ty(value));
        self.carry_in(carried, value);
        carried
    }

    pub(super) fn carry_in(&mut self, carried: Carried, value: SdValue) {
        self.write_registers(value, carried.first.as_u32(), |_, _| true);
    }

    pub(super) fn new_carried(&mut self, ty: ValueType) -> Carried {
        let first = self.function.vregs.next_key();
        self.add_registers(ty);
        Carried { ty, first }
    }

    pub(super) fn fetch(&mut self, carried: Carried) -> SdValue {
        self.read_registers(carried.ty, &mut carried.first.as_u32())
    }

    /// The registers of `values`, as a block's parameters or an edge's arguments.
    pub(super) fn edge_values(&mut self, values: &[Carried]) -> Span {
        let start = self.function.edge_values.len();
        for value in values {
            let registers = (value.first.as_u32()..).take(self.legal.parts(value.ty).1 as usize);
            self.function.edge_values.extend(registers.map(VReg::from_u32));
        }
        Span::new(start, self.function.edge_values.len())
    }

    fn live_phis(&self, block: ir::Block) -> smallvec::SmallVec<[Local; 8]> {
        self.ir.phis(block).filter(|phi| self.survey.locals[phi.index()].uses > 0).collect()
    }

    pub(super) fn declare_parameters(&mut self, block: ir::Block) {
        let start = self.function.edge_values.len();
        for phi in self.live_phis(block) {
            let registers = self.registers_of(phi);
            self.function.edge_values.extend(registers.map(VReg::from_u32));
        }
        self.lowering.function.blocks[self.block].parameters = Span::new(start, self.function.edge_values.len());
    }

    /// An edge from the IR block in hand. The first for each target must be made before that block's values are exported.
    pub(super) fn edge(&mut self, target: ir::Block, weight: u32) -> Edge {
        let arguments = match self.survey.blocks[target.index()].arguments {
            Some((terminator, arguments)) if terminator == self.local => arguments,
            _ => self.phi_arguments(target),
        };
        self.survey.blocks[target.index()].arguments = Some((self.local, arguments));
        Edge { arguments, ..plain_edge(machine_block(target), weight) }
    }

    fn phi_arguments(&mut self, target: ir::Block) -> Span {
        let start = self.function.edge_values.len();
        for phi in self.live_phis(target) {
            let value = self.survey.locals[phi.index()].incoming;
            let is_exported =
                |&local: &Local| self.survey.locals[local.index()].slot.is_none() && !self.is_rebuilt(local);
            let registers = match value.as_local().filter(is_exported) {
                Some(local) => self.registers_of(local),
                None => {
                    let (first, node) = (self.new_registers(self.ir.type_of(value)), self.value(value));
                    self.write_registers(node, first.as_u32(), |_, _| true);
                    self.named_registers(first, self.ir.type_of(value), phi)
                }
            };
            for register in registers.map(VReg::from_u32) {
                self.selection.imported.insert(register);
                self.function.edge_values.push(register);
            }
        }
        Span::new(start, self.function.edge_values.len())
    }
}

/// An edge to a block without parameters.
pub(super) fn plain_edge(target: Block, weight: u32) -> Edge {
    Edge { target, arguments: Span::default(), weight, kind: EdgeKind::Direct }
}
