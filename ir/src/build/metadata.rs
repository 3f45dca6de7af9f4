//! Metadata, and the source lines and branch weights that are made of it.
//!
//! Metadata is text in any module, so a built module's source is just the metadata that it has been given.

use std::fmt::{self, Display};
use std::io::Write;

use super::{FunctionBuilder, ModuleBuilder};
use crate::parse::Scanner;
use crate::print::quoted;
use crate::{Constant, Flags, GlobalId, Metadata, Position, Result, Type, Value};

/// A numbered node of metadata. It displays as a reference, such as `!3`, for the text of later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(u32);

impl Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "!{}", self.0)
    }
}

/// A source file of the program that a module is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceFile {
    file: Node,
    unit: Node,
}

/// Ends each piece of text, so that nothing reads on into the next.
const END: u8 = b'^';

impl ModuleBuilder {
    /// Adds to the module's source.
    pub(super) fn add_text(&mut self, text: impl Display) -> Position {
        let source = &mut self.module.source.own;
        let start = Position(source.len() as u32);
        writeln!(source, "{text} {}", char::from(END)).expect("a vector takes any bytes");
        start
    }

    /// Adds text that is what `prefix` reads and then one item of metadata, which names only nodes that exist.
    #[track_caller]
    fn add_checked(&mut self, text: impl Display, prefix: impl FnOnce(&mut Scanner<'_>) -> Result<()>) -> Position {
        let start = self.add_text(text);
        let (mut scanner, count) = (self.module.scanner(start), self.node_count);
        let read = prefix(&mut scanner).and_then(|()| scanner.skip_metadata(|number, _| number < count));
        match read.map(|()| scanner.eat(END) && scanner.is_at_end()) {
            Ok(is_all) => _ = self.mistake.require(is_all, "something follows the metadata"),
            Err(error) => self.mistake.note(error.message()),
        }
        start
    }

    /// A node, from its text: `!{i32 1, !"two"}`, `distinct !DISubprogram(...)` or the like. The nodes are numbered from
    /// 0, and one can name itself and those before it.
    #[track_caller]
    pub fn metadata(&mut self, text: impl Display) -> Node {
        let number = self.node_count;
        self.node_count += 1;
        let start = self.add_checked(text, |scanner| {
            scanner.eat_word(b"distinct");
            scanner.expect_metadata_node()
        });
        self.module.metadata.define(number, start, usize::MAX);
        Node(number)
    }

    /// Adds a node to a named list, such as `llvm.module.flags`.
    #[track_caller]
    pub fn add_to_named_metadata(&mut self, name: &str, node: Node) {
        let start = self.add_checked(format_args!("!{name} = !{{{node}}}"), |scanner| {
            scanner.metadata_name().and_then(|_| scanner.expect(b'='))
        });
        self.module.metadata.named.push(start);
    }

    /// Attaches a node to a global as `!name`.
    #[track_caller]
    pub fn attach(&mut self, global: GlobalId, name: &str, node: Node) {
        let start = self.add_checked(format_args!("!{name} {node}"), |scanner| scanner.metadata_name().map(drop));
        if let Some(global) = self.global(global) {
            global.attachments.push(start);
        }
    }

    /// Names a file for [`FunctionBuilder::describe`]. A relative path starts from where the debugger runs.
    #[track_caller]
    pub fn source_file(&mut self, path: &str) -> SourceFile {
        if self.module.flag("Debug Info Version").is_none() {
            let version = self.metadata("!{i32 2, !\"Debug Info Version\", i32 3}");
            self.add_to_named_metadata("llvm.module.flags", version);
        }
        let file = self.metadata(format_args!("!DIFile(filename: {}, directory: \"\")", quoted(path.as_bytes())));
        let unit = self.metadata(format_args!(
            "distinct !DICompileUnit(language: DW_LANG_C, file: {file}, emissionKind: LineTablesOnly)"
        ));
        self.add_to_named_metadata("llvm.dbg.cu", unit);
        SourceFile { file, unit }
    }
}

impl FunctionBuilder<'_> {
    /// Says where the function starts in its source, so that debuggers show its lines.
    #[track_caller]
    pub fn describe(&mut self, source: SourceFile, line: u32) {
        self.require(self.subprogram.is_none(), "the function has already been described");
        let (Some(function), SourceFile { file, unit }) = (self.function, source) else { return };
        let name = self.parent.module[function].name.clone();
        let node = self.parent.metadata(format_args!(
            "distinct !DISubprogram(name: {}, file: {file}, line: {line}, type: !DISubroutineType(types: !{{}}), \
             spFlags: DISPFlagDefinition, unit: {unit})",
            quoted(name.as_bytes())
        ));
        self.parent.attach(function, "dbg", node);
        self.subprogram = Some(node);
        self.set_line(line, 0);
    }

    /// Gives the instructions from now on a place in the file that the function was [described](Self::describe) with.
    /// Lines and columns count from 1, and 0 is none.
    #[track_caller]
    pub fn set_line(&mut self, line: u32, column: u16) {
        let Some(scope) = self.subprogram else {
            return self.parent.mistake.note("a function must be described before it can have lines");
        };
        const KEY: &str = ", !dbg ";
        let start =
            self.parent.add_text(format_args!("{KEY}!DILocation(line: {line}, column: {column}, scope: {scope})"));
        (self.origin.attachments, self.origin.debug_location) = (start, Position(start.0 + KEY.len() as u32));
    }

    /// Attaches a node as `!name` to the instruction that was made last.
    #[track_caller]
    pub fn attach(&mut self, name: &str, node: Node) {
        let Some(last) = self.body.locals.len().checked_sub(1).filter(|&it| it >= self.body.argument_count as usize)
        else {
            return self.parent.mistake.note("there is no instruction yet");
        };
        let earlier = self.parent.module.scanner(self.body.origins[last].attachments);
        let length = earlier.rest().iter().position(|&byte| byte == END).unwrap_or(0);
        let earlier = String::from_utf8_lossy(&earlier.rest()[..length]).into_owned();
        let (origin, mut place) = (&mut self.body.origins[last], Position::NONE);
        origin.attachments = self.parent.add_checked(format_args!("{earlier}, !{name} {node}"), |scanner| {
            scanner.advance(earlier.len());
            scanner.expect(b',')?;
            scanner.metadata_name().map(|_| place = scanner.position())
        });
        if name == "dbg" {
            origin.debug_location = place;
        }
        self.body.locals[last].instruction.flags |= Flags::of_attachment(name.as_bytes());
    }

    /// Says how often, compared with one another, the branch or switch that was made last goes to each of its blocks. A
    /// switch's default is the first.
    #[track_caller]
    pub fn weigh(&mut self, weights: &[u32]) {
        let last = self.body.locals.last().filter(|last| last.instruction.opcode.is_terminator());
        let is_fit = last.is_some_and(|last| self.body.successors(last.block).len() == weights.len());
        self.require(is_fit, "weights must follow a terminator, one for each of its blocks");
        let weights: String = weights.iter().map(|weight| format!(", i32 {weight}")).collect();
        let node = self.parent.metadata(format_args!("!{{!\"branch_weights\"{weights}}}"));
        self.attach("prof", node);
    }

    /// An argument of the type `metadata`, for an intrinsic: a [`Node`], or a string such as `!"round.dynamic"`.
    #[track_caller]
    pub fn metadata_argument(&mut self, text: impl Display) -> Value {
        let start = self.parent.add_checked(text, |_| Ok(()));
        self.body.constants.intern(Type::METADATA, Constant::Metadata(Metadata(start)))
    }
}
