//! Inline assembly: writes its operands into the template, and reads those of its instructions back.

mod intel;
mod x87;

use super::printer;
use super::tables::{NAMES, mode};
use seldag_isel::Constraint;
use seldag_machine::{Address, AddressPart, AssemblyText, Forms, Operand, OperandInfo, PReg, RegClass, Statement};

/// The other names of the conditions.
const CONDITION_ALIASES: [(&str, &str); 14] = [
    ("c", "b"),
    ("nae", "b"),
    ("nb", "ae"),
    ("nc", "ae"),
    ("z", "e"),
    ("nz", "ne"),
    ("na", "be"),
    ("nbe", "a"),
    ("pe", "p"),
    ("po", "np"),
    ("nge", "l"),
    ("nl", "ge"),
    ("ng", "le"),
    ("nle", "g"),
];

/// The other names of instructions, as the start of a mnemonic.
const ALIASES: [(&str, &str); 13] = [
    ("notrack", "ds"),
    ("cwde", "cwtl"),
    ("wait", "fwait"),
    ("sal", "shl"),
    ("movabs", "mov"),
    ("callq", "call"),
    ("cdqe", "cltq"),
    ("cdq", "cltd"),
    ("cqo", "cqto"),
    ("repe", "rep"),
    ("repz", "rep"),
    ("repnz", "repne"),
    ("ud2a", "ud2"),
];

/// The number of the condition called `name`.
pub(super) fn condition(name: &str) -> Option<u8> {
    let name = CONDITION_ALIASES.iter().find(|alias| alias.0 == name).map_or(name, |alias| alias.1);
    NAMES.conditions.iter().position(|it| *it == name).map(|number| number as u8)
}

/// The register called `name`, and the size that the name gives it.
pub(super) fn register(name: &str) -> Option<(PReg, u8)> {
    let (class, sizes) =
        if name.contains("mm") { (RegClass::Vector, &[16, 32][..]) } else { (RegClass::Integer, &[8, 4, 2, 1][..]) };
    let mut all = sizes.iter().flat_map(|&size| (0..16).map(move |number| (PReg::new(class, number), size)));
    all.find(|&(register, size)| printer::register_name(register, size).eq_ignore_ascii_case(name))
}

pub(super) fn constraint(code: &str) -> Option<Constraint> {
    Some(match code {
        "q" | "l" => Constraint::Class(RegClass::Integer),
        "x" | "v" | "^Y2" | "^Yi" => Constraint::Class(RegClass::Vector),
        "a" | "b" | "c" | "d" => Constraint::Register(register(&format!("{code}x"))?.0),
        "S" | "D" => Constraint::Register(register(&format!("{code}i"))?.0),
        "f" => Constraint::FloatStack(None),
        "t" | "{st}" => Constraint::FloatStack(Some(0)),
        "u" => Constraint::FloatStack(Some(1)),
        _ if code.starts_with("{st(") => {
            Constraint::FloatStack(Some(code[4..].strip_suffix(")}")?.parse().ok().filter(|&depth| depth < 8)?))
        }
        "p" | "R" => Constraint::Class(RegClass::Integer),
        "^Ws" => Constraint::Immediate,
        "^Yz" => Constraint::Register(register("xmm0")?.0),
        "I" | "J" | "K" | "L" | "M" | "N" | "O" | "e" | "Z" => Constraint::Immediate,
        _ => return None,
    })
}

pub(super) fn print(operand: Operand, size: u8, modifier: &str, is_intel: bool, out: &mut AssemblyText) -> bool {
    let [percent, dollar] = if is_intel { ["", ""] } else { ["%", "$"] };
    match (operand, modifier) {
        (Operand::Reg(_), "a") => {
            return print(Operand::Mem(Address::new(operand.register(), 0)), 0, "", is_intel, out);
        }
        (Operand::Reg(_), _) => {
            let size = match (operand.register().class(), modifier) {
                (_, "" | "V") => size,
                (RegClass::Integer, "b") => 1,
                (RegClass::Integer, "w") => 2,
                (RegClass::Integer, "k") => 4,
                (RegClass::Integer, "q") => 8,
                (RegClass::Vector, "x") => 16,
                (RegClass::Vector, "t") => 32,
                _ => return false,
            };
            write!(
                out,
                "{}{}",
                if modifier == "V" { "" } else { percent },
                printer::register_name(operand.register(), size)
            );
        }
        (Operand::Imm(value), "" | "b" | "w" | "k" | "q") => write!(out, "{dollar}{value}"),
        (Operand::Imm(value), "P") => write!(out, "{value}"),
        (Operand::Symbol(symbol, addend), "c" | "P" | "p" | "a") => {
            out.symbol(symbol);
            out.addend(addend);
            out.text += if modifier != "a" {
                ""
            } else if is_intel {
                "[rip]"
            } else {
                "(%rip)"
            };
        }
        (Operand::Mem(address), "H") => {
            return print(
                Operand::Mem(Address { offset: address.offset.wrapping_add(8), ..address }),
                0,
                "",
                is_intel,
                out,
            );
        }
        (Operand::Mem(address), "" | "b" | "w" | "k" | "q" | "P") => {
            // Intel syntax is translated back, and leaves what stands in braces as it is.
            write!(out, "{}", if is_intel { "{" } else { "" });
            printer::address(address, out);
            write!(out, "{}", if is_intel { "}" } else { "" });
        }
        _ => return false,
    }
    true
}

/// `text` as written, and then with each suffix that may have been left out.
pub(super) fn spellings(text: &str, is_intel: bool) -> Vec<String> {
    let (mnemonic, operands) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    let alias = ALIASES.iter().find_map(|(alias, name)| Some([name, mnemonic.strip_prefix(alias)?].concat()));
    let mnemonic = alias.as_deref().unwrap_or(mnemonic);
    let (operands, size) = if is_intel { intel::translate(mnemonic, operands) } else { (operands.into(), None) };
    if mnemonic.starts_with('f') {
        return x87::spellings(mnemonic, &operands, is_intel.then_some(size));
    }
    let (mut mnemonics, size) =
        (vec![mnemonic.to_owned()], size.map(|bytes| ["b", "w", "l", "q"][bytes.ilog2().min(3) as usize]));
    if let Some(stem @ ("movz" | "movs")) = mnemonic.strip_suffix('x').or(mnemonic.strip_suffix("xd")) {
        let sources = ["b", "w", "l"].into_iter().filter(|&it| size.is_none_or(|size| size == it));
        mnemonics.extend(sources.flat_map(|from| ["l", "q"].map(|to| format!("{stem}{from}{to}"))));
    } else {
        let suffixes = ["l", "q", "w", "b"].into_iter().filter(|&it| size.is_none_or(|size| size == it));
        mnemonics.extend(suffixes.map(|suffix| format!("{mnemonic}{suffix}")));
    }
    let mut all: Vec<_> = mnemonics.iter().map(|mnemonic| format!("{mnemonic}{operands}")).collect();
    if ["shl", "shr", "sar", "rol", "ror", "rcl", "rcr"].iter().any(|shift| mnemonic.starts_with(shift)) {
        all.extend(mnemonics.iter().map(|mnemonic| format!("{mnemonic} $1,{operands}")));
    }
    match (mnemonic, operands.trim().split_once(',')) {
        ("imul" | "imull" | "imulq", Some((_, to))) => {
            all.extend(mnemonics.iter().map(|it| format!("{it}{operands},{to}")))
        }
        ("movd", Some(_)) if !operands.contains('(') => all.push(format!("movq{operands}")),
        ("int", None) if operands.trim() == "$3" => all.push("int3".into()),
        _ => {}
    }
    if matches!(mnemonic, "lea" | "leal") {
        all.extend(with_wide_address(&operands).map(|operands| format!("leal{operands}")));
    }
    all
}

/// The operands with the whole registers in their address. That changes no bit of the low 32 of the sum.
fn with_wide_address(operands: &str) -> Option<String> {
    let (before, (inside, after)) =
        operands.rsplit_once('(').and_then(|(before, rest)| Some((before, rest.split_once(')')?)))?;
    let widened = |part| {
        leading_register(part)
            .filter(|it| it.0.1 == 4)
            .map_or(part.into(), |((register, _), _)| format!("%{}", printer::register_name(register, 8)))
    };
    Some(format!("{before}({}){after}", inside.split(',').map(widened).collect::<Vec<String>>().join(",")))
}

pub(super) fn parse<'t>(
    text: &'t str,
    info: &OperandInfo,
    modifier: &str,
    statement: Statement,
) -> Option<(Operand, &'t str)> {
    if info.forms == Forms::COND {
        let found = (1..=3).rev().find_map(|length| Some((condition(text.get(..length)?)?, &text[length..])));
        return found.map(|(condition, rest)| (Operand::Cond(condition), rest));
    }
    let text = match (modifier, text.strip_prefix('*')) {
        ("target", Some(indirect)) => indirect,
        ("target", None) => {
            let (symbol, addend, rest) =
                statement.leading_symbol(text).filter(|_| info.forms.contains(Forms::SYMBOL))?;
            return Some((Operand::Symbol(symbol, addend), after(rest, "@PLT").unwrap_or(rest)));
        }
        ("bare", _) => return statement.leading_number(text).map(|(value, rest)| (Operand::Imm(value), rest)),
        _ => text,
    };
    if let Some(((register, size), rest)) = leading_register(text) {
        let wanted = printer::register_size(info, modifier);
        let is_fit = register.class() == info.class
            && size == if info.class == RegClass::Vector { wanted.max(16) } else { wanted };
        (info.forms.contains(Forms::REG) && is_fit).then_some((Operand::use_of(register), rest))
    } else if let Some(number) = text.strip_prefix('$') {
        let (value, rest) = statement.leading_number(number).filter(|_| info.forms.contains(Forms::IMM))?;
        let is_unsigned_word = info.size == 4 && u32::try_from(value).is_ok();
        Some((Operand::Imm(if is_unsigned_word { (value as i32).into() } else { value }), rest))
    } else {
        address(text, statement)
            .filter(|_| info.forms.contains(Forms::MEM))
            .map(|(address, rest)| (Operand::Mem(address), rest))
    }
}

/// What follows `word` at the start of `text`, in any case.
fn after<'t>(text: &'t str, word: &str) -> Option<&'t str> {
    text.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word)).map(|(_, rest)| rest)
}

fn leading_register(text: &str) -> Option<((PReg, u8), &str)> {
    let text = text.trim_start().strip_prefix('%')?;
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(text.len()));
    Some((register(name)?, rest))
}

/// `segment:displacement(base,index,scale)`, of which each part may be missing.
fn address<'t>(text: &'t str, statement: Statement) -> Option<(Address, &'t str)> {
    let segments = [("%fs:", mode::FS), ("%gs:", mode::GS)];
    let segment = segments.iter().find_map(|&(name, mode)| Some((mode, text.strip_prefix(name)?)));
    let (mode, text) = segment.unwrap_or((mode::PLAIN, text));
    if let Some((symbol, addend, rest)) = statement.leading_symbol(text) {
        return symbol_address(Address { mode, ..Address::new(symbol, addend.try_into().ok()?) }, rest);
    }
    let (offset, rest) = statement.leading_number(text).unwrap_or((0, text));
    let mut address = Address { mode, ..Address::new(AddressPart::NONE, offset.try_into().ok()?) };
    let Some((inside, rest)) = rest.trim_start().strip_prefix('(').and_then(|it| it.split_once(')')) else {
        return (rest.len() < text.len()).then_some((address, rest));
    };
    let mut parts = inside.split(',').map(str::trim);
    for part in [&mut address.base, &mut address.index] {
        *part = match parts.next().unwrap_or_default() {
            "" => AddressPart::NONE,
            name => register(name.strip_prefix('%')?).filter(|it| it.1 == 8)?.0.into(),
        };
    }
    address.shift = ["1", "2", "4", "8"].iter().position(|it| *it == parts.clone().next().unwrap_or("1"))? as u8;
    (address.index != super::tables::register::RSP.into() && parts.nth(1).is_none()).then_some((address, rest))
}

/// What follows the symbol of an address: how it is reached, and from where.
fn symbol_address(address: Address, text: &str) -> Option<(Address, &str)> {
    let Some(rest) = after(text, "@TPOFF") else {
        let tables = [("@GOTPCREL", mode::GOT), ("@GOTTPOFF", mode::GOTTPOFF), ("", mode::PLAIN)];
        let (mode, rest) = tables.into_iter().find_map(|(name, mode)| Some((mode, after(text, name)?)))?;
        return Some((Address { mode, ..address }, after(rest, "(%rip)").filter(|_| address.mode == mode::PLAIN)?));
    };
    if address.mode == mode::FS {
        return Some((Address { mode: mode::FS_TPOFF, ..address }, rest.strip_prefix("()").unwrap_or(rest)));
    }
    let ((thread, size), rest) = leading_register(rest.strip_prefix('(')?)?;
    let rest = rest.strip_prefix(')').filter(|_| size == 8 && address.mode == mode::PLAIN)?;
    Some((Address { base: thread.into(), index: address.base, mode: mode::TPOFF, ..address }, rest))
}
