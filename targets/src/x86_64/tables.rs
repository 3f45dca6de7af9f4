//! The compiled tables, and what their rows' code names.
#![allow(missing_docs, unused, clippy::all, reason = "generated code")]

use super::encoder::Encoder;
use super::vectors::*;
use seldag_isel::table::prelude::*;

include!(concat!(env!("OUT_DIR"), "/x86_64.rs"));

/// Whether an immediate is the sign extension of 32 bits.
pub fn is_i32(value: i64) -> bool {
    i32::try_from(value).is_ok()
}

fn is_u16(value: i64) -> bool {
    u16::try_from(value).is_ok()
}

fn is_u8(value: i64) -> bool {
    u8::try_from(value).is_ok()
}

/// Whether an immediate is a byte, with or without a sign.
fn is_byte(value: i64) -> bool {
    (-128..256).contains(&value)
}

/// The opcode that stores what the vector move `load` loads.
fn storing(load: u32) -> u32 {
    if load & 0xff == 0x6f { load + 0x10 } else { load + 1 }
}
