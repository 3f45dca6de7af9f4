//! The integer functions.

use seldag_ir::{Opcode, Type, Value};

use crate::translate::body::Body;

impl Body<'_, '_> {
    pub(super) fn integer_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let no = self.ir.int(Type::I1, 0);
        let (letter, name) = match (name, arguments) {
            ("clz", &[a]) => return Some(self.intrinsic("ctlz", &[a, no])),
            ("ctz", &[a]) => return Some(self.intrinsic("cttz", &[a, no])),
            ("popcount", &[a]) => return Some(self.intrinsic("ctpop", &[a])),
            ("rotate", &[a, amount]) => return Some(self.intrinsic("fshl", &[a, a, amount])),
            _ => name.split_once('_').filter(|(letter, _)| matches!(*letter, "s" | "u"))?,
        };
        let (is_signed, bits) = (letter == "s", self.bits(*arguments.first()?));
        let [max, min, add_sat, sub_sat] = ["max", "min", "add.sat", "sub.sat"].map(|name| format!("{letter}{name}"));
        Some(match (name, arguments) {
            ("abs", &[a]) if is_signed => self.intrinsic("abs", &[a, no]),
            ("abs", &[a]) => a,
            ("max", [_, _]) => self.intrinsic(&max, arguments),
            ("min", [_, _]) => self.intrinsic(&min, arguments),
            ("add_sat", [_, _]) => self.intrinsic(&add_sat, arguments),
            ("sub_sat", [_, _]) => self.intrinsic(&sub_sat, arguments),
            ("clamp", &[a, least, greatest]) => self.clamp([&max, &min], a, least, greatest),
            ("abs_diff", [_, _]) => {
                let [greater, less] = [max, min].map(|name| self.intrinsic(&name, arguments));
                self.op(Opcode::Sub, greater, less)
            }
            // Half of what differs is added to what both have, or taken from what either has, so nothing overflows.
            ("hadd" | "rhadd", &[a, b]) => {
                let (join, step) = if name == "hadd" { (Opcode::And, Opcode::Add) } else { (Opcode::Or, Opcode::Sub) };
                let (joined, differing) = (self.op(join, a, b), self.op(Opcode::Xor, a, b));
                let half = self.op_with(if is_signed { Opcode::AShr } else { Opcode::LShr }, differing, 1);
                self.op(step, joined, half)
            }
            ("mul24", &[a, b]) | ("mad24", &[a, b, _]) => {
                let product = self.op(Opcode::Mul, a, b);
                arguments.get(2).map_or(product, |&c| self.op(Opcode::Add, product, c))
            }
            ("mul_hi", &[a, b]) | ("mad_hi", &[a, b, _]) => {
                let product = self.wide_product(a, b, is_signed);
                let high = self.op_with(Opcode::LShr, product, bits);
                let high = self.resize(high, bits, false);
                arguments.get(2).map_or(high, |&c| self.op(Opcode::Add, high, c))
            }
            ("mad_sat", &[a, b, c]) => {
                let (product, c) = (self.wide_product(a, b, is_signed), self.resize(c, 2 * bits, is_signed));
                let sum = self.op(Opcode::Add, product, c);
                self.saturate(sum, is_signed, bits, is_signed)
            }
            ("upsample", &[high, low]) => {
                let [high, low] = [high, low].map(|half| self.resize(half, 2 * bits, false));
                let high = self.op_with(Opcode::Shl, high, bits);
                self.op(Opcode::Or, high, low)
            }
            _ => return None,
        })
    }

    fn wide_product(&mut self, a: Value, b: Value, is_signed: bool) -> Value {
        let bits = 2 * self.bits(a);
        let [a, b] = [a, b].map(|factor| self.resize(factor, bits, is_signed));
        self.op(Opcode::Mul, a, b)
    }
}
