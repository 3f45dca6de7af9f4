//! From the text of tables to rows of tokens, with every `for` unrolled and every variable replaced.

use crate::token::{Cursor, Token, join, tokenize};
use crate::{Place, Result, TableFile};
use seldag_dag::ValueType;
use std::collections::HashMap;
use std::rc::Rc;

/// A row, or a `for` with the rows that are indented under it.
pub(crate) struct Row {
    pub tokens: Vec<Token>,
    pub place: Place,
    body: Vec<Row>,
}

impl Row {
    pub fn cursor(&self) -> Cursor<'_> {
        Cursor { rest: &self.tokens, place: &self.place }
    }
}

type Item = Vec<Token>;

#[derive(Default)]
struct Unroller {
    sets: HashMap<String, Vec<Item>>,
    /// The attributes that `map` rows define, by name and key.
    maps: HashMap<String, HashMap<String, Item>>,
    variables: Vec<(Rc<str>, Item)>,
    rows: Vec<Row>,
}

/// The plain rows of `files`. Sets and maps hold in every file, and a set may use those before it.
pub(crate) fn read(files: &[TableFile]) -> Result<Vec<Row>> {
    let mut written = Vec::new();
    for file in files {
        let mut lines = Vec::new();
        for (line, text) in (1..).zip(file.text.lines()) {
            let place = Place { file: file.name.as_str().into(), line };
            let tokens = tokenize(text, &place)?;
            if !tokens.is_empty() {
                lines.push((text.len() - text.trim_start().len(), Row { tokens, place, body: Vec::new() }));
            }
        }
        written.extend(nest(&mut lines.into_iter().peekable(), 0));
    }
    let mut unroller = Unroller::default();
    let (definitions, rows): (Vec<_>, Vec<_>) =
        written.iter().partition(|row| matches!(row.cursor().peek(), "set" | "map"));
    definitions.into_iter().try_for_each(|row| unroller.define(row.cursor()))?;
    rows.into_iter().try_for_each(|row| unroller.unroll(row.cursor(), &row.body))?;
    Ok(unroller.rows)
}

/// The rows that start at `least_indent` or deeper. Deeper lines continue a row, or are the body of one that ends in `:`.
fn nest(lines: &mut std::iter::Peekable<impl Iterator<Item = (usize, Row)>>, least_indent: usize) -> Vec<Row> {
    let mut rows = Vec::new();
    while let Some((indent, mut row)) = lines.next_if(|line| line.0 >= least_indent) {
        let opens_body =
            |row: &Row| row.cursor().peek() == "for" && row.tokens.last().is_some_and(|it| &*it.text == ":");
        while !opens_body(&row)
            && let Some((_, line)) = lines.next_if(|line| line.0 > indent)
        {
            row.tokens.extend(line.tokens);
        }
        row.body = nest(lines, indent + 1);
        rows.push(row);
    }
    rows
}

impl Unroller {
    fn define(&mut self, mut cursor: Cursor) -> Result<()> {
        let (keyword, name) = (cursor.word()?, cursor.word()?);
        cursor.expect("=")?;
        let items = self.items(&mut cursor)?;
        cursor.expect_end()?;
        let is_new = if keyword == "set" {
            self.sets.insert(name.into(), items).is_none()
        } else {
            let pairs = items.iter().map(|pair| fields(pair, 2, cursor.place));
            let map = pairs.map(|pair| pair.map(|pair| (join(&pair[0]), pair[1].clone()))).collect::<Result<_>>()?;
            self.maps.insert(name.into(), map).is_none()
        };
        if is_new { Ok(()) } else { Err(cursor.error(format!("`{name}` is defined twice"))) }
    }

    /// The members of a set, with those of the sets that it names.
    fn items(&self, cursor: &mut Cursor) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        while !matches!(cursor.peek(), "" | "," | ":") {
            let start = cursor.rest;
            cursor.item()?;
            while cursor.eat_attached(".") {
                cursor.word()?;
            }
            let item = self.substitute(&start[..start.len() - cursor.rest.len()], cursor.place)?;
            match self.sets.get(&join(&item)) {
                Some(members) => items.extend_from_slice(members),
                None => items.push(item),
            }
        }
        Ok(items)
    }

    fn unroll(&mut self, mut cursor: Cursor, body: &[Row]) -> Result<()> {
        if cursor.eat("for") {
            return self.repeat(cursor, body);
        }
        if !cursor.rest.is_empty() {
            let tokens = self.substitute(cursor.rest, cursor.place)?;
            self.rows.push(Row { tokens, place: cursor.place.clone(), body: Vec::new() });
        }
        body.iter().try_for_each(|row| self.unroll(row.cursor(), &row.body))
    }

    /// Unrolls `name in items` or `(names) in items`, and whatever follows it.
    fn repeat(&mut self, mut cursor: Cursor, body: &[Row]) -> Result<()> {
        let names = match cursor.group("(")? {
            Some(names) => names.rest,
            None => cursor.item()?,
        };
        cursor.expect("in")?;
        let items = self.items(&mut cursor)?;
        let has_more = cursor.eat(",");
        if !has_more {
            cursor.expect(":")?;
        }
        for item in items {
            let values = if names.len() == 1 { vec![item] } else { fields(&item, names.len(), cursor.place)? };
            let outer = self.variables.len();
            self.variables.extend(names.iter().map(|name| name.text.clone()).zip(values));
            if has_more {
                self.repeat(cursor.clone(), body)?
            } else {
                self.unroll(cursor.clone(), body)?
            }
            self.variables.truncate(outer);
        }
        Ok(())
    }

    fn substitute(&self, tokens: &[Token], place: &Place) -> Result<Item> {
        let (mut cursor, mut out) = (Cursor { rest: tokens, place }, Item::new());
        while let Some(token) = cursor.rest.first() {
            let is_pasted = cursor.eat("~");
            let mut value = match self.variable(&mut cursor)? {
                Some(value) => value,
                None => match cursor.string() {
                    Some(text) => vec![token.with_text(&format!("\"{}\"", self.interpolate(text, place)?))],
                    None => {
                        let (first, rest) = cursor.rest.split_first().ok_or_else(|| cursor.expected("a name"))?;
                        cursor.rest = rest;
                        vec![first.clone()]
                    }
                },
            };
            value[0].is_spaced = token.is_spaced;
            match out.last_mut() {
                Some(last) if is_pasted => *last = last.with_text(&format!("{}{}", last.text, unquoted(&value))),
                _ => out.extend(value),
            }
        }
        Ok(out)
    }

    /// The value of the variable that is next, with its attributes applied.
    fn variable(&self, cursor: &mut Cursor) -> Result<Option<Item>> {
        let Some((_, value)) = self.variables.iter().rfind(|variable| *variable.0 == *cursor.peek()) else {
            return Ok(None);
        };
        let mut value = value.clone();
        cursor.word()?;
        while cursor.is_attached(".") {
            let (key, name) = (join(&value), cursor.peek_at(1));
            value = match (self.maps.get(name), ValueType::from_name(&key).and_then(|ty| type_attribute(ty, name))) {
                (Some(map), _) => {
                    map.get(&key).ok_or_else(|| cursor.error(format!("`{key}` has no `{name}`")))?.clone()
                }
                (None, Some(text)) => vec![value[0].with_text(&text)],
                (None, None) => break,
            };
            cursor.rest = &cursor.rest[2..];
        }
        Ok(Some(value))
    }

    /// `text` with each `{variable}` replaced. Other braces stay.
    fn interpolate(&self, text: &str, place: &Place) -> Result<String> {
        let mut parts = text.split('{');
        let mut out = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (inside, after) = part.split_once('}').unwrap_or_default();
            let mut cursor = Cursor { rest: &tokenize(inside, place)?, place };
            match self.variable(&mut cursor)? {
                Some(value) => out.extend([&unquoted(&value), cursor.expect_end().map(|()| after)?]),
                None => out.extend(["{", part]),
            }
        }
        Ok(out)
    }
}

fn unquoted(item: &[Token]) -> String {
    join(item).trim_matches('"').to_owned()
}

/// The `count` members of a tuple.
fn fields(tuple: &[Token], count: usize, place: &Place) -> Result<Vec<Item>> {
    let mismatch = || place.error(format!("`{}` is neither a set nor a tuple of {count}", join(tuple)));
    let mut inside = Cursor { rest: tuple, place }.group("(")?.ok_or_else(mismatch)?;
    let members = (0..count).map(|_| inside.item().map(<[Token]>::to_vec).map_err(|_| mismatch())).collect();
    if inside.rest.is_empty() { members } else { Err(mismatch()) }
}

fn type_attribute(ty: ValueType, name: &str) -> Option<String> {
    let lane = |bits| match (ty.is_float(), bits) {
        (true, _) => ValueType::from_name(&format!("f{bits}")),
        (false, _) => ValueType::from_name(&format!("i{bits}")),
    };
    let relaned = |bits| lane(bits).map(|lane| if ty.is_vector() { lane.with_lanes(ty.bits() / bits) } else { lane });
    Some(match name {
        "bits" => ty.bits().to_string(),
        "bytes" => ty.bytes().to_string(),
        "lanes" => ty.lanes().to_string(),
        "lane" => ty.lane().to_string(),
        "int" => ty.to_integer().to_string(),
        "half" => ty.half().to_string(),
        "wider" => relaned(ty.lane_bits() * 2)?.to_string(),
        "narrower" => relaned(ty.lane_bits() / 2)?.to_string(),
        _ => return None,
    })
}
