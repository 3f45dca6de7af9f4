//! Writes operands in AT&T syntax.
//!
//! The modifier `target` marks where a call or a jump goes, `word` names a narrow integer register by its 32 bits, and
//! `bare` is a number without its `$`.

use super::encoder::Place;
use super::tables::{NAMES, mode};
use seldag_machine::{Address, AssemblyText, Operand, OperandInfo, PReg, RegClass};

pub(super) fn operand(operand: Operand, info: &OperandInfo, modifier: &str, out: &mut AssemblyText) {
    let is_target = modifier == "target";
    if is_target && !matches!(operand, Operand::Symbol(..)) {
        write!(out, "*");
    }
    match operand {
        Operand::Reg(_) => write!(out, "%{}", register_name(operand.register(), register_size(info, modifier))),
        Operand::Imm(value) if modifier == "bare" => write!(out, "{value}"),
        Operand::Imm(value) => write!(out, "${value}"),
        Operand::Mem(it) => address(it, out),
        Operand::Cond(condition) => write!(out, "{}", NAMES.conditions[usize::from(condition)]),
        Operand::Symbol(symbol, addend) => {
            out.symbol(symbol);
            write!(out, "{}", if is_target { "@PLT" } else { "" });
            out.addend(addend);
        }
        _ => unreachable!("no row's syntax names {operand:?}"),
    }
}

/// The bytes of a register operand that its name stands for.
pub(super) fn register_size(info: &OperandInfo, modifier: &str) -> u8 {
    if modifier == "word" { info.size.max(4) } else { info.size }
}

pub(super) fn register_name(register: PReg, size: u8) -> &'static str {
    let names = match (register.class(), size) {
        (RegClass::Integer, 1) => &[
            "al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b", "r13b", "r14b",
            "r15b",
        ],
        (RegClass::Integer, 2) => &[
            "ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w", "r14w",
            "r15w",
        ],
        (RegClass::Integer, 4) => &[
            "eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d", "r13d",
            "r14d", "r15d",
        ],
        (RegClass::Vector, 32) => &[
            "ymm0", "ymm1", "ymm2", "ymm3", "ymm4", "ymm5", "ymm6", "ymm7", "ymm8", "ymm9", "ymm10", "ymm11", "ymm12",
            "ymm13", "ymm14", "ymm15",
        ],
        _ => return NAMES.registers[register.index()],
    };
    names[usize::from(register.number())]
}

pub(super) fn address(address: Address, out: &mut AssemblyText) {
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
    let name = |register: PReg| NAMES.registers[register.index()];
    match (base, index) {
        (Some(base), Some(index)) if address.shift == 0 => write!(out, "(%{},%{})", name(base), name(index)),
        (Some(base), Some(index)) => write!(out, "(%{},%{},{})", name(base), name(index), 1 << address.shift),
        (None, Some(index)) => write!(out, "(,%{},{})", name(index), 1 << address.shift),
        (Some(base), None) => write!(out, "(%{})", name(base)),
        (None, None) => {}
    }
}
