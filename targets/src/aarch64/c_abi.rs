//! Aggregates by value, after the parameter-passing rules of AAPCS64.

use seldag_ir::{Type, Types};

use crate::c_abi::{Passing, leaves};

/// An aggregate of one to four floats of one type, or short vectors of one size, and no padding.
fn homogeneous(types: &Types, whole: Type) -> Option<Passing> {
    let size = Some(types.size(whole)).filter(|&size| size <= 64)?;
    let leaves = leaves(types, whole);
    let (count, first) = (leaves.len() as u64, leaves.first()?.1);
    let is_alike = |&(_, ty): &(u64, Type)| match (ty.lanes(), first.lanes()) {
        (None, None) => ty.has_floats() && ty == first,
        (Some(_), Some(_)) => matches!(types.size(ty), 8 | 16) && types.size(ty) == types.size(first),
        _ => false,
    };
    (count <= 4 && size == count * types.size(first) && leaves.iter().all(is_alike))
        .then_some(Passing::Array(count, first))
}

/// See [`Classifier`](crate::c_abi::Classifier).
pub fn classify(types: &Types, result: Type, parameters: &[Type]) -> (Passing, Vec<Passing>) {
    let passing = |&ty: &Type| match ty.is_aggregate() {
        true => homogeneous(types, ty).unwrap_or_else(|| match types.size(ty) {
            0 => Passing::Pieces(Vec::new()),
            1..=8 => Passing::Pieces(vec![Type::I64]),
            // It starts at an even register.
            16 if types.align(ty).bytes() == 16 => Passing::Pieces(vec![Type::I128]),
            9..=16 => Passing::Array(2, Type::I64),
            _ => Passing::Address,
        }),
        false => Passing::Direct,
    };
    (passing(&result), parameters.iter().map(passing).collect())
}
