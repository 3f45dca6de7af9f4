//! Metadata, which stays text until something asks for it.
//!
//! Parsing finds where each node lies, and checks that brackets match and that every node named exists. What a node
//! says is decoded on demand, and one that does not say what is asked gives `None`: metadata never changes what code
//! means.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::parse::Scanner;
use crate::{Flags, Function, GlobalId, Local, Module, Position};

/// A node, a string or a constant in metadata, or a reference to a node: the place where the text has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Metadata(pub(crate) Position);

impl Metadata {
    #[inline]
    pub(crate) fn at(position: Position) -> Option<Self> {
        (position != Position::NONE).then_some(Self(position))
    }
}

impl Flags {
    /// What an instruction has if a node is attached to it as `!name`.
    #[inline]
    pub(crate) fn of_attachment(name: &[u8]) -> Self {
        match name {
            b"prof" => Self::PROFILED,
            b"nontemporal" => Self::NONTEMPORAL,
            b"invariant.load" => Self::INVARIANT_LOAD,
            b"unpredictable" => Self::UNPREDICTABLE,
            _ => Self::empty(),
        }
    }
}

/// Where the numbered nodes and the named lists are.
#[derive(Debug, Default)]
pub(crate) struct MetadataIndex {
    dense: Vec<Position>,
    sparse: FxHashMap<u32, Position>,
    pub named: Vec<Position>,
}

impl MetadataIndex {
    #[inline]
    pub fn node(&self, number: u32) -> Option<Position> {
        match self.dense.get(number as usize) {
            Some(&position) => (position != Position::NONE).then_some(position),
            None if self.sparse.is_empty() => None,
            None => self.sparse.get(&number).copied(),
        }
    }

    /// Says whether the number was free. Numbers from `dense_limit` on are hashed.
    pub fn define(&mut self, number: u32, node: Position, dense_limit: usize) -> bool {
        let index = number as usize;
        if index >= dense_limit {
            return self.sparse.insert(number, node).is_none();
        }
        if index >= self.dense.len() {
            self.dense.resize(index + 1, Position::NONE);
        }
        std::mem::replace(&mut self.dense[index], node) == Position::NONE
    }

    /// All nodes, by rising number.
    pub fn nodes(&self) -> impl Iterator<Item = (u32, Position)> {
        let mut sparse: Vec<_> = self.sparse.iter().map(|(&number, &node)| (number, node)).collect();
        sparse.sort_unstable();
        (0..).zip(self.dense.iter().copied()).filter(|&(_, node)| node != Position::NONE).chain(sparse)
    }
}

/// A place in the program that the IR was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugLocation {
    /// The line, or 0 for none.
    pub line: u32,
    /// The column, or 0 for none.
    pub column: u32,
    /// The enclosing scope, the same `Metadata` for all places in it. See [`Module::debug_file`].
    pub scope: Metadata,
}

/// A source file of the program that the IR was made from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DebugFile<'a> {
    /// The directory that a relative `name` starts from.
    pub directory: Cow<'a, [u8]>,
    /// Its path.
    pub name: Cow<'a, [u8]>,
}

/// Passes over one item of a list, up to the comma or bracket that ends it.
pub(crate) fn skip_item(scanner: &mut Scanner<'_>) -> Option<()> {
    let mut depth = 0u32;
    loop {
        match scanner.peek() {
            b',' | b')' | b'}' if depth == 0 => return Some(()),
            b'(' | b'{' => scanner.skip_brackets(|_, _| true).ok()?,
            b'"' => drop(scanner.raw_string().ok()?),
            _ if scanner.is_at_end() => return None,
            byte => {
                depth = depth.checked_add_signed(
                    i32::from(matches!(byte, b'[' | b'<')) - i32::from(matches!(byte, b']' | b'>')),
                )?;
                scanner.advance(scanner.peek_word().len().max(1));
            }
        }
    }
}

/// Takes the `!name !node` of an attachment.
pub(crate) fn next_attachment<'a>(scanner: &mut Scanner<'a>) -> Option<(&'a [u8], Metadata)> {
    let name = scanner.metadata_name().ok()?;
    let node = Metadata(scanner.position());
    scanner.skip_metadata(|_, _| true).ok()?;
    Some((name, node))
}

impl Module {
    pub(crate) fn scanner(&self, position: Position) -> Scanner<'_> {
        Scanner::new(&self.source, position)
    }

    /// Follows a reference such as `!12`, so that all references to one node give the same `Metadata`.
    pub fn resolve(&self, metadata: Metadata) -> Metadata {
        let mut scanner = self.scanner(metadata.0);
        if scanner.eat(b'!') && scanner.peek().is_ascii_digit() {
            return scanner.unsigned().ok().and_then(|number| self.metadata.node(number)).map_or(metadata, Metadata);
        }
        metadata
    }

    /// The items of a node, each with its field's name, which is empty in a plain `!{…}`.
    pub fn metadata_items(&self, node: Metadata) -> impl Iterator<Item = (&[u8], Metadata)> {
        let mut scanner = self.scanner(self.resolve(node).0);
        scanner.eat_word(b"distinct");
        let mut more = scanner.eat(b'!');
        scanner.advance(scanner.peek_word().len());
        more &= (scanner.eat(b'(') || scanner.eat(b'{')) && !matches!(scanner.peek(), b')' | b'}');
        std::iter::from_fn(move || {
            if !more {
                return None;
            }
            let word = scanner.peek_word();
            let name = if scanner.rest().get(word.len()) == Some(&b':') { word } else { &[] };
            scanner.advance(name.len() + usize::from(!name.is_empty()));
            let item = Metadata(scanner.position());
            more = skip_item(&mut scanner).is_some() && scanner.eat(b',');
            Some((name, item))
        })
    }

    /// A field of a specialised node, such as the `name` of a `DISubprogram`.
    pub fn metadata_field(&self, node: Metadata, field: &str) -> Option<Metadata> {
        self.metadata_items(node).find(|(name, _)| *name == field.as_bytes()).map(|(_, item)| item)
    }

    /// The bytes of `!"text"`, or of a field's `"text"`.
    pub fn metadata_string(&self, metadata: Metadata) -> Option<Cow<'_, [u8]>> {
        let mut scanner = self.scanner(metadata.0);
        scanner.eat(b'!');
        (scanner.peek() == b'"').then(|| scanner.string().ok())?
    }

    /// The keyword that is a field's value, such as `DW_LANG_C11`.
    pub fn metadata_keyword(&self, metadata: Metadata) -> &str {
        str::from_utf8(self.scanner(metadata.0).peek_word()).unwrap_or_default()
    }

    /// The number in `i32 7`, or in a field's `7`. A negative one is taken modulo its type's width.
    pub fn metadata_int(&self, metadata: Metadata) -> Option<u64> {
        let mut scanner = self.scanner(metadata.0);
        let bits = if scanner.eat(b'i') { scanner.unsigned().ok().filter(|bits| (1..=64).contains(bits))? } else { 64 };
        let negative = scanner.eat(b'-');
        let number: u64 = scanner.peek().is_ascii_digit().then(|| scanner.unsigned().ok())??;
        Some(crate::constants::truncate(if negative { number.wrapping_neg() } else { number }, bits))
    }

    /// The items of named metadata such as `llvm.dbg.cu`.
    pub fn named_metadata<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Metadata> + 'a {
        let lists = self.metadata.named.iter().filter_map(move |&position| {
            let mut scanner = self.scanner(position);
            (scanner.metadata_name().ok()? == name.as_bytes() && scanner.eat(b'='))
                .then(|| Metadata(scanner.position()))
        });
        lists.flat_map(|list| self.metadata_items(list).map(|(_, item)| item))
    }

    /// The key and value of each module flag.
    pub fn flags(&self) -> impl Iterator<Item = (Cow<'_, [u8]>, Metadata)> {
        self.named_metadata("llvm.module.flags").filter_map(|flag| {
            let mut items = self.metadata_items(flag).skip(1).map(|(_, item)| item);
            Some((self.metadata_string(items.next()?)?, items.next()?))
        })
    }

    /// An error that points at metadata.
    #[cold]
    pub fn metadata_error(&self, metadata: Metadata, message: impl Into<String>) -> crate::Error {
        self.source.error(metadata.0, message)
    }

    /// The value of a module flag that is a number.
    pub fn flag(&self, key: &str) -> Option<u64> {
        self.metadata_int(self.flags().find(|(other, _)| **other == *key.as_bytes())?.1)
    }

    /// The node that is attached to a global as `!name`.
    pub fn attachment(&self, global: GlobalId, name: &str) -> Option<Metadata> {
        let mut attachments = self[global].attachments.iter().filter_map(|&at| next_attachment(&mut self.scanner(at)));
        attachments.find(|(other, _)| *other == name.as_bytes()).map(|(_, node)| node)
    }

    /// What a `DILocation` says.
    pub fn debug_location(&self, node: Metadata) -> Option<DebugLocation> {
        let (mut line, mut column, mut scope) = (0, 0, None);
        // Nearly every instruction has one, so each number is read once and not skipped first.
        let mut scanner = self.scanner(self.resolve(node).0);
        scanner.eat_word(b"distinct");
        let mut more = scanner.eat(b'!') && scanner.eat_word(b"DILocation") && scanner.eat(b'(');
        while more {
            let name = scanner.peek_word();
            scanner.advance(name.len());
            scanner.eat(b':').then_some(())?;
            match name {
                b"line" => line = scanner.unsigned().ok()?,
                b"column" => column = scanner.unsigned().ok()?,
                b"scope" => {
                    scope = Some(self.resolve(Metadata(scanner.position())));
                    skip_item(&mut scanner)?;
                }
                _ => skip_item(&mut scanner)?,
            }
            more = scanner.eat(b',');
        }
        Some(DebugLocation { line, column, scope: scope? })
    }

    /// The file of a scope or of a compile unit.
    pub fn debug_file(&self, scope: Metadata) -> Option<DebugFile<'_>> {
        let file = self.metadata_field(scope, "file").unwrap_or(scope);
        let string = |field| self.metadata_string(self.metadata_field(file, field)?);
        Some(DebugFile { name: string("filename")?, directory: string("directory").unwrap_or_default() })
    }

    /// The name of a variable, a label or a subprogram.
    pub fn debug_name(&self, node: Metadata) -> Option<String> {
        Some(String::from_utf8_lossy(&self.metadata_string(self.metadata_field(node, "name")?)?).into_owned())
    }
}

impl Function<'_> {
    /// The node that is attached to an instruction as `!name`.
    pub fn attachment(&self, local: Local, name: &str) -> Option<Metadata> {
        let mut scanner = self.module.scanner(self.origin(local).attachments);
        let mut attachments = std::iter::from_fn(|| scanner.eat(b',').then(|| next_attachment(&mut scanner))?);
        attachments.find(|(other, _)| *other == name.as_bytes()).map(|(_, node)| node)
    }

    /// The weight that `!prof` gives each successor of a terminator, or each arm of a `select`.
    pub fn branch_weights(&self, local: Local) -> Option<Vec<u32>> {
        let (instruction, module) = (self.instruction(local), self.module);
        if !instruction.flags.contains(Flags::PROFILED) {
            return None;
        }
        let mut items = module.metadata_items(self.attachment(local, "prof")?).map(|(_, item)| item);
        if *module.metadata_string(items.next()?)? != *b"branch_weights" {
            return None;
        }
        let weights: Vec<u32> = items.filter_map(|item| u32::try_from(module.metadata_int(item)?).ok()).collect();
        let arms = if instruction.opcode.is_terminator() { self.successors(self.block_of(local)).len() } else { 2 };
        (weights.len() == arms).then_some(weights)
    }
}
