//! The many spellings of x87 instructions.

/// How the rows may spell an instruction whose operands are in AT&T's order. For one in Intel syntax, `intel` has the
/// size that it states for its memory operand.
pub(super) fn spellings(mnemonic: &str, operands: &str, intel: Option<Option<u8>>) -> Vec<String> {
    let registers: Option<Vec<_>> = operands.split(',').filter(|it| !it.trim().is_empty()).map(depth).collect();
    let Some(registers) = registers else {
        let suffix = match (mnemonic.starts_with("fi"), intel.flatten()) {
            (true, Some(2)) | (false, Some(4)) => "s",
            (true, Some(4)) | (false, Some(8)) => "l",
            (true, Some(8)) => "ll",
            (false, Some(10)) => "t",
            _ => "",
        };
        return vec![format!("{mnemonic}{suffix} {operands}"), format!("{mnemonic} {operands}")];
    };
    let writes_below = mnemonic.ends_with('p') || matches!(registers[..], [_, 1..=7]);
    let mnemonic = if intel.is_some() && writes_below { exchanged(mnemonic) } else { mnemonic.into() };
    let forms = match registers[..] {
        [] => vec![String::new(), "%st(1)".into(), "%st(1), %st".into(), "%st, %st(1)".into()],
        [at] => vec![format!("%st({at})"), format!("%st({at}), %st"), format!("%st, %st({at})")],
        [0, 0] => vec!["%st(0), %st".into(), "%st, %st(0)".into()],
        [at, 0] => vec![format!("%st({at}), %st")],
        [0, at] => vec![format!("%st, %st({at})")],
        _ => Vec::new(),
    };
    // Without operands, arithmetic pops.
    let is_arithmetic = ["fadd", "fmul", "fsub", "fsubr", "fdiv", "fdivr"].contains(&&*mnemonic);
    let forms = forms.into_iter().filter(|_| !(is_arithmetic && registers.is_empty()));
    forms.map(|operands| format!("{mnemonic} {operands}")).collect()
}

/// How far below the top of the stack a register is.
fn depth(operand: &str) -> Option<u8> {
    match operand.replace(' ', "").to_ascii_lowercase().strip_prefix("%st")? {
        "" => Some(0),
        number => number.strip_prefix('(')?.strip_suffix(')')?.parse().ok(),
    }
}

/// Where the result is not the top of the stack, the two syntaxes disagree on which form is the reversed one.
fn exchanged(mnemonic: &str) -> String {
    match mnemonic.split_at_checked(4) {
        Some((stem @ ("fsub" | "fdiv"), rest)) => {
            rest.strip_prefix('r').map_or(format!("{stem}r{rest}"), |rest| [stem, rest].concat())
        }
        _ => mnemonic.into(),
    }
}
