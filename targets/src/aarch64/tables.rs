//! The compiled tables, and what their rows' code names.
#![allow(missing_docs, unused, clippy::all, reason = "generated code")]

use super::ZERO;
use super::encoder::{EXTENDED, Encoder, LOADS, SETS_FLAGS};
use super::immediate::*;
use super::intrinsics::*;
use super::patterns::*;
use seldag_isel::table::prelude::*;

include!(concat!(env!("OUT_DIR"), "/aarch64.rs"));

const SCRATCH: Operand = Operand::Reg(seldag_machine::RegOperand {
    reg: seldag_machine::Reg::physical(super::SCRATCH),
    role: Role::Use,
    fixed: None,
    tied: None,
});
