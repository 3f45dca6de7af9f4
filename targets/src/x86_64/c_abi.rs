//! Aggregates by value, after section 3.2.3 of the System V ABI, for code that is compiled without AVX.

use seldag_ir::{FloatFormat, Type, TypeKind, Types};

use crate::c_abi::{Passing, leaves};

const X87: Type = Type::float(FloatFormat::X87);

fn is_general(ty: Type) -> bool {
    ty.int_bits().is_some() || ty.is_pointer()
}

/// The type that stands for each register of an aggregate, unless it goes in memory.
fn pieces(types: &Types, whole: Type) -> Option<Vec<Type>> {
    let size = Some(types.size(whole)).filter(|&size| size <= 16)?;
    let mut pieces = vec![None; size.div_ceil(8) as usize];
    for (offset, ty) in leaves(types, whole) {
        // The class of a vector of under eight bytes is not specified; GCC and clang use general registers.
        let is_general = is_general(ty) || (matches!(ty.kind(), TypeKind::Vector(..)) && types.size(ty) < 8);
        match (types.size(ty), &mut pieces[offset as usize / 8]) {
            _ if !offset.is_multiple_of(types.size(ty)) => return None,
            (16, _) => return Some(if is_general { vec![Type::I64; 2] } else { vec![ty] }),
            (_, piece) if is_general => *piece = Some(Type::I64),
            (_, piece) => _ = piece.get_or_insert(Type::F64),
        }
    }
    Some(pieces.into_iter().flatten().collect())
}

/// See [`Classifier`](crate::c_abi::Classifier).
pub fn classify(types: &Types, result: Type, parameters: &[Type]) -> (Passing, Vec<Passing>) {
    let result = match result.is_aggregate() {
        true => pieces(types, result).map_or(Passing::Address, Passing::Pieces),
        false => Passing::Direct,
    };
    let mut free: [u64; 2] = [6 - u64::from(result == Passing::Address), 8];
    // Takes a register for each eight bytes of an integer and for each other value, or else none at all.
    let mut reserve = |values: &[Type]| {
        let general: u64 = values.iter().filter(|&&ty| is_general(ty)).map(|&ty| types.size(ty).div_ceil(8)).sum();
        let vector = values.iter().filter(|&&ty| !is_general(ty)).count() as u64;
        let left = free[0].checked_sub(general).zip(free[1].checked_sub(vector)).filter(|_| values != [X87]);
        left.map(|left| free = left.into()).is_some()
    };
    let passing = |&ty: &Type| match ty.is_aggregate() {
        true => pieces(types, ty).filter(|pieces| reserve(pieces)).map_or(Passing::Stack, Passing::Pieces),
        false => {
            reserve(&[ty]);
            Passing::Direct
        }
    };
    (result, parameters.iter().map(passing).collect())
}
