//! Compares the bytes and relocations of every instruction row with what LLVM's assembler makes of the row's text.

mod aarch64;
mod inline_assembly;
mod x86_64;

use object::{Object, ObjectSection, RelocationFlags};
use seldag_machine::{
    Address, AssemblyHole, AssemblyText, Encoding, Features, Forms, GENERIC_INSTRUCTIONS, InstInfo, MachineCode,
    Opcode, Operand, OperandInfo, PReg, Symbol, Target,
};
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

/// Each sample is assembled into a cell of this many bytes.
const CELL: usize = 32;
/// The samples of a row that has operands.
const SAMPLES: usize = 160;

/// What the comparison needs to know of a target.
trait Samples {
    /// The arguments of `llvm-mc` that name the target with all its features.
    const ARGUMENTS: &[&str];

    /// Addresses for a memory operand.
    fn addresses(&self, row: &InstInfo, operand: &OperandInfo) -> Vec<Address>;

    /// Immediates for an operand. Those that do not fit it are dropped.
    fn immediates(&self, row: &InstInfo, operand: &OperandInfo) -> Vec<i64>;

    /// The condition codes.
    fn conditions(&self) -> std::ops::Range<u8>;

    /// Whether the hardware allows these operands together.
    fn allows(&self, _row: &InstInfo, _operands: &[Operand]) -> bool {
        true
    }

    /// What to write before an instruction, where the assembler could choose other `bytes` of the same meaning.
    fn hint(&self, _bytes: &[u8]) -> &'static str {
        ""
    }
}

fn symbol() -> Symbol {
    Symbol::from_u32(0)
}

/// An instruction as the target writes it.
struct Sample {
    text: String,
    code: MachineCode,
}

/// The candidates for an operand, in one list for each of its forms. A label is the instruction's own.
fn candidates(target: &(impl Target + Encoding + Samples), row: &InstInfo, info: &OperandInfo) -> Vec<Vec<Operand>> {
    let is_fit = |it: &PReg| it.class() == info.class && info.fixed.is_none_or(|fixed| fixed == *it);
    let of_form = |form| match form {
        Forms::REG => target.registers().allocatable.filter(is_fit).map(Operand::use_of).collect(),
        Forms::MEM => target.addresses(row, info).into_iter().map(Operand::Mem).collect(),
        Forms::IMM => {
            target.immediates(row, info).into_iter().filter(|&it| (info.fits)(it)).map(Operand::Imm).collect()
        }
        Forms::COND => target.conditions().map(Operand::Cond).collect(),
        Forms::SYMBOL => vec![Operand::Symbol(symbol(), 0)],
        _ => vec![Operand::Label(0)],
    };
    info.forms.difference(Forms::ALIGNED).iter().map(of_form).collect()
}

fn samples_of(target: &(impl Target + Encoding + Samples), opcode: Opcode, row: &InstInfo) -> Vec<Sample> {
    let candidates: Vec<_> = row.operands.iter().map(|info| candidates(target, row, info)).collect();
    let mut state = u64::from(opcode.0);
    let mut below = |count: usize| {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (state >> 33) as usize % count
    };
    let mut samples = Vec::new();
    for _ in 0..if row.operands.is_empty() { 1 } else { SAMPLES } {
        let mut operands = Vec::new();
        for forms in &candidates {
            let form = &forms[below(forms.len())];
            assert!(!form.is_empty(), "{} has an operand that no sample fits", row.name);
            operands.push(form[below(form.len())]);
        }
        for (index, info) in row.operands.iter().enumerate() {
            operands[index] = operands[info.tied.map_or(index, usize::from)];
        }
        if operands.iter().filter(|it| matches!(it, Operand::Mem(_))).count() <= 1 && target.allows(row, &operands) {
            samples.push(sample(target, opcode, &operands, [0, -64, 4, 1024, -1024][below(5)]));
        }
    }
    assert!(!samples.is_empty(), "{} has no sample", row.name);
    samples
}

fn sample(target: &(impl Target + Encoding + Samples), opcode: Opcode, operands: &[Operand], distance: i32) -> Sample {
    let mut code = MachineCode::default();
    if operands.contains(&Operand::Label(0)) {
        let (least, greatest) = target.reach(opcode).distances;
        target.encode_branch(opcode, operands, distance, !(least..=greatest).contains(&distance), &mut code.bytes);
    } else {
        target.encode(opcode, operands, Features(u64::MAX), &mut code);
    }
    let mut assembly = AssemblyText::default();
    assembly.inst(opcode, operands, target);
    for &(offset, hole) in assembly.holes.iter().rev() {
        let name = if matches!(hole, AssemblyHole::Symbol(_)) { "name".into() } else { format!(".{distance:+}") };
        assembly.text.insert_str(offset as usize, &name);
    }
    Sample { text: format!("{}{}", target.hint(&code.bytes), assembly.text), code }
}

fn assemble(source: &str, arguments: &[&str]) -> Vec<u8> {
    let mut command = Command::new("llvm-mc-22");
    command.args(arguments).args(["-filetype=obj", "-o", "-"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut assembler = command.spawn().expect("llvm-mc-22 runs");
    assembler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = assembler.wait_with_output().unwrap();
    assert!(output.status.success(), "the assembler refuses the text");
    output.stdout
}

fn compare_all_rows<T: Target + Encoding + Samples>(target: &T) {
    let rows = target.instructions().iter().zip(0..).skip(GENERIC_INSTRUCTIONS.len());
    let rows = rows.filter(|(row, _)| !row.syntax.is_empty());
    let samples: Vec<_> = rows.flat_map(|(row, opcode)| samples_of(target, Opcode(opcode), row)).collect();
    let source: String = samples.iter().map(|it| format!("{}.balign {CELL}, 0xcc\n", it.text)).collect();
    let object = assemble(&source, T::ARGUMENTS);
    let file = object::File::parse(&*object).unwrap();
    let section = file.section_by_name(".text").unwrap();
    let mut relocations = section.relocations().peekable();

    let mut faults = std::collections::BTreeMap::new();
    for (index, (sample, cell)) in samples.iter().zip(section.data().unwrap().chunks(CELL)).enumerate() {
        let own = std::iter::from_fn(|| relocations.next_if(|it| it.0 as usize / CELL == index));
        let theirs: Vec<_> = own.map(|(offset, it)| (offset as usize % CELL, it.flags(), it.addend())).collect();
        let ours = sample
            .code
            .relocations
            .iter()
            .map(|it| (it.offset as usize, RelocationFlags::Elf { r_type: it.kind }, it.addend));
        let mut padded = sample.code.bytes.clone();
        padded.resize(CELL, 0xcc);
        if padded != cell || !ours.eq(theirs.iter().copied()) {
            let fault = format!("{}  ours {:02x?}\n  LLVM {:02x?} {theirs:x?}", sample.text, sample.code, &cell[..16]);
            faults.insert(sample.text.split_whitespace().find(|word| !word.starts_with('{')), fault);
        }
    }
    let report = faults.values().fold(String::new(), |mut all, fault| writeln!(all, "{fault}").map(|()| all).unwrap());
    assert!(faults.is_empty(), "one difference for each mnemonic:\n{report}");
    assert_eq!(section.size() as usize, samples.len() * CELL);
}
