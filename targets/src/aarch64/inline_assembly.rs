//! The operands and the aliases of inline assembly. Parsing undoes the printer, and takes only what can be encoded.

use super::address::{family, is_unscaled, reaches};
use super::printer::{self, ORDERS, PREFETCHES, letter, order_bits, takes_zero_register};
use super::tables::register::{SP, X29, X30};
use super::tables::{NAMES, condition, mode};
use seldag_machine::{Address, AssemblyText, Forms, Operand, OperandInfo, PReg, RegClass, Statement};

/// What was read, and the rest of the text.
type Parsed<'t, T> = Option<(T, &'t str)>;

/// Without a modifier, a register has its full name.
pub(super) fn print_operand(operand: Operand, modifier: &str, out: &mut AssemblyText) -> bool {
    match (operand, operand.as_register().map(|it| (it.class(), it.number())), modifier) {
        (_, Some((RegClass::Integer, number)), "") => write!(out, "x{number}"),
        (_, Some((RegClass::Integer, number)), "a") => write!(out, "[x{number}]"),
        (_, Some((RegClass::Vector, number)), "") => write!(out, "v{number}"),
        (_, Some((RegClass::Integer, number)), "w" | "x")
        | (_, Some((RegClass::Vector, number)), "b" | "h" | "s" | "d" | "q") => write!(out, "{modifier}{number}"),
        (Operand::Imm(0), _, "w" | "x") => write!(out, "{modifier}zr"),
        (Operand::Imm(value), _, "" | "w" | "x") => write!(out, "{value}"),
        (Operand::Mem(address), _, "" | "a") => printer::address(address, out),
        (Operand::Symbol(symbol, addend), _, "" | "c") => {
            out.symbol(symbol);
            out.addend(addend);
        }
        _ => return false,
    }
    true
}

pub(super) fn spellings(text: &str) -> Vec<String> {
    let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let aliases = match (mnemonic, operands.split_once(',').map(|(to, from)| (to.trim(), from.trim()))) {
        ("mov", Some((to, from))) => {
            let (zero, number) = (if to.starts_with('w') { "wzr" } else { "xzr" }, from.trim_start_matches('#'));
            vec![
                format!("add {to}, {from}, #0"),
                format!("movz {to}, {from}"),
                format!("umov {to}, {from}"),
                format!("movn {to}, ~({number})"),
                format!("orr {to}, {zero}, {from}"),
            ]
        }
        ("ins", _) => vec![format!("mov {operands}")],
        ("cset", Some((to, condition))) => vec![format!("cset {}, {condition}", to.replacen('x', "w", 1))],
        ("uxtb" | "uxth", Some(_)) => vec![format!("ubfx {operands}, 0, {}", if mnemonic == "uxtb" { 8 } else { 16 })],
        ("cmp", Some((first, number))) => vec![format!("cmn {first}, -({})", number.trim_start_matches('#'))],
        ("bic", Some(_)) => {
            let (registers, mask) = operands.rsplit_once(',').unwrap_or_default();
            vec![format!("and {registers}, ~({})", mask.trim().trim_start_matches('#'))]
        }
        ("add" | "sub", Some((_, from))) if from.contains('-') && !from.contains(':') => {
            let (registers, number) = operands.rsplit_once(',').unwrap_or_default();
            let opposite = if mnemonic == "add" { "sub" } else { "add" };
            vec![format!("{opposite} {registers}, -({})", number.trim().trim_start_matches('#'))]
        }
        ("isb", None) if operands.trim() == "sy" => vec!["isb".into()],
        (_, None) if mnemonic.len() == 3 && mnemonic.starts_with('b') => {
            vec![format!("b.{} {operands}", &mnemonic[1..])]
        }
        // An extension with no amount.
        _ if operands.contains("xt") => vec![format!("{text} #0")],
        _ => Vec::new(),
    };
    // Only the names of labels and symbols have a case.
    let may_name_one = text.contains(':') || ["adr", "b", "cb", "tb"].iter().any(|start| mnemonic.starts_with(start));
    let has_capitals = !may_name_one && text.contains(|c: char| c.is_ascii_uppercase());
    let lowered = if has_capitals { spellings(&text.to_ascii_lowercase()) } else { Vec::new() };
    [text.into()].into_iter().chain(aliases).chain(lowered).collect()
}

pub(super) fn parse_operand<'t>(
    text: &'t str,
    info: &OperandInfo,
    modifier: &str,
    statement: Statement,
) -> Parsed<'t, Operand> {
    let in_register = |(register, rest)| (Operand::use_of(register), rest);
    match modifier {
        "v" | "b" | "h" | "s" | "d" => register(text, modifier, RegClass::Vector).map(in_register),
        "stack" => base_register(text).map(in_register),
        "target" => match text.strip_prefix('r') {
            Some(rest) => register(rest.trim_start(), "x", RegClass::Integer).map(in_register),
            None => symbol(text.strip_prefix(char::is_whitespace)?, statement),
        },
        "page" | "low" => {
            symbol_part(text, modifier == "low", info, statement).map(|(it, rest)| (Operand::Mem(it), rest))
        }
        _ if info.forms == Forms::SYMBOL => symbol(text, statement),
        "zero" => {
            one_of(text, [("z", condition::EQ), ("nz", condition::NE)]).map(|(it, rest)| (Operand::Cond(it), rest))
        }
        "acquire" | "release" | "both" => {
            let orders = (0..ORDERS.len()).rev().filter(|order| order & !order_bits(modifier) == 0);
            one_of(text, orders.map(|order| (ORDERS[order], Operand::Imm(order as i64))))
        }
        "prefetch" => one_of(text, PREFETCHES.into_iter().zip(0..).filter(|(name, _)| !name.is_empty()))
            .map(|(hint, rest)| (Operand::Imm(hint), rest))
            .or_else(|| value(text, info, statement)),
        "lsl" => {
            Some(shift(text, "lsl", statement).map_or((Operand::Imm(0), text), |(by, rest)| (Operand::Imm(by), rest)))
        }
        "unscaled" => {
            let (address, _) = address(&text[text.find('[')?..], info, statement)?;
            Some((Operand::Mem(address), text.strip_prefix('u').unwrap_or(text)))
        }
        "f32" | "f64" => {
            let value: f64 = text.trim_start_matches('#').trim().parse().ok()?;
            let single = Some(value as f32).filter(|&single| f64::from(single) == value)?;
            Some((
                Operand::Imm(if modifier == "f32" { (single.to_bits() as i32).into() } else { value.to_bits() as i64 }),
                "",
            ))
        }
        _ if info.forms == Forms::COND => {
            let names = NAMES.conditions.iter().copied().zip(0..).chain([("cs", condition::HS), ("cc", condition::LO)]);
            one_of(text, names).map(|(it, rest)| (Operand::Cond(it), rest))
        }
        _ if info.forms.contains(Forms::MEM) => {
            address(text, info, statement).map(|(it, rest)| (Operand::Mem(it), rest))
        }
        _ => value(text, info, statement),
    }
}

fn symbol<'t>(text: &'t str, statement: Statement) -> Parsed<'t, Operand> {
    statement.leading_symbol(text).map(|(symbol, addend, rest)| (Operand::Symbol(symbol, addend), rest))
}

/// The page or the low bits of a symbol's address, or of its entry in a table. An entry has eight bytes.
fn symbol_part<'t>(text: &'t str, is_low: bool, info: &OperandInfo, statement: Statement) -> Parsed<'t, Address> {
    let prefixes = if is_low { [":got_lo12:", ":gottprel_lo12:", ":lo12:"] } else { [":got:", ":gottprel:", ""] };
    let (mode, text) =
        one_of(after(text, "#").unwrap_or(text), prefixes.into_iter().zip([mode::GOT, mode::GOTTPREL, mode::PLAIN]))?;
    let (symbol, addend, rest) = statement.leading_symbol(text)?;
    let address = Address { mode, ..Address::new(symbol, addend.try_into().ok()?) };
    (mode == mode::PLAIN || !is_low || info.size == 8).then_some((address, rest))
}

/// A register, the zero register or an immediate.
fn value<'t>(text: &'t str, info: &OperandInfo, statement: Statement) -> Parsed<'t, Operand> {
    if info.forms.contains(Forms::REG) {
        let letter = letter(info.class, info.size);
        if let Some((register, rest)) = register(text, letter, info.class) {
            return Some((Operand::use_of(register), rest));
        }
        if takes_zero_register(info) {
            return Some((super::ZERO, text.strip_prefix(letter)?.strip_prefix("zr")?));
        }
    }
    number(text, statement).filter(|_| info.forms.contains(Forms::IMM)).map(|(value, rest)| (Operand::Imm(value), rest))
}

fn one_of<'t, 'w, T>(text: &'t str, words: impl IntoIterator<Item = (&'w str, T)>) -> Parsed<'t, T> {
    words.into_iter().find_map(|(word, meaning)| Some((meaning, text.strip_prefix(word)?)))
}

fn after<'t>(text: &'t str, mark: &str) -> Option<&'t str> {
    Some(text.trim_start().strip_prefix(mark)?.trim_start())
}

fn number<'t>(text: &'t str, statement: Statement) -> Parsed<'t, i64> {
    statement.leading_number(after(text, "#").unwrap_or(text))
}

/// `, name amount`
fn shift<'t>(text: &'t str, name: &str, statement: Statement) -> Parsed<'t, i64> {
    number(after(after(text, ",")?, name)?, statement)
}

fn register<'t>(text: &'t str, letter: &str, class: RegClass) -> Parsed<'t, PReg> {
    let Some(digits) = text.strip_prefix(letter) else {
        return one_of(text, [("fp", X29), ("lr", X30)]).filter(|_| letter == "x");
    };
    let rest = digits.trim_start_matches(|it: char| it.is_ascii_digit());
    let count = if class == RegClass::Integer { 31 } else { 32 };
    let number = digits[..digits.len() - rest.len()].parse().ok().filter(|&number| number < count)?;
    Some((PReg::new(class, number), rest))
}

/// A register under any of its names.
pub(super) fn register_by_name(name: &str) -> Option<PReg> {
    let class = if name.starts_with(['v', 'q', 'd', 's', 'h', 'b']) { RegClass::Vector } else { RegClass::Integer };
    let found = base_register(name).or_else(|| register(name, name.get(..1)?, class));
    found.filter(|(_, rest)| rest.is_empty()).map(|(register, _)| register)
}

fn base_register(text: &str) -> Parsed<'_, PReg> {
    one_of(text, [("sp", SP)]).or_else(|| register(text, "x", RegClass::Integer))
}

fn address<'t>(text: &'t str, info: &OperandInfo, statement: Statement) -> Parsed<'t, Address> {
    let (base, text) = base_register(after(text, "[")?)?;
    if let Some(found) = after(text, ",").and_then(|text| indexed(text, base, info, statement)) {
        return Some(found);
    }
    if let Some((low, rest)) = after(text, ",").and_then(|text| symbol_part(text, true, info, statement)) {
        let address = Address { base: base.into(), index: low.base, ..low };
        return Some((address, after(rest, "]").filter(|_| info.addressing == family::SINGLE)?));
    }
    let offset_in = |text| number(after(text, ",")?, statement);
    let (offset, mode, rest) = match offset_in(text) {
        Some((offset, rest)) => {
            let rest = after(rest, "]")?;
            after(rest, "!").map_or((offset, mode::PLAIN, rest), |rest| (offset, mode::PRE, rest))
        }
        None => {
            let rest = after(text, "]")?;
            offset_in(rest).map_or((0, mode::PLAIN, rest), |(offset, rest)| (offset, mode::POST, rest))
        }
    };
    let offset = i32::try_from(offset).ok()?;
    let is_encodable = match (info.addressing, mode) {
        (family::SYMBOL, _) => false,
        (family::PAIR, _) | (_, mode::PLAIN) => reaches(info.addressing, offset, info.size),
        (family, _) => family == family::SINGLE && is_unscaled(offset),
    };
    is_encodable.then_some((Address { mode, ..Address::new(base, offset) }, rest))
}

/// The rest of an address, from its index register on.
fn indexed<'t>(text: &'t str, base: PReg, info: &OperandInfo, statement: Statement) -> Parsed<'t, Address> {
    let (index, mode, amount, rest) = match register(text, "x", RegClass::Integer) {
        Some((index, rest)) => {
            let (amount, rest) = shift(rest, "lsl", statement).unwrap_or((0, rest));
            (index, mode::PLAIN, amount, rest)
        }
        None => {
            let (index, rest) = register(text, "w", RegClass::Integer)?;
            let (mode, rest) = one_of(after(rest, ",")?, [("uxtw", mode::UXTW), ("sxtw", mode::SXTW)])?;
            let (amount, rest) = number(rest, statement).unwrap_or((0, rest));
            (index, mode, amount, rest)
        }
    };
    let is_encodable = info.addressing == family::SINGLE && (amount == 0 || amount == info.size.ilog2().into());
    let address = Address { index: index.into(), shift: amount as u8, mode, ..Address::new(base, 0) };
    Some((address, after(rest, "]").filter(|_| is_encodable)?))
}
