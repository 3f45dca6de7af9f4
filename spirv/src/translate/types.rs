//! Types. One that is not supported is an error only where it is used.

use rspirv::spirv::{Decoration, Op};
use seldag_ir::{FloatFormat, ModuleBuilder, Result, Type};

use super::Translator;
use crate::module::{Id, Instruction};

/// The most lanes that OpenCL gives a vector.
const MOST_LANES: u32 = 16;

/// The reason to refuse an instruction, if it belongs to a part of SPIR-V that is not supported.
pub(super) fn unsupported(op: Op) -> &'static str {
    let name = format!("{op:?}");
    let is_about = |words: &[&str]| words.iter().any(|word| name.contains(word));
    match () {
        _ if is_about(&["Image", "Sampler"]) => "images are not supported",
        _ if is_about(&["Pipe", "ReserveId"]) => "pipes are not supported",
        _ if is_about(&["Enqueue", "Queue", "DeviceEvent", "UserEvent", "NDRange", "GetKernel"]) => {
            "device-side enqueue is not supported"
        }
        _ if is_about(&["Subgroup", "Group"]) => "subgroups and collective operations are not supported",
        _ => "this instruction is not supported",
    }
}

impl Translator<'_> {
    /// The type with an id, for the instruction `user`.
    pub(super) fn ty(&self, id: Id, user: Instruction<'_>) -> Result<Type> {
        self.types
            .get(&id)
            .cloned()
            .unwrap_or_else(|| Err(user.error(format_args!("%{id} is no type that is declared before it"))))
    }

    /// The type of a member, which must have a size.
    fn member(&self, id: Id, user: Instruction<'_>) -> Result<Type> {
        match self.module.defined_as(id, Op::TypePointer) {
            // It may be declared later.
            Some(_) => Ok(Type::PTR),
            None => Some(self.ty(id, user)?)
                .filter(|&ty| ty != Type::VOID)
                .ok_or_else(|| user.error("a member cannot be void")),
        }
    }

    pub(super) fn translate_type(&self, it: Instruction<'_>, builder: &mut ModuleBuilder) -> Result<Type> {
        Ok(match (it.op, it.words) {
            (Op::TypeVoid, _) => Type::VOID,
            (Op::TypeBool, _) => Type::I1,
            (Op::TypeInt, &[bits @ 1..=64, _]) => Type::int(bits as u16),
            (Op::TypeFloat, [16]) => Type::float(FloatFormat::Half),
            (Op::TypeFloat, [32]) => Type::F32,
            (Op::TypeFloat, [64]) => Type::F64,
            (Op::TypeInt | Op::TypeFloat, _) => {
                return Err(it.error("numbers of this width or encoding are not supported"));
            }
            (Op::TypePointer | Op::TypeEvent, _) => Type::PTR,
            (Op::TypeVector, &[lane, lanes]) => {
                let vector = Some(self.member(lane, it)?).filter(|lane| lane.is_scalar() && lanes <= MOST_LANES);
                vector
                    .and_then(|lane| Type::vector(lanes, lane))
                    .ok_or_else(|| it.error("a vector has 1 to 16 scalars"))?
            }
            (Op::TypeArray, &[element, length]) => {
                let length = self.integer(length).ok_or_else(|| it.error("the length is no constant integer"))?;
                builder.array_type(length, self.member(element, it)?)
            }
            (Op::TypeStruct, fields) => {
                let fields = fields.iter().map(|&field| self.member(field, it)).collect::<Result<Vec<_>>>()?;
                builder.struct_type(&fields, self.module.decoration(it.id, Decoration::CPacked).is_some())
            }
            (Op::TypeOpaque, _) => return Err(it.error("an opaque type has no values")),
            (op, _) => return Err(it.error(unsupported(op))),
        })
    }

    /// The id of the type that a pointer points to.
    pub(super) fn pointee(&self, pointer: Id, user: Instruction<'_>) -> Result<Id> {
        let ty = self.module.definition(pointer).and_then(|value| self.module.defined_as(value.ty, Op::TypePointer));
        ty.map(|ty| ty.word(1)).ok_or_else(|| user.error(format_args!("%{pointer} is no pointer")))
    }
}
