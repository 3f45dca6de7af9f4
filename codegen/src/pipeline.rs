//! The stages that one function goes through.

use std::collections::BTreeMap;
use std::fmt::Display;

use seldag_ir::{self as ir, BodyReader, Error, GlobalId, Local, Module, Result};
use seldag_isel::{self as isel, Observer, Selector};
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

        let mut dags = DagDump::of(emit);
        let function = self.selector.select(body, dags.as_mut().map(|dags| dags as &mut dyn Observer))?;
        self.stopwatch.lap(Stage::Select);
        if let Some(dags) = dags {
            return Ok(titled(&body, dags.blocks.into_values().collect::<String>()));
        }
        if emit == Emit::Isel {
            return Ok(dump(&body, function, target));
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
    stage: isel::Stage,
    blocks: BTreeMap<machine::Block, String>,
}

impl DagDump {
    fn of(emit: Emit) -> Option<Self> {
        let stage = match emit {
            Emit::Dag => isel::Stage::Built,
            Emit::Combined => isel::Stage::Combined,
            Emit::Legal => isel::Stage::Legal,
            _ => return None,
        };
        Some(Self { stage, blocks: BTreeMap::new() })
    }
}

impl Observer for DagDump {
    fn dag(&mut self, stage: isel::Stage, view: &isel::View<'_>) {
        if stage == self.stage {
            let mut text = format!("{}:\n", view.block());
            view.dag().print(view, &mut text).expect("a string takes any text");
            self.blocks.insert(view.block(), text);
        }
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
