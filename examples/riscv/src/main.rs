//! Compiles the integer functions of a `.ll` file to RISC-V assembly text, for a static program.
//!
//! `cargo run -p seldag-riscv-example -- examples/riscv/tests/program.ll`

mod target;

use seldag_ir::{BodyReader, Error, GlobalId, Module, Result, Source};
use seldag_isel::{Selector, Tracing};
use seldag_machine::{AssemblyHole, Backend, CompiledFunction, Options, SymbolData};
use std::process::ExitCode;
use target::RiscV;

fn compile(module: &Module) -> Result<String> {
    let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
    if let Some((id, _)) =
        module.globals().find(|(_, global)| global.as_function().is_none() || !is_plain(&global.name))
    {
        return Err(module.error(id, "this example compiles nothing but functions with plain names"));
    }
    let (mut reader, mut selector, mut backend) =
        (BodyReader::new(module), Selector::new(&RiscV, Default::default()), Backend::default());
    let mut text = String::new();
    for id in module.definitions() {
        let body = reader.read(id)?;
        let (function, _) = selector.select(body, Tracing::default())?;
        if body.signature.variadic
            || function.frame.frame_pointer
            || function.slots.values().any(|slot| slot.align > 16)
            || !function.labelled_blocks.is_empty()
        {
            return Err(
                module.error(id, "this example has no variadic functions, frame pointers or addresses of blocks")
            );
        }
        let code = backend.compile(function, &RiscV, Options { assembly: true, check: true, ..Options::default() });
        text += &write(module, id, &code.map_err(|error| module.error(id, error.to_string()))?);
    }
    Ok(text)
}

/// A function with its jump tables.
fn write(module: &Module, id: GlobalId, code: &CompiledFunction) -> String {
    let name = &module[id].name;
    let mut text = format!(
        "{}{name}:\n",
        if module[id].linkage.is_local() { String::new() } else { format!("\t.globl {name}\n") }
    );
    for (piece, hole) in code.assembly.pieces() {
        text += piece;
        match hole {
            Some(AssemblyHole::Label(place)) => text += &format!(".L{name}.{}", place.0),
            Some(AssemblyHole::Symbol(symbol)) => match code.symbols[symbol] {
                SymbolData::Global(index) => text += &module[GlobalId::from_u32(index)].name,
                SymbolData::Runtime(name) => text += name,
                SymbolData::JumpTable(number) => text += &format!(".L{name}.table{number}"),
                _ => unreachable!("no row uses them"),
            },
            _ => {}
        }
    }
    for (number, targets) in code.jump_tables.iter().enumerate() {
        text += &format!(".L{name}.table{number}:\n");
        text.extend(targets.iter().map(|place| format!("\t.word .L{name}.{} - .L{name}.table{number}\n", place.0)));
    }
    text
}

fn main() -> ExitCode {
    let path = std::env::args().nth(1).unwrap_or_default();
    let text = std::fs::read(&path).map_err(|error| Error::new(format!("cannot read `{path}`: {error}")));
    match text.and_then(|text| compile(&Module::parse(Source::new(path, text))?)) {
        Ok(assembly) => print!("{assembly}"),
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
