//! Writes operands as the GNU assembler reads them.
//!
//! | modifier | gives |
//! | --- | --- |
//! | `v`, `b`, `h`, `s`, `d` | a vector register under that letter, whatever its operand's size |
//! | `zero` | `z` or `nz` for a condition |
//! | `stack` | a register that may be the stack pointer |
//! | `bare`, `mask`, `f32`, `f64` | an immediate without `#`, in hexadecimal, or as the float with those bits |
//! | `prefetch` | the name of a hint |
//! | `lsl` | the shift of a move, unless it is zero |
//! | `acquire`, `release`, `both` | the letters of those bits of an order |
//! | `page`, `low` | the two parts of a symbol's address |
//! | `unscaled` | the `u` of `ldur`, if the address needs it |
//! | `target` | the rest of `bl` or `blr`, with where it goes |

use super::address::{base_of, is_scaled, register_in, symbol_in};
use super::tables::{NAMES, condition, mode, register::SP};
use seldag_machine::{Address, AddressPart, AssemblyText, Forms, Operand, OperandInfo, PReg, RegClass};

/// The letters that each order adds to a mnemonic.
pub(super) const ORDERS: [&str; 4] = ["", "a", "l", "al"];

/// The names of the hints of `prfm`, by their numbers.
#[rustfmt::skip]
pub(super) const PREFETCHES: [&str; 24] = [
    "pldl1keep", "pldl1strm", "pldl2keep", "pldl2strm", "pldl3keep", "pldl3strm", "", "",
    "plil1keep", "plil1strm", "plil2keep", "plil2strm", "plil3keep", "plil3strm", "", "",
    "pstl1keep", "pstl1strm", "pstl2keep", "pstl2strm", "pstl3keep", "pstl3strm", "", "",
];

pub(super) fn order_bits(modifier: &str) -> usize {
    usize::from(modifier != "release") | usize::from(modifier != "acquire") << 1
}

/// Whether an operand's one immediate is the zero register.
pub(super) fn takes_zero_register(info: &OperandInfo) -> bool {
    info.forms.contains(Forms::REG | Forms::IMM) && !(info.fits)(1)
}

/// The letter of a register of which `size` bytes count.
pub(super) fn letter(class: RegClass, size: u8) -> &'static str {
    match (class, size) {
        (RegClass::Integer, 8) => "x",
        (RegClass::Integer, _) => "w",
        (RegClass::Vector, _) => ["b", "h", "s", "d", "q"][size.ilog2() as usize],
    }
}

pub(super) fn operand(operand: Operand, info: &OperandInfo, modifier: &str, out: &mut AssemblyText) {
    match (operand, modifier) {
        (Operand::Reg(_), "target") => write!(out, "r x{}", operand.register().number()),
        (Operand::Reg(_), "v" | "b" | "h" | "s" | "d") => write!(out, "{modifier}{}", operand.register().number()),
        (Operand::Reg(_), _) => register(operand.register(), info.size, out),
        (Operand::Imm(_), _) if takes_zero_register(info) => write!(out, "{}zr", letter(info.class, info.size)),
        (Operand::Imm(value), _) => immediate(value, info.size, modifier, out),
        (Operand::Cond(it), "zero") => write!(out, "{}", if it == condition::EQ { "z" } else { "nz" }),
        (Operand::Cond(it), _) => write!(out, "{}", NAMES.conditions[usize::from(it)]),
        (Operand::Mem(it), "page" | "low") => symbol_part(it, modifier == "low", out),
        (Operand::Mem(it), "unscaled") => {
            let is_unscaled =
                it.mode == mode::PLAIN && it.index == AddressPart::NONE && !is_scaled(it.offset, info.size);
            write!(out, "{}", if is_unscaled { "u" } else { "" });
        }
        (Operand::Mem(it), _) => address(it, out),
        (Operand::Symbol(symbol, addend), _) => {
            write!(out, "{}", if modifier == "target" { " " } else { "" });
            out.symbol(symbol);
            out.addend(addend);
        }
        _ => unreachable!("no row's syntax names {operand:?}"),
    }
}

fn register(register: PReg, size: u8, out: &mut AssemblyText) {
    match register {
        SP => write!(out, "sp"),
        _ => write!(out, "{}{}", letter(register.class(), size), register.number()),
    }
}

fn immediate(value: i64, size: u8, modifier: &str, out: &mut AssemblyText) {
    match modifier {
        "prefetch" if !PREFETCHES[value as usize].is_empty() => write!(out, "{}", PREFETCHES[value as usize]),
        "bare" => write!(out, "{value}"),
        "lsl" if value == 0 => {}
        "lsl" => write!(out, ", lsl #{value}"),
        "mask" if size == 4 => write!(out, "#{:#x}", value as u32),
        "mask" => write!(out, "#{value:#x}"),
        "f32" => write!(out, "#{:?}", f32::from_bits(value as u32)),
        "f64" => write!(out, "#{:?}", f64::from_bits(value as u64)),
        "acquire" | "release" | "both" => write!(out, "{}", ORDERS[value as usize & order_bits(modifier)]),
        _ => write!(out, "#{value}"),
    }
}

fn symbol_part(address: Address, is_low: bool, out: &mut AssemblyText) {
    match (address.mode, is_low) {
        (mode::PLAIN, false) => {}
        (mode::PLAIN, true) => write!(out, ":lo12:"),
        (table, _) => write!(out, ":{}{}:", NAMES.modes[usize::from(table)], if is_low { "_lo12" } else { "" }),
    }
    out.symbol(symbol_in(address).expect("the address has a symbol"));
    out.addend(address.offset.into());
}

pub(super) fn address(address: Address, out: &mut AssemblyText) {
    let Address { offset, shift, mode, .. } = address;
    write!(out, "[");
    register(base_of(address), 8, out);
    match (register_in(address.index).map(PReg::number), mode) {
        (Some(index), mode::PLAIN) if shift == 0 => write!(out, ", x{index}]"),
        (Some(index), mode::PLAIN) => write!(out, ", x{index}, lsl #{shift}]"),
        (Some(index), _) if shift == 0 => write!(out, ", w{index}, {}]", NAMES.modes[usize::from(mode)]),
        (Some(index), _) => write!(out, ", w{index}, {} #{shift}]", NAMES.modes[usize::from(mode)]),
        (None, _) if symbol_in(address).is_some() => {
            write!(out, ", ");
            symbol_part(address, true, out);
            write!(out, "]");
        }
        (None, mode::PRE) => write!(out, ", #{offset}]!"),
        (None, mode::POST) => write!(out, "], #{offset}"),
        (None, _) if offset == 0 => write!(out, "]"),
        (None, _) => write!(out, ", #{offset}]"),
    }
}
