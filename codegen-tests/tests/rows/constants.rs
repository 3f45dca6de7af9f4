//! Constants and shuffle masks of the kinds that guards ask for.

use fastrand::Rng;
use seldag_dag::ValueType;

pub fn integer(ty: ValueType, random: &mut Rng) -> i64 {
    let bits = ty.lane_bits().min(64);
    let (width, shift) = (random.u32(1..=bits), random.u32(..bits));
    let magnitude = match random.u8(..10) {
        0 | 1 => random.i64(1..5),
        2 => shift.into(),
        3 => 8 << random.u32(..4),
        4 => (1 << (3 + random.u32(..4))) - 1,
        5 => 1 << shift,
        6 => (u64::MAX >> (64 - width)) as i64,
        7 => (u64::MAX >> (64 - width) << shift) as i64,
        8 => random.i64(..) & [0xff, 0xfff, 0xfff000, 0xffff][random.usize(..4)],
        _ => random.i64(..) >> shift,
    };
    ty.wrap(if random.u8(..5) == 0 { magnitude.wrapping_neg() } else { magnitude })
}

/// The bits of a float lane.
pub fn float(ty: ValueType, random: &mut Rng) -> i64 {
    let value = [1.0, -2.5, 0.1, 3e9][random.usize(..4)];
    match ty.lane() {
        ValueType::F32 => (value as f32).to_bits().into(),
        ValueType::F64 => f64::to_bits(value) as i64,
        _ => random.i64(1..0x7000),
    }
}

pub fn mask(ty: ValueType, has_second: bool, random: &mut Rng) -> Vec<i64> {
    let lanes = i64::from(ty.lanes());
    let (group, step, sources) =
        (lanes.min(2 << random.u32(..5)), random.i64(..).rem_euclid(lanes), if has_second { 2 } else { 1 });
    let pattern: Vec<_> = (0..group).map(|_| (random.i64(0..group), random.i64(0..sources))).collect();
    let (style, part, other) = (random.u8(..10), random.i64(0..lanes / group), random.i64(0..lanes * sources));
    let source = |lane: i64| {
        let (start, (own, side)) = (lane / group * group, pattern[(lane % group) as usize]);
        match style {
            0 => random.i64(0..lanes * sources),
            1 => lane + lanes * side,
            2 => start + own + lanes * side,
            3 => start + own + lanes * (sources - 1) * (2 * (lane % group) / group),
            4 => {
                if lane / group == part {
                    start + own
                } else {
                    lane
                }
            }
            5 => step,
            6 => {
                if lane == step {
                    other
                } else {
                    lane
                }
            }
            7 => {
                start + (lane % group + step) % group + lanes * (sources - 1) * ((lane % group + step % group) / group)
            }
            8 => {
                pattern[(lane / group % group) as usize].0 % (lanes / group) * group
                    + lane % group
                    + lanes * pattern[(lane / group % group) as usize].1
            }
            _ => {
                if lane % group + step % group < group {
                    lane + step % group
                } else {
                    lanes * (sources - 1) + lane
                }
            }
        }
    };
    (0..lanes).map(source).collect()
}
