//! x86-64, with the System V calling convention.

pub(crate) mod c_abi;
mod encoder;
mod frame;
mod inline_assembly;
mod machine;
mod peephole;
mod printer;
mod selection;
pub mod tables;
mod upper_halves;
mod vectors;

/// The x86-64 target.
#[derive(Clone, Copy, Debug)]
pub struct X86_64;
