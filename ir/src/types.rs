//! Types. Scalars and vectors are spelled out in the four bytes of a [`Type`]; arrays, structs and signatures are
//! uniqued in the module's [`Types`]. Two types are the same exactly when their `Type`s are equal.
//!
//! The table only grows, and may grow while other threads read it, because a body can name a new type. Reading takes
//! no lock. The number that such a type gets depends on timing, so `Type` has no order.

use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use crate::keyword::keywords;
use crate::layout::{DataLayout, Layout};

/// The widest integer type.
pub const MAX_INTEGER_BITS: u32 = 65_535;
/// The longest vector type.
pub const MAX_LANES: u32 = 4_096;
/// How deep types and constants may nest.
pub const MAX_NESTING: u32 = 128;

keywords! {
    /// The formats of floating-point numbers.
    pub enum FloatFormat {
        Half = b"half",
        BFloat = b"bfloat",
        Single = b"float",
        Double = b"double",
        X87 = b"x86_fp80",
        Quad = b"fp128",
        DoubleDouble = b"ppc_fp128",
    }
}

impl FloatFormat {
    const ALL: [Self; 7] =
        [Self::Half, Self::BFloat, Self::Single, Self::Double, Self::X87, Self::Quad, Self::DoubleDouble];

    /// The bits that a number takes, without padding.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::X87 => 80,
            Self::Quad | Self::DoubleDouble => 128,
        }
    }
}

/// A type: a class in the top three bits, then either a lane count and a width, or an index into [`Types`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type(pub(crate) u32);

/// A [`Type`] taken apart as far as that needs no table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    /// No value.
    Void,
    /// A block.
    Label,
    /// A metadata argument of an intrinsic.
    Metadata,
    /// An opaque value that cannot be stored or selected.
    Token,
    /// An integer of so many bits.
    Int(u32),
    /// A floating-point number.
    Float(FloatFormat),
    /// A pointer into this address space.
    Pointer(u32),
    /// So many lanes of an integer, float or pointer type.
    Vector(u32, Type),
    /// See [`Types::array`].
    Array,
    /// See [`Types::fields`].
    Struct,
    /// See [`Types::signature`].
    Function,
}

const CLASS_SHIFT: u32 = 29;
const LANES_SHIFT: u32 = 16;
const INDEX_MASK: u32 = (1 << CLASS_SHIFT) - 1;
const PAYLOAD_MASK: u32 = (1 << LANES_SHIFT) - 1;
const LANES_MASK: u32 = INDEX_MASK & !PAYLOAD_MASK;

const INT: u32 = 1;
const FLOAT: u32 = 2;
const POINTER: u32 = 3;
const ARRAY: u32 = 4;
const STRUCT: u32 = 5;
const FUNCTION: u32 = 6;

impl Type {
    /// `void`
    pub const VOID: Self = Self(0);
    /// `label`
    pub const LABEL: Self = Self(1);
    /// `metadata`
    pub const METADATA: Self = Self(2);
    /// `token`
    pub const TOKEN: Self = Self(3);
    /// `i1`
    pub const I1: Self = Self::int(1);
    /// `i8`
    pub const I8: Self = Self::int(8);
    /// `i16`
    pub const I16: Self = Self::int(16);
    /// `i32`
    pub const I32: Self = Self::int(32);
    /// `i64`
    pub const I64: Self = Self::int(64);
    /// `i128`
    pub const I128: Self = Self::int(128);
    /// `float`
    pub const F32: Self = Self::float(FloatFormat::Single);
    /// `double`
    pub const F64: Self = Self::float(FloatFormat::Double);
    /// `ptr`
    pub const PTR: Self = Self::pointer(0);

    /// The integer type of `bits` bits, which must not be zero.
    pub const fn int(bits: u16) -> Self {
        Self(INT << CLASS_SHIFT | bits as u32)
    }

    /// The floating-point type of a format.
    pub const fn float(format: FloatFormat) -> Self {
        Self(FLOAT << CLASS_SHIFT | format as u32)
    }

    /// The type of pointers into an address space.
    pub const fn pointer(address_space: u16) -> Self {
        Self(POINTER << CLASS_SHIFT | address_space as u32)
    }

    /// A vector type, if `element` is a scalar and there are 1 to [`MAX_LANES`] lanes.
    pub fn vector(lanes: u32, element: Self) -> Option<Self> {
        (element.is_scalar() && (1..=MAX_LANES).contains(&lanes)).then_some(Self(element.0 | lanes << LANES_SHIFT))
    }

    #[inline]
    fn class(self) -> u32 {
        self.0 >> CLASS_SHIFT
    }

    /// What sort of type this is.
    #[inline]
    pub fn kind(self) -> TypeKind {
        if let Some(lanes) = self.lanes() {
            return TypeKind::Vector(lanes, self.scalar());
        }
        let payload = self.0 & PAYLOAD_MASK;
        match self.class() {
            INT => TypeKind::Int(payload),
            FLOAT => TypeKind::Float(FloatFormat::ALL[payload as usize]),
            POINTER => TypeKind::Pointer(payload),
            ARRAY => TypeKind::Array,
            STRUCT => TypeKind::Struct,
            FUNCTION => TypeKind::Function,
            _ => [TypeKind::Void, TypeKind::Label, TypeKind::Metadata, TypeKind::Token][payload as usize],
        }
    }

    /// Whether this is an integer, a float, a pointer, or a vector of them.
    #[inline]
    pub fn is_scalar_or_vector(self) -> bool {
        matches!(self.class(), INT | FLOAT | POINTER)
    }

    /// Whether this is one integer, float or pointer.
    #[inline]
    pub fn is_scalar(self) -> bool {
        self.is_scalar_or_vector() && self.0 & LANES_MASK == 0
    }

    /// The number of lanes, if this is a vector.
    #[inline]
    pub fn lanes(self) -> Option<u32> {
        let lanes = (self.0 & LANES_MASK) >> LANES_SHIFT;
        (self.is_scalar_or_vector() && lanes != 0).then_some(lanes)
    }

    /// A vector's element type; any other type is its own.
    #[inline]
    pub fn scalar(self) -> Self {
        if self.is_scalar_or_vector() { Self(self.0 & !LANES_MASK) } else { self }
    }

    /// The scalar type `element` with as many lanes as `self` has, if any.
    #[inline]
    pub fn with_scalar(self, element: Self) -> Self {
        Self(element.0 | self.lanes().unwrap_or(0) << LANES_SHIFT)
    }

    /// The width, if this is a scalar integer.
    #[inline]
    pub fn int_bits(self) -> Option<u32> {
        (self.0 >> LANES_SHIFT == INT << (CLASS_SHIFT - LANES_SHIFT)).then_some(self.0 & PAYLOAD_MASK)
    }

    /// Whether this is an integer or a vector of them.
    #[inline]
    pub fn has_ints(self) -> bool {
        self.class() == INT
    }

    /// Whether this is a float or a vector of them.
    #[inline]
    pub fn has_floats(self) -> bool {
        self.class() == FLOAT
    }

    /// Whether this is a pointer or a vector of them.
    #[inline]
    pub fn has_pointers(self) -> bool {
        self.class() == POINTER
    }

    /// Whether this is one pointer.
    #[inline]
    pub fn is_pointer(self) -> bool {
        self.has_pointers() && self.is_scalar()
    }

    /// Whether this is an array or a struct.
    #[inline]
    pub fn is_aggregate(self) -> bool {
        matches!(self.class(), ARRAY | STRUCT)
    }
}

/// The fields of a struct type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructType {
    /// The fields' types.
    pub fields: Box<[Type]>,
    /// Whether there is no padding.
    pub packed: bool,
}

/// A function type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// What the function returns.
    pub result: Type,
    /// The fixed parameters.
    pub parameters: Box<[Type]>,
    /// Whether more arguments may follow.
    pub variadic: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shape {
    Array(u64, Type),
    Struct(StructType),
    Function(Signature),
}

#[derive(Debug, Default)]
pub(crate) struct Entry {
    /// How the text spells a named struct, without its `%`.
    pub name: Option<Box<str>>,
    /// Unset for an opaque struct.
    pub shape: OnceLock<Shape>,
    /// Unset for a type that has no size.
    pub layout: OnceLock<Layout>,
}

/// A module's arrays, structs and signatures, and the sizes of all its types.
#[derive(Debug, Default)]
pub struct Types {
    pub(crate) data_layout: DataLayout,
    entries: boxcar::Vec<Entry>,
    unique: Mutex<FxHashMap<Shape, Type>>,
}

impl Types {
    #[inline]
    pub(crate) fn entry(&self, ty: Type) -> &Entry {
        &self.entries[(ty.0 & INDEX_MASK) as usize]
    }

    #[inline]
    pub(crate) fn shape(&self, ty: Type) -> Option<&Shape> {
        if ty.class() < ARRAY { None } else { self.entry(ty).shape.get() }
    }

    fn push(&self, class: u32, entry: Entry) -> Type {
        Type(class << CLASS_SHIFT | self.entries.push(entry) as u32)
    }

    pub(crate) fn intern(&self, shape: Shape) -> Type {
        let class = match shape {
            Shape::Array(..) => ARRAY,
            Shape::Struct(_) => STRUCT,
            Shape::Function(_) => FUNCTION,
        };
        let mut unique = self.unique.lock().unwrap_or_else(PoisonError::into_inner);
        *unique
            .entry(shape)
            .or_insert_with_key(|shape| self.push(class, Entry { shape: shape.clone().into(), ..Entry::default() }))
    }

    /// Whether values can have the type, which may be one of another module.
    #[inline]
    pub(crate) fn is_value_type(&self, ty: Type) -> bool {
        if !ty.is_aggregate() {
            return ty.is_scalar_or_vector() && self.bits(ty) > 0;
        }
        match self.entries.get((ty.0 & INDEX_MASK) as usize).and_then(|entry| entry.shape.get()) {
            Some(Shape::Array(..)) => ty.class() == ARRAY && self.is_sized(ty),
            Some(Shape::Struct(_)) => ty.class() == STRUCT && self.is_sized(ty),
            _ => false,
        }
    }

    /// A new named struct, opaque until its shape is set.
    pub(crate) fn named_struct(&self, name: Box<str>) -> Type {
        self.push(STRUCT, Entry { name: Some(name), ..Entry::default() })
    }

    /// The length and element type of an array.
    #[inline]
    pub fn array(&self, ty: Type) -> Option<(u64, Type)> {
        match self.shape(ty)? {
            &Shape::Array(length, element) => Some((length, element)),
            _ => None,
        }
    }

    /// The body of a struct that is not opaque.
    #[inline]
    pub fn struct_type(&self, ty: Type) -> Option<&StructType> {
        match self.shape(ty)? {
            Shape::Struct(body) => Some(body),
            _ => None,
        }
    }

    /// The fields of a struct; other types have none.
    #[inline]
    pub fn fields(&self, ty: Type) -> &[Type] {
        self.struct_type(ty).map_or(&[], |body| &body.fields)
    }

    /// The parts of a function type.
    #[inline]
    pub fn signature(&self, ty: Type) -> Option<&Signature> {
        match self.shape(ty)? {
            Shape::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// How many members an array, struct or vector has.
    pub fn member_count(&self, ty: Type) -> u64 {
        match self.array(ty) {
            Some((length, _)) => length,
            None => ty.lanes().map_or_else(|| self.fields(ty).len() as u64, u64::from),
        }
    }

    /// The type of a member of an array, struct or vector, if it has so many.
    pub fn member(&self, ty: Type, index: u64) -> Option<Type> {
        match self.shape(ty) {
            Some(&Shape::Array(length, element)) => (index < length).then_some(element),
            Some(Shape::Struct(body)) => body.fields.get(usize::try_from(index).ok()?).copied(),
            _ => (index < u64::from(ty.lanes()?)).then(|| ty.scalar()),
        }
    }
}
