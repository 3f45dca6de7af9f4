use crate::{Samples, compare_all_rows, symbol};
use seldag_machine::{Address, AddressPart, InstInfo, OperandInfo};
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
