//! Writes operands in AT&T syntax.
//!
//! The modifier `target` marks where a call or a jump goes, and `word` names a narrow integer register by its 32 bits.

use super::encoder::Place;
use super::tables::{CONDITION_NAMES, REGISTER_NAMES, mode};
use seldag_machine::{Address, AssemblyText, Operand, OperandInfo, PReg, RegClass};

pub(super) fn operand(operand: Operand, info: &OperandInfo, modifier: &str, out: &mut AssemblyText) {
    let is_target = modifier == "target";
    if is_target && !matches!(operand, Operand::Symbol(..)) {
        write!(out, "*");
    }
    match operand {
        Operand::Reg(_) => {
            register(operand.register(), if modifier == "word" { info.size.max(4) } else { info.size }, out)
        }
        Operand::Imm(value) => write!(out, "${value}"),
        Operand::Mem(it) => address(it, out),
        Operand::Cond(condition) => write!(out, "{}", CONDITION_NAMES[usize::from(condition)]),
        Operand::Symbol(symbol, addend) => {
            out.symbol(symbol);
            write!(out, "{}", if is_target { "@PLT" } else { "" });
            out.addend(addend);
        }
        _ => unreachable!("no row's syntax names {operand:?}"),
    }
}

fn register(register: PReg, size: u8, out: &mut AssemblyText) {
    let (name, number) = (REGISTER_NAMES[register.index()], register.number());
    match (register.class(), size) {
        (RegClass::Vector, 32) => write!(out, "%ymm{number}"),
        (RegClass::Vector, _) | (_, 8) => write!(out, "%{name}"),
        (_, 4) if number < 8 => write!(out, "%e{}", &name[1..]),
        (_, 2) if number < 8 => write!(out, "%{}", &name[1..]),
        (_, _) if number < 8 => write!(out, "%{}l", name[1..].trim_end_matches('x')),
        (_, 4) => write!(out, "%{name}d"),
        (_, 2) => write!(out, "%{name}w"),
        (_, _) => write!(out, "%{name}b"),
    }
}

fn address(address: Address, out: &mut AssemblyText) {
    let Place { base, index, symbol } = Place::of(address);
    let displacement = address.offset;
    let (segment, relocation, program_counter) = match address.mode {
        mode::FS => ("%fs:", "", "(%rip)"),
        mode::GS => ("%gs:", "", "(%rip)"),
        mode::GOT => ("", "@GOTPCREL", "(%rip)"),
        mode::GOTTPOFF => ("", "@GOTTPOFF", "(%rip)"),
        mode::TPOFF => ("", "@TPOFF", ""),
        mode::FS_TPOFF => ("%fs:", "@TPOFF", ""),
        _ => ("", "", "(%rip)"),
    };
    write!(out, "{segment}");
    if let Some(symbol) = symbol {
        out.symbol(symbol);
        write!(out, "{relocation}");
        out.addend(displacement.into());
        write!(out, "{program_counter}");
    } else if displacement != 0 || base.or(index).is_none() {
        write!(out, "{displacement}");
    }
    let name = |register: PReg| REGISTER_NAMES[register.index()];
    match (base, index) {
        (Some(base), Some(index)) if address.shift == 0 => write!(out, "(%{},%{})", name(base), name(index)),
        (Some(base), Some(index)) => write!(out, "(%{},%{},{})", name(base), name(index), 1 << address.shift),
        (None, Some(index)) => write!(out, "(,%{},{})", name(index), 1 << address.shift),
        (Some(base), None) => write!(out, "(%{})", name(base)),
        (None, None) => {}
    }
}
