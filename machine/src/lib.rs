//! Machine IR and everything after instruction selection: register allocation, frames, block layout and emission.
//!
//! A [`Function`] comes in as SSA over virtual registers and leaves as a [`CompiledFunction`]. Nothing here names an
//! architecture: instructions are described by [`InstInfo`] rows.

mod function;
mod inst_info;
mod operand;
mod output;
mod register;

pub use function::*;
pub use inst_info::*;
pub use operand::*;
pub use output::*;
pub use register::*;
