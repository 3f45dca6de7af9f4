//! Colours for dumps on a terminal.

use anstyle::{AnsiColor, Style};

fn style_of(word: &str, starts_line: bool) -> Style {
    let is_numbered =
        |prefix| word.strip_prefix(prefix).is_some_and(|rest: &str| rest.starts_with(|c: char| c.is_ascii_digit()));
    let colour = match word.chars().next() {
        _ if starts_line => return Style::new().bold(),
        Some('%') => AnsiColor::Cyan,
        Some('@') => AnsiColor::Magenta,
        Some('0'..='9' | '$' | '#') => AnsiColor::Yellow,
        Some('A'..='Z') => return Style::new().bold(),
        _ if is_numbered("t") => AnsiColor::Cyan,
        _ if is_numbered("bb") || is_numbered("slot") => AnsiColor::Magenta,
        _ if ["i", "f", "v"].into_iter().any(is_numbered) || word == "ch" => AnsiColor::Green,
        _ => return Style::new(),
    };
    colour.on_default()
}

/// `text` with headings in bold, comments dimmed, and a colour each for values, symbols, types and numbers.
pub fn paint(text: &str) -> String {
    let is_word_part = |c: char| c.is_alphanumeric() || "%@$#_.".contains(c);
    let mut painted = String::new();
    let mut add = |style: Style, text: &str| painted.extend([&style.to_string(), text, &format!("{style:#}")]);
    for line in text.split_inclusive('\n') {
        let (code, comment) = line.split_at(line.find(" ; ").unwrap_or(line.len()));
        for (index, piece) in code.split_inclusive(|c| !is_word_part(c)).enumerate() {
            let word = piece.trim_end_matches(|c| !is_word_part(c));
            add(if word.is_empty() { Style::new() } else { style_of(word, index == 0) }, word);
            add(Style::new(), &piece[word.len()..]);
        }
        add(if comment.is_empty() { Style::new() } else { Style::new().dimmed() }, comment);
    }
    painted
}
