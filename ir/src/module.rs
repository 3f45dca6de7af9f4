//! A module: its globals, and the tables that they and the bodies share.

use std::hash::BuildHasher;
use std::ops::Index;
use std::sync::atomic::{AtomicU64, Ordering};

use cranelift_entity::PrimaryMap;
use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Protection;
use crate::attributes::{AttributeSet, AttributeTable, Attributes};
use crate::body::Body;
use crate::cfg::Cfg;
use crate::constants::Constants;
use crate::global::{BlockAddress, BlockAddressId, Comdat, ComdatId, Global, GlobalId};
use crate::metadata::MetadataIndex;
use crate::parse::Identifier;
use crate::source::{Error, Position, Source};
use crate::types::{Type, Types};

/// A verified module. Index it with a [`GlobalId`], an [`AttributeSet`], a [`ComdatId`] or a [`BlockAddressId`].
#[derive(Debug, Default)]
pub struct Module {
    identity: ModuleIdentity,
    pub(crate) source: Source,
    pub(crate) source_filename: Option<Box<str>>,
    pub(crate) triple: Option<Box<str>>,
    pub(crate) data_layout: Option<Box<str>>,
    pub(crate) asm: String,
    pub(crate) protection: std::sync::OnceLock<Protection>,
    pub(crate) asm_position: Option<Position>,
    pub(crate) types: Types,
    pub(crate) constants: Constants,
    pub(crate) attributes: AttributeTable,
    pub(crate) metadata: MetadataIndex,
    pub(crate) comdats: PrimaryMap<ComdatId, Comdat>,
    pub(crate) block_addresses: PrimaryMap<BlockAddressId, BlockAddress>,
    pub(crate) block_address_names: FxHashMap<(GlobalId, Box<[u8]>), BlockAddressId>,
    /// In the order of first mention.
    pub(crate) globals: PrimaryMap<GlobalId, Global>,
    /// In the order of the text.
    pub(crate) order: Vec<GlobalId>,
    pub(crate) global_names: HashTable<GlobalId>,
    pub(crate) type_names: FxHashMap<Box<[u8]>, Type>,
    pub(crate) named_structs: Vec<Type>,
    /// The bodies that a builder made.
    pub(crate) built: FxHashMap<GlobalId, Box<(Body, Cfg)>>,
    pub(crate) attribute_groups: FxHashMap<u32, Attributes>,
}

/// Tells a module from every other, so that what is remembered of its types and attributes is not used for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModuleIdentity(u64);

/// A new one.
impl Default for ModuleIdentity {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Module {
    /// What tells it from every other module.
    #[inline]
    pub fn identity(&self) -> ModuleIdentity {
        self.identity
    }

    /// The text that the module was read from.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// `source_filename`
    pub fn source_filename(&self) -> Option<&str> {
        self.source_filename.as_deref()
    }

    /// `target triple`
    pub fn triple(&self) -> Option<&str> {
        self.triple.as_deref()
    }

    /// The checks of control flow that its flags ask of all functions.
    pub fn protection(&self) -> Protection {
        *self.protection.get_or_init(|| Protection::of(self))
    }

    /// The lines of `module asm`, each ended by a newline.
    pub fn asm(&self) -> &str {
        &self.asm
    }

    /// The types and their sizes.
    #[inline]
    pub fn types(&self) -> &Types {
        &self.types
    }

    /// The constants that globals use.
    #[inline]
    pub fn constants(&self) -> &Constants {
        &self.constants
    }

    /// One more than the largest [`GlobalId`].
    pub fn global_count(&self) -> usize {
        self.globals.len()
    }

    /// All globals, in the order of the text.
    pub fn globals(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        self.order.iter().map(|&id| (id, &self.globals[id]))
    }

    /// The functions that have a body, in the order of the text.
    pub fn definitions(&self) -> impl Iterator<Item = GlobalId> {
        self.globals()
            .filter(|(_, global)| global.as_function().is_some() && !global.is_declaration())
            .map(|(id, _)| id)
    }

    /// A rough measure of the work in a function's body: the bytes of its text.
    pub fn body_size(&self, function: GlobalId) -> usize {
        let definition = self[function].as_function().and_then(|header| header.definition.as_ref());
        definition.map_or(0, |definition| definition.length as usize)
    }

    /// All block addresses.
    pub fn block_addresses(&self) -> impl ExactSizeIterator<Item = (BlockAddressId, &BlockAddress)> {
        self.block_addresses.iter()
    }

    /// The global of a name, given without `@`.
    pub fn find_global(&self, name: &str) -> Option<GlobalId> {
        self.find_spelled(name.as_bytes(), false).or_else(|| self.find_spelled(name.as_bytes(), true))
    }

    #[inline]
    pub(crate) fn find_identifier(&self, name: &Identifier<'_>) -> Option<GlobalId> {
        match name {
            Identifier::Number(number) => self.find_spelled(number.to_string().as_bytes(), true),
            Identifier::Text(text) => self.find_spelled(text, false),
        }
    }

    #[inline]
    fn find_spelled(&self, name: &[u8], is_numbered: bool) -> Option<GlobalId> {
        let is_same = |&id: &GlobalId| self[id].name.as_bytes() == name && self[id].is_numbered == is_numbered;
        self.global_names.find(FxBuildHasher.hash_one(name), is_same).copied()
    }

    /// An error that points at the first line of `module asm`.
    #[cold]
    pub fn asm_error(&self, message: String) -> Error {
        match self.asm_position {
            Some(position) => self.source.error(position, message),
            None => Error::new(message),
        }
    }

    /// An error that points at a global.
    #[cold]
    pub fn error(&self, global: GlobalId, message: impl Into<String>) -> Error {
        match self[global].position {
            Position::NONE => Error::new(format!("{}, in `@{}`", message.into(), self[global].name)),
            position => self.source.error(position, message),
        }
    }
}

macro_rules! index_module {
    ($($id:ty => $field:ident: $output:ty,)*) => {$(
        impl Index<$id> for Module {
            type Output = $output;

            #[inline]
            fn index(&self, id: $id) -> &$output {
                &self.$field[id]
            }
        }
    )*};
}

index_module! {
    GlobalId => globals: Global,
    AttributeSet => attributes: Attributes,
    ComdatId => comdats: Comdat,
    BlockAddressId => block_addresses: BlockAddress,
}
