//! A module as text for `spirv-as`. Ids keep their numbers, and `!word` stands for what has no exact spelling.

use std::fmt::{self, Display, Formatter};

use rspirv::binary::Disassemble;
use rspirv::spirv::Op;

use crate::module::{Instruction, Module};
use crate::operands::{Operand, decode};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [_, minor, major, _] = self.words[1].to_le_bytes();
        writeln!(f, "; SPIR-V {major}.{minor}, ids below {}", self.words[3])?;
        for instruction in self.instructions() {
            let result = if instruction.id == 0 { String::new() } else { format!("%{} =", instruction.id) };
            write!(
                f,
                "{}{result:>9} Op{}",
                if instruction.op == Op::Function { "\n" } else { "" },
                instruction.grammar().opname
            )?;
            let mut written = if instruction.ty == 0 { Ok(()) } else { write!(f, " %{}", instruction.ty) };
            decode(self, instruction, |operand| written = written.and_then(|()| write!(f, " {operand}")))
                .map_err(|_| fmt::Error)?;
            written.and_then(|()| writeln!(f))?;
        }
        Ok(())
    }
}

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "%{id}"),
            Self::Literal(number) => number.fmt(f),
            Self::Number(words, ty) => number(words, *ty, f),
            Self::String(text) => write!(f, "\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            Self::Enumerant(enumerant) => f.write_str(&enumerant.disassemble()),
            Self::Name(name) => f.write_str(name),
            Self::Raw(word) => write!(f, "!{word}"),
        }
    }
}

fn number(words: &[u32], ty: Instruction<'_>, f: &mut Formatter<'_>) -> fmt::Result {
    let bits = words.iter().rev().fold(0u64, |bits, &word| bits << 32 | u64::from(word));
    let (single, double, is_signed) = (f32::from_bits(bits as u32), f64::from_bits(bits), ty.word(1) != 0);
    match (ty.op, ty.word(0)) {
        (Op::TypeInt, ..=32) if is_signed => (bits as i32).fmt(f),
        (Op::TypeInt, ..=64) if is_signed => (bits as i64).fmt(f),
        (Op::TypeInt, ..=64) => bits.fmt(f),
        (Op::TypeFloat, 32) if single.is_normal() || single == 0.0 => write!(f, "{single:?}"),
        (Op::TypeFloat, 64) if double.is_normal() || double == 0.0 => write!(f, "{double:?}"),
        _ => f.write_str(&words.iter().map(|word| format!("!{word:#x}")).collect::<Vec<_>>().join(" ")),
    }
}
