//! How long each stage takes.

use std::fmt;
use std::time::{Duration, Instant};

/// A part of the work that is timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Reading the file, and parsing all of it but the function bodies.
    ReadModule,
    /// Parsing and verifying the bodies.
    ReadBodies,
    /// Building, combining and legalising DAGs, and selecting instructions.
    Select,
    /// Allocating registers.
    Allocate,
    /// Laying out frames and blocks, and encoding.
    Emit,
    /// Placing functions and data in sections, and making the file.
    Write,
}

const STAGE_NAMES: [&str; 6] = ["read module", "read bodies", "select", "allocate", "emit", "write"];

/// The time spent in each stage, summed over threads. It displays as a table.
#[derive(Clone, Debug, Default)]
pub struct Timings {
    stages: [Duration; STAGE_NAMES.len()],
    /// The IR instructions that were read.
    pub instructions: usize,
}

impl Timings {
    /// The time spent in a stage.
    pub fn get(&self, stage: Stage) -> Duration {
        self.stages[stage as usize]
    }

    /// Counts more time for a stage.
    pub fn add(&mut self, stage: Stage, time: Duration) {
        self.stages[stage as usize] += time;
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.stages.iter_mut().zip(other.stages).for_each(|(own, other)| *own += other);
        self.instructions += other.instructions;
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<12}{:>10}{:>16}", "stage", "ms", "ns/instruction")?;
        for (name, time) in STAGE_NAMES.into_iter().zip(self.stages).chain([("total", self.stages.iter().sum())]) {
            let each = time.as_nanos().checked_div(self.instructions as u128).unwrap_or(0);
            writeln!(f, "{name:<12}{:>10.1}{each:>16}", time.as_secs_f64() * 1e3)?;
        }
        write!(f, "{} IR instructions", self.instructions)
    }
}

/// Measures stages that follow one another, or costs nothing.
#[derive(Debug)]
pub(crate) struct Stopwatch {
    last: Option<Instant>,
    pub timings: Timings,
}

impl Stopwatch {
    pub fn start(is_on: bool) -> Self {
        Self { last: is_on.then(Instant::now), timings: Timings::default() }
    }

    /// Gives the time since the last lap to `stage`.
    pub fn lap(&mut self, stage: Stage) {
        if let Some(last) = &mut self.last {
            let now = Instant::now();
            self.timings.add(stage, now - std::mem::replace(last, now));
        }
    }
}
