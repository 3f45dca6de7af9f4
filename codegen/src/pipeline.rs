//! The stages that one function goes through.

use std::fmt::Display;

use seldag_ir::{self as ir, BodyReader, Error, GlobalId, Local, Module, Result};
use seldag_isel::{self as isel, Selector};
use seldag_machine::{self as machine, Backend, Dump};

use crate::image::{FunctionCode, LineReader};
use crate::timing::{Stage, Stopwatch};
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
    function: machine::Function,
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
            selector: Selector::default(),
            function: machine::Function::default(),
            backend: Backend::default(),
            lines: LineReader::default(),
            stopwatch: Stopwatch::start(options.measure_time),
        }
    }

    /// Takes a function as far as was asked.
    pub fn run(&mut self, id: GlobalId) -> Result<Product> {
        let (target, emit, function) = (self.machine.target, self.emit, &mut self.function);

        let body = self.reader.read(id)?;
        self.stopwatch.timings.instructions += body.local_count() - body.arguments().len();
        self.stopwatch.lap(Stage::ReadBodies);
        if !body.module[id].is_emitted() {
            return Ok(Product::Dump(String::new()));
        }

        let mut dags = DagDump::new(emit);
        let options = isel::Options { features: self.machine.features };
        self.selector.select(target, &body, &options, function, &mut dags)?;
        self.stopwatch.lap(Stage::Select);
        match emit {
            Emit::Dag | Emit::Combined | Emit::Legal => return Ok(titled(&body, dags.text)),
            Emit::Isel => return Ok(dump(&body, function, target)),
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
            return Ok(dump(&body, function, target));
        }

        let code = self.backend.emit(function, target, options).map_err(|error| locate(&body, &error))?;
        let code = FunctionCode::new(&body, code, &mut self.lines)?;
        self.stopwatch.lap(Stage::Emit);
        Ok(Product::Code(Box::new(code)))
    }
}

/// Gathers the DAGs of one stage.
struct DagDump {
    emit: Emit,
    text: String,
}

impl DagDump {
    fn new(emit: Emit) -> Self {
        Self { emit, text: String::new() }
    }
}

fn titled(body: &ir::Function<'_>, text: impl Display) -> Product {
    Product::Dump(format!("function {}\n{text}", body.module.global_name(body.id)))
}

fn dump(body: &ir::Function<'_>, function: &machine::Function, target: &dyn machine::Target) -> Product {
    let global_name = &|index| body.module.global_name(GlobalId::from_u32(index)).to_string();
    titled(body, Dump { function, target, global_name })
}

/// Points an error at its instruction, or else at its function.
fn locate(body: &ir::Function<'_>, error: &machine::Error) -> Error {
    match *error {
        machine::Error::TooFewRegisters { origin } if (origin as usize) < body.local_count() => {
            body.error(Local::from_u32(origin), error.to_string())
        }
        _ => body.module.error(body.id, error.to_string()),
    }
}
