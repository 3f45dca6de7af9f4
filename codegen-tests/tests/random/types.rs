//! The types of random functions.

use fastrand::Rng;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub is_float: bool,
    pub bits: u32,
    /// Zero for a scalar.
    pub lanes: u32,
}

#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    pub name: String,
}

impl Type {
    pub const fn integer(bits: u32) -> Self {
        Self { is_float: false, bits, lanes: 0 }
    }

    /// A type with so many lanes. Common ones are drawn more often.
    pub fn draw_lanes(random: &mut Rng, lanes: u32, has_extended: bool) -> Self {
        let is_float = random.u8(..4) == 0;
        let widths: &[u32] = match (is_float, lanes) {
            (true, 0) => &[32, 32, 32, 64, 64, 64, 16, 128, if has_extended { 80 } else { 64 }],
            (true, _) => &[32, 64],
            (false, 0) => {
                &[1, 8, 8, 16, 16, 32, 32, 32, 32, 64, 64, 64, 64, 128, 128, 3, 12, 24, 33, 59, 72, 96, 129, 256]
            }
            (false, _) => &[1, 8, 8, 8, 16, 16, 16, 32, 32, 32, 64, 64, 7, 24],
        };
        Self { is_float, bits: widths[random.usize(..widths.len())], lanes }
    }

    pub fn draw(random: &mut Rng, has_extended: bool) -> Self {
        let lanes = if random.u8(..3) == 0 { [1, 2, 2, 3, 4, 4, 4, 5, 8, 8, 16, 32][random.usize(..12)] } else { 0 };
        let ty = Self::draw_lanes(random, lanes, has_extended);
        if ty.size() <= 512 { ty } else { ty.with_lanes(4) }
    }

    pub fn size(self) -> u32 {
        self.bits * self.lanes.max(1)
    }

    pub fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub fn with_integers(self, bits: u32) -> Self {
        Self::integer(bits).with_lanes(self.lanes)
    }

    /// The number in every lane of an integer type.
    pub fn number(self, number: impl fmt::Display) -> Value {
        Value {
            ty: self,
            name: if self.lanes == 0 { number.to_string() } else { format!("splat ({} {number})", self.with_lanes(0)) },
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.lanes, self.is_float, self.bits) {
            (1.., ..) => write!(f, "<{} x {}>", self.lanes, self.with_lanes(0)),
            (_, false, bits) => write!(f, "i{bits}"),
            (.., 16) => f.write_str("half"),
            (.., 32) => f.write_str("float"),
            (.., 64) => f.write_str("double"),
            (.., 80) => f.write_str("x86_fp80"),
            _ => f.write_str("fp128"),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}
