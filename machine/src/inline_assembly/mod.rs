//! Assembles inline assembly once its operands have their registers, and the assembly text of a module.
//!
//! A template is filled in as text, cut into statements, and each instruction is found among the rows by its syntax.
//! What comes out are items of [`Code`] that no later stage changes, so its branches get their sizes with all others.
//! Each further section that the text names has a `Code` of its own. A first pass finds the section of each label.

mod definitions;
mod directive;
mod expression;
mod instruction;
mod statements;
mod template;

pub use definitions::{AssemblyLabel, Declaration, Definitions, SectionRequest};
pub use expression::{Expression, Statement};

use crate::{Code, CodePlace, Item, Operand, Target};
use expression::Scope;
use statements::head_and_rest;
use std::collections::HashMap;

/// A piece of inline assembly. Its `INLINE_ASM` instruction has the operand `$n` at index `n + 1`.
#[derive(Clone, Debug, Default)]
pub struct InlineAssembly {
    /// The text, with the escapes of LLVM IR.
    pub template: String,
    /// Whether it is in the target's second dialect, which for x86 is Intel's.
    pub is_second_dialect: bool,
    /// The size of each operand, in bytes.
    pub sizes: Vec<u8>,
    /// The operands that are written as a fixed text, by their numbers.
    pub spelled: Vec<(usize, String)>,
}

type Assembled<T = ()> = Result<T, String>;

/// What is in a section other than that of the function.
pub(crate) struct Section {
    pub request: SectionRequest,
    pub code: Code,
    /// The numbers of its labels.
    pub labels: Vec<usize>,
    /// The bytes so far, if it holds data. Those of code are known only once its branches have their sizes.
    size: Option<u32>,
    /// Whether an entry of the unwind table has begun and not ended.
    is_open: bool,
}

/// All the assembly of one function or module.
#[derive(Default)]
pub(crate) struct Assembly {
    /// Without the sections, until those are emitted.
    pub definitions: Definitions,
    pub sections: Vec<Section>,
    /// The numbers of the labels in the function's own code.
    pub own_labels: Vec<usize>,
    section_numbers: HashMap<(Box<str>, Option<Box<str>>), usize>,
    repeated_bytes: usize,
}

/// One piece of assembly as it is read.
struct Piece<'a> {
    assembly: &'a mut Assembly,
    target: &'a dyn Target,
    /// The code of the function, if there is one.
    own: Option<&'a mut Code>,
    scope: Scope,
    /// The section in hand; none for the function's.
    section: Option<usize>,
    /// The number of the statement in hand.
    number: usize,
}

/// A statement without its labels.
struct Line<'t> {
    text: &'t str,
    section: Option<usize>,
    /// The labels before it.
    labels: std::ops::Range<usize>,
}

impl Assembly {
    /// Appends the items of `inline` to `code`, or says what is wrong with it. A successor among its `operands` is a label
    /// by now.
    pub fn add_inline(
        &mut self,
        inline: &InlineAssembly,
        operands: &[Operand],
        target: &dyn Target,
        code: &mut Code,
    ) -> Assembled {
        let mut piece =
            Piece { assembly: self, target, own: Some(code), scope: Scope::default(), section: None, number: 0 };
        let text = piece.fill_template(inline, operands)?;
        piece.assemble(&text, inline.is_second_dialect)
    }

    /// The assembly `text` that stands outside any function.
    pub fn of_module(text: &str, target: &dyn Target) -> Assembled<Self> {
        let mut assembly = Self::default();
        let mut piece =
            Piece { assembly: &mut assembly, target, own: None, scope: Scope::default(), section: None, number: 0 };
        piece.section = piece.find_section(".text")?;
        piece.assemble(text, false).map(|()| assembly)
    }
}

impl Piece<'_> {
    fn assemble(&mut self, text: &str, mut is_second_dialect: bool) -> Assembled {
        let statements = statements::split(text, self.target.comment_marker());
        let statements = statements::repeat(&statements, |count| self.statement().number(count))?;
        for (number, line) in self.find_labels(&statements)?.into_iter().enumerate() {
            (self.number, self.section) = (number, line.section);
            for index in line.labels {
                self.assembly.definitions.labels[index].offset = self.offset();
                let label = self.assembly.definitions.labels[index].place.0;
                self.code().items.push(Item::Label(label));
            }
            let assignment = expression::split_name(line.text)
                .and_then(|(name, rest)| Some([name, rest.trim_start().strip_prefix('=')?]));
            match (head_and_rest(line.text).0, assignment) {
                ("", _) => {}
                (_, Some(sides)) => {
                    self.describe(".set", &sides).ok_or_else(|| format!("`{}` is not supported", line.text))?
                }
                (".intel_syntax", _) => is_second_dialect = true,
                (".att_syntax", _) => is_second_dialect = false,
                (name, _) if name.starts_with('.') => self.directive(line.text)?,
                _ if self.offset().is_some() => return Err(format!("`{}` is in a section of data", line.text)),
                _ => self.instruction(line.text, is_second_dialect)?,
            }
        }
        match self.assembly.sections.iter().any(|section| section.is_open) {
            true => Err("`.cfi_startproc` has no `.cfi_endproc`".into()),
            false => Ok(()),
        }
    }

    /// Follows the changes of section, and notes each label and which of them are exported.
    fn find_labels<'t>(&mut self, statements: &[&'t str]) -> Assembled<Vec<Line<'t>>> {
        let (mut lines, mut previous, mut stack) = (Vec::new(), self.section, Vec::new());
        for (number, &(mut text)) in statements.iter().enumerate() {
            let (first_label, section) = (self.assembly.definitions.labels.len(), self.section);
            self.number = number;
            while let Some((name, rest)) =
                expression::split_name(text).and_then(|(name, rest)| Some((name, rest.trim_start().strip_prefix(':')?)))
            {
                let label = self.code().new_label();
                self.define_label(name, label)?;
                text = rest.trim_start();
            }
            if text.split(|c| !expression::is_name_part(c)).any(|word| word == ".") {
                let label = self.code().new_label();
                self.define_label(".", label)?;
            }
            let (directive, rest) = head_and_rest(text);
            let change = match directive {
                ".text" | ".data" | ".bss" if rest.is_empty() => Some((self.find_section(directive)?, section)),
                ".section" | ".pushsection" => Some((self.find_section(rest)?, section)),
                ".previous" => Some((previous, section)),
                ".popsection" => Some(stack.pop().ok_or("`.popsection` has no `.pushsection`")?),
                _ => None,
            };
            stack.extend((directive == ".pushsection").then_some((section, previous)));
            (self.section, previous) = change.unwrap_or((section, previous));
            if let ".globl" | ".global" | ".weak" = directive {
                let names = statements::arguments(rest).into_iter().map(|name| name.trim_matches('"').to_owned());
                self.scope.weak.extend(names.clone().filter(|_| directive == ".weak"));
                self.scope.exported.extend(names);
            }
            let labels = first_label..self.assembly.definitions.labels.len();
            lines.push(Line { text: if change.is_some() { "" } else { text }, section, labels });
        }
        Ok(lines)
    }

    /// Gives a name to a `label` of the code in hand.
    fn define_label(&mut self, name: &str, label: u32) -> Assembled {
        let (labels, namesakes) =
            (&mut self.assembly.definitions.labels, self.scope.labels.entry(name.into()).or_default());
        let may_repeat = name == "." || name.parse::<u32>().is_ok();
        if !may_repeat && !namesakes.is_empty() {
            return Err(format!("the label `{name}` is defined twice"));
        }
        namesakes.push((self.number, labels.len() as u32));
        let neighbours =
            self.section.map_or(&mut self.assembly.own_labels, |it| &mut self.assembly.sections[it].labels);
        neighbours.push(labels.len());
        let name = (!may_repeat).then(|| name.into());
        labels.push(AssemblyLabel { name, section: self.section, place: CodePlace(label), offset: None });
        Ok(())
    }

    /// In a function, `.text` leads back to its own code.
    fn find_section(&mut self, arguments: &str) -> Assembled<Option<usize>> {
        let (request, sections) = (SectionRequest::parse(arguments)?, &mut self.assembly.sections);
        if self.own.is_some() && &*request.name == ".text" {
            return Ok(None);
        }
        let entry = self.assembly.section_numbers.entry((request.name.clone(), request.group.clone()));
        Ok(Some(*entry.or_insert_with(|| {
            let size = (!request.is_code()).then_some(0);
            sections.push(Section {
                request,
                code: Code::empty(self.target),
                labels: Vec::new(),
                size,
                is_open: false,
            });
            sections.len() - 1
        })))
    }

    fn code(&mut self) -> &mut Code {
        match self.section {
            Some(section) => &mut self.assembly.sections[section].code,
            None => self.own.as_mut().expect("assembly outside a function is always in a section"),
        }
    }

    /// The offset of the next byte, in a section of data.
    fn offset(&self) -> Option<u32> {
        self.assembly.sections[self.section?].size
    }

    fn advance(&mut self, bytes: u32) {
        if let Some(size) = self.section.and_then(|section| self.assembly.sections[section].size.as_mut()) {
            *size = size.saturating_add(bytes);
        }
    }

    fn statement(&self) -> Statement<'_> {
        let Self { scope, section, number, .. } = self;
        let labels = &self.assembly.definitions.labels;
        Statement { scope, labels, number: *number, section: *section, first_symbol: 0, offset: 0 }
    }
}
