use crate::inline_assembly::{assemble_inline, read_all_rows_back};
use crate::{Samples, assemble, compare_all_rows, symbol};
use object::{Object, ObjectSection};
use seldag_machine::{Address, InstInfo, Operand, OperandInfo};
use seldag_targets::aarch64::AArch64;
use seldag_targets::aarch64::address::family;
use seldag_targets::aarch64::tables::{mode, register::*};

impl Samples for AArch64 {
    const ARGUMENTS: &[&str] = &["-triple=aarch64-linux-gnu", "-mattr=+v8.3a,+aes,+sha2,+dotprod"];

    fn addresses(&self, row: &InstInfo, operand: &OperandInfo) -> Vec<Address> {
        let size = i32::from(operand.size);
        let at = |offsets: &[i32], mode| -> Vec<_> {
            let at_base = |base| offsets.iter().map(move |&offset| Address { mode, ..Address::new(base, offset) });
            [X0, X30, SP].into_iter().flat_map(at_base).collect()
        };
        let all_modes = |offsets: &[i32]| [mode::PLAIN, mode::PRE, mode::POST].map(|mode| at(offsets, mode)).concat();
        let name = Address::new(symbol(), 0);
        match operand.addressing {
            family::BASE => at(&[0], mode::PLAIN),
            family::PAIR => all_modes(&[-64 * size, 0, 63 * size]),
            family::PAIR_AT_OFFSET => at(&[-64 * size, 0, 63 * size], mode::PLAIN),
            family::SYMBOL if row.name == "LOAD_CONSTANT<i64>" => {
                [mode::PLAIN, mode::GOT, mode::GOTTPREL].map(|mode| Address { mode, ..name }).into()
            }
            family::SYMBOL => vec![name, Address { offset: -32, ..name }],
            _ => {
                let mut addresses = [all_modes(&[-256, 1, 255]), at(&[0, size, 4095 * size], mode::PLAIN)].concat();
                for (mode, shift) in
                    [mode::PLAIN, mode::UXTW, mode::SXTW].into_iter().flat_map(|it| [(it, 0), (it, size.ilog2())])
                {
                    addresses.push(Address { index: X21.into(), shift: shift as u8, mode, ..Address::new(X3, 0) });
                }
                addresses.push(Address { index: symbol().into(), ..Address::new(X9, 32) });
                addresses
            }
        }
    }

    fn immediates(&self, _row: &InstInfo, _operand: &OperandInfo) -> Vec<i64> {
        let small = [0, 1, 2, 3, 4, 7, 8, 15, 16, 23, 31, 32, 48, 63, 64, 165, 255, 4095, 4096, 0xffff, 0xfff000];
        let masks = [-2, -256, 0x5555_5555_5555_5555, 0x0ff0_0ff0_0ff0_0ff0, -0x7fff_ffff, i64::MIN + 1];
        let floats = [0.125f32, -1.0, 1.9375, 2.0, 31.0].into_iter();
        let floats = floats.flat_map(|it| [(it.to_bits() as i32).into(), f64::from(it).to_bits() as i64]);
        small.into_iter().chain(masks).chain(floats).collect()
    }

    fn conditions(&self) -> std::ops::Range<u8> {
        0..14
    }

    fn allows(&self, row: &InstInfo, operands: &[Operand]) -> bool {
        let is_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| row.name.starts_with(prefix));
        let uses = |register| operands.iter().filter(|it| it.as_register() == Some(register)).count();
        let writes_back_to_value = operands.iter().any(|it| match *it {
            Operand::Mem(it) => matches!(it.mode, mode::PRE | mode::POST) && it.base == X0.into() && uses(X0) > 0,
            _ => false,
        });
        match *operands {
            [Operand::Cond(condition), ..] if is_any(&["CB<", "TB<"]) => condition < 2,
            [.., Operand::Imm(at), Operand::Imm(width)] if is_any(&["UBF", "SBF", "BF"]) => {
                at + width <= 8 * i64::from(row.operands[0].size)
            }
            [first, ..] if is_any(&["LDP", "LDNP", "LDXP", "STX"]) && uses(first.register()) > 1 => false,
            _ => !writes_back_to_value,
        }
    }
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn every_aarch64_row_is_encoded_as_its_text_says() {
    compare_all_rows(&AArch64);
}

#[test]
fn inline_assembly_reads_every_aarch64_row() {
    read_all_rows_back(&AArch64);
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn inline_assembly_takes_the_usual_aarch64_aliases() {
    let text = "
        1: MOV x0, 5 ; mov w1, #-2 // a comment
        mov x2, #0xff00ff00ff00ff00; mov x3, sp; mov w4, wzr; ldr x5, [fp, 8 * 2]; str lr, [sp, #-16]!
        ldrb w0, [x1], 1; ldr w0, [x1, x2, lsl 2]; bne 1b; b.cs 1f; cbnz x0, 1b; 1: isb sy; add x0, x1, w2, uxtw
        MRS X1, CNTVCT_EL0; cmp x1, #-1; bic x0, x1, #15; uxtb w0, w1; sub sp, sp, #-16
    ";
    let object = assemble(text, AArch64::ARGUMENTS);
    let file = object::File::parse(&*object).unwrap();
    assert_eq!(assemble_inline(&AArch64, text).unwrap(), file.section_by_name(".text").unwrap().data().unwrap());
}

#[test]
fn inline_assembly_refuses_what_no_aarch64_instruction_can_encode() {
    for text in
        ["add x0, sp, x1", "ldr x0, [x1, #257]", "ldr x0, [x1, x2, lsl #2]", "ldar x0, [x1, #8]", "mul x0, w1, x2"]
    {
        assert!(assemble_inline(&AArch64, text).unwrap_err().to_string().contains(text));
    }
}
