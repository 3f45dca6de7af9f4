//! What selection needs to know of an architecture beyond its tables.

use crate::Convention;
use crate::table::Tables;
use seldag_dag::Extension;
use seldag_ir::CallingConvention;
use seldag_machine::{Features, PReg, RegClass};

/// An architecture.
pub trait Target: seldag_machine::Target {
    /// Its compiled tables.
    fn tables(&self) -> &'static Tables;

    /// How functions of a calling convention are called, if the target has it.
    fn convention(&self, convention: CallingConvention) -> Option<&'static Convention>;

    /// The `mode` of an address of this form, if an instruction can take it. A lone base register or stack slot must do
    /// in address space 0, and so must a stack slot with an offset in the ordinary family.
    fn address_mode(&self, form: &AddressForm) -> Option<u8>;

    /// The address space and address of the stack protector's guard, unless it is the variable `__stack_chk_guard`.
    fn stack_guard(&self) -> Option<(u16, i64)> {
        None
    }

    /// The entries of `target-features` that would change the code and cannot be honoured. A final `*` matches any rest.
    fn refused_features(&self) -> &'static [&'static str] {
        &[]
    }

    /// The meaning of one of the target's own codes in a constraint of inline assembly.
    fn constraint(&self, _code: &str) -> Option<Constraint> {
        None
    }

    /// The register that a constraint names in braces.
    fn register_by_name(&self, _name: &str) -> Option<PReg> {
        None
    }

    /// Text for a template of inline assembly, in any dialect.
    fn assembly_text(&self, _wanted: AssemblySnippet) -> Option<String> {
        None
    }

    /// The features of the CPU with this name.
    fn cpu(&self, name: &str) -> Option<Features> {
        self.tables().cpus.iter().find(|cpu| cpu.0 == name).map(|cpu| cpu.1)
    }
}

/// What an operand of inline assembly may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// Any register of a class.
    Class(RegClass),
    /// One register.
    Register(PReg),
    /// A constant or a symbol. The instruction that takes it checks its range.
    Immediate,
    /// Memory.
    Memory,
    /// A register of the stack of floats: the one at this depth, or any.
    FloatStack(Option<u8>),
}

/// What selection adds to a template of inline assembly. Operands are given by their numbers.
#[derive(Clone, Copy, Debug)]
pub enum AssemblySnippet<'a> {
    /// Sets the low byte of an operand to whether the condition with this name holds.
    SetFromFlags(&'a str, usize),
    /// Sets an operand of 32 bits to a small number, and keeps the flags.
    Set(usize, usize),
    /// Jumps to a label.
    Jump(&'a str),
    /// Pushes the extended float at a memory operand onto the stack of floats.
    PushFloat(usize),
    /// Pops one, into a memory operand if there is one.
    PopFloat(Option<usize>),
    /// The name of the register at this depth of that stack.
    FloatRegister(usize),
}

/// The form of an address, `base + (index << shift) + offset`, and of the access that uses it.
#[derive(Clone, Copy, Debug)]
pub struct AddressForm {
    /// What the base is.
    pub base: AddressBase,
    /// If there is an index register: how its low 32 bits are widened, or `Extension::None` if all 64 count.
    pub index: Option<Extension>,
    /// How far left the index is shifted.
    pub shift: u8,
    /// The constant part.
    pub offset: i32,
    /// The bytes that the operand touches.
    pub size: u8,
    /// The operand's family of addressing modes.
    pub family: u8,
    /// The address space.
    pub space: u16,
}

/// What an address starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressBase {
    /// Zero.
    None,
    /// A register.
    Register,
    /// A stack slot.
    Slot,
    /// A symbol of this linked object.
    Symbol,
}
