//! The directives for data, symbols and unwinding.

use super::statements::{self, head_and_rest};
use super::{Assembled, Declaration, Piece, expression};
use crate::{CodePlace, DataField, Item, UnwindStep};

const LARGEST_ALIGNMENT: i64 = 1 << 16;

/// The most bytes of data that directives may repeat, in one function or module.
const MOST_REPEATED_BYTES: usize = 1 << 22;

/// These change nothing in an object. Every instruction that has a row is accepted anyway.
const IGNORED: [&str; 9] =
    [".arch", ".arch_extension", ".cpu", ".code64", ".file", ".ident", ".loc", ".addrsig", ".cfi_sections"];

impl Piece<'_> {
    pub(super) fn directive(&mut self, text: &str) -> Assembled {
        let (written, rest) = head_and_rest(text);
        let (name, arguments) = (self.target.directive_name(written), statements::arguments(rest));
        let is_done = match name {
            _ if IGNORED.contains(&name) => return Ok(()),
            ".byte" => self.integers(1, &arguments),
            ".short" | ".hword" | ".2byte" | ".value" => self.integers(2, &arguments),
            ".long" | ".int" | ".4byte" | ".inst" => self.integers(4, &arguments),
            ".quad" | ".xword" | ".8byte" => self.integers(8, &arguments),
            ".float" | ".single" => self.each(&arguments, |it| Some(it.parse::<f32>().ok()?.to_le_bytes().into())),
            ".double" => self.each(&arguments, |it| Some(it.parse::<f64>().ok()?.to_le_bytes().into())),
            ".ascii" => self.each(&arguments, statements::string),
            ".asciz" | ".string" => self.each(&arguments, |it| Some([statements::string(it)?, vec![0]].concat())),
            ".zero" | ".skip" | ".space" | ".fill" => self.fill(name, &arguments),
            ".p2align" | ".balign" => {
                let refusal = || format!("`{text}` is no alignment up to {LARGEST_ALIGNMENT} bytes");
                return self.align(name, &arguments).ok_or_else(refusal);
            }
            ".globl" | ".global" => self.declare(&arguments, Declaration::Global),
            ".weak" => self.declare(&arguments, Declaration::Weak),
            ".hidden" => self.declare(&arguments, Declaration::Hidden),
            ".protected" => self.declare(&arguments, Declaration::Protected),
            ".type" | ".size" | ".symver" | ".set" | ".equ" => self.describe(name, &arguments),
            _ if name.starts_with(".cfi_") => self.unwind(&name[".cfi_".len()..], &arguments),
            _ => return Err(format!("the directive `{name}` is not supported")),
        };
        is_done.ok_or_else(|| format!("`{written}` is not supported with `{rest}`"))
    }

    fn bytes(&mut self, bytes: impl IntoIterator<Item = u8>) {
        let before = self.code().items.len();
        self.code().items.extend(bytes.into_iter().map(Item::Byte));
        let count = self.code().items.len() - before;
        self.advance(count as u32);
    }

    fn each(&mut self, arguments: &[&str], bytes: impl Fn(&str) -> Option<Vec<u8>>) -> Option<()> {
        arguments.iter().try_for_each(|argument| bytes(argument).map(|bytes| self.bytes(bytes)))
    }

    fn integers(&mut self, size: u8, arguments: &[&str]) -> Option<()> {
        for (offset, argument) in (0..).step_by(size.into()).zip(arguments) {
            let statement = super::Statement { offset, ..self.statement() };
            let value = statement.expression(argument)?;
            if let Some(number) = value.number() {
                self.bytes(number.to_le_bytes().into_iter().take(size.into()));
                continue;
            }
            let target = if value.base.is_some() { value.target? } else { statement.as_linked(value.target?) };
            let code = self.code();
            let (label, index) = (code.new_label(), code.fields.len() as u32);
            let (target, base) = (code.symbols.push(target), value.base.map(|base| code.symbols.push(base)));
            code.fields.push(DataField { place: CodePlace(label), size, target, base, addend: value.addend });
            code.items.extend([Item::Label(label), Item::Field(index)]);
            self.advance(size.into());
        }
        Some(())
    }

    /// The number that is the argument with this index, or `default` if there is none.
    fn argument(&self, arguments: &[&str], index: usize, default: Option<i64>) -> Option<i64> {
        arguments.get(index).filter(|it| !it.is_empty()).map_or(default, |it| self.statement().number(it))
    }

    fn fill(&mut self, name: &str, arguments: &[&str]) -> Option<()> {
        let argument = |index, default| self.argument(arguments, index, default);
        let (size, value) = match name {
            ".fill" => (argument(1, Some(1)).filter(|size| (1..=8).contains(size))? as usize, argument(2, Some(0))?),
            _ => (1, argument(1, Some(0))?),
        };
        let count = usize::try_from(argument(0, None)?).ok()?;
        self.repeat(&u64::from(value as u32).to_le_bytes()[..size], count)
    }

    fn repeat(&mut self, pattern: &[u8], count: usize) -> Option<()> {
        let length = count.checked_mul(pattern.len())?;
        let total = self.assembly.repeated_bytes.checked_add(length);
        self.assembly.repeated_bytes = total.filter(|&total| total <= MOST_REPEATED_BYTES)?;
        self.bytes(pattern.iter().copied().cycle().take(length));
        Some(())
    }

    /// Code is padded with instructions that do nothing, whatever filler and limit the directive names.
    fn align(&mut self, name: &str, arguments: &[&str]) -> Option<()> {
        let first = self.argument(arguments, 0, None)?;
        let bytes = if name == ".balign" { first } else { 1 << first.clamp(0, 62) };
        let bytes = Some(bytes).filter(|it| (1..=LARGEST_ALIGNMENT).contains(it) && it.count_ones() == 1)? as u32;
        if let Some(offset) = self.offset() {
            self.repeat(&[self.argument(arguments, 1, Some(0))? as u8], (offset.wrapping_neg() % bytes) as usize)?;
        }
        self.code().items.push(Item::Align(bytes));
        Some(())
    }

    fn declare(&mut self, names: &[&str], declaration: Declaration) -> Option<()> {
        for name in names {
            let (name, "") = expression::split_name(name)? else { return None };
            self.assembly.definitions.declarations.push((name.into(), declaration.clone()));
        }
        Some(())
    }

    /// The directives that take a symbol and one thing to say of it.
    pub(super) fn describe(&mut self, directive: &str, arguments: &[&str]) -> Option<()> {
        let &[name, text] = arguments else { return None };
        let declaration = match (directive, text.trim_matches(['@', '%', '#', '"'])) {
            (".type", "function" | "STT_FUNC") => Declaration::Function,
            (".type", "object" | "STT_OBJECT") => Declaration::Object,
            (".type", "gnu_indirect_function" | "STT_GNU_IFUNC") => Declaration::Indirect,
            (".type", kind) => return ["notype", "tls_object"].contains(&kind).then_some(()),
            (".size", _) => Declaration::Size(self.statement().expression(text)?),
            (".symver", _) if text.contains('\0') => return None,
            (".symver", _) => Declaration::Version(text.trim_matches('"').into()),
            _ => match self.statement().expression(text)? {
                value if value.target.is_some() && value.base.is_none() => Declaration::Alias(value),
                value => {
                    self.scope.values.insert(name.into(), value);
                    return Some(());
                }
            },
        };
        self.declare(&[name], declaration)
    }

    fn unwind(&mut self, name: &str, arguments: &[&str]) -> Option<()> {
        let number = |index| i32::try_from(self.argument(arguments, index, None)?).ok();
        let register = || {
            let named = self.target.dwarf_register(arguments.first()?.trim_start_matches('%'));
            named.or_else(|| number(0)?.try_into().ok())
        };
        let step = match name {
            "startproc" if arguments.is_empty() => UnwindStep::Open,
            "endproc" => UnwindStep::Close,
            "def_cfa" => UnwindStep::FrameAddress(register()?, number(1)?),
            "def_cfa_register" => UnwindStep::FrameRegister(register()?),
            "def_cfa_offset" => UnwindStep::FrameOffset(number(0)?),
            "adjust_cfa_offset" => UnwindStep::AddToFrameOffset(number(0)?),
            "offset" => UnwindStep::Saved(register()?, number(1)?),
            "rel_offset" => UnwindStep::SavedFromRegister(register()?, number(1)?),
            "restore" => UnwindStep::Restored(register()?),
            "undefined" => UnwindStep::Lost(register()?),
            "remember_state" => UnwindStep::Remember,
            "restore_state" => UnwindStep::Recall,
            "negate_ra_state" => UnwindStep::ToggleSignedReturn,
            _ => return None,
        };
        let is_boundary = matches!(step, UnwindStep::Open | UnwindStep::Close);
        match self.section.map(|section| &mut self.assembly.sections[section]) {
            Some(section) if section.size.is_none() && section.is_open != (step == UnwindStep::Open) => {
                section.is_open ^= is_boundary;
            }
            None if !is_boundary => {}
            _ => return None,
        }
        self.code().unwind(step);
        Some(())
    }
}
