//! Replaces the escapes of a template: `$0`, `${0:modifier}`, `$$`, `${:uid}` and the dialects of `$(a$|b$)`.

use super::{Assembled, Expression, InlineAssembly, Piece};
use crate::{AssemblyHole, AssemblyText, Operand};

/// The names under which a filled template mentions the function's symbols and labels.
const SYMBOL_PREFIX: &str = ".Lsymbol.";
const LABEL_PREFIX: &str = ".Llabel.";

impl Piece<'_> {
    pub(super) fn fill_template(&mut self, inline: &InlineAssembly, operands: &[Operand]) -> Assembled<String> {
        let mut out = AssemblyText::default();
        let (mut rest, mut dialect) = (inline.template.as_str(), None);
        loop {
            let is_shown = dialect.is_none_or(|dialect| dialect == usize::from(inline.is_second_dialect));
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
                // A piece finds its own labels first, so any number is unique.
                ":uid" => out.text.push('0'),
                ":private" => out.text.push_str(".L"),
                ":comment" => out.text.push_str(self.target.comment_marker()),
                reference => self.write_operand(reference, inline, operands, &mut out)?,
            }
        }
        let mut filled = String::new();
        for (text, hole) in out.pieces() {
            filled += text;
            if let Some(AssemblyHole::Symbol(symbol)) = hole {
                let name = format!("{SYMBOL_PREFIX}{}", symbol.as_u32());
                let value = Expression::of_symbol(self.code().symbols[symbol].clone());
                filled += &name;
                self.scope.values.insert(name, value);
            }
        }
        Ok(filled)
    }

    fn write_operand(
        &mut self,
        reference: &str,
        inline: &InlineAssembly,
        operands: &[Operand],
        out: &mut AssemblyText,
    ) -> Assembled {
        let (index, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        let index = index.parse().ok().filter(|&index: &usize| index < inline.sizes.len().min(operands.len()));
        let index = index.ok_or_else(|| format!("`${reference}` names no operand"))?;
        if let Some((_, text)) = inline.spelled.iter().find(|spelled| spelled.0 == index) {
            out.text += text;
            return Ok(());
        }
        match (operands[index], modifier) {
            (Operand::Label(label), _) => {
                let name = format!("{LABEL_PREFIX}{label}");
                if !self.scope.labels.contains_key(&name) {
                    self.define_label(&name, label)?;
                }
                out.text += &name;
            }
            (Operand::Imm(value), "c") => write!(out, "{value}"),
            (Operand::Imm(value), "n") => write!(out, "{}", value.wrapping_neg()),
            (operand, _) => {
                if !self.target.print_inline_operand(
                    operand,
                    inline.sizes[index],
                    modifier,
                    inline.is_second_dialect,
                    out,
                ) {
                    return Err(format!("the modifier in `${{{reference}}}` is not supported for that operand"));
                }
            }
        }
        Ok(())
    }
}
