//! Constants, for a module's initialisers or for one body.

use cranelift_entity::EntityRef;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::Mistake;
use crate::types::Shape;
use crate::value::Unpacked;
use crate::{AsmFlags, Constant, Constants, FloatFormat, InlineAsm, Type, TypeKind, Types, Value};

/// Makes constants. Those of one body mean nothing in another, or in an initialiser. A global's id converts to its
/// address, anywhere, with `into`.
#[derive(Debug)]
pub struct ConstantBuilder<'a> {
    pub(super) pool: &'a mut Constants,
    pub(super) types: &'a Types,
    pub(super) global_count: usize,
    pub(super) mistake: &'a mut Mistake,
}

fn convert<F: Float>(number: f64) -> u128
where
    Double: FloatConvert<F>,
{
    Double::from_bits(number.to_bits().into()).convert(&mut false).value.to_bits()
}

impl ConstantBuilder<'_> {
    /// The type of a constant of this pool.
    #[track_caller]
    pub(super) fn type_of(&mut self, value: Value) -> Option<Type> {
        let is_known = match value.unpack() {
            Unpacked::Local => false,
            Unpacked::Global(global) => global.index() < self.global_count,
            Unpacked::Pooled(index) => index < self.pool.len(),
            Unpacked::Immediate(..) => true,
        };
        self.mistake.require(is_known, "this value was made elsewhere").then(|| self.pool.type_of(value))
    }

    #[cold]
    #[track_caller]
    fn refuse(&mut self, what: &str) -> Value {
        self.mistake.note(what);
        Value::NULL
    }

    /// An integer, wrapped to its type; for a vector type, that in each lane.
    #[track_caller]
    pub fn int(&mut self, ty: Type, number: impl Into<i128>) -> Value {
        let number = number.into();
        let lane = match ty.scalar().int_bits() {
            Some(bits @ 1..=64) => self.pool.intern_int(ty.scalar(), bits, number as u64),
            Some(bits @ 65..) => {
                let word = |index: u32| {
                    (number >> (64 * index).min(127)) as u64 & u64::MAX >> (64 * (index + 1)).saturating_sub(bits)
                };
                self.pool.intern(ty.scalar(), Constant::WideInt(&(0..bits.div_ceil(64)).map(word).collect::<Vec<_>>()))
            }
            _ => return self.refuse("an integer needs an integer type"),
        };
        self.in_each_lane(ty, lane)
    }

    /// The nearest float of a type; for a vector type, that in each lane.
    #[track_caller]
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let bits = match ty.scalar().kind() {
            TypeKind::Float(FloatFormat::Half) => convert::<Half>(number),
            TypeKind::Float(FloatFormat::BFloat) => convert::<BFloat>(number),
            TypeKind::Float(FloatFormat::Single) => convert::<Single>(number),
            TypeKind::Float(FloatFormat::Double) => number.to_bits().into(),
            TypeKind::Float(FloatFormat::X87) => convert::<X87DoubleExtended>(number),
            TypeKind::Float(FloatFormat::Quad) => convert::<Quad>(number),
            _ => return self.refuse("a float needs an IEEE floating-point type"),
        };
        self.float_bits(ty, bits)
    }

    /// The float with these bits; for a vector type, that in each lane.
    #[track_caller]
    pub fn float_bits(&mut self, ty: Type, bits: u128) -> Value {
        let TypeKind::Float(format) = ty.scalar().kind() else {
            return self.refuse("a float needs a floating-point type");
        };
        let lane = self.pool.intern(ty.scalar(), Constant::Float(bits & u128::MAX >> (128 - format.bits())));
        self.in_each_lane(ty, lane)
    }

    fn in_each_lane(&mut self, ty: Type, lane: Value) -> Value {
        ty.lanes().map_or(lane, |lanes| self.pool.intern(ty, Constant::Aggregate(&vec![lane; lanes as usize])))
    }

    /// The value of any type whose bits are all zero.
    #[track_caller]
    pub fn zero(&mut self, ty: Type) -> Value {
        if self.types.is_value_type(ty) { self.pool.zero(ty) } else { self.refuse("no value has this type") }
    }

    /// `poison`
    #[track_caller]
    pub fn poison(&mut self, ty: Type) -> Value {
        if self.types.is_value_type(ty) {
            self.pool.intern(ty, Constant::Poison)
        } else {
            self.refuse("no value has this type")
        }
    }

    /// An array of `i8`.
    pub fn bytes(&mut self, bytes: &[u8]) -> Value {
        let ty = self.types.intern(Shape::Array(bytes.len() as u64, Type::I8));
        self.types.lay_out(ty).expect("bytes that are in memory have a size");
        self.pool.intern(ty, Constant::Bytes(bytes))
    }

    /// An array, a struct or a vector, from constants.
    #[track_caller]
    pub fn aggregate(&mut self, ty: Type, members: &[Value]) -> Value {
        let count =
            if self.types.is_value_type(ty) && !ty.is_scalar() { self.types.member_count(ty) } else { u64::MAX };
        if count != members.len() as u64 {
            return self.refuse("the type does not have that many members");
        }
        for (index, &member) in (0..).zip(members) {
            if self.type_of(member) != self.types.member(ty, index) {
                return self.refuse("a member has the wrong type");
            }
        }
        self.pool.intern(ty, Constant::Aggregate(members))
    }

    /// Inline assembly, as the callee of a call.
    pub fn inline_asm(&mut self, text: &str, constraints: &str, flags: AsmFlags) -> Value {
        self.pool.intern(
            Type::PTR,
            Constant::InlineAsm(&InlineAsm { text: text.into(), constraints: constraints.into(), flags }),
        )
    }
}
