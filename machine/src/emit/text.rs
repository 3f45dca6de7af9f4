//! Writes instructions in the syntax of their rows, for the GNU assembler.

use super::{Assembler, opposite};
use crate::{
    AssemblyHole, AssemblyText, Code, CodePlace, Inst, Item, Opcode, Operand, Options, Symbol, SyntaxPiece, Target,
};
use std::fmt;

/// The text of `code`. If that is `measured`, far branches and padding are as in its machine code.
pub(crate) fn write_text(
    code: &Code,
    target: &dyn Target,
    measured: Option<&Assembler>,
    options: Options,
) -> AssemblyText {
    let mut out = AssemblyText::default();
    let mut far_branches = measured.into_iter().flat_map(Assembler::far_branches).peekable();
    let mut skews = measured.into_iter().flat_map(Assembler::skews);
    let (mut origin, mut next_label) = (Inst::NO_ORIGIN, code.label_count());
    for (index, item) in code.items.iter().enumerate() {
        match *item {
            Item::Inst(inst) | Item::Verbatim(inst) => {
                if options.keep_origins && std::mem::replace(&mut origin, inst.origin) != inst.origin {
                    out.hole(AssemblyHole::Origin(origin));
                }
                if far_branches.next_if_eq(&index).is_none() {
                    out.inst(inst.opcode, code.operands_of(inst), target);
                    continue;
                }
                let (opcode, mut operands) = opposite(inst, code.operands_of(inst), target);
                let label = operands.iter_mut().find(|it| it.label().is_some()).expect("a branch has a label");
                let far_label = std::mem::replace(label, Operand::Label(next_label));
                out.inst(opcode, &operands, target);
                out.inst(target.jump(), &[far_label], target);
                out.define_label(next_label);
                next_label += 1;
            }
            Item::Block(label) | Item::Label(label) => out.define_label(label),
            Item::Byte(byte) => writeln!(out, "\t.byte {byte}"),
            Item::Field(index) => out.hole(AssemblyHole::Field(index)),
            Item::Align(bytes) => {
                writeln!(out, "\t.p2align {}", bytes.ilog2());
                if let Some(skew @ 1..) = skews.next() {
                    writeln!(out, "\t.nops {skew}");
                }
            }
            Item::Unwind(step) => out.hole(AssemblyHole::Unwind(step)),
            Item::Nothing => {}
        }
    }
    out
}

impl AssemblyText {
    /// The text in pieces, each with the hole that follows it. The last has none.
    pub fn pieces(&self) -> impl Iterator<Item = (&str, Option<AssemblyHole>)> {
        let ends =
            self.holes.iter().map(|&(offset, hole)| (offset as usize, Some(hole))).chain([(self.text.len(), None)]);
        ends.scan(0, |start, (end, hole)| Some((&self.text[std::mem::replace(start, end)..end], hole)))
    }

    /// Appends formatted text. It lets `write!` be used with no result to check.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments) {
        fmt::Write::write_fmt(&mut self.text, arguments).expect("a string takes any text");
    }

    /// Appends the name of `symbol`.
    pub fn symbol(&mut self, symbol: Symbol) {
        self.hole(AssemblyHole::Symbol(symbol));
    }

    /// Appends what is added to a symbol, with its sign, unless it is zero.
    pub fn addend(&mut self, addend: i64) {
        if addend != 0 {
            write!(self, "{addend:+}");
        }
    }

    /// Appends the line of one instruction.
    pub fn inst(&mut self, opcode: Opcode, operands: &[Operand], target: &dyn Target) {
        let row = &target.instructions()[usize::from(opcode.0)];
        self.text.push('\t');
        for piece in row.syntax {
            match *piece {
                SyntaxPiece::Text(text) => self.text.push_str(text),
                SyntaxPiece::Operand(index, modifier) => match operands[usize::from(index)] {
                    Operand::Label(label) => self.hole(AssemblyHole::Label(CodePlace(label))),
                    operand => target.print_operand(operand, &row.operands[usize::from(index)], modifier, self),
                },
            }
        }
        self.text.push('\n');
    }

    fn hole(&mut self, hole: AssemblyHole) {
        self.holes.push((self.text.len() as u32, hole));
    }

    fn define_label(&mut self, label: u32) {
        self.hole(AssemblyHole::Label(CodePlace(label)));
        self.text.push_str(":\n");
    }
}
