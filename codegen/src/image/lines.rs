//! The source line of each stretch of code, from the `!dbg` of the instruction that it came from.

use rustc_hash::FxHashMap;
use seldag_ir::{self as ir, Local, Metadata};
use seldag_machine::{AssemblyHole, CompiledFunction};

use super::Builder;

/// A place in a source file, which is named by its metadata or by its index in the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<File> {
    pub file: File,
    pub line: u32,
    pub column: u32,
}

/// Decodes lines, and remembers the file of each scope.
#[derive(Debug, Default)]
pub struct LineReader {
    files: FxHashMap<Metadata, Option<Metadata>>,
}

impl LineReader {
    /// Whether the module asks for the lines of a function.
    pub fn is_wanted(function: &ir::Function<'_>) -> bool {
        function.module.attachment(function.id, "dbg").is_some()
    }

    /// The line of the function's entry, and then that of each origin in `code` where it differs from the last.
    pub(super) fn read(&mut self, function: &ir::Function<'_>, code: &CompiledFunction) -> Vec<Option<Line<Metadata>>> {
        let module = function.module;
        let Some(subprogram) = module.attachment(function.id, "dbg") else { return Vec::new() };
        self.files.clear();
        let mut line_in = |scope, line, column| {
            let find = || Some(module.resolve(module.metadata_field(scope, "file")?));
            Some(Line { file: (*self.files.entry(scope).or_insert_with(find))?, line, column })
        };
        let number = |field| module.metadata_int(module.metadata_field(subprogram, field)?);
        let mut last = line_in(subprogram, number("scopeLine").or_else(|| number("line")).unwrap_or(0) as u32, 0);
        let mut lines = vec![last];
        let in_text = code.assembly.holes.iter().filter_map(|&(_, hole)| match hole {
            AssemblyHole::Origin(origin) => Some(origin),
            _ => None,
        });
        for origin in code.origins.iter().map(|&(_, origin)| origin).chain(in_text) {
            let node =
                ((origin as usize) < function.local_count()).then(|| function.debug_location(Local::from_u32(origin)));
            let location = node.flatten().and_then(|node| module.debug_location(node)).filter(|it| it.line != 0);
            let line = location.and_then(|it| line_in(it.scope, it.line, it.column)).filter(|&it| Some(it) != last);
            last = line.or(last);
            lines.push(line);
        }
        lines
    }
}

impl Builder<'_> {
    pub(super) fn number_file(&mut self, line: Line<Metadata>) -> Option<Line<usize>> {
        let (module, files) = (self.image.module, &mut self.image.files);
        let file = self.files.entry(line.file).or_insert_with(|| {
            let file = module.debug_file(line.file)?;
            // DWARF ends its strings with a zero, and an empty one ends a list.
            if file.name.is_empty() || file.name.contains(&0) || file.directory.contains(&0) {
                return None;
            }
            files.push(file);
            Some(files.len() - 1)
        });
        Some(Line { file: (*file)?, line: line.line, column: line.column })
    }
}
