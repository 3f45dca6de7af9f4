//! Metadata.

use crate::source::Position;

/// A reference to metadata: the place where the text has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Metadata(pub(crate) Position);

impl Metadata {
    #[inline]
    pub(crate) fn at(position: Position) -> Option<Self> {
        (position != Position::NONE).then_some(Self(position))
    }
}

#[derive(Debug, Default)]
pub(crate) struct MetadataIndex {}
