//! LLVM IR in memory.
//!
//! A [`Module`] holds everything but function bodies, and is read-only while it is compiled. Each thread gets the
//! bodies that it needs from its own [`BodyReader`], which parses and verifies one at a time into a reused [`Body`].
//! A [`ModuleBuilder`] makes a module without text. Whatever any of them hands out has passed the verifier.

mod arrange;
mod attributes;
mod body;
mod build;
mod cfg;
mod constants;
mod evaluate;
mod exception;
mod global;
mod instruction;
mod keyword;
mod layout;
mod metadata;
mod module;
mod parse;
mod print;
mod promote;
mod protection;
mod reader;
mod source;
mod ssa;
mod types;
mod value;
mod verify;

pub use attributes::{AttributeFlags, AttributeSet, Attributes};
pub use body::{Block, Body, Bundle, Call, DebugRecord, DebugRecordKind, TailKind};
pub use build::{
    Access, AttributePlace, CallOptions, ConstantBuilder, Continuation, FunctionBuilder, ModuleBuilder, Mutable, Node,
    SourceFile, SymbolOptions,
};
pub use cfg::Cfg;
pub use constants::{AsmFlags, Constant, Constants, InlineAsm};
pub use evaluate::{Fixup, Symbol};
pub use exception::{CatchTypes, Clause};
pub use global::{
    BlockAddress, BlockAddressId, CallingConvention, Comdat, ComdatId, ComdatKind, FunctionHeader, Global, GlobalId,
    GlobalKind, Linkage, TlsModel, UnnamedAddress, Variable, Visibility,
};
pub use instruction::{AtomicOperation, Flags, FloatPredicate, Instruction, IntPredicate, Opcode, Operation, Ordering};
pub use layout::{AddressStep, Align, DataLayout};
pub use metadata::{DebugFile, DebugLocation, Metadata};
pub use module::{Module, ModuleIdentity};
pub use protection::Protection;
pub use reader::{BodyReader, Function};
pub use source::{Error, Location, Position, Result, Source};
pub use types::{FloatFormat, MAX_INTEGER_BITS, MAX_LANES, MAX_NESTING, Signature, StructType, Type, TypeKind, Types};
pub use value::{Local, Value};
