//! Which constants fit in an instruction, and how the others are made.

use super::tables::opcode;
use super::{SCRATCH, ZERO};
use seldag_machine::{Code, Opcode, Operand};

pub(super) fn is_zero(value: i64) -> bool {
    value == 0
}

pub(super) fn is_u16(value: i64) -> bool {
    u16::try_from(value).is_ok()
}

pub(super) fn is_below<const LIMIT: i64>(value: i64) -> bool {
    (0..LIMIT).contains(&value)
}

pub(super) fn is_count<const MOST: i64>(value: i64) -> bool {
    (1..=MOST).contains(&value)
}

/// Whether `value` is the number of the first bit of a 16-bit part.
pub(super) fn is_halfword_of<const BITS: i64>(value: i64) -> bool {
    is_below::<BITS>(value) && value % 16 == 0
}

/// Whether an addition takes `value`: 12 bits, perhaps shifted left by 12.
pub(super) fn is_arithmetic(value: i64) -> bool {
    value & !0xfff == 0 || value & !0xff_f000 == 0
}

pub(super) fn is_mask<const BITS: u32>(value: i64) -> bool {
    mask_fields(value, BITS).is_some()
}

pub(super) fn is_float<const BITS: u32>(value: i64) -> bool {
    float_byte(value, BITS).is_some()
}

/// The 13 bits by which a logical instruction says the low `bits` bits of `value`, if it can. They must be copies of one
/// element whose width is a power of two, and the element a rotated run of ones.
pub(super) fn mask_fields(value: i64, bits: u32) -> Option<u32> {
    let value = if bits == 32 { u64::from(value as u32) * 0x1_0000_0001 } else { value as u64 };
    // The lowest bit at which a run of ones starts. Rotated down to bit 0, that run is the whole of the first element.
    let start = (value & !value.rotate_left(1)).trailing_zeros();
    let aligned = value.rotate_right(start);
    let ones = aligned.trailing_ones();
    let width = ones + aligned.leading_zeros();
    if start == 64 || !width.is_power_of_two() || value.rotate_right(width) != value {
        return None;
    }
    let rotation = start.wrapping_neg() % width;
    Some(u32::from(width == 64) << 12 | rotation << 6 | ((2 * width).wrapping_neg() | (ones - 1)) & 0x3f)
}

/// The byte by which `fmov` says the float with these bits, if it can: a sign, three bits of exponent and four of fraction.
pub(super) fn float_byte(value: i64, bits: u32) -> Option<u32> {
    let (fraction_bits, bias) = if bits == 32 { (23, 127) } else { (52, 1023) };
    let exponent = (value >> fraction_bits & (2 * bias + 1)) - bias;
    let fits = value.trailing_zeros() >= fraction_bits - 4 && (-3..=4).contains(&exponent);
    fits.then(|| {
        ((value >> (bits - 1) & 1) << 7 | ((exponent - 1) & 7) << 4 | value >> (fraction_bits - 4) & 15) as u32
    })
}

/// Gives `emit` the instructions that put `value` in a register of `bits` bits. They keep the flags.
pub(super) fn materialize(to: Operand, value: i64, bits: u32, mut emit: impl FnMut(Opcode, &[Operand])) {
    // An instruction on 32 bits clears the rest, so it serves a 64-bit value whose upper half is zero.
    let bits = if u32::try_from(value).is_ok() { 32 } else { bits };
    let [zeroing, inverting, keeping, mask] = match bits {
        32 => [opcode::MOVZ_I32, opcode::MOVN_I32, opcode::MOVK_I32, opcode::ORR_I32],
        _ => [opcode::MOVZ_I64, opcode::MOVN_I64, opcode::MOVK_I64, opcode::ORR_I64],
    };
    let parts = (0..i64::from(bits)).step_by(16).map(|at| (value >> at & 0xffff, at));
    let unlike = |filler: i64| parts.clone().filter(move |&(part, _)| part != filler);
    let (first, filler) = if unlike(0xffff).count() < unlike(0).count() { (inverting, 0xffff) } else { (zeroing, 0) };
    if unlike(filler).count() > 1 && mask_fields(value, bits).is_some() {
        return emit(mask, &[to, ZERO, Operand::Imm(value)]);
    }
    let mut parts = unlike(filler);
    let (part, at) = parts.next().unwrap_or((filler, 0));
    emit(first, &[to, Operand::Imm(part ^ filler), Operand::Imm(at)]);
    parts.for_each(|(part, at)| emit(keeping, &[to, to, Operand::Imm(part), Operand::Imm(at)]));
}

/// Appends `to = from + offset`, where either may be the stack pointer, which then only ever moves one way. It keeps
/// the flags, and may destroy the scratch register, which `from` must not be.
pub(super) fn add_offset(to: Operand, mut from: Operand, offset: i64, code: &mut Code) {
    let (small, large) = match offset {
        0.. => (opcode::ADD_I64, opcode::ADD_I64_UXTX),
        _ => (opcode::SUB_I64, opcode::SUB_I64_UXTX),
    };
    let (size, scratch) = (offset.abs(), Operand::use_of(SCRATCH));
    if size >> 24 != 0 {
        materialize(scratch, size, 64, |opcode, operands| code.push(opcode, operands));
        return code.push(large, &[to, from, scratch]);
    }
    if size >> 12 != 0 {
        code.push(small, &[to, std::mem::replace(&mut from, to), Operand::Imm(size & !0xfff)]);
    }
    if size & 0xfff != 0 || from.register() != to.register() {
        code.push(small, &[to, from, Operand::Imm(size & 0xfff)]);
    }
}

#[cfg(test)]
mod tests {
    use super::super::tables::{INSTRUCTIONS, register::X0};
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn the_masks_are_the_repeated_rotated_runs_of_ones() {
        let (mut masks, mut encodings) = (HashSet::new(), HashSet::new());
        for width in [2, 4, 8, 16, 32, 64] {
            for ones in 1..width {
                let repeated = (0..64).step_by(width).fold(0u64, |all, at| all | (u64::MAX >> (64 - ones)) << at);
                masks.extend((0..width as u32).map(|by| repeated.rotate_right(by) as i64));
            }
        }
        for &mask in &masks {
            assert!(encodings.insert(mask_fields(mask, 64).unwrap()));
            for other in (0..64).map(|bit| mask ^ 1 << bit) {
                assert_eq!(is_mask::<64>(other), masks.contains(&other), "{other:#x}");
            }
        }
    }

    #[test]
    fn a_constant_is_made_of_no_more_instructions_than_it_has_odd_parts() {
        let parts = [0, 1, 0xffff, 0x8000, 0x5555];
        for choice in 0..parts.len().pow(4) {
            let chosen = [0, 1, 2, 3].map(|at| parts[choice / parts.len().pow(at) % parts.len()]);
            let value = chosen.iter().fold(0i64, |value, part| value << 16 | part);
            let (mut made, mut count) = (0, 0);
            materialize(Operand::use_of(X0), value, 64, |opcode, operands| {
                let name = INSTRUCTIONS[usize::from(opcode.0)].name;
                let new = match (&name[..4], operands) {
                    ("MOVZ", &[_, Operand::Imm(part), Operand::Imm(at)]) => part << at,
                    ("MOVN", &[_, Operand::Imm(part), Operand::Imm(at)]) => !(part << at),
                    ("MOVK", &[_, _, Operand::Imm(part), Operand::Imm(at)]) => made & !(0xffff << at) | part << at,
                    (_, operands) => operands[2].immediate(),
                };
                (made, count) = (if name.ends_with("<i32>") { i64::from(new as u32) } else { new }, count + 1);
            });
            assert_eq!(made, value);
            let odd_parts = [0, 0xffff].map(|filler| chosen.iter().filter(|&&part| part != filler).count());
            assert!(count <= odd_parts[0].min(odd_parts[1]).max(1), "{value:#x}");
        }
    }
}
