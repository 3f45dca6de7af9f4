//! What assembly text defines besides the code of its function: labels, further sections, and facts about symbols.

use super::{Assembled, Expression, statements};
use crate::{CodePlace, CompiledFunction};

/// All that the assembly of one function, or of one module, defines.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    /// Its labels, as [`crate::SymbolData::Label`] numbers them.
    pub labels: Vec<AssemblyLabel>,
    /// What it puts in other sections. Only those with code may be assembly text.
    pub sections: Vec<(SectionRequest, CompiledFunction)>,
    /// What it says of symbols, by their names.
    pub declarations: Vec<(Box<str>, Declaration)>,
}

impl Definitions {
    /// The value of an expression that is a number, or a distance within one section.
    pub fn number(&self, value: &Expression) -> Option<i64> {
        value.clone().folded(&self.labels).number()
    }
}

/// A label in assembly text.
#[derive(Clone, Debug)]
pub struct AssemblyLabel {
    /// None for one that only its own piece of assembly can name.
    pub name: Option<Box<str>>,
    /// Its index in [`Definitions::sections`]; none for the function's own code.
    pub section: Option<usize>,
    /// Its place there.
    pub place: CodePlace,
    /// Its offset there, once that is known.
    pub offset: Option<u32>,
}

impl AssemblyLabel {
    /// How far it lies behind `other`, if no linker can change that.
    pub(super) fn distance_from(&self, other: &Self) -> Option<i64> {
        (self.section == other.section).then_some(i64::from(self.offset?) - i64::from(other.offset?))
    }
}

/// What a directive says of a symbol.
#[derive(Clone, Debug)]
pub enum Declaration {
    /// `.globl`
    Global,
    /// `.weak`
    Weak,
    /// `.hidden`
    Hidden,
    /// `.protected`
    Protected,
    /// `.type` with `function`
    Function,
    /// `.type` with `object`
    Object,
    /// `.type` with `gnu_indirect_function`
    Indirect,
    /// `.size`
    Size(Expression),
    /// `.set`, to an address
    Alias(Expression),
    /// `.symver`, with the name that has the version
    Version(Box<str>),
}

/// A section that assembly text asks for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SectionRequest {
    /// Its name.
    pub name: Box<str>,
    /// The letters of its flags, as in `.section`.
    pub flags: Box<str>,
    /// The signature of its COMDAT group.
    pub group: Option<Box<str>>,
}

/// The flags that a section has by its name alone.
const USUAL_FLAGS: [(&str, &str); 11] = [
    (".text", "ax"),
    (".init", "ax"),
    (".fini", "ax"),
    (".rodata", "a"),
    (".data", "aw"),
    (".bss", "aw"),
    (".tdata", "awT"),
    (".tbss", "awT"),
    (".init_array", "aw"),
    (".fini_array", "aw"),
    (".preinit_array", "aw"),
];

impl SectionRequest {
    /// From the arguments of `.section`: a name, and then flags, a type, the size of entries and a group.
    pub(super) fn parse(text: &str) -> Assembled<Self> {
        let refusal = || format!("the section `{text}` is not supported");
        let mut arguments = statements::arguments(text).into_iter().map(|argument| argument.trim_matches('"'));
        let name = arguments.next().filter(|name| !name.is_empty() && *name != ".eh_frame").ok_or_else(refusal)?;
        let is_named = |prefix| name.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let usual = USUAL_FLAGS.iter().find(|usual| is_named(usual.0)).map_or("", |usual| usual.1);
        let flags = arguments.next().filter(|flags| !flags.is_empty()).unwrap_or(usual);
        let group = arguments.nth(1 + usize::from(flags.contains('M'))).filter(|_| flags.contains('G'));
        let is_known = flags.chars().all(|flag| "awxMSTGR?".contains(flag)) && !text.contains(['\0', '\\']);
        let request = Self { name: name.into(), flags: flags.into(), group: group.map(Box::from) };
        if is_known { Ok(request) } else { Err(refusal()) }
    }

    /// Whether it holds instructions.
    pub fn is_code(&self) -> bool {
        self.flags.contains('x')
    }
}
