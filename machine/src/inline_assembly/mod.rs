//! Assembles inline assembly once its operands have their registers.
//!
//! The template is filled in as text, cut into statements, and each instruction is found among the rows by its syntax.
//! What comes out are items of [`Code`] that no later stage changes, so its branches get their sizes with all others.

mod expression;
mod instruction;
mod template;

pub use expression::Statement;

use crate::{Code, Item, Operand, Target};

/// A piece of inline assembly. Its `INLINE_ASM` instruction has the operand `$n` at index `n + 1`.
#[derive(Clone, Debug)]
pub struct InlineAssembly {
    /// The text, with the escapes of LLVM IR.
    pub template: String,
    /// Whether it is in the target's second dialect, which for x86 is Intel's.
    pub is_second_dialect: bool,
    /// The size of each operand, in bytes.
    pub sizes: Vec<u8>,
}

const LARGEST_ALIGNMENT: i64 = 1 << 16;

type Assembled<T = ()> = Result<T, String>;

/// The labels that a piece of assembly defines: each with its name, and the number of the statement that it precedes.
type Labels<'a> = Vec<(&'a str, usize, u32)>;

/// Appends the items of `assembly`, or says what is wrong with it. A successor among its `operands` is a label by now.
pub(crate) fn assemble(
    assembly: &InlineAssembly,
    operands: &[Operand],
    target: &dyn Target,
    code: &mut Code,
) -> Assembled {
    let text = template::fill(assembly, operands, target)?;
    let text = without_comments(&text, target.comment_marker());
    let (mut labels, mut statements) = (Labels::new(), Vec::new());
    for mut statement in text.split(['\n', ';']).map(str::trim) {
        while let Some((name, rest)) = statement.split_once(':').filter(|(name, _)| expression::is_name(name)) {
            labels.push((name, statements.len(), code.new_label()));
            statement = rest.trim_start();
        }
        statements.push(statement);
    }
    let mut pending = labels.iter().peekable();
    let mut is_second_dialect = assembly.is_second_dialect;
    labels_are_unique(&labels)?;
    for (number, &text) in statements.iter().enumerate() {
        while let Some(&(.., label)) = pending.next_if(|label| label.1 == number) {
            code.items.push(Item::Label(label));
        }
        let statement = Statement { labels: &labels, number };
        match text.split_once(char::is_whitespace).unwrap_or((text, "")) {
            ("", _) => {}
            (".intel_syntax", _) => is_second_dialect = true,
            (".att_syntax", _) => is_second_dialect = false,
            (name, arguments) if name.starts_with('.') => directive(name, arguments, statement, code)?,
            _ => instruction::assemble(text, is_second_dialect, statement, target, code)?,
        }
    }
    Ok(())
}

fn labels_are_unique(labels: &Labels) -> Assembled {
    let mut names: Vec<_> = labels.iter().map(|label| label.0).filter(|name| name.parse::<u32>().is_err()).collect();
    names.sort_unstable();
    names
        .windows(2)
        .find(|pair| pair[0] == pair[1])
        .map_or(Ok(()), |pair| Err(format!("the label `{}` is defined twice", pair[0])))
}

fn without_comments(text: &str, marker: &str) -> String {
    let mut parts = text.split("/*");
    let first = parts.next().unwrap_or_default();
    let text: String =
        [first].into_iter().chain(parts.map(|part| part.split_once("*/").map_or("", |it| it.1))).collect();
    let code_of = |line: &str| {
        let line = if line.trim_start().starts_with('#') { "" } else { line };
        let end = [marker, "//"].iter().filter_map(|marker| line.find(marker)).min();
        format!("{}\n", &line[..end.unwrap_or(line.len())])
    };
    text.lines().map(code_of).collect()
}

fn directive(name: &str, arguments: &str, statement: Statement, code: &mut Code) -> Assembled {
    let number =
        |text: &str| statement.number(text).ok_or_else(|| format!("`{}` is no number, in `{name}`", text.trim()));
    let first = || number(arguments.split(',').next().unwrap_or_default());
    let size = match name {
        ".byte" => 1,
        ".short" | ".hword" | ".2byte" | ".value" => 2,
        ".long" | ".int" | ".4byte" | ".inst" => 4,
        ".quad" | ".xword" | ".8byte" => 8,
        ".p2align" | ".balign" => {
            let bytes = if name == ".balign" { first()? } else { 1 << first()?.clamp(0, 62) };
            if !(1..=LARGEST_ALIGNMENT).contains(&bytes) || bytes.count_ones() != 1 {
                return Err(format!("`{name} {arguments}` is no alignment up to {LARGEST_ALIGNMENT} bytes"));
            }
            code.items.push(Item::Align(bytes as u32));
            return Ok(());
        }
        // Every instruction that has a row is accepted anyway.
        ".arch" | ".arch_extension" => return Ok(()),
        _ => return Err(format!("the directive `{name}` is not supported")),
    };
    for argument in arguments.split(',') {
        code.items.extend(number(argument)?.to_le_bytes().into_iter().take(size).map(Item::Byte));
    }
    Ok(())
}
