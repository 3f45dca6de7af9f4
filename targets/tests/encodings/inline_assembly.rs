//! Inline assembly with no operands, taken through the stages after selection.

use crate::{Samples, samples_of};
use seldag_machine::{
    Backend, BlockData, Encoding, Error, Function, GENERIC_INSTRUCTIONS, InlineAssembly, Opcode, Operand, Options,
    Span, Target,
};

pub fn assemble_inline(target: &dyn Target, text: &str) -> Result<Vec<u8>, Error> {
    let mut function = Function::default();
    function.inline_assembly.push(InlineAssembly { template: text.replace('$', "$$"), ..InlineAssembly::default() });
    let inst = function.new_inst(Opcode::INLINE_ASM, &[Operand::Imm(0)], 0);
    function.insts.push(inst);
    function.blocks.push(BlockData { insts: Span::new(0, 1), ..BlockData::default() });
    Ok(Backend::default().compile(&mut function, target, Options::default())?.code)
}

/// The text of each row, where it names no symbol or label, gives the row's bytes.
pub fn read_all_rows_back(target: &(impl Target + Encoding + Samples)) {
    let rows = target.instructions().iter().zip(0..).skip(GENERIC_INSTRUCTIONS.len());
    let mut faults = Vec::new();
    for (row, opcode) in rows.filter(|(row, _)| !row.syntax.is_empty()) {
        let samples = samples_of(target, Opcode(opcode), row);
        for sample in samples
            .iter()
            .filter(|it| !["name", ".+", ".-", "{vex3}"].iter().any(|part| it.text.contains(part)))
            .take(4)
        {
            let read = assemble_inline(target, &sample.text);
            if read.as_ref() != Ok(&sample.code.bytes) {
                faults.push(format!("{}  gives {read:02x?}", sample.text));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
