//! Shows a function as text, before or after register allocation.

use crate::{
    Address, AddressPartKind, Block, EdgeKind, Function, Inst, Opcode, Operand, Reg, RegOperand, Role, Slot, Span,
    Symbol, SymbolData, Target, VReg,
};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

/// A function that displays as its slots and blocks.
///
/// `%3` is a virtual register and `%3:rdi` one that must be in `rdi`. Registers are numbered as they appear. A floating
/// constant is listed at the top before allocation, and stands wherever it is made after it. Each block ends with its edges.
pub struct Dump<'a> {
    function: &'a Function,
    target: &'a dyn Target,
    global_name: &'a dyn Fn(u32) -> String,
    numbers: RefCell<HashMap<VReg, usize>>,
}

/// What a line of a [`Dump`] shows.
#[derive(Clone, Copy, Debug)]
pub enum DumpLine {
    /// A stack slot.
    Slot(Slot),
    /// The start of a block.
    Block(Block),
    /// An instruction, with its block unless it is a floating constant.
    Inst(Inst, Option<Block>),
    /// The edges of a block.
    Edges(Block),
}

impl<'a> Dump<'a> {
    /// `global_name` gives the name of the module's global with an index, as it is to be shown.
    pub fn new(function: &'a Function, target: &'a dyn Target, global_name: &'a dyn Fn(u32) -> String) -> Self {
        Self { function, target, global_name, numbers: RefCell::default() }
    }

    /// The lines in order, each with its text and newline.
    pub fn lines(&self) -> impl Iterator<Item = (DumpLine, impl Display)> {
        let function = self.function;
        let floating =
            function.vregs.values().rev().filter_map(|data| data.constant).filter(|_| !function.is_allocated);
        let blocks = function.blocks.iter().flat_map(|(block, data)| {
            let insts = function.insts[data.insts.range()].iter().map(move |&inst| DumpLine::Inst(inst, Some(block)));
            let edges = (!data.successors.range().is_empty()).then_some(DumpLine::Edges(block));
            [DumpLine::Block(block)].into_iter().chain(insts).chain(edges)
        });
        let lines = function
            .slots
            .keys()
            .map(DumpLine::Slot)
            .chain(floating.map(|inst| DumpLine::Inst(inst, None)))
            .chain(blocks);
        lines.map(move |line| (line, fmt::from_fn(move |f| self.line(f, line))))
    }

    fn line(&self, f: &mut Formatter, line: DumpLine) -> fmt::Result {
        match line {
            DumpLine::Slot(slot) => {
                let data = self.function.slots[slot];
                writeln!(f, "  {slot}: {:?}, size {}, align {}", data.kind, data.size, data.align)
            }
            DumpLine::Block(block) => {
                let data = self.function.blocks[block];
                writeln!(f, "{block}{}:{}", self.values(data.parameters), if data.is_cold { " ; cold" } else { "" })
            }
            DumpLine::Inst(inst, Some(block)) => self.placed_inst(f, inst, block),
            DumpLine::Inst(inst, None) => self.inst(f, inst.opcode, &self.function.operands[inst.operands()], None),
            DumpLine::Edges(block) => self.edges(f, block),
        }
    }
}

impl Display for Dump<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.lines().try_for_each(|(_, text)| text.fmt(f))
    }
}

/// The `items`, parted by commas.
fn list<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(at, it)| write!(f, "{}{it}", if at == 0 { "" } else { ", " }))
    })
}

impl Dump<'_> {
    fn values(&self, span: Span) -> impl Display {
        let values = if self.function.is_allocated { &[] } else { &self.function.edge_values[span.range()] };
        fmt::from_fn(move |f| {
            if values.is_empty() {
                Ok(())
            } else {
                write!(f, "({})", list(values.iter().map(|&value| self.reg(value.into()))))
            }
        })
    }

    fn edges(&self, f: &mut Formatter, block: Block) -> fmt::Result {
        let edges = self.function.edges[self.function.blocks[block].successors.range()].iter().map(|edge| {
            let kind = match edge.kind {
                EdgeKind::Direct => "",
                EdgeKind::Indirect => "indirect ",
                EdgeKind::Unwind => "unwind ",
            };
            fmt::from_fn(move |f| write!(f, "{kind}{}{}", edge.target, self.values(edge.arguments)))
        });
        writeln!(f, "  -> {}", list(edges))
    }

    fn placed_inst(&self, f: &mut Formatter, inst: Inst, block: Block) -> fmt::Result {
        match self.function.operands[inst.operands()] {
            [to, from, _] if inst.opcode == Opcode::COPY => {
                write!(f, "  {} =", self.operand(to, None))?;
                match self.function.constant_in(from) {
                    Some(constant) => {
                        self.operation(f, constant.opcode, &self.function.operands[constant.operands()], None)
                    }
                    None => self.operation(f, Opcode::COPY, &[from], None),
                }
            }
            ref operands => self.inst(f, inst.opcode, operands, Some(block)),
        }
    }

    fn inst(&self, f: &mut Formatter, opcode: Opcode, operands: &[Operand], block: Option<Block>) -> fmt::Result {
        let defs = operands.iter().filter(|it| is_def(it)).map(|&it| self.operand(it, block));
        if defs.clone().next().is_some() {
            write!(f, "  {} =", list(defs))?
        } else {
            write!(f, " ")?
        }
        self.operation(f, opcode, operands, block)
    }

    /// All of an instruction's line after its definitions.
    fn operation(&self, f: &mut Formatter, opcode: Opcode, operands: &[Operand], block: Option<Block>) -> fmt::Result {
        let is_shown = |it: &&Operand| !is_def(it) && !matches!(it, Operand::Clobbers(_) | Operand::ClobbersUpper(_));
        let inputs = operands.iter().filter(is_shown).map(|&it| self.operand(it, block));
        let space = if inputs.clone().next().is_some() { " " } else { "" };
        writeln!(f, " {}{space}{}", self.target.instructions()[usize::from(opcode.0)].name, list(inputs))
    }

    fn operand(&self, operand: Operand, block: Option<Block>) -> impl Display {
        fmt::from_fn(move |f| match operand {
            Operand::Reg(RegOperand { reg, fixed: Some(fixed), .. }) if reg.as_virtual().is_some() => {
                write!(f, "{}:{}", self.reg(reg), self.reg(fixed.into()))
            }
            Operand::Reg(operand) => write!(f, "{}", self.reg(operand.reg)),
            Operand::Imm(value) => write!(f, "{value}"),
            Operand::Mem(address) => self.address(f, address),
            Operand::Cond(condition) => f.write_str(self.target.names().conditions[usize::from(condition)]),
            Operand::Symbol(symbol, 0) => self.symbol(f, symbol),
            Operand::Symbol(symbol, addend) => self.symbol(f, symbol).and_then(|()| write!(f, "{addend:+}")),
            Operand::Successor(index) => {
                let edges = self.function.blocks[block.expect("only a block has successors")].successors;
                write!(f, "{}", self.function.edges[(edges.start + index) as usize].target)
            }
            Operand::Label(label) => write!(f, "label{label}"),
            Operand::Clobbers(_) | Operand::ClobbersUpper(_) => Ok(()),
        })
    }

    fn reg(&self, reg: Reg) -> impl Display {
        fmt::from_fn(move |f| match (reg.as_physical(), reg.as_virtual()) {
            (Some(register), _) => f.write_str(self.target.names().registers[register.index()]),
            (_, value) => {
                let mut numbers = self.numbers.borrow_mut();
                let next = numbers.len();
                write!(f, "%{}", numbers.entry(value.expect("a register is physical or virtual")).or_insert(next))
            }
        })
    }

    fn address(&self, f: &mut Formatter, address: Address) -> fmt::Result {
        let Address { base, index, offset, shift, mode } = address;
        let mut separator = "";
        write!(f, "[")?;
        for part in [base.kind(), index.kind()].into_iter().filter(|&part| part != AddressPartKind::None) {
            f.write_str(std::mem::replace(&mut separator, " + "))?;
            match part {
                AddressPartKind::Reg(reg) => write!(f, "{}", self.reg(reg))?,
                AddressPartKind::Slot(slot) => write!(f, "{slot}")?,
                AddressPartKind::Symbol(symbol) => self.symbol(f, symbol)?,
                AddressPartKind::None => {}
            }
        }
        if shift != 0 {
            write!(f, "*{}", 1 << shift)?;
        }
        match offset {
            _ if separator.is_empty() => write!(f, "{offset}")?,
            0 => {}
            _ => write!(f, " {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs())?,
        }
        if mode != 0 {
            write!(f, " {}", self.target.names().modes[usize::from(mode)])?;
        }
        write!(f, "]")
    }

    fn symbol(&self, f: &mut Formatter, symbol: Symbol) -> fmt::Result {
        self.function.symbols[symbol].display(self.global_name).fmt(f)
    }
}

impl SymbolData {
    /// The symbol as dumps show it. `global_name` gives the name of the module's global with an index.
    pub fn display(&self, global_name: &dyn Fn(u32) -> String) -> impl Display {
        fmt::from_fn(move |f| match self {
            Self::Global(index) => f.write_str(&global_name(*index)),
            Self::Runtime(name) => write!(f, "@{name}"),
            Self::Named(name) => write!(f, "@{name}"),
            Self::Label(number) => write!(f, "label{number}"),
            Self::Constant(bytes) => {
                write!(f, "constant 0x")?;
                bytes.iter().rev().try_for_each(|byte| write!(f, "{byte:02x}"))
            }
            Self::JumpTable(index) => write!(f, "table{index}"),
            Self::BlockAddress(number) => write!(f, "blockaddress{number}"),
        })
    }
}

fn is_def(operand: &Operand) -> bool {
    matches!(operand, Operand::Reg(it) if it.role != Role::Use)
}
