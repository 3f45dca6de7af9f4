//! How C passes structs and arrays by value. IR leaves that to whoever makes it.

use seldag_ir::{Type, Types};

/// The form in which a parameter or a result crosses a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As it is, for it is no aggregate.
    Direct,
    /// Its bytes as values of these types, one after the other. The last may reach beyond its end.
    Pieces(Vec<Type>),
    /// Its bytes as one array, which is never split between registers and the stack.
    Array(u64, Type),
    /// As a copy among the arguments on the stack.
    Stack,
    /// As the address of a copy, or of room for a result.
    Address,
}

/// Says how a function passes its result and each of its parameters.
pub type Classifier = fn(&Types, Type, &[Type]) -> (Passing, Vec<Passing>);

/// The scalars and vectors of a small aggregate, with their offsets.
pub(crate) fn leaves(types: &Types, whole: Type) -> Vec<(u64, Type)> {
    let (mut pending, mut leaves) = (vec![(0, whole)], Vec::new());
    while let Some((offset, ty)) = pending.pop() {
        match types.array(ty) {
            _ if types.size(ty) == 0 => {}
            Some((length, element)) => {
                pending.extend((0..length).map(|index| (offset + index * types.size(element), element)))
            }
            None if ty.is_aggregate() => {
                pending.extend(types.field_offsets(ty).iter().zip(types.fields(ty)).map(|(at, &it)| (offset + at, it)))
            }
            None => leaves.push((offset, ty)),
        }
    }
    leaves
}
