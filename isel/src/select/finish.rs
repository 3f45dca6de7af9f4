//! The last step of selection, over the whole function: aliases are resolved, and instructions go that turn out to do
//! nothing. Those are zero extensions of registers whose upper bits are clear, and repeats of what has just set the flags.

use super::Selection;
use cranelift_entity::EntityRef;
use seldag_machine::{Function, Inst, InstInfo, Operand, Reg, Role, Span, Traits, VReg};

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

    #[inline(never)]
    fn follow(&mut self, mut source: VReg) -> VReg {
        while self.sources[source.index()] != source {
            self.sources[source.index()] = self.sources[self.sources[source.index()].index()];
            source = self.sources[source.index()];
        }
        source
    }

    fn note_width(&mut self, function: &Function, inst: Inst, rows: &[InstInfo]) {
        let width = rows[usize::from(inst.opcode.0)].zeroes_from;
        if let Some(defined) = registers(function, inst, false).next().filter(|_| width != 0) {
            self.widths[defined.index()] = width;
        }
    }
}

impl Selection {
    pub fn finish(&mut self, function: &mut Function, rows: &[InstInfo]) {
        let buffers = &mut self.finish;
        buffers.sources.clear();
        buffers.sources.extend(function.vregs.keys());
        self.aliases.iter().for_each(|&(alias, source)| buffers.sources[alias.index()] = source);
        if !self.extensions.is_empty() {
            self.drop_extensions(function, rows);
        }
        // Blocks were selected after all that they dominate, so this order meets definitions before their uses.
        for index in (0..self.order.len()).rev() {
            self.finish_block(function, self.order[index], rows);
        }
        function.edge_values.iter_mut().for_each(|value| *value = self.finish.resolve(*value));
    }

    fn drop_extensions(&mut self, function: &mut Function, rows: &[InstInfo]) {
        let buffers = &mut self.finish;
        buffers.widths.clear();
        buffers.widths.resize(function.vregs.len(), u8::MAX);
        function.insts.iter().for_each(|&inst| buffers.note_width(function, inst, rows));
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
            let (inst, mut is_alias) = (function.insts[index], false);
            for operand in &mut function.operands[inst.operands()] {
                operand.for_each_reg(|register, role| {
                    let Some(old) = register.as_virtual() else { return };
                    let new = self.finish.resolve(old);
                    if new != old {
                        is_alias |= role != Role::Use;
                        *register = Reg::from(new);
                    }
                });
            }
            if is_alias {
                continue;
            }
            let traits = rows[usize::from(inst.opcode.0)].traits;
            if traits.intersects(Traits::WRITES_FLAGS | Traits::CALLS) {
                if let Some(earlier) = flags_source.filter(|&earlier| is_repeat(function, earlier, inst)) {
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

/// Whether two instructions compute the same from the same virtual registers, into registers of the same sizes.
fn is_repeat(function: &Function, earlier: Inst, later: Inst) -> bool {
    let size = |register: Reg| register.as_virtual().map(|register| function.vregs[register].size);
    let is_same = |(a, b): (&Operand, &Operand)| match (a, b) {
        (Operand::Reg(a), Operand::Reg(b)) if a.role != Role::Use => size(a.reg) == size(b.reg),
        (Operand::Reg(operand), _) if operand.reg.as_physical().is_some() => false,
        _ => a == b && !matches!(a, Operand::Mem(_)),
    };
    earlier.opcode == later.opcode
        && function.operands[earlier.operands()].iter().zip(&function.operands[later.operands()]).all(is_same)
}
