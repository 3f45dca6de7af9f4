//! The numbers, labels and symbols in a statement.

use super::{AssemblyLabel, statements};
use crate::{Symbol, SymbolData};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

/// The binary operators, from the loosest to the tightest, as assemblers rank them.
const OPERATORS: [&[&str]; 3] = [&["+", "-"], &["|", "&", "^"], &["<<", ">>", "*", "/", "%"]];
const DEEPEST_NESTING: u32 = 32;

/// `target - base + addend`.
#[derive(Clone, Debug, Default)]
pub struct Expression {
    /// The address that is added.
    pub target: Option<SymbolData>,
    /// The address that is subtracted.
    pub base: Option<SymbolData>,
    /// The constant part.
    pub addend: i64,
}

impl Expression {
    fn of_number(addend: i64) -> Self {
        Self { addend, ..Self::default() }
    }

    pub(super) fn of_symbol(symbol: SymbolData) -> Self {
        Self { target: Some(symbol), ..Self::default() }
    }

    pub(super) fn number(&self) -> Option<i64> {
        (self.target.is_none() && self.base.is_none()).then_some(self.addend)
    }

    /// The distance between two labels of one section is a number once both have their offsets.
    pub(super) fn folded(self, labels: &[AssemblyLabel]) -> Self {
        let (&Some(SymbolData::Label(to)), &Some(SymbolData::Label(from))) = (&self.target, &self.base) else {
            return self;
        };
        let (distance, addend) = (labels[to as usize].distance_from(&labels[from as usize]), self.addend);
        distance.map_or(self, |distance| Self::of_number(distance.wrapping_add(addend)))
    }

    fn negated(self) -> Self {
        Self { target: self.base, base: self.target, addend: self.addend.wrapping_neg() }
    }

    fn plus(self, other: Self) -> Option<Self> {
        let either = |a: Option<_>, b: Option<_>| if a.is_some() && b.is_some() { None } else { Some(a.or(b)) };
        let (target, base) = (either(self.target, other.target)?, either(self.base, other.base)?);
        Some(Self { target, base, addend: self.addend.wrapping_add(other.addend) })
    }
}

/// What the names in one piece of assembly mean.
#[derive(Default)]
pub(super) struct Scope {
    /// For each name, its labels in order: the number of the statement that one precedes, and its own.
    pub labels: HashMap<String, Vec<(usize, u32)>>,
    /// The names that stand for expressions, those of the operands that are symbols among them.
    pub values: HashMap<String, Expression>,
    /// The labels that other objects see, and so may define in their place.
    pub exported: HashSet<String>,
    pub weak: HashSet<String>,
    /// The symbols of the instruction in hand.
    pub mentioned: RefCell<Vec<SymbolData>>,
}

/// A place in a piece of assembly, which gives names their meanings.
#[derive(Clone, Copy)]
pub struct Statement<'a> {
    pub(super) scope: &'a Scope,
    pub(super) labels: &'a [AssemblyLabel],
    pub(super) number: usize,
    pub(super) section: Option<usize>,
    /// The number that its first symbol gets.
    pub(super) first_symbol: u32,
    /// How many of its bytes lie before the expression in hand.
    pub(super) offset: i64,
}

pub(super) fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// The name that `text` starts with, without its quotes, and the rest of the text.
pub(super) fn split_name(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => text.split_at(text.find(|c| !is_name_part(c)).unwrap_or(text.len())),
    };
    (!name.is_empty() && !name.contains(['\0', '\\']) && !text.starts_with('$')).then_some((name, rest))
}

impl Statement<'_> {
    /// The value of a constant expression that is all of `text`.
    pub fn number(self, text: &str) -> Option<i64> {
        self.expression(text)?.number()
    }

    /// The value of the constant expression that `text` starts with, and the rest of the text.
    pub fn leading_number(self, text: &str) -> Option<(i64, &str)> {
        self.operation(text, 0, 0).and_then(|(value, rest)| Some((value.number()?, rest)))
    }

    /// The symbol and the addend that `text` starts with, and the rest of the text.
    pub fn leading_symbol(self, text: &str) -> Option<(Symbol, i64, &str)> {
        let (Expression { target: Some(target), base: None, addend }, rest) = self.operation(text, 0, 0)? else {
            return None;
        };
        let mut mentioned = self.scope.mentioned.borrow_mut();
        // A row's syntax may name one operand twice, and both must read alike.
        let target = self.as_linked(target);
        let index = mentioned.iter().position(|other| *other == target).unwrap_or(mentioned.len());
        if index == mentioned.len() {
            mentioned.push(target);
        }
        Some((Symbol::from_u32(self.first_symbol + index as u32), addend, rest))
    }

    /// The label of this section that `text` starts with, and the rest of the text.
    pub(super) fn leading_label(self, text: &str) -> Option<(u32, &str)> {
        let (name, rest) = split_name(text).filter(|(name, _)| !self.scope.weak.contains(*name))?;
        let label = &self.labels[self.label(name)? as usize];
        (label.section == self.section).then_some((label.place.0, rest))
    }

    pub(super) fn expression(self, text: &str) -> Option<Expression> {
        self.operation(text, 0, 0).filter(|(_, rest)| rest.trim().is_empty()).map(|(value, _)| value)
    }

    /// The linker must see a reference to an exported label by its name.
    pub(super) fn as_linked(self, symbol: SymbolData) -> SymbolData {
        let SymbolData::Label(label) = symbol else { return symbol };
        let name = self.labels[label as usize].name.as_deref().filter(|&name| self.scope.exported.contains(name));
        name.map_or(symbol, |name| SymbolData::Named(name.into()))
    }

    /// `1b` and `1f` look backwards and forwards for `1`, and `.` is the start of the statement.
    fn label(self, name: &str) -> Option<u32> {
        let around = |name| {
            let all = self.scope.labels.get(name)?;
            Some(all.split_at(all.partition_point(|label| label.0 <= self.number)))
        };
        let numbered = |direction| name.strip_suffix(direction).filter(|number: &&str| number.parse::<u32>().is_ok());
        let found = match (numbered('b'), numbered('f')) {
            (Some(number), _) => around(number)?.0.last(),
            (_, Some(number)) => around(number)?.1.first(),
            _ if name == "." => around(name)?.0.last(),
            _ => self.scope.labels.get(name).filter(|_| name.parse::<u32>().is_err())?.first(),
        };
        Some(found?.1)
    }

    /// Operands joined by the operators of this `level`.
    fn operation(self, text: &str, level: usize, depth: u32) -> Option<(Expression, &str)> {
        let Some(operators) = OPERATORS.get(level) else { return self.primary(text.trim_start(), depth) };
        let (mut left, mut rest) = self.operation(text, level + 1, depth)?;
        while let Some((operator, after)) =
            operators.iter().find_map(|&it| Some((it, rest.trim_start().strip_prefix(it)?)))
        {
            let right;
            (right, rest) = self.operation(after, level + 1, depth)?;
            left = match operator {
                "+" => left.plus(right)?,
                "-" => left.plus(right.negated())?.folded(self.labels),
                _ => Expression::of_number(apply(operator, left.number()?, right.number()?)?),
            };
        }
        Some((left, rest))
    }

    fn primary(self, text: &str, depth: u32) -> Option<(Expression, &str)> {
        let inner = |level| self.operation(&text[1..], level, depth + 1);
        match text.chars().next().filter(|_| depth <= DEEPEST_NESTING)? {
            '-' => inner(OPERATORS.len()).map(|(value, rest)| (value.negated(), rest)),
            '~' => inner(OPERATORS.len()).and_then(|(it, rest)| Some((Expression::of_number(!it.number()?), rest))),
            '+' => inner(OPERATORS.len()),
            '(' => inner(0).and_then(|(value, rest)| Some((value, rest.trim_start().strip_prefix(')')?))),
            '\'' => {
                let (character, rest) = text[1..].split_once('\'')?;
                let [byte] = statements::string(&format!("\"{character}\""))?[..] else { return None };
                Some((Expression::of_number(byte.into()), rest))
            }
            _ => split_name(text).and_then(|(name, rest)| Some((self.meaning(name)?, rest))),
        }
    }

    fn meaning(self, name: &str) -> Option<Expression> {
        if let Some(label) = self.label(name) {
            let addend = if name == "." { self.offset } else { 0 };
            return Some(Expression { addend, ..Expression::of_symbol(SymbolData::Label(label)) });
        }
        let (radix, digits) = match name.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &name[2..]),
            [b'0', b'b' | b'B', _, ..] => (2, &name[2..]),
            [b'0', _, ..] => (8, name),
            [b'0'..=b'9', ..] => (10, name),
            _ => {
                let unknown = || Expression::of_symbol(SymbolData::Named(name.into()));
                return Some(self.scope.values.get(name).cloned().unwrap_or_else(unknown));
            }
        };
        Some(Expression::of_number(u64::from_str_radix(digits, radix).ok()? as i64))
    }
}

fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    match operator {
        "|" => Some(left | right),
        "&" => Some(left & right),
        "^" => Some(left ^ right),
        "<<" => left.checked_shl(right.try_into().ok()?),
        ">>" => Some((left as u64).checked_shr(right.try_into().ok()?)? as i64),
        "*" => Some(left.wrapping_mul(right)),
        "%" => left.checked_rem(right),
        _ => left.checked_div(right),
    }
}
