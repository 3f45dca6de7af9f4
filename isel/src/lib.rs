//! Instruction selection: an IR function goes in, machine IR in SSA form comes out.
//!
//! Each block is built into a DAG, combined, legalised and selected before the next is begun. A [`Target`] takes part
//! through its [tables](table), a [`Convention`] and the address modes that it accepts.

mod build;
mod call;
mod combine;
mod legalize;
mod lowering;
mod pipeline;
mod rewrite;
mod select;
pub mod table;
mod target;
mod trace;
mod types;

pub use call::{Convention, VaList};
pub use target::{AddressBase, AddressForm, AssemblySnippet, Constraint, Target};
pub use trace::{NearMiss, RowPlace, Stage, Step, StepKind, Trace, Tracing};

use seldag_ir::{self as ir, Local};
use seldag_machine::{Features, Function};

/// Selects functions for one target. It keeps its buffers from one to the next, so each thread has its own.
pub struct Selector {
    base_features: Features,
    features: build::FeatureCache,
    lowering: lowering::Lowering,
    selection: select::Selection,
    survey: build::Survey,
}

impl Selector {
    /// A selector for the baseline CPU with further `features`, which a function's own attributes may change.
    pub fn new(target: &'static dyn Target, features: Features) -> Self {
        let features = Features(features.0 | target.tables().cpus.first().map_or(0, |baseline| baseline.1.0));
        let (cache, selection, survey) = Default::default();
        Self { base_features: features, features: cache, lowering: lowering::Lowering::new(target), selection, survey }
    }

    /// The same for code that is loaded into a running process with no linker. Whatever the IR says, only what its module
    /// defines is near, and no thread-local variable has a fixed place.
    pub fn unlinked(mut self) -> Self {
        self.lowering.is_unlinked = true;
        self
    }

    /// The machine IR of `function`, which lasts until the next call, and the trace that `tracing` asks for.
    pub fn select(&mut self, function: ir::Function, tracing: Tracing) -> ir::Result<(&mut Function, Trace)> {
        let Self { lowering, selection, survey, .. } = self;
        let own =
            self.features.features(lowering.target, self.base_features, &function.module[function.header.attributes]);
        if let Some(change) = &own.refused {
            return Err(function
                .module
                .error(function.id, format!("the target feature `{}` is not supported", change.escape_debug())));
        }
        lowering.start_function(own.features);
        lowering.has_wider_vectors = own.has_wider_vectors;
        selection.start_function();
        lowering.tracer = trace::Tracer::new(function, tracing);
        build::build(function, lowering, selection, survey);
        match lowering.refusal.take() {
            Some((origin, message)) if origin as usize >= function.local_count() => {
                Err(function.module.error(function.id, message))
            }
            Some((origin, message)) => Err(function.error(Local::from_u32(origin), message)),
            None => {
                selection.finish(&mut lowering.function, lowering.instructions);
                Ok((&mut lowering.function, lowering.tracer.take().map(|tracer| tracer.trace).unwrap_or_default()))
            }
        }
    }
}
