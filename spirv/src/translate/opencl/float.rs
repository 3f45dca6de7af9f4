//! The mathematical, common and geometric functions.

use std::f64::consts::PI;

use seldag_ir::{FloatPredicate as F, Opcode, Type, Value};

use crate::names::{Parameter, Qualifiers, mangle};
use crate::runtime;
use crate::translate::body::Body;

const MAX_AND_MIN: [&str; 2] = ["maxnum", "minnum"];

impl Body<'_, '_> {
    pub(super) fn float_function(&mut self, name: &str, ty: Type, arguments: &[Value]) -> Option<Value> {
        // The quick variants may be as exact as they like.
        let name = ["half_", "native_", "fast_"].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
        Some(match (name, arguments) {
            ("ceil" | "floor" | "trunc" | "rint" | "round" | "fabs" | "sqrt", [_])
            | ("copysign", [_, _])
            | ("fma", [_, _, _]) => self.intrinsic(name, arguments),
            ("fmax" | "fmax_common", [_, _]) => self.intrinsic("maxnum", arguments),
            ("fmin" | "fmin_common", [_, _]) => self.intrinsic("minnum", arguments),
            ("mad", [_, _, _]) => self.intrinsic("fmuladd", arguments),
            ("fmod", &[x, y]) => self.op(Opcode::FRem, x, y),
            ("divide", &[x, y]) => self.op(Opcode::FDiv, x, y),
            ("recip" | "rsqrt", &[x]) => {
                let (one, divisor) =
                    (self.float_like(x, 1.0), if name == "rsqrt" { self.intrinsic("sqrt", &[x]) } else { x });
                self.op(Opcode::FDiv, one, divisor)
            }
            ("nan", [_]) => self.ir.float(ty, f64::NAN),
            ("maxmag" | "minmag", &[x, y]) => {
                let (predicate, tie) = if name == "maxmag" { (F::Ogt, "maxnum") } else { (F::Olt, "minnum") };
                let ([a, b], tie) = ([x, y].map(|it| self.intrinsic("fabs", &[it])), self.intrinsic(tie, arguments));
                let [takes_x, takes_y] = [(a, b), (b, a)].map(|(a, b)| self.ir.fcmp(predicate, a, b));
                let other = self.ir.select(takes_y, y, tie);
                self.ir.select(takes_x, x, other)
            }
            ("fract" | "modf" | "sincos", &[x, place]) => {
                let (first, second) = self.two_parts(name, x)?;
                self.ir.store(second, place);
                first
            }
            _ => self.common_function(name, arguments).or_else(|| self.runtime_call(name, ty, arguments))?,
        })
    }

    fn two_parts(&mut self, name: &str, x: Value) -> Option<(Value, Value)> {
        let ty = self.ir.type_of(x);
        if name == "sincos" {
            return Some((self.runtime_call("sin", ty, &[x])?, self.runtime_call("cos", ty, &[x])?));
        }
        let whole = self.intrinsic(if name == "fract" { "floor" } else { "trunc" }, &[x]);
        let mut rest = self.op(Opcode::FSub, x, whole);
        if name == "fract" {
            let digits = [11, 24, 53][(self.bits(x) / 32).min(2) as usize];
            let almost_one = self.float_like(x, 1.0 - 0.5f64.powi(digits));
            let is_too_large = self.ir.fcmp(F::Ogt, rest, almost_one);
            rest = self.ir.select(is_too_large, almost_one, rest);
        } else {
            rest = self.intrinsic("copysign", &[rest, x]);
        }
        // Of an infinity or a zero, a zero of that sign is left.
        let (magnitude, zero) = (self.intrinsic("fabs", &[x]), self.float_like(x, 0.0));
        let [is_infinite, is_zero] = [f64::INFINITY, 0.0].map(|it| self.float_compare_with(F::Oeq, magnitude, it));
        let (is_special, zero) = (self.op(Opcode::Or, is_infinite, is_zero), self.intrinsic("copysign", &[zero, x]));
        Some((self.ir.select(is_special, zero, rest), whole))
    }

    fn common_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let last = *arguments.last().filter(|&&last| self.ir.type_of(last).has_floats())?;
        let [zero, one] = [0.0, 1.0].map(|number| self.float_like(last, number));
        Some(match (name, arguments) {
            ("fclamp", &[x, least, greatest]) => self.clamp(MAX_AND_MIN, x, least, greatest),
            ("degrees" | "radians", &[x]) => {
                let factor = self.float_like(x, if name == "degrees" { 180.0 / PI } else { PI / 180.0 });
                self.op(Opcode::FMul, x, factor)
            }
            ("mix", &[x, y, share]) => {
                let (span, share) = (self.op(Opcode::FSub, y, x), self.spread(share, x));
                self.intrinsic("fmuladd", &[span, share, x])
            }
            ("step", &[edge, x]) => {
                let edge = self.spread(edge, x);
                let is_below = self.ir.fcmp(F::Olt, x, edge);
                self.ir.select(is_below, zero, one)
            }
            ("smoothstep", &[start, end, x]) => {
                let [start, end] = [start, end].map(|edge| self.spread(edge, x));
                let [part, whole] = [x, end].map(|it| self.op(Opcode::FSub, it, start));
                let share = self.op(Opcode::FDiv, part, whole);
                let (share, [minus_two, three]) =
                    (self.clamp(MAX_AND_MIN, share, zero, one), [-2.0, 3.0].map(|it| self.float_like(x, it)));
                let (square, rest) =
                    (self.op(Opcode::FMul, share, share), self.intrinsic("fmuladd", &[minus_two, share, three]));
                self.op(Opcode::FMul, square, rest)
            }
            ("sign", &[x]) => {
                let [is_number, is_some] = [F::Ord, F::One].map(|predicate| self.ir.fcmp(predicate, x, zero));
                let (unit, kept) = (self.intrinsic("copysign", &[one, x]), self.ir.select(is_number, x, zero));
                self.ir.select(is_some, unit, kept)
            }
            _ => return self.geometric_function(name, arguments),
        })
    }

    fn geometric_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        Some(match (name, arguments) {
            ("length", &[x]) => self.length(x),
            ("distance", &[x, y]) => {
                let difference = self.op(Opcode::FSub, x, y);
                self.length(difference)
            }
            ("normalize", &[x]) => {
                let length = self.length(x);
                let (is_zero, divisor) = (self.float_compare_with(F::Oeq, length, 0.0), self.spread(length, x));
                let unit = self.op(Opcode::FDiv, x, divisor);
                self.ir.select(is_zero, x, unit)
            }
            ("cross", &[x, y]) => {
                let (ty, [x, y]) =
                    (self.ir.type_of(x), [x, y].map(|vector| [0, 1, 2].map(|index| self.lane(vector, index))));
                self.build(ty, |this, lane| {
                    let (next, after) = ((lane as usize + 1) % 3, (lane as usize + 2) % 3);
                    let [plus, minus] = [(next, after), (after, next)].map(|(i, j)| this.op(Opcode::FMul, x[i], y[j]));
                    if lane < 3 { this.op(Opcode::FSub, plus, minus) } else { this.float_like(plus, 0.0) }
                })
            }
            _ => return None,
        })
    }

    /// The squares of floats do not overflow in double precision, and those of doubles are avoided.
    fn length(&mut self, vector: Value) -> Value {
        let lane = self.ir.type_of(vector).scalar();
        if lane == Type::F64 {
            let zero = self.ir.float(lane, 0.0);
            return self
                .lanes(vector)
                .into_iter()
                .fold(zero, |sum, it| self.runtime_call("hypot", lane, &[sum, it]).unwrap_or(sum));
        }
        let wide = self.resize_float(vector, Type::F64);
        let squares = self.op(Opcode::FMul, wide, wide);
        let sum = self.fold_lanes(Opcode::FAdd, squares);
        let root = self.intrinsic("sqrt", &[sum]);
        self.resize_float(root, lane)
    }

    /// Calls the runtime for each lane. Halves are computed as floats, and a pointer is to an `int` for each lane.
    fn runtime_call(&mut self, name: &str, ty: Type, arguments: &[Value]) -> Option<Value> {
        let bits = self.bits(*arguments.first()?);
        if !runtime::has_function(name) || (name == "nextafter" && bits == 16) {
            return None;
        }
        let float = if bits == 64 { Type::F64 } else { Type::F32 };
        let describe = |&argument: &Value| match self.ir.type_of(argument) {
            ty if ty.has_floats() => Parameter::Float(bits.max(32)),
            ty if ty.is_pointer() => Parameter::Pointer(Qualifiers::default(), Parameter::Signed(32).into()),
            _ => Parameter::Signed(32),
        };
        let parameters: Vec<_> = arguments.iter().map(describe).collect();
        let symbol = mangle(name, &parameters);
        Some(self.build(ty, |this, index| {
            let lane = |(&argument, parameter): (&Value, &Parameter)| match (this.lane(argument, index), parameter) {
                (value, Parameter::Float(_)) => this.resize_float(value, float),
                (pointer, Parameter::Pointer(..)) => this.offset(pointer, 4 * u64::from(index)),
                (value, _) => this.resize(value, 32, true),
            };
            let lanes: Vec<_> = arguments.iter().zip(&parameters).map(lane).collect();
            let result = this.call_named(&symbol, if ty.has_floats() { float } else { Type::I32 }, &lanes);
            if ty.has_floats() { this.resize_float(result, ty.scalar()) } else { result }
        }))
    }
}
