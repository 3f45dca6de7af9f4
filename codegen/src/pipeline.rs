//! The stages that one function goes through.

use std::fmt::Display;

use seldag_ir::{self as ir, BodyReader, Error, GlobalId, Local, Module, Result};
use seldag_isel::{self as isel, Selector, Tracing};
use seldag_machine::{self as machine, Backend};

use crate::image::{FunctionCode, LineReader};
use crate::timing::{Stage, Stopwatch};
use crate::workbench::{self, explain, with_dump};
use crate::{Emit, Machine, Options};

/// What became of a function.
#[derive(Debug)]
pub enum Product {
    Dump(String),
    Code(Box<FunctionCode>),
}

/// One thread's buffers, which serve all the functions that it compiles.
pub struct Pipeline<'a> {
    machine: Machine,
    emit: Emit,
    options: &'a Options,
    reader: BodyReader<'a>,
    selector: Selector,
    backend: Backend,
    lines: LineReader,
    pub stopwatch: Stopwatch,
}

impl<'a> Pipeline<'a> {
    pub fn new(module: &'a Module, machine: Machine, emit: Emit, options: &'a Options) -> Self {
        Self {
            machine,
            emit,
            options,
            reader: BodyReader::new(module),
            selector: Selector::new(machine.target, machine.features),
            backend: Backend::default(),
            lines: LineReader::default(),
            stopwatch: Stopwatch::start(options.measure_time),
        }
    }

    /// Takes a function as far as was asked.
    pub fn run(&mut self, id: GlobalId) -> Result<Product> {
        let (target, emit) = (self.machine.target, self.emit);

        let body = self.reader.read(id)?;
        self.stopwatch.timings.instructions += body.local_count() - body.arguments().len();
        self.stopwatch.lap(Stage::ReadBodies);
        if !body.module[id].is_emitted() {
            return Ok(Product::Dump(String::new()));
        }

        #[cfg(feature = "html")]
        if emit == Emit::Html {
            return workbench::page::section(body, target, &mut self.selector, &mut self.backend).map(Product::Dump);
        }

        let (function, trace) = self.selector.select(body, tracing(emit))?;
        self.stopwatch.lap(Stage::Select);
        match emit {
            Emit::Dag | Emit::Combined | Emit::Legal => return Ok(titled(body, workbench::dags(&trace))),
            Emit::Dot => return Ok(Product::Dump(workbench::dot(&body.module.global_name(id).to_string(), &trace))),
            Emit::Isel => return Ok(with_dump(body, function, target, |dump| titled(body, dump))),
            Emit::Explanation => {
                return Ok(with_dump(body, function, target, |dump| titled(body, explain(body, dump, &trace))));
            }
            _ => {}
        }

        let options = machine::Options {
            assembly: emit == Emit::Assembly,
            keep_origins: LineReader::is_wanted(&body),
            check: self.options.check_allocation,
        };
        self.backend.allocate(function, target, options).map_err(|error| locate(&body, &error))?;
        self.stopwatch.lap(Stage::Allocate);
        if emit == Emit::Regalloc {
            return Ok(with_dump(body, function, target, |dump| titled(body, dump)));
        }

        let code = self.backend.emit(function, target, options).map_err(|error| locate(&body, &error))?;
        let code = FunctionCode::new(&body, code, &mut self.lines)?;
        self.stopwatch.lap(Stage::Emit);
        Ok(Product::Code(Box::new(code)))
    }
}

/// What selection must record for a dump.
fn tracing(emit: Emit) -> Tracing {
    let stages: &[_] = match emit {
        Emit::Dag => &[isel::Stage::Built],
        Emit::Combined => &[isel::Stage::Combined],
        Emit::Legal | Emit::Dot => &[isel::Stage::Legal],
        _ => &[],
    };
    Tracing { stages, steps: emit == Emit::Explanation }
}

fn titled(body: ir::Function<'_>, text: impl Display) -> Product {
    Product::Dump(format!("function {}\n{text}", body.module.global_name(body.id)))
}

/// Points an error at its instruction, or else at its function.
pub(crate) fn locate(body: &ir::Function<'_>, error: &machine::Error) -> Error {
    match *error {
        machine::Error::TooFewRegisters { origin } if (origin as usize) < body.local_count() => {
            body.error(Local::from_u32(origin), error.to_string())
        }
        _ => body.module.error(body.id, error.to_string()),
    }
}
