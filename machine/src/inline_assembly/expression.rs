//! The numbers, labels and symbols in a statement.

use super::Labels;
use crate::Symbol;

/// The names under which a filled template mentions the function's symbols and labels.
pub(super) const SYMBOL_PREFIX: &str = ".Lsymbol.";
pub(super) const LABEL_PREFIX: &str = ".Llabel.";

/// The binary operators, from the loosest to the tightest, as assemblers rank them.
const OPERATORS: [&[&str]; 3] = [&["+", "-"], &["|", "&", "^"], &["<<", ">>", "*", "/"]];
const DEEPEST_NESTING: u32 = 32;

/// A place in a piece of inline assembly, which gives names their meanings.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub(super) labels: &'a Labels<'a>,
    pub(super) number: usize,
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '.')
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_name_part)
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_name_part(c)).unwrap_or(text.len()))
}

impl Statement<'_> {
    /// The value of a constant expression that is all of `text`.
    pub fn number(self, text: &str) -> Option<i64> {
        self.leading_number(text).filter(|(_, rest)| rest.trim().is_empty()).map(|(value, _)| value)
    }

    /// The value of the constant expression that `text` starts with, and the rest of the text.
    pub fn leading_number(self, text: &str) -> Option<(i64, &str)> {
        operation(text, 0, 0)
    }

    /// The symbol that `text` starts with, and the rest of the text. Only an operand can bring one.
    pub fn leading_symbol(self, text: &str) -> Option<(Symbol, &str)> {
        let (number, rest) = split_name(text.strip_prefix(SYMBOL_PREFIX)?);
        Some((Symbol::from_u32(number.parse().ok()?), rest))
    }

    /// The label that `text` starts with, and the rest of the text. `1b` and `1f` look backwards and forwards for `1`.
    pub(super) fn leading_label(self, text: &str) -> Option<(u32, &str)> {
        let (name, rest) = split_name(text);
        if let Some(number) = name.strip_prefix(LABEL_PREFIX) {
            return Some((number.parse().ok()?, rest));
        }
        let (before, after) = self.labels.split_at(self.labels.partition_point(|label| label.1 <= self.number));
        let numbered = |direction| name.strip_suffix(direction).filter(|number: &&str| number.parse::<u32>().is_ok());
        let found = match (numbered('b'), numbered('f')) {
            (Some(number), _) => before.iter().rfind(|label| label.0 == number),
            (_, Some(number)) => after.iter().find(|label| label.0 == number),
            _ => self.labels.iter().find(|label| label.0 == name && name.parse::<u32>().is_err()),
        };
        Some((found?.2, rest))
    }
}

/// Operands joined by the operators of this `level`.
fn operation(text: &str, level: usize, depth: u32) -> Option<(i64, &str)> {
    let Some(operators) = OPERATORS.get(level) else { return primary(text.trim_start(), depth) };
    let (mut left, mut rest) = operation(text, level + 1, depth)?;
    loop {
        let next = operators.iter().find_map(|&operator| {
            let (right, after) = operation(rest.trim_start().strip_prefix(operator)?, level + 1, depth)?;
            Some((operator, right, after))
        });
        let Some((operator, right, after)) = next else { return Some((left, rest)) };
        rest = after;
        left = match operator {
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "|" => left | right,
            "&" => left & right,
            "^" => left ^ right,
            "<<" => left.checked_shl(right.try_into().ok()?)?,
            ">>" => (left as u64).checked_shr(right.try_into().ok()?)? as i64,
            "*" => left.wrapping_mul(right),
            _ => left.checked_div(right)?,
        };
    }
}

fn primary(text: &str, depth: u32) -> Option<(i64, &str)> {
    let inner = |level| operation(&text[1..], level, depth + 1);
    match text.chars().next().filter(|_| depth <= DEEPEST_NESTING)? {
        '-' => inner(OPERATORS.len()).map(|(value, rest)| (value.wrapping_neg(), rest)),
        '~' => inner(OPERATORS.len()).map(|(value, rest)| (!value, rest)),
        '+' => inner(OPERATORS.len()),
        '(' => inner(0).and_then(|(value, rest)| Some((value, rest.trim_start().strip_prefix(')')?))),
        _ => {
            let (digits, rest) = split_name(text);
            let (radix, digits) = match digits.as_bytes() {
                [b'0', b'x' | b'X', ..] => (16, &digits[2..]),
                [b'0', b'b' | b'B', _, ..] => (2, &digits[2..]),
                [b'0', _, ..] => (8, digits),
                _ => (10, digits),
            };
            Some((u64::from_str_radix(digits, radix).ok()? as i64, rest))
        }
    }
}
