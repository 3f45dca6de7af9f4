//! The conditions of `setcc`.

/// A comparison, as the set of outcomes for which it holds, with two more bits for how the operands are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CondCode(pub(crate) u8);

const EQUAL: u8 = 1;
const GREATER: u8 = 2;
const LESS: u8 = 4;
/// Among floats the outcome "unordered"; among integers, reading the operands as signed.
const UNORDERED_OR_SIGNED: u8 = 8;
const INTEGER: u8 = 16;

macro_rules! conditions {
    ($($constant:ident $name:literal $bits:expr;)*) => {
        impl CondCode {
            $(#[doc = concat!("`", $name, "`.")] pub const $constant: Self = Self($bits);)*
            /// Every condition with its name in dumps and tables.
            pub const NAMED: &[(Self, &str)] = &[$((Self::$constant, $name)),*];
        }
    };
}

conditions! {
    EQ "eq" INTEGER | EQUAL;
    NE "ne" INTEGER | GREATER | LESS;
    UGT "ugt" INTEGER | GREATER;
    UGE "uge" INTEGER | GREATER | EQUAL;
    ULT "ult" INTEGER | LESS;
    ULE "ule" INTEGER | LESS | EQUAL;
    SGT "sgt" INTEGER | UNORDERED_OR_SIGNED | GREATER;
    SGE "sge" INTEGER | UNORDERED_OR_SIGNED | GREATER | EQUAL;
    SLT "slt" INTEGER | UNORDERED_OR_SIGNED | LESS;
    SLE "sle" INTEGER | UNORDERED_OR_SIGNED | LESS | EQUAL;
    OEQ "oeq" EQUAL;
    OGT "ogt" GREATER;
    OGE "oge" GREATER | EQUAL;
    OLT "olt" LESS;
    OLE "ole" LESS | EQUAL;
    ONE "one" GREATER | LESS;
    ORD "ord" GREATER | LESS | EQUAL;
    UNO "uno" UNORDERED_OR_SIGNED;
    UEQ "ueq" UNORDERED_OR_SIGNED | EQUAL;
    FUGT "fugt" UNORDERED_OR_SIGNED | GREATER;
    FUGE "fuge" UNORDERED_OR_SIGNED | GREATER | EQUAL;
    FULT "fult" UNORDERED_OR_SIGNED | LESS;
    FULE "fule" UNORDERED_OR_SIGNED | LESS | EQUAL;
    UNE "une" UNORDERED_OR_SIGNED | GREATER | LESS;
}

impl CondCode {
    /// Its name in dumps and tables.
    pub fn name(self) -> &'static str {
        Self::NAMED.iter().find(|named| named.0 == self).map_or("?", |named| named.1)
    }

    /// The comparison of floats that holds for a set of outcomes: equal, greater, less and unordered, from the lowest
    /// bit. There is none for no outcome, or for all.
    pub const fn for_floats(outcomes: u8) -> Option<Self> {
        if matches!(outcomes, 1..15) { Some(Self(outcomes)) } else { None }
    }

    /// Whether it compares integers.
    pub const fn is_integer(self) -> bool {
        self.0 & INTEGER != 0
    }

    /// Whether it reads integers as signed.
    pub const fn is_signed(self) -> bool {
        self.is_integer() && self.0 & UNORDERED_OR_SIGNED != 0
    }

    /// The same integer comparison, read as unsigned.
    pub const fn unsigned(self) -> Self {
        Self(self.0 & !UNORDERED_OR_SIGNED)
    }

    /// The condition that holds exactly when this one does not.
    pub const fn inverse(self) -> Self {
        Self(self.0 ^ (EQUAL | GREATER | LESS | if self.is_integer() { 0 } else { UNORDERED_OR_SIGNED }))
    }

    /// The condition for exchanged operands.
    pub const fn swapped(self) -> Self {
        Self(self.0 & !(GREATER | LESS) | (self.0 & GREATER) << 1 | (self.0 & LESS) >> 1)
    }

    /// Whether it holds for integers that compare as `outcome`.
    pub const fn holds_for(self, outcome: std::cmp::Ordering) -> bool {
        self.0 & [LESS, EQUAL, GREATER][(outcome as i8 + 1) as usize] != 0
    }
}
