//! What selection asks of AArch64 beyond its tables: the AAPCS64 conventions, and the forms of addresses.

use super::address::{family, reaches};
use super::tables::register::*;
use super::tables::{TABLES, mode};
use super::{AArch64, inline_assembly};
use seldag_dag::Extension;
use seldag_ir::CallingConvention;
use seldag_isel::table::Tables;
use seldag_isel::{AddressBase, AddressForm, AssemblySnippet, Constraint, Convention, Target, VaList};
use seldag_machine::{PReg, RegClass, RegSet};

const INTEGERS: &[PReg] = &[X0, X1, X2, X3, X4, X5, X6, X7];
const VECTORS: &[PReg] = &[V0, V1, V2, V3, V4, V5, V6, V7];
const HALF_SAVED: RegSet = RegSet::range(RegClass::Vector, 8, 15);

const AAPCS64: Convention = Convention {
    arguments: [INTEGERS, VECTORS],
    results: [INTEGERS, VECTORS],
    callee_saved: RegSet::range(RegClass::Integer, 19, 29).union(HALF_SAVED),
    half_saved: HALF_SAVED,
    struct_return: Some(X8),
    nest: X15,
    tail_callee: X17,
    vector_count: None,
    allocates_in_blocks: true,
    va_list: VaList { size: 32, stack: 0, bases: [8, 16], offsets: [24, 28], counts_from_end: true },
};

const PRESERVE_MOST: Convention =
    Convention { callee_saved: AAPCS64.callee_saved.union(RegSet::range(RegClass::Integer, 9, 15)), ..AAPCS64 };

const PRESERVE_NONE: Convention = Convention {
    arguments: [
        &[X20, X21, X22, X23, X24, X25, X26, X27, X28, X0, X1, X2, X3, X4, X5, X6, X7, X10, X11, X12, X13, X14, X9],
        VECTORS,
    ],
    callee_saved: RegSet::of(&[X29]),
    half_saved: RegSet::EMPTY,
    ..AAPCS64
};

impl Target for AArch64 {
    fn tables(&self) -> &'static Tables {
        &TABLES
    }

    fn convention(&self, convention: CallingConvention) -> Option<&'static Convention> {
        use CallingConvention as Name;
        match convention {
            Name::C | Name::FAST | Name::COLD | Name::TAIL => Some(&AAPCS64),
            Name::PRESERVE_MOST => Some(&PRESERVE_MOST),
            Name::PRESERVE_NONE => Some(&PRESERVE_NONE),
            _ => None,
        }
    }

    fn address_mode(&self, form: &AddressForm) -> Option<u8> {
        let takes_index = form.family == family::SINGLE
            && form.offset == 0
            && (form.shift == 0 || u32::from(form.shift) == form.size.ilog2());
        match (form.base, form.index) {
            _ if form.space >= 256 => None,
            (AddressBase::Slot, None) => Some(mode::PLAIN),
            (AddressBase::Register, None) if reaches(form.family, form.offset, form.size) => Some(mode::PLAIN),
            (AddressBase::Register, Some(extension)) if takes_index => Some(match extension {
                Extension::Zero => mode::UXTW,
                Extension::Sign => mode::SXTW,
                Extension::None | Extension::Any => mode::PLAIN,
            }),
            _ => None,
        }
    }

    fn constraint(&self, code: &str) -> Option<Constraint> {
        match code {
            "w" => Some(Constraint::Class(RegClass::Vector)),
            "Q" => Some(Constraint::Memory),
            "I" | "J" | "K" | "L" | "M" | "N" | "S" => Some(Constraint::Immediate),
            // The zero register is never better than one that holds zero.
            "Z" | "z" | "p" => Some(Constraint::Class(RegClass::Integer)),
            _ => None,
        }
    }

    fn register_by_name(&self, name: &str) -> Option<PReg> {
        inline_assembly::register_by_name(name)
    }

    fn assembly_text(&self, wanted: AssemblySnippet) -> Option<String> {
        Some(match wanted {
            AssemblySnippet::SetFromFlags(condition, operand) => format!("cset ${{{operand}:w}}, {condition}"),
            AssemblySnippet::Set(operand, value) => format!("mov ${{{operand}:w}}, #{value}"),
            AssemblySnippet::Jump(label) => format!("b {label}"),
            _ => return None,
        })
    }

    fn refused_features(&self) -> &'static [&'static str] {
        &[
            "-neon",
            "-fp-armv8",
            "+strict-align",
            "+reserve-*",
            "+call-saved-*",
            "+harden-sls-*",
            "+tagged-globals",
            "+execute-only",
        ]
    }
}
