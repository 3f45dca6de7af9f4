//! AArch64, with the AAPCS64 calling convention.
//!
//! `x16` never holds a value: it is the scratch register of sequences that are made after register allocation. `x30`
//! holds the return address and nothing else.

pub mod address;
pub(crate) mod c_abi;
mod encoder;
mod frame;
mod immediate;
mod inline_assembly;
mod intrinsics;
mod machine;
mod patterns;
mod peephole;
mod printer;
mod selection;
pub mod tables;

use seldag_machine::{Operand, PReg};

/// The AArch64 target.
#[derive(Clone, Copy, Debug)]
pub struct AArch64;

const SCRATCH: PReg = tables::register::X16;

/// The zero register.
const ZERO: Operand = Operand::Imm(0);
