//! What selection asks of x86-64 beyond its tables: the System V conventions, and the forms of addresses.

use super::X86_64;
use super::inline_assembly;
use super::tables::register::*;
use super::tables::{TABLES, mode};
use seldag_dag::Extension;
use seldag_ir::CallingConvention;
use seldag_isel::table::Tables;
use seldag_isel::{AddressBase, AddressForm, AssemblySnippet, Constraint, Convention, Target, VaList};
use seldag_machine::{PReg, RegClass, RegSet};

const VECTOR_ARGUMENTS: &[PReg] = &[XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, XMM6, XMM7];

const SYSTEM_V: Convention = Convention {
    arguments: [&[RDI, RSI, RDX, RCX, R8, R9], VECTOR_ARGUMENTS],
    results: [&[RAX, RDX, RCX], &[XMM0, XMM1, XMM2, XMM3]],
    callee_saved: RegSet::of(&[RBX, RBP, R12, R13, R14, R15]),
    half_saved: RegSet::EMPTY,
    struct_return: None,
    nest: R10,
    tail_callee: R11,
    vector_count: Some(RAX),
    allocates_in_blocks: false,
    va_list: VaList { size: 24, stack: 8, bases: [16, 16], offsets: [0, 4], counts_from_end: false },
};

const PRESERVE_MOST: Convention =
    Convention { callee_saved: RegSet::range(RegClass::Integer, 0, 15).without(RegSet::of(&[RSP, R11])), ..SYSTEM_V };

const PRESERVE_NONE: Convention = Convention {
    arguments: [&[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX], VECTOR_ARGUMENTS],
    callee_saved: RegSet::of(&[RBP]),
    tail_callee: R10,
    ..SYSTEM_V
};

/// The address spaces that are reached through a segment register.
const GS_SPACE: u16 = 256;
const FS_SPACE: u16 = 257;

impl Target for X86_64 {
    fn constraint(&self, code: &str) -> Option<Constraint> {
        inline_assembly::constraint(code)
    }

    fn register_by_name(&self, name: &str) -> Option<PReg> {
        inline_assembly::register(name).map(|(register, _)| register)
    }

    fn assembly_text(&self, wanted: AssemblySnippet) -> Option<String> {
        Some(match wanted {
            AssemblySnippet::SetFromFlags(condition, operand) => {
                inline_assembly::condition(condition).map(|_| format!("set{condition} ${{{operand}:b}}"))?
            }
            AssemblySnippet::Set(operand, value) => format!("mov $($${value}, ${operand}$|${operand}, {value}$)"),
            AssemblySnippet::Jump(label) => format!("jmp {label}"),
            AssemblySnippet::PushFloat(operand) => format!("fldt ${operand}"),
            AssemblySnippet::PopFloat(Some(operand)) => format!("fstpt ${operand}"),
            AssemblySnippet::PopFloat(None) => "fstp %st(0)".into(),
            AssemblySnippet::FloatRegister(depth) => format!("%st({depth})"),
        })
    }

    fn tables(&self) -> &'static Tables {
        &TABLES
    }

    fn convention(&self, convention: CallingConvention) -> Option<&'static Convention> {
        use CallingConvention as Name;
        match convention {
            Name::C | Name::FAST | Name::COLD | Name::TAIL | Name::X86_64_SYSV => Some(&SYSTEM_V),
            Name::PRESERVE_MOST => Some(&PRESERVE_MOST),
            Name::PRESERVE_NONE => Some(&PRESERVE_NONE),
            _ => None,
        }
    }

    fn address_mode(&self, form: &AddressForm) -> Option<u8> {
        let fits = match form.index {
            None => true,
            Some(extension) => extension == Extension::None && form.shift <= 3 && form.base != AddressBase::Symbol,
        };
        match form.space {
            _ if !fits => None,
            ..GS_SPACE => Some(mode::PLAIN),
            _ if !matches!(form.base, AddressBase::None | AddressBase::Register) => None,
            GS_SPACE => Some(mode::GS),
            FS_SPACE => Some(mode::FS),
            _ => None,
        }
    }

    fn stack_guard(&self) -> Option<(u16, i64)> {
        Some((FS_SPACE, 40))
    }

    fn refused_features(&self) -> &'static [&'static str] {
        &["-sse", "-sse2", "+soft-float", "+retpoline*", "+lvi-*", "+seses", "+harden-sls-*", "+tagged-globals"]
    }
}
