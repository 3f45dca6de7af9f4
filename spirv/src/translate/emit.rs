//! Short ways to build IR, for scalars and vectors alike.

use std::cmp::Ordering;

use seldag_ir::{FloatPredicate, IntPredicate, Opcode, Type, TypeKind, Value};

use super::body::Body;

impl Body<'_, '_> {
    pub fn op(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        self.ir.binary(opcode, left, right)
    }

    pub fn op_with(&mut self, opcode: Opcode, left: Value, right: impl Into<i128>) -> Value {
        let right = self.int_like(left, right);
        self.ir.binary(opcode, left, right)
    }

    pub fn int_like(&mut self, like: Value, number: impl Into<i128>) -> Value {
        let ty = self.ir.type_of(like);
        self.ir.int(ty, number)
    }

    pub fn float_like(&mut self, like: Value, number: f64) -> Value {
        let ty = self.ir.type_of(like);
        self.ir.float(ty, number)
    }

    pub fn compare_with(&mut self, predicate: IntPredicate, left: Value, right: impl Into<i128>) -> Value {
        let right = self.int_like(left, right);
        self.ir.icmp(predicate, left, right)
    }

    pub fn float_compare_with(&mut self, predicate: FloatPredicate, left: Value, right: f64) -> Value {
        let right = self.float_like(left, right);
        self.ir.fcmp(predicate, left, right)
    }

    /// The width of a type's lanes: 1 to 128, whatever the type.
    pub fn type_bits(&mut self, ty: Type) -> u32 {
        self.ir.module().module().types().bits(ty.scalar()).clamp(1, 128) as u32
    }

    pub fn bits(&mut self, value: Value) -> u32 {
        let ty = self.ir.type_of(value);
        self.type_bits(ty)
    }

    /// The type of a value with lanes of another type.
    pub fn relaned(&mut self, like: Value, lane: Type) -> Type {
        self.ir.type_of(like).with_scalar(lane)
    }

    /// An integer in lanes of another width.
    pub fn resize(&mut self, value: Value, bits: u32, is_signed: bool) -> Value {
        let ty = self.relaned(value, Type::int(bits as u16));
        match bits.cmp(&self.bits(value)) {
            Ordering::Less => self.ir.cast(Opcode::Trunc, value, ty),
            Ordering::Equal => value,
            Ordering::Greater => self.ir.cast(if is_signed { Opcode::SExt } else { Opcode::ZExt }, value, ty),
        }
    }

    /// A float in lanes of another type, rounded to nearest.
    pub fn resize_float(&mut self, value: Value, lane: Type) -> Value {
        let ty = self.relaned(value, lane);
        match self.type_bits(lane).cmp(&self.bits(value)) {
            Ordering::Less => self.ir.cast(Opcode::FpTrunc, value, ty),
            Ordering::Equal => value,
            Ordering::Greater => self.ir.cast(Opcode::FpExt, value, ty),
        }
    }

    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.ir.type_of(value) == ty { value } else { self.ir.cast(Opcode::BitCast, value, ty) }
    }

    /// The bits of each lane as an integer.
    pub fn as_int(&mut self, value: Value) -> Value {
        let lane = Type::int(self.bits(value) as u16);
        let ty = self.relaned(value, lane);
        self.bitcast(value, ty)
    }

    pub fn offset(&mut self, pointer: Value, bytes: u64) -> Value {
        let bytes = self.ir.int(Type::I64, bytes);
        self.ir.element_pointer(Type::I8, pointer, &[bytes])
    }

    /// Calls a function of the host or an intrinsic, which is declared with the types of its first call.
    pub fn call_named(&mut self, name: &str, result: Type, arguments: &[Value]) -> Value {
        let function = self.ir.module().module().find_global(name).unwrap_or_else(|| {
            let parameters: Vec<_> = arguments.iter().map(|&argument| self.ir.type_of(argument)).collect();
            self.ir.module().declare_function(name, result, &parameters)
        });
        self.ir.call(function, arguments)
    }

    /// Calls an intrinsic whose name ends in these types.
    pub fn overloaded(&mut self, name: &str, types: &[Type], result: Type, arguments: &[Value]) -> Value {
        let mut name = format!("llvm.{name}");
        for &ty in types {
            let lanes = ty.lanes().map_or(String::new(), |lanes| format!("v{lanes}"));
            let letter = if matches!(ty.scalar().kind(), TypeKind::Float(_)) { 'f' } else { 'i' };
            name += &format!(".{lanes}{letter}{}", self.type_bits(ty));
        }
        self.call_named(&name, result, arguments)
    }

    /// Calls an intrinsic that gives the type of its first argument.
    pub fn intrinsic(&mut self, name: &str, arguments: &[Value]) -> Value {
        let ty = self.ir.type_of(arguments[0]);
        self.overloaded(name, &[ty], ty, arguments)
    }

    /// A lane of a vector, or a scalar itself.
    pub fn lane(&mut self, value: Value, index: u32) -> Value {
        let index = self.ir.int(Type::I32, index);
        if self.ir.type_of(value).lanes().is_some() { self.ir.extract_element(value, index) } else { value }
    }

    pub fn lanes(&mut self, value: Value) -> Vec<Value> {
        (0..self.ir.type_of(value).lanes().unwrap_or(1)).map(|index| self.lane(value, index)).collect()
    }

    /// A vector or a scalar, from what `lane` gives for each index.
    pub fn build(&mut self, ty: Type, mut lane: impl FnMut(&mut Self, u32) -> Value) -> Value {
        let Some(lanes) = ty.lanes() else { return lane(self, 0) };
        (0..lanes).fold(self.ir.constants().poison(ty), |vector, index| {
            let (value, index) = (lane(self, index), self.ir.int(Type::I32, index));
            self.ir.insert_element(vector, value, index)
        })
    }

    /// A scalar in as many lanes as `like` has, or a vector as it is.
    pub fn spread(&mut self, value: Value, like: Value) -> Value {
        let own = self.ir.type_of(value);
        let ty = self.relaned(like, own.scalar());
        if own.lanes().is_some() { value } else { self.build(ty, |_, _| value) }
    }

    /// All lanes, combined from the first on.
    pub fn fold_lanes(&mut self, opcode: Opcode, value: Value) -> Value {
        let lanes = self.lanes(value);
        lanes[1..].iter().fold(lanes[0], |all, &lane| self.op(opcode, all, lane))
    }

    pub fn clamp(&mut self, names: [&str; 2], value: Value, least: Value, greatest: Value) -> Value {
        let raised = self.intrinsic(names[0], &[value, least]);
        self.intrinsic(names[1], &[raised, greatest])
    }
}
