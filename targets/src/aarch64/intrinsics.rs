//! The types on which the overloaded intrinsics of NEON are defined.

use seldag_dag::{SdValue, ValueType};
use seldag_isel::table::Node;

fn input_types(node: Node) -> impl DoubleEndedIterator<Item = ValueType> {
    node.dag.inputs(node.value).iter().map(move |&input: &SdValue| node.dag.ty(input))
}

fn is_register(ty: ValueType) -> bool {
    let is_lane =
        matches!(ty.lane_bits(), 32 | 64) || ty.is_integer() && ty.is_vector() && matches!(ty.lane_bits(), 8 | 16);
    is_lane && (!ty.is_vector() || matches!(ty.bits(), 64 | 128))
}

/// Accesses move lanes of `half` and `bfloat` too.
fn is_stored_whole(ty: ValueType) -> bool {
    ty.is_vector() && is_register(ty.to_integer())
}

/// Whether a value is a vector of 64 or 128 bits, or a scalar of 32 or 64.
pub fn is_operand(value: Node) -> bool {
    is_register(value.ty())
}

/// Whether the result is such a value, and all inputs have its type.
pub fn is_uniform(call: Node) -> bool {
    is_operand(call) && input_types(call).all(|ty| ty == call.ty())
}

/// Whether `wide` has the integer lanes of `narrow` at twice their width, and that is a vector of 64 bits or a scalar of 32.
pub fn is_doubled(narrow: Node, wide: Node) -> bool {
    let ty = narrow.ty();
    let is_narrow = ty == ValueType::I32 || is_register(ty) && ty.is_integer() && ty.lanes() > 1 && ty.bits() == 64;
    is_narrow && wide.ty() == ty.with_lane_bits(2 * ty.lane_bits())
}

/// Whether both are operands, and the integers are as wide as the floats or both are scalars.
pub fn converts(integers: Node, floats: Node) -> bool {
    let are_scalars = !integers.ty().is_vector() && !floats.ty().is_vector();
    is_operand(integers) && is_operand(floats) && (are_scalars || floats.ty().to_integer() == integers.ty())
}

/// The bits of two to the `power`, as a lane of `floats`.
pub fn float_power_of_two(floats: Node, power: i64) -> i64 {
    if floats.bits() == 32 { (127 + power) << 23 } else { (1023 + power) << 52 }
}

/// Whether `vector` has a lane with this number, of the type of those in `like`.
pub fn has_lane(vector: Node, like: Node, lane: i64) -> bool {
    like.ty().is_vector() && vector.ty().lane() == like.ty().lane() && (0..vector.ty().lanes().into()).contains(&lane)
}

/// Whether a call makes a `result` of one vector.
pub fn reduces(call: Node, result: ValueType) -> bool {
    call.ty() == result && input_types(call).all(|ty| is_register(ty) && ty.lanes() > 1)
}

/// Whether a call takes tables of 16 bytes, and then as many indices as it gives bytes. Bytes to keep may come first.
pub fn looks_up(call: Node) -> bool {
    let mut inputs = input_types(call).rev();
    is_operand(call)
        && call.bits() == 8
        && inputs.next() == Some(call.ty())
        && inputs
            .rev()
            .enumerate()
            .all(|(index, ty)| ty == ValueType::I8.with_lanes(16) || index == 0 && ty == call.ty())
}

/// Whether an access reads or writes `count` vectors of one type.
pub fn interleaves(access: Node, count: usize) -> bool {
    let read =
        access.dag.results(access.value).map(|result| access.dag.ty(result)).filter(|&ty| ty != ValueType::CHAIN);
    let types: Vec<_> = read.chain(input_types(access).rev().skip(1)).collect();
    types.len() == count && types.iter().all(|&ty| ty == types[0] && is_stored_whole(ty))
}

/// Whether an access takes `count` vectors of one type that have this lane, and gives as many or none.
pub fn accesses_lane(access: Node, count: usize, lane: i64) -> bool {
    let results =
        access.dag.results(access.value).map(|result| access.dag.ty(result)).filter(|&ty| ty != ValueType::CHAIN);
    let types: Vec<_> = results.chain(input_types(access).take(count)).collect();
    let is_fit = |&ty: &ValueType| ty == types[0] && is_stored_whole(ty) && (0..ty.lanes().into()).contains(&lane);
    types.len().is_multiple_of(count) && types.iter().all(is_fit)
}
