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

fn is_scale(value: i64) -> bool {
    matches!(value, 1 | 2 | 4 | 8)
}

/// The address of a gather.
fn scaled(base: Operand, indices: Operand, scale: Operand) -> Operand {
    let address = seldag_machine::Address::new(base.register(), 0);
    Operand::Mem(seldag_machine::Address {
        index: indices.register().into(),
        shift: scale.immediate().ilog2() as u8,
        ..address
    })
}

fn is_depth(value: i64) -> bool {
    (0..8).contains(&value)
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

/// For 3, 5 or 9 times a power of two: the shift with which `lea` gives the odd factor.
fn scaled_lea(factor: i64) -> Option<usize> {
    [3, 5, 9].iter().position(|&odd| factor > 0 && factor >> factor.trailing_zeros() == odd).map(|index| index + 1)
}

/// A register's worth of floats of `size` bytes, with only their signs set.
fn sign_mask(size: usize) -> Bytes {
    (1..=16).map(|position| if position % size == 0 { 0x80 } else { 0 }).collect()
}

fn magnitude_mask(size: usize) -> Bytes {
    sign_mask(size).into_iter().map(|byte| !byte).collect()
}
