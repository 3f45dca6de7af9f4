//! The words of a table, and a cursor over those of one row.

use crate::{Error, Place, Result};
use seldag_dag::ValueType;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub(crate) struct Token {
    /// A word, a number, one punctuation mark, `=>`, or a string with its quotes.
    pub text: Rc<str>,
    /// Whether space stands before it. Rust code in braces is put together again as it was written.
    pub is_spaced: bool,
}

impl Token {
    pub fn is_word(&self) -> bool {
        self.text.starts_with(is_word_part)
    }

    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.into(), is_spaced: self.is_spaced }
    }
}

pub(crate) fn is_word_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The tokens of one line, up to its comment.
pub(crate) fn tokenize(line: &str, place: &Place) -> Result<Vec<Token>> {
    let (mut tokens, mut rest) = (Vec::new(), line);
    loop {
        let is_spaced = rest.starts_with(char::is_whitespace) || tokens.is_empty();
        rest = rest.trim_start();
        let length = match rest.chars().next() {
            None => return Ok(tokens),
            _ if rest.starts_with("//") => return Ok(tokens),
            _ if rest.starts_with("=>") => 2,
            Some('"') => rest[1..].find('"').ok_or_else(|| place.error("the string does not end"))? + 2,
            Some(c) if is_word_part(c) => rest.find(|c| !is_word_part(c)).unwrap_or(rest.len()),
            Some(c) => c.len_utf8(),
        };
        tokens.push(Token { text: rest[..length].into(), is_spaced });
        rest = &rest[length..];
    }
}

/// Tokens as they were written.
pub(crate) fn join(tokens: &[Token]) -> String {
    let spelled: String =
        tokens.iter().flat_map(|token| [if token.is_spaced { " " } else { "" }, &token.text]).collect();
    spelled.trim_start().to_owned()
}

#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    pub rest: &'a [Token],
    pub place: &'a Place,
}

impl<'a> Cursor<'a> {
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.place.error(message)
    }

    pub fn expected(&self, what: &str) -> Error {
        match self.peek() {
            "" => self.error(format!("expected {what} before the end of the row")),
            found => self.error(format!("expected {what}, found `{found}`")),
        }
    }

    /// The next token; empty at the end.
    pub fn peek(&self) -> &'a str {
        self.peek_at(0)
    }

    pub fn peek_at(&self, distance: usize) -> &'a str {
        self.rest.get(distance).map_or("", |token| &token.text)
    }

    fn take(&mut self, count: usize) -> &'a [Token] {
        let (taken, rest) = self.rest.split_at(count);
        self.rest = rest;
        taken
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek() == text;
        self.take(is_next.into());
        is_next
    }

    /// Takes `text` if no space stands before it.
    pub fn eat_attached(&mut self, text: &str) -> bool {
        self.is_attached(text) && self.eat(text)
    }

    pub fn is_attached(&self, text: &str) -> bool {
        self.rest.first().is_some_and(|token| !token.is_spaced && *token.text == *text)
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expect_end(&self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.expected("the end of the row")) }
    }

    pub fn at_word(&self) -> bool {
        self.rest.first().is_some_and(Token::is_word)
    }

    pub fn word(&mut self) -> Result<&'a str> {
        if self.at_word() { Ok(&self.take(1)[0].text) } else { Err(self.expected("a name")) }
    }

    /// The contents of a string, if one is next.
    pub fn string(&mut self) -> Option<&'a str> {
        let contents = self.peek().strip_prefix('"')?.strip_suffix('"')?;
        self.take(1);
        Some(contents)
    }

    /// An integer, if one is next.
    pub fn integer(&mut self) -> Option<i64> {
        let is_negative = self.peek() == "-";
        let digits = self.peek_at(is_negative.into()).replace('_', "");
        let magnitude = match digits.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok()?,
            None => digits.parse().ok()?,
        } as i64;
        self.take(1 + usize::from(is_negative));
        Some(if is_negative { magnitude.wrapping_neg() } else { magnitude })
    }

    pub fn value_type(&mut self) -> Result<ValueType> {
        let ty = ValueType::from_name(self.peek()).ok_or_else(|| self.expected("a type"))?;
        self.take(1);
        Ok(ty)
    }

    /// A word, a string or a bracketed group, with the punctuation before it.
    pub fn item(&mut self) -> Result<&'a [Token]> {
        let mut depth = 0;
        for (index, token) in self.rest.iter().enumerate() {
            match &*token.text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                text if !token.is_word() && !text.starts_with('"') => continue,
                _ => {}
            }
            if depth == 0 {
                return Ok(self.take(index + 1));
            }
        }
        Err(self.error("the brackets do not match"))
    }

    /// A cursor over what stands between `open` and its partner, if `open` is next.
    pub fn group(&mut self, open: &str) -> Result<Option<Self>> {
        if self.peek() != open {
            return Ok(None);
        }
        let group = self.item()?;
        Ok(Some(Self { rest: &group[1..group.len() - 1], place: self.place }))
    }

    /// What `element` reads of each comma-separated part between the parentheses that come next.
    pub fn list<T>(&mut self, mut element: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut inside = self.group("(")?.ok_or_else(|| self.expected("`(`"))?;
        let mut elements = Vec::new();
        while !inside.rest.is_empty() {
            elements.push(element(&mut inside)?);
            if !inside.rest.is_empty() {
                inside.expect(",")?;
            }
        }
        Ok(elements)
    }
}
