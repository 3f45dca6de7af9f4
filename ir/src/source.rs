//! The text that a module came from, places in it, and errors that show those places.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// A module's text and the name that errors give it.
#[derive(Default)]
pub struct Source {
    pub(crate) name: String,
    /// The text, unless it has another `owner`.
    pub(crate) own: Vec<u8>,
    owner: Option<Box<dyn AsRef<[u8]> + Send + Sync>>,
    /// Where the text starts, after any byte-order mark.
    start: usize,
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A byte offset in a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position(pub(crate) u32);

impl Position {
    /// The position of what has no text.
    pub const NONE: Self = Self(u32::MAX);

    pub(crate) fn offset(self) -> usize {
        self.0 as usize
    }
}

impl Default for Position {
    fn default() -> Self {
        Self::NONE
    }
}

/// How many bytes of a long line an error keeps on each side of its place.
const CONTEXT_BYTES: usize = 400;
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

impl Source {
    /// Takes the text of a module. `name` is what errors call it, usually a path.
    pub fn new(name: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        Self::in_place(name, text.into())
    }

    /// The same without a copy, for text that something else owns, such as a mapped file.
    pub fn in_place(name: impl Into<String>, owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let start = if owner.as_ref().starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Self { name: name.into(), own: Vec::new(), owner: Some(Box::new(owner)), start }
    }

    #[inline]
    pub(crate) fn text(&self) -> &[u8] {
        self.owner.as_deref().map_or(&self.own, |owner| &owner.as_ref()[self.start..])
    }

    /// What errors call this text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// An error that points at `position`.
    #[cold]
    pub fn error(&self, position: Position, message: impl Into<String>) -> Error {
        let location = (position != Position::NONE).then(|| self.locate(position));
        Error(Box::new(Report { message: message.into(), location, mark: None }))
    }

    /// The line of each of `positions`, from 1, found in one pass over the text. They must not fall.
    pub fn lines_of(&self, positions: impl Iterator<Item = Position>) -> impl Iterator<Item = Option<usize>> {
        let (mut done, mut line) = (0, 1);
        positions.map(move |position| {
            line += memchr::memchr_iter(b'\n', self.text().get(done..position.offset())?).count();
            done = position.offset();
            Some(line)
        })
    }

    fn locate(&self, position: Position) -> Location {
        let (before, after) = self.text().split_at(position.offset().min(self.text().trim_ascii_end().len()));
        let line_before = &before[memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1)..];
        let line_after = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let head = String::from_utf8_lossy(&line_before[line_before.len().saturating_sub(CONTEXT_BYTES)..]);
        let tail = String::from_utf8_lossy(&line_after[..line_after.len().min(CONTEXT_BYTES)]);
        let token = tail.char_indices().skip(1).find(|(_, c)| c.is_whitespace() || ",()[]{}<>".contains(*c));
        Location {
            file: self.name.clone(),
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column: String::from_utf8_lossy(line_before).chars().count() + 1,
            highlight: head.len()..head.len() + token.map_or(tail.len(), |(end, _)| end),
            excerpt: format!("{head}{tail}"),
        }
    }
}

/// Where in the text an [`Error`] lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The name of the source.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    excerpt: String,
    highlight: Range<usize>,
}

#[derive(Clone, PartialEq, Eq)]
struct Report {
    message: String,
    location: Option<Location>,
    mark: Option<u32>,
}

/// Input that is refused: the cause and, for text, the place. `Display` shows both, with the source line.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<Report>);

/// The result of anything that can refuse its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error that has no place in a text.
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Report { message: message.into(), location: None, mark: None }))
    }

    /// An error in what a builder was told under a mark.
    #[cold]
    pub(crate) fn marked(message: String, mark: u32) -> Self {
        Self(Box::new(Report { message, location: None, mark: Some(mark) }))
    }

    /// For an error in a built module: what its front end had given to [`ModuleBuilder::mark`](crate::ModuleBuilder::mark).
    pub fn mark(&self) -> Option<u32> {
        self.0.mark
    }

    /// The cause alone.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place, if there is one.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut group = Group::with_title(Level::ERROR.primary_title(self.message()));
        if let Some(location) = self.location() {
            let snippet = Snippet::source(&location.excerpt).path(&location.file).line_start(location.line);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(location.highlight.clone())));
        }
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

/// The same as `Display`, so that `unwrap` and `main` show the source line.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
