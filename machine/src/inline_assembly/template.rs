//! Replaces the escapes of a template: `$0`, `${0:modifier}`, `$$`, `${:uid}` and the dialects of `$(a$|b$)`.

use super::expression::{LABEL_PREFIX, SYMBOL_PREFIX};
use super::{Assembled, InlineAssembly};
use crate::{AssemblyHole, AssemblyText, Operand, Target};

pub(super) fn fill(assembly: &InlineAssembly, operands: &[Operand], target: &dyn Target) -> Assembled<String> {
    let mut out = AssemblyText::default();
    let (mut rest, mut dialect) = (assembly.template.as_str(), None);
    loop {
        let is_shown = dialect.is_none_or(|dialect| dialect == usize::from(assembly.is_second_dialect));
        let (text, escape) = rest.split_once('$').unwrap_or((rest, ""));
        out.text.push_str(if is_shown { text } else { "" });
        if text.len() == rest.len() {
            break;
        }
        let length = match escape.chars().next() {
            Some('{') => escape.find('}').map_or(0, |end| end + 1),
            Some('$' | '(' | '|' | ')') => 1,
            _ => escape.bytes().take_while(u8::is_ascii_digit).count(),
        };
        rest = &escape[length..];
        match escape[..length].trim_matches(['{', '}']) {
            "(" => dialect = Some(0),
            "|" if dialect.is_some() => dialect = dialect.map(|dialect| dialect + 1),
            ")" => dialect = None,
            _ if !is_shown => {}
            "$" => out.text.push('$'),
            "|" => out.text.push('|'),
            // Labels are local to each piece, so any number is unique.
            ":uid" => out.text.push('0'),
            ":private" => out.text.push_str(".L"),
            ":comment" => out.text.push_str(target.comment_marker()),
            reference => write_operand(reference, assembly, operands, target, &mut out)?,
        }
    }
    for &(offset, hole) in out.holes.iter().rev() {
        if let AssemblyHole::Symbol(symbol) = hole {
            out.text.insert_str(offset as usize, &format!("{SYMBOL_PREFIX}{}", symbol.as_u32()));
        }
    }
    Ok(out.text)
}

fn write_operand(
    reference: &str,
    assembly: &InlineAssembly,
    operands: &[Operand],
    target: &dyn Target,
    out: &mut AssemblyText,
) -> Assembled {
    let (index, modifier) = reference.split_once(':').unwrap_or((reference, ""));
    let found = index.parse().ok().and_then(|index: usize| operands.get(index).zip(assembly.sizes.get(index)));
    let (&operand, &size) = found.ok_or_else(|| format!("`${reference}` names no operand"))?;
    match (operand, modifier) {
        (Operand::Label(label), _) => write!(out, "{LABEL_PREFIX}{label}"),
        (Operand::Imm(value), "c") => write!(out, "{value}"),
        (Operand::Imm(value), "n") => write!(out, "{}", value.wrapping_neg()),
        _ if target.print_inline_operand(operand, size, modifier, assembly.is_second_dialect, out) => {}
        _ => return Err(format!("the modifier in `${{{reference}}}` is not supported for that operand")),
    }
    Ok(())
}
