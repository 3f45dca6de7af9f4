//! Rewrites the operands of an instruction from Intel syntax into that of AT&T.

use super::register;

const SIZES: [(&str, u8); 7] =
    [("byte", 1), ("word", 2), ("dword", 4), ("qword", 8), ("tbyte", 10), ("xmmword", 16), ("ymmword", 32)];

/// The operands with a space before them, and the size in bytes that one of them states.
pub(super) fn translate(mnemonic: &str, operands: &str) -> (String, Option<u8>) {
    let is_transfer = mnemonic == "call" || mnemonic.starts_with('j');
    let (mut depth, mut size) = (0, None);
    let is_separator = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    let mut translated: Vec<_> = Vec::new();
    for mut text in operands.split(is_separator).map(str::trim).filter(|text| !text.is_empty()) {
        let lower = text.to_ascii_lowercase();
        if let Some((name, rest)) = lower.split_once("ptr")
            && let Some(&(_, stated)) = SIZES.iter().find(|it| it.0 == name.trim())
        {
            (size, text) = (Some(stated), text[text.len() - rest.len()..].trim_start());
        }
        let star = if is_transfer { "*" } else { "" };
        translated.push(
            match text.split_once('[').and_then(|(segment, rest)| Some((segment, rest.strip_suffix(']')?))) {
                Some((before, sum)) => match before.split_once(':') {
                    Some((segment, outside)) => {
                        format!("{star}%{}:{}", segment.trim(), address(&format!("{outside}+{sum}")))
                    }
                    None => format!("{star}{}", address(&format!("{before}+{sum}"))),
                },
                None if text.starts_with("%st") => text.into(),
                None if lower == "st" || lower.starts_with("st(") => format!("%{text}"),
                None if lower.contains("fs:") || lower.contains("gs:") => format!("{star}%{text}"),
                None if text.starts_with('{') => format!("{star}{}", text.trim_matches(['{', '}'])),
                None if register(text).is_some() => format!("{star}%{text}"),
                None if is_transfer => text.into(),
                None => format!("${text}"),
            },
        );
    }
    translated.reverse();
    (format!(" {}", translated.join(", ")), size)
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
            None if register(term).is_some() || term.eq_ignore_ascii_case("rip") => registers.push(format!("%{term}")),
            _ => displacement = format!("{displacement}+{term}"),
        }
    }
    if registers.is_empty() {
        registers.push(String::new());
    }
    format!("{displacement}({})", [registers, scaled].concat().join(","))
}
