//! Rewrites the operands of an instruction from Intel syntax into that of AT&T.

use super::register;

const SIZES: [(&str, Option<&str>); 7] = [
    ("byte", Some("b")),
    ("word", Some("w")),
    ("dword", Some("l")),
    ("qword", Some("q")),
    ("tbyte", None),
    ("xmmword", None),
    ("ymmword", None),
];

/// The operands with a space before them, and the suffix for the size that one of them states.
pub(super) fn translate(mnemonic: &str, operands: &str) -> (String, Option<&'static str>) {
    let is_transfer = mnemonic == "call" || mnemonic.starts_with('j');
    let (mut depth, mut suffix) = (0, None);
    let is_separator = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    let mut translated: Vec<_> = Vec::new();
    for mut text in operands.split(is_separator).map(str::trim).filter(|text| !text.is_empty()) {
        let lower = text.to_ascii_lowercase();
        if let Some((size, rest)) = lower.split_once("ptr")
            && let Some(&(_, stated)) = SIZES.iter().find(|it| it.0 == size.trim())
        {
            (suffix, text) = (stated, text[text.len() - rest.len()..].trim_start());
        }
        let star = if is_transfer { "*" } else { "" };
        translated.push(
            match text.split_once('[').and_then(|(segment, rest)| Some((segment, rest.strip_suffix(']')?))) {
                Some((segment, sum)) => {
                    format!("{star}{}{}{}", if segment.is_empty() { "" } else { "%" }, segment.trim(), address(sum))
                }
                None if text.starts_with('{') => format!("{star}{}", text.trim_matches(['{', '}'])),
                None if register(text).is_some() => format!("{star}%{text}"),
                None if is_transfer => text.into(),
                None => format!("${text}"),
            },
        );
    }
    translated.reverse();
    (format!(" {}", translated.join(", ")), suffix)
}

/// What stands between the brackets, as `displacement(base,index,scale)`.
fn address(sum: &str) -> String {
    let (mut displacement, mut registers, mut scaled) = (String::from("0"), Vec::new(), Vec::new());
    let sum = sum.replace('-', "+-");
    for term in sum.split('+').map(str::trim).filter(|term| !term.is_empty()) {
        match term.split_once('*').map(|(a, b)| (a.trim(), b.trim())) {
            Some((index, scale)) | Some((scale, index)) if register(index).is_some() => {
                scaled.push(format!("%{index},{scale}"))
            }
            None if register(term).is_some() => registers.push(format!("%{term}")),
            _ => displacement = format!("{displacement}+{term}"),
        }
    }
    if registers.is_empty() {
        registers.push(String::new());
    }
    format!("{displacement}({})", [registers, scaled].concat().join(","))
}
