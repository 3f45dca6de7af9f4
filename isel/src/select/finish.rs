//! The last step of selection, over the whole function: aliases are resolved, and instructions go that turn out to do
//! nothing. Those are zero extensions of registers whose upper bits are clear, and repeats of what has just set the flags.

use super::Selection;
use cranelift_entity::EntityRef;
use seldag_machine::{Function, Inst, InstInfo, Operand, Reg, RegOperand, Role, Span, Traits, VReg};

#[derive(Default)]
pub(super) struct Buffers {
    /// For each register, one that is the same, or itself.
    sources: Vec<VReg>,
    /// For each register, the bit from which it is known to be zero.
    widths: Vec<u8>,
}

impl Buffers {
    #[inline(always)]
    fn resolve(&mut self, register: VReg) -> VReg {
        let source = self.sources[register.index()];
        if source == register { source } else { self.follow(source) }
    }

    #[inline(always)]
    fn resolve_any(&mut self, register: Reg) -> Reg {
        register.as_virtual().map_or(register, |register| self.resolve(register).into())
    }

    #[inline(never)]
    fn follow(&mut self, mut source: VReg) -> VReg {
        while self.sources[source.index()] != source {
            self.sources[source.index()] = self.sources[self.sources[source.index()].index()];
            source = self.sources[source.index()];
        }
        source
    }

    #[inline]
    fn is_alias(&self, definition: Operand) -> bool {
        let Operand::Reg(RegOperand { reg, role: Role::Def | Role::EarlyDef, .. }) = definition else { return false };
        reg.as_virtual().is_some_and(|register| self.sources[register.index()] != register)
    }

    /// Whether two instructions compute the same from the same virtual registers, into registers of the same sizes.
    fn is_repeat(&mut self, function: &Function, earlier: Inst, later: Inst) -> bool {
        let size = |register: Reg| register.as_virtual().map(|register| function.vregs[register].size);
        let is_same = |(a, b): (&Operand, &Operand)| match (a, b) {
            (Operand::Reg(a), Operand::Reg(b)) if a.role != Role::Use => size(a.reg) == size(b.reg),
            (Operand::Reg(a), Operand::Reg(b)) => {
                a.reg.as_physical().is_none() && self.resolve_any(a.reg) == self.resolve_any(b.reg)
            }
            _ => a == b && !matches!(a, Operand::Mem(_)),
        };
        earlier.opcode == later.opcode
            && function.operands[earlier.operands()].iter().zip(&function.operands[later.operands()]).all(is_same)
    }
}

impl Selection {
    pub fn finish(&mut self, function: &mut Function, rows: &[InstInfo]) {
        let buffers = &mut self.finish;
        buffers.sources.clear();
        buffers.sources.extend(function.vregs.keys());
        self.aliases.iter().for_each(|&(alias, source)| buffers.sources[alias.index()] = source);
        if !self.extensions.is_empty() {
            self.drop_extensions(function);
        }
        // Blocks were selected after all that they dominate, so this order meets definitions before their uses.
        for index in (0..self.order.len()).rev() {
            self.finish_block(function, self.order[index], rows);
        }
        for operand in &mut function.operands {
            operand.for_each_reg(|register, _| *register = self.finish.resolve_any(*register));
        }
        function.edge_values.iter_mut().for_each(|value| *value = self.finish.resolve(*value));
    }

    fn drop_extensions(&mut self, function: &mut Function) {
        let buffers = &mut self.finish;
        buffers.widths.clear();
        buffers.widths.resize(function.vregs.len(), u8::MAX);
        self.widths.iter().for_each(|&(register, width)| buffers.widths[register.index()] = width);
        for &(inst, bits) in self.extensions.iter().rev() {
            let (Some(wide), Some(narrow)) =
                (registers(function, inst, false).next(), registers(function, inst, true).next())
            else {
                continue;
            };
            let narrow = buffers.resolve(narrow);
            if buffers.widths[narrow.index()] <= bits {
                buffers.sources[wide.index()] = narrow;
                function.vregs[narrow].size = function.vregs[narrow].size.max(function.vregs[wide].size);
            }
        }
    }

    fn finish_block(&mut self, function: &mut Function, block: seldag_machine::Block, rows: &[InstInfo]) {
        let span = function.blocks[block].insts.range();
        let (mut end, mut flags_source) = (span.start, None);
        for index in span.clone() {
            let inst = function.insts[index];
            let row = &rows[usize::from(inst.opcode.0)];
            if row.zeroes_from != 0 && self.finish.is_alias(function.operands[inst.first_operand as usize]) {
                continue;
            }
            let traits = row.traits;
            if traits.intersects(Traits::WRITES_FLAGS | Traits::CALLS) {
                if let Some(earlier) = flags_source.filter(|&it| self.finish.is_repeat(function, it, inst)) {
                    for (new, old) in registers(function, inst, false).zip(registers(function, earlier, false)) {
                        self.finish.sources[new.index()] = old;
                    }
                    continue;
                }
                flags_source =
                    (!traits.intersects(Traits::EFFECTS | Traits::READS_FLAGS | Traits::CALLS)).then_some(inst);
            }
            function.insts[end] = inst;
            end += 1;
        }
        function.blocks[block].insts = Span::new(span.start, end);
    }
}

/// The virtual registers among the plain operands that an instruction reads, or else writes.
fn registers(function: &Function, inst: Inst, are_read: bool) -> impl Iterator<Item = VReg> {
    function.operands[inst.operands()].iter().filter_map(move |operand| match operand {
        Operand::Reg(operand) if (operand.role == Role::Use) == are_read => operand.reg.as_virtual(),
        _ => None,
    })
}
