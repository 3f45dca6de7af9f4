//! Cuts assembly text into statements, without their comments, and spells out repetitions.

use super::Assembled;

/// The most statements that repetitions may make.
const MOST_STATEMENTS: usize = 1 << 18;

/// The length of the string in quotes that `text` starts with, or of all of it if that has no end.
pub(super) fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let is_end = |byte| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    };
    text.bytes().position(is_end).map_or(text.len(), |end| end + 1)
}

/// `marker` starts a comment anywhere in a line, and `#` at its start.
pub(super) fn split(mut text: &str, marker: &str) -> Vec<String> {
    let (mut statements, mut current) = (Vec::new(), String::new());
    while let Some(first) = text.chars().next() {
        let (length, kept) = match first {
            '"' => (string_length(text), true),
            '\'' if text.as_bytes().get(2) == Some(&b'\'') => (3, true),
            '\n' | ';' => {
                statements.push(std::mem::take(&mut current));
                (1, false)
            }
            _ if text.starts_with("/*") => (text.find("*/").map_or(text.len(), |end| end + 2), false),
            _ if text.starts_with(marker) || text.starts_with("//") || first == '#' && current.is_empty() => {
                (text.find('\n').unwrap_or(text.len()), false)
            }
            _ => (first.len_utf8(), !(first.is_whitespace() && current.is_empty())),
        };
        current.push_str(if kept { &text[..length] } else { "" });
        text = &text[length..];
    }
    statements.push(current);
    statements
}

/// The first word of a statement, and the rest.
pub(super) fn head_and_rest(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(head, rest)| (head, rest.trim()))
}

/// The parts of `text` between the commas that are in no quotes.
pub(super) fn arguments(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut end) = (Vec::new(), 0, 0);
    while let Some(next) = text[end..].find([',', '"']).map(|offset| end + offset) {
        end = next + if text[next..].starts_with('"') { string_length(&text[next..]) } else { 1 };
        if text[next..].starts_with(',') {
            parts.push(text[std::mem::replace(&mut start, end)..next].trim());
        }
    }
    parts.extend((!text.is_empty()).then(|| text[start..].trim()));
    parts
}

/// Replaces each `.rept count` to `.endr` by so many copies of what is between.
pub(super) fn repeat(statements: &[String], count: impl Fn(&str) -> Option<i64>) -> Assembled<Vec<&str>> {
    let (mut all, mut open) = (Vec::new(), Vec::new());
    for statement in statements.iter().map(|it| it.trim_end()) {
        match head_and_rest(statement) {
            (".rept", text) => {
                let count = count(text).and_then(|count| usize::try_from(count).ok());
                open.push((all.len(), count.ok_or_else(|| format!("`{text}` is no number, in `.rept`"))?));
            }
            (".endr", _) => {
                let (start, count) = open.pop().ok_or("`.endr` has no `.rept`")?;
                let total = (all.len() - start).saturating_mul(count);
                if total.saturating_add(start) > MOST_STATEMENTS {
                    return Err(format!("`.rept` makes more than {MOST_STATEMENTS} statements"));
                }
                let body = all.split_off(start);
                all.extend(body.iter().cycle().take(total));
            }
            _ => all.push(statement),
        }
    }
    if open.is_empty() { Ok(all) } else { Err("`.rept` has no `.endr`".into()) }
}

/// The bytes of a string in quotes.
pub(super) fn string(text: &str) -> Option<Vec<u8>> {
    let (mut rest, mut bytes) = (text.strip_prefix('"')?.strip_suffix('"')?, Vec::new());
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let digits = |text: &str, radix, most| text.chars().take(most).take_while(|it| it.is_digit(radix)).count();
        let (byte, length) = match *escape.as_bytes().first()? {
            b'0'..=b'7' => (u8::from_str_radix(&escape[..digits(escape, 8, 3)], 8).ok()?, digits(escape, 8, 3)),
            b'x' => {
                let end = 1 + digits(&escape[1..], 16, 2);
                (u8::from_str_radix(&escape[1..end], 16).ok()?, end)
            }
            letter => (b"\n\t\r\x08\x0c\\\""[b"ntrbf\\\"".iter().position(|&it| it == letter)?], 1),
        };
        bytes.push(byte);
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}
