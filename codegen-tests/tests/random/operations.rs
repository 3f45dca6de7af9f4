//! Random instructions. Operands are brought into range first, so that no result is poison.

use crate::flow::Writer;
use crate::types::{Type, Value};

impl Writer {
    fn pick<'a>(&mut self, words: &'a str) -> &'a str {
        self.random.choice(words.split(' ').collect::<Vec<_>>()).unwrap_or_default()
    }

    fn call_intrinsic(&mut self, name: &str, ty: Type, arguments: &[&Value]) -> Value {
        let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        self.emit(ty, format_args!("call {ty} @llvm.{name}({})", arguments.join(", ")))
    }

    fn binary(&mut self, opcode: &str, a: &Value, b: &Value) -> Value {
        self.emit(a.ty, format_args!("{opcode} {a}, {}", b.name))
    }

    fn constant(&mut self, ty: Type) -> Value {
        let lane = |this: &mut Self| {
            let magnitude =
                [this.random.i128(0..9), this.random.i128(0..300), 1 << this.random.u32(..127), this.random.i128(..)]
                    [this.random.usize(..4)];
            let spare = 128 - ty.bits.min(128);
            (magnitude ^ -i128::from(this.random.u8(..4) == 0)) << spare >> spare
        };
        if ty.lanes == 0 || self.random.bool() {
            return ty.number(lane(self));
        }
        let lanes: Vec<_> = (0..ty.lanes).map(|_| ty.with_lanes(0).number(lane(self)).to_string()).collect();
        Value { ty, name: format!("<{}>", lanes.join(", ")) }
    }

    /// A recent value of the type if there is one, and otherwise one made of any other.
    pub fn operand(&mut self, ty: Type) -> Value {
        let fitting: Vec<_> = self.values.iter().filter(|value| value.ty == ty).collect();
        match self.random.u8(..8) {
            0 if !ty.is_float => self.constant(ty),
            0..3 if !fitting.is_empty() => fitting[fitting.len() - 1].clone(),
            3..7 if !fitting.is_empty() => fitting[self.random.usize(..fitting.len())].clone(),
            _ => {
                let source = self.values[self.random.usize(..self.values.len())].clone();
                self.convert(&source, ty)
            }
        }
    }

    /// The bits of a value, with one pattern for every NaN.
    pub fn bits_of(&mut self, value: &Value) -> Value {
        let ty = value.ty.with_integers(value.ty.bits);
        if !value.ty.is_float {
            return value.clone();
        }
        let is_nan = self.emit(ty.with_integers(1), format_args!("fcmp uno {value}, {}", value.name));
        let bits = self.emit(ty, format_args!("bitcast {value} to {ty}"));
        self.emit(ty, format_args!("select {is_nan}, {}, {bits}", ty.number(-1)))
    }

    pub fn convert(&mut self, value: &Value, ty: Type) -> Value {
        let (from, is_signed) = (value.ty, self.random.bool());
        if from.lanes != ty.lanes {
            let reshaped = self.reshape(value, ty);
            return self.convert(&reshaped, ty);
        }
        let opcode = match (from.is_float, ty.is_float, from.bits.cmp(&ty.bits)) {
            _ if from == ty => return value.clone(),
            (true, false, _) if ty.bits <= 128 => {
                return self.call_intrinsic(if is_signed { "fptosi.sat" } else { "fptoui.sat" }, ty, &[value]);
            }
            (true, false, _) => {
                let bits = self.bits_of(value);
                return self.convert(&bits, ty);
            }
            (false, true, _) if from.bits > 128 => {
                let narrow = self.convert(value, from.with_integers(128));
                return self.convert(&narrow, ty);
            }
            (false, true, _) => ["uitofp", "sitofp"][usize::from(is_signed)],
            (true, true, order) => ["fptrunc", "fpext"][usize::from(order.is_lt())],
            (false, false, order) if order.is_gt() => "trunc",
            (false, false, _) => ["zext", "sext"][usize::from(is_signed)],
        };
        self.emit(ty, format_args!("{opcode} {value} to {ty}"))
    }

    /// Something of `value` with as many lanes as `goal` has.
    fn reshape(&mut self, value: &Value, goal: Type) -> Value {
        let (from, lanes) = (value.ty, goal.lanes);
        let ty = from.with_lanes(lanes);
        if from.size().is_multiple_of(lanes.max(1))
            && from.size() / lanes.max(1) <= if lanes == 0 { 256 } else { 64 }
            && self.random.bool()
        {
            let (bits, ty) = (self.bits_of(value), ty.with_integers(from.size() / lanes.max(1)));
            return self.emit(ty, format_args!("bitcast {bits} to {ty}"));
        }
        match (from.lanes, lanes) {
            (_, 0) if !from.is_float && self.random.bool() => {
                let name = format!("vector.reduce.{}", self.pick("add mul and or xor smin smax umin umax"));
                self.call_intrinsic(&name, ty, &[value])
            }
            (_, 0) => {
                let lane = self.lane_number(from);
                self.emit(ty, format_args!("extractelement {value}, {lane}"))
            }
            (0, _) => {
                let (lane, one) = (self.convert(value, goal.with_lanes(0)), goal.with_lanes(1));
                let single = self.emit(one, format_args!("insertelement {one} poison, {lane}, i32 0"));
                self.shuffle(&single, &single, lanes)
            }
            _ => self.shuffle(value, value, lanes),
        }
    }

    fn lane_number(&mut self, ty: Type) -> Value {
        let number = Type::integer(32);
        match self.values.iter().rfind(|value| value.ty == number).cloned().filter(|_| self.random.u8(..3) == 0) {
            Some(any) => self.binary("urem", &any, &number.number(ty.lanes)),
            None => number.number(self.random.u32(..ty.lanes)),
        }
    }

    fn shuffle(&mut self, a: &Value, b: &Value, lanes: u32) -> Value {
        let (all, start, stride, is_regular) =
            (2 * a.ty.lanes, self.random.u32(..64), self.random.u32(..3), self.random.bool());
        let source =
            |lane| format!("i32 {}", if is_regular { start + lane * stride } else { self.random.u32(..) } % all);
        let mask: Vec<_> = (0..lanes).map(source).collect();
        self.emit(a.ty.with_lanes(lanes), format_args!("shufflevector {a}, {b}, <{lanes} x i32> <{}>", mask.join(", ")))
    }

    fn comparison(&mut self, lanes: u32) -> Value {
        let drawn = self.any_type();
        let ty =
            if drawn.lanes == lanes { drawn } else { Type::draw_lanes(&mut self.random, lanes, self.has_extended) };
        let (a, b) = (self.operand(ty), self.operand(ty));
        let test = match ty.is_float {
            true => format!("fcmp {}", self.pick("oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une")),
            false => format!("icmp {}", self.pick("eq ne ugt uge ult ule sgt sge slt sle")),
        };
        self.emit(ty.with_integers(1), format_args!("{test} {a}, {}", b.name))
    }

    pub fn condition(&mut self) -> Value {
        if self.random.u8(..3) > 0 {
            return if self.random.u8(..5) == 0 { self.operand(Type::integer(1)) } else { self.comparison(0) };
        }
        let (a, b, opcode) = (self.condition(), self.comparison(0), self.pick("and or xor"));
        self.binary(opcode, &a, &b)
    }

    pub fn operation(&mut self, ty: Type) -> Value {
        let (a, b) = (self.operand(ty), self.operand(ty));
        match self.random.u8(..10) {
            0 => {
                let condition =
                    if ty.lanes > 0 && self.random.u8(..4) > 0 { self.comparison(ty.lanes) } else { self.condition() };
                self.emit(ty, format_args!("select {condition}, {a}, {b}"))
            }
            1 => self.comparison(ty.lanes),
            2 if ty.lanes > 0 => self.shuffle(&a, &b, ty.lanes),
            3 if ty.lanes > 0 => {
                let (value, lane) = (self.operand(ty.with_lanes(0)), self.lane_number(ty));
                self.emit(ty, format_args!("insertelement {a}, {value}, {lane}"))
            }
            _ if ty.is_float => self.float_operation(&a, &b),
            _ => self.integer_operation(&a, &b),
        }
    }

    fn float_operation(&mut self, a: &Value, b: &Value) -> Value {
        let ty = a.ty;
        match self
            .pick("fadd fadd fsub fmul fmul fdiv fneg fabs sqrt floor ceil trunc rint round minimum maximum class")
        {
            opcode @ ("fadd" | "fsub" | "fmul" | "fdiv") => self.binary(opcode, a, b),
            "fneg" => self.emit(ty, format_args!("fneg {a}")),
            name @ ("minimum" | "maximum") if matches!(ty.bits, 32 | 64) => self.call_intrinsic(name, ty, &[a, b]),
            "minimum" | "maximum" | "class" => {
                // Whether a NaN is quiet is not defined, so both kinds are asked for alike.
                let classes = Type::integer(32).number((self.random.u32(..256) << 2) | (self.random.u32(..2) * 3));
                self.call_intrinsic("is.fpclass", ty.with_integers(1), &[a, &classes])
            }
            name => self.call_intrinsic(name, ty, &[a]),
        }
    }

    fn integer_operation(&mut self, a: &Value, b: &Value) -> Value {
        let (ty, no) = (a.ty, Type::integer(1).number(0));
        let kind = self.pick("plain plain plain plain shift shift divide two one funnel checked promise");
        match kind {
            "shift" if ty.bits > 2 => {
                let amount = if self.random.bool() {
                    ty.number(self.random.u32(..ty.bits))
                } else {
                    self.binary("urem", b, &ty.number(ty.bits))
                };
                match self.pick("shl lshr ashr shl lshr ashr ushl.sat sshl.sat") {
                    name if name.ends_with("sat") => self.call_intrinsic(name, ty, &[a, &amount]),
                    opcode => self.binary(opcode, a, &amount),
                }
            }
            "divide" if ty.bits > 3 && (ty.bits <= 128 || ty.lanes == 0) => {
                let divisor = match self.random.bool() {
                    true => ty.number(
                        [3, 5, 6, 7, -3, 4, -4, 2][self.random.usize(..8)] << self.random.u32(..ty.bits.min(30) - 3),
                    ),
                    false => {
                        let even = self.binary("and", b, &ty.number(-2));
                        self.binary("or", &even, &ty.number(2))
                    }
                };
                let opcode = self.pick("udiv sdiv urem srem");
                self.binary(opcode, a, &divisor)
            }
            "two" => {
                let name = self.pick("smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat");
                self.call_intrinsic(name, ty, &[a, b])
            }
            "one" => match self.pick("abs ctlz cttz ctpop bitreverse bswap") {
                name @ ("abs" | "ctlz" | "cttz") => self.call_intrinsic(name, ty, &[a, &no]),
                name => self.call_intrinsic(if ty.bits.is_multiple_of(16) { name } else { "ctpop" }, ty, &[a]),
            },
            "funnel" => {
                let (name, amount, low) =
                    (self.pick("fshl fshr"), self.operand(ty), if self.random.bool() { a } else { b });
                self.call_intrinsic(name, ty, &[a, low, &amount])
            }
            "checked" if ty.bits <= 128 => {
                let (name, truth, field) =
                    (self.pick("sadd uadd ssub usub smul umul"), ty.with_integers(1), self.random.usize(..2));
                let both = self.name(format_args!("call {{{ty}, {truth}}} @llvm.{name}.with.overflow({a}, {b})"));
                self.emit([ty, truth][field], format_args!("extractvalue {{{ty}, {truth}}} {both}, {field}"))
            }
            "promise" if ty.bits > 4 => self.promising_operation(a, b),
            _ => {
                let opcode = self.pick("add add sub mul and or xor");
                self.binary(opcode, a, b)
            }
        }
    }

    /// An instruction with flags, on operands that keep its promise.
    fn promising_operation(&mut self, a: &Value, b: &Value) -> Value {
        let (ty, two) = (a.ty, a.ty.number(2));
        let (small, other, raised) =
            (self.binary("lshr", a, &two), self.binary("and", b, &ty.number(3)), self.binary("shl", a, &two));
        match self.random.u8(..6) {
            0 => self.binary("add nuw nsw", &small, &other),
            1 => self.binary("or disjoint", &raised, &other),
            2 => self.binary("shl nuw", &small, &two),
            3 => self.binary("sdiv exact", &raised, &ty.number(4)),
            4 => self.binary("ashr exact", &raised, &two),
            _ if ty.bits < 64 => {
                self.emit(ty.with_integers(64), format_args!("zext nneg {small} to {}", ty.with_integers(64)))
            }
            _ => self.emit(ty, format_args!("freeze {small}")),
        }
    }
}
