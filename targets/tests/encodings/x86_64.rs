use crate::inline_assembly::{assemble_inline, read_all_rows_back};
use crate::{Samples, assemble, compare_all_rows, symbol};
use object::{Object, ObjectSection};
use seldag_machine::{Address, AddressPart, InstInfo, Operand, OperandInfo};
use seldag_targets::x86_64::X86_64;
use seldag_targets::x86_64::tables::{mode, register::*};

impl Samples for X86_64 {
    const ARGUMENTS: &[&str] = &["-triple=x86_64-linux-gnu"];

    fn addresses(&self, row: &InstInfo, _operand: &OperandInfo) -> Vec<Address> {
        let mut addresses = Vec::new();
        for base in [RAX, RSP, RBP, RDI, R8, R12, R13].map(AddressPart::from).into_iter().chain([AddressPart::NONE]) {
            for (offset, index, shift) in
                [(0, RCX, 0), (127, RBP, 1), (-128, R12, 2), (128, R13, 3), (i32::MIN, R15, 0)]
            {
                addresses.push(Address::new(base, offset));
                addresses.push(Address { index: index.into(), shift, ..Address::new(base, offset) });
            }
        }
        let name = Address::new(symbol(), 0);
        let special = [
            name,
            Address { offset: -12, ..name },
            Address { mode: mode::GOTTPOFF, ..name },
            Address { mode: mode::FS_TPOFF, offset: 8, ..name },
            Address { mode: mode::TPOFF, index: symbol().into(), ..Address::new(R9, 4) },
            Address { mode: mode::FS, ..Address::new(AddressPart::NONE, 40) },
            Address { mode: mode::GS, ..Address::new(RBX, 0) },
        ];
        addresses.extend(special.repeat(4));
        if ["LOAD_CONSTANT<i64>", "CALL", "TAIL_CALL"].contains(&row.name) {
            addresses.extend([Address { mode: mode::GOT, ..name }; 16]);
        }
        addresses
    }

    fn immediates(&self, row: &InstInfo, operand: &OperandInfo) -> Vec<i64> {
        let size = if row.name.starts_with("MOV_IMM") { row.operands[0].size } else { operand.size };
        let unused = if size == 0 { 0 } else { 64 - 8 * size };
        let all =
            [0, 1, 2, 7, 31, -1, 127, 128, -128, -129, 255, 0x7fff, -0x8000, 0x1234_5678, -1 << 31, 1 << 31, i64::MIN];
        all.map(|value| value << unused >> unused).into()
    }

    fn conditions(&self) -> std::ops::Range<u8> {
        0..16
    }

    fn allows(&self, row: &InstInfo, operands: &[Operand]) -> bool {
        !row.name.starts_with("GATHER") || operands[0] != operands[1] && !operands[..2].contains(&operands[5])
    }

    // The assembler would exchange operands to get the shorter prefix.
    fn hint(&self, bytes: &[u8]) -> &'static str {
        if matches!(bytes, [0xc4, _, _, _, 0xc0..=0xff, ..]) { "{vex3}" } else { "" }
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn every_x86_64_row_is_encoded_as_its_text_says() {
    compare_all_rows(&X86_64);
}

#[test]
fn inline_assembly_reads_every_x86_64_row() {
    read_all_rows_back(&X86_64);
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn inline_assembly_takes_the_liberties_that_assemblers_allow() {
    let text = "
        1: MOV %RAX , %rbx; add $0xffffffff, %ecx  # a comment; not a statement
        cmp %si, (%rdi, %rax, 4) /* another */ ; cmovnbe %r8, %r9; setz %al; jnz 1b; jc 1f
        lock; xadd %eax, -8(%rsp); lock cmpxchgb %sil, (%rdx); rep; nop; rep stosq; sal %edx; shr %cl, %rbx
        movabs $(1 << 40) + 2 * 3, %rax; movzx %bl, %ecx; movq %fs:0x28, %rax; jmp *%rax
        1: .byte 1, 0b11, 017; .long ~0; .p2align 4
        imul $5, %rsi; movd %xmm0, %rax; int $3; fxch; fsubp; fadd %st(2); fstp %st
        again: dec %ecx; jne again
        .intel_syntax noprefix
        mov rax, qword ptr [rdi + 8*rcx - 16]; add dword ptr [rsi], 5; movzx eax, byte ptr [rbx]; lea rdx, [rcx*4]
        vaddps ymm1, ymm2, ymmword ptr [rax]; mov rcx, qword ptr fs:[0]; jmp again
        fld dword ptr [rax]; fild qword ptr [rax]; fdivp st(2), st; fsub st, st(1); fsubr st(1), st
        .att_syntax
        xchg %rbx, %rsi
    ";
    let object = assemble(text, X86_64::ARGUMENTS);
    let file = object::File::parse(&*object).unwrap();
    assert_eq!(assemble_inline(&X86_64, text).unwrap(), file.section_by_name(".text").unwrap().data().unwrap());
}

#[test]
fn inline_assembly_names_what_it_cannot_assemble() {
    for (text, cause) in [
        (
            "nop; vpternlogd $1, %zmm0, %zmm1, %zmm2",
            "the instruction `vpternlogd $1, %zmm0, %zmm1, %zmm2` is not supported",
        ),
        ("addl %rax, %ebx", "the instruction `addl %rax, %ebx` is not supported"),
        ("jmp 2f", "the instruction `jmp 2f` is not supported"),
        (".macro twice", "the directive `.macro` is not supported"),
        (".p2align 40", "`.p2align 40` is no alignment up to 65536 bytes"),
        (".byte 1/0", "`.byte` is not supported with `1/0`"),
        ("twice: twice:", "the label `twice` is defined twice"),
    ] {
        assert_eq!(assemble_inline(&X86_64, text).unwrap_err().to_string(), format!("in inline assembly, {cause}"));
    }
}
