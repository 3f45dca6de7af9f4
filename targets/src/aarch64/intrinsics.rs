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

/// Whether a value is a vector of 64 or 128 bits, or a scalar of 32 or 64.
pub fn is_operand(value: Node) -> bool {
    is_register(value.ty())
}

/// Whether the result is such a value, and all inputs have its type.
pub fn is_uniform(call: Node) -> bool {
    is_operand(call) && input_types(call).all(|ty| ty == call.ty())
}

/// Whether `wide` has the integer lanes of the 64-bit vector `narrow`, at twice their width.
pub fn is_doubled(narrow: Node, wide: Node) -> bool {
    let ty = narrow.ty();
    is_register(ty)
        && ty.is_integer()
        && ty.lanes() > 1
        && ty.bits() == 64
        && wide.ty() == ty.with_lane_bits(2 * ty.lane_bits())
}

/// Whether a call makes a `result` of one vector.
pub fn reduces(call: Node, result: ValueType) -> bool {
    call.ty() == result && input_types(call).all(|ty| is_register(ty) && ty.lanes() > 1)
}

/// Whether a call takes tables of 16 bytes, and then as many indices as it gives bytes.
pub fn looks_up(call: Node) -> bool {
    let mut inputs = input_types(call).rev();
    is_operand(call)
        && call.bits() == 8
        && inputs.next() == Some(call.ty())
        && inputs.all(|ty| ty == ValueType::I8.with_lanes(16))
}

/// Whether an access reads or writes `count` vectors of one type.
pub fn interleaves(access: Node, count: usize) -> bool {
    let read =
        access.dag.results(access.value).map(|result| access.dag.ty(result)).filter(|&ty| ty != ValueType::CHAIN);
    let types: Vec<_> = read.chain(input_types(access).rev().skip(1)).collect();
    types.len() == count && types.iter().all(|&ty| ty == types[0] && is_register(ty) && ty.is_vector())
}
