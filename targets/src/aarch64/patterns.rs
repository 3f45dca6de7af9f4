//! What the rules ask about constants, symbols, accesses and the masks of shuffles.

use super::ZERO;
use super::immediate::{is_arithmetic, materialize};
use seldag_dag::{Scope, UNDEFINED_LANE};
use seldag_isel::table::{Bytes, Node};

pub(super) fn is_power_of_two(value: i64) -> bool {
    value > 0 && value.count_ones() == 1
}

/// Whether just one of the low `bits` bits is set.
pub(super) fn is_single_bit(value: i64, bits: u32) -> bool {
    (value << (64 - bits)).count_ones() == 1
}

/// Whether `mask` is a run of ones from bit 0 that stops short of the sign.
pub(super) fn is_low_bits(mask: i64) -> bool {
    mask > 0 && mask & mask.wrapping_add(1) == 0
}

/// Whether a field with as many bits as `mask` has, from bit `at` on, lies within `bits` bits.
pub(super) fn fits_field(at: i64, mask: i64, bits: i64) -> bool {
    (0..=bits - i64::from(mask.count_ones())).contains(&at)
}

/// Whether adding `value` takes one addition for each half of 24 bits.
pub(super) fn is_two_additions(value: i64) -> bool {
    value >> 24 == 0 && !is_arithmetic(value)
}

/// Whether making these 64 bits in a register is cheaper than loading them.
pub(super) fn is_quickly_made(value: i64) -> bool {
    let mut count = 0;
    materialize(ZERO, value, 64, |_, _| count += 1);
    count <= 2
}

fn symbol_align(global: Node) -> i64 {
    global.dag[global.value].data().symbol_align() as i64
}

/// Whether an access of `size` bytes can add a global's low bits to its page. The linker insists that they are aligned.
pub(super) fn is_in_page(global: Node, size: i64) -> bool {
    symbol_align(global) >= size && global.offset() % size == 0
}

/// The least offset that is surely in the same page as a global, so that its neighbours share their `adrp`.
pub(super) fn page_offset(global: Node) -> i64 {
    global.offset() & -symbol_align(global)
}

/// The `order` of an atomic instruction for this access.
pub(super) fn order(access: Node) -> i64 {
    let head = access.dag[access.value].head();
    let ordering = if head.op.has_ordering_pair() { head.data.joined_ordering() } else { head.data.ordering() };
    match head.data.scope() {
        Scope::SingleThread => 0,
        Scope::System => i64::from(ordering.acquires()) | i64::from(ordering.releases()) << 1,
    }
}

/// A vector whose lanes of `size` bytes are what `value` gives for their numbers.
pub(super) fn each_lane(size: usize, value: impl Fn(usize) -> u64) -> Bytes {
    (0..16 / size).flat_map(|lane| value(lane).to_le_bytes().into_iter().take(size)).collect()
}

/// Each defined lane of a shuffle, with its source.
fn sources<'a>(shuffle: &'a Node) -> impl Iterator<Item = (i64, i64)> + 'a {
    (0..).zip(shuffle.mask()).filter(|(_, source)| **source >= 0).map(|(lane, &source)| (lane, source.into()))
}

pub(super) fn first_source(shuffle: Node) -> i64 {
    sources(&shuffle).next().map_or(0, |(_, source)| source)
}

/// How far the first defined lane has moved down, in a ring of `span` lanes.
pub(super) fn rotation(shuffle: Node, span: usize) -> usize {
    sources(&shuffle).next().map_or(0, |(lane, source)| (source - lane).rem_euclid(span as i64) as usize)
}

/// The lane and its source, if all others stay where they are in the operand whose lanes are numbered from `first`.
pub(super) fn moved_lane(shuffle: Node, first: i64) -> Option<(i64, i64)> {
    let mut moved = sources(&shuffle).filter(|&(lane, source)| source != first + lane);
    moved.next().filter(|_| moved.next().is_none())
}

/// The indices with which a table lookup takes the bytes that a shuffle wants of one operand.
pub(super) fn byte_sources(shuffle: Node, operand: i32) -> Bytes {
    let size = 16 / shuffle.mask().len() as i32;
    let bytes =
        shuffle.mask().iter().flat_map(|&source| (0..size).map(move |byte| source * size + byte - 16 * operand));
    bytes.map(|index| if (0..16).contains(&index) { index as u8 } else { 0xff }).collect()
}

/// The bytes of a value.
pub(super) fn size(value: Node) -> u32 {
    value.ty().bytes()
}

/// Where a lane of the `part`th vector comes from, when `count` vectors like `vector` are interleaved.
pub(super) fn woven(vector: Node, count: usize, part: usize, lane: usize) -> usize {
    let lanes = vector.ty().lanes() as usize;
    (part * lanes + lane) % count * lanes + (part * lanes + lane) / count
}

/// A shuffle of three vectors is one of the first two, and then one of that with the third. This is the first's source.
pub(super) fn of_first_two(vector: Node, source: usize) -> i64 {
    if source < 2 * vector.ty().lanes() as usize { source as i64 } else { UNDEFINED_LANE.into() }
}

/// The source in the second of those shuffles.
pub(super) fn then_third(vector: Node, lane: usize, source: usize) -> usize {
    let lanes = vector.ty().lanes() as usize;
    if source < 2 * lanes { lane } else { source - lanes }
}
