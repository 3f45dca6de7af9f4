//! What a back-end engineer looks at: dumps, explanations and pictures of one function.

mod dot;
#[cfg(feature = "html")]
mod drawing;
mod explanation;
mod lookup;
#[cfg(feature = "html")]
pub(crate) mod page;

pub(crate) use dot::dot;
pub(crate) use explanation::explain;
pub(crate) use lookup::find_function;

use seldag_ir::{self as ir, GlobalId};
use seldag_isel::Trace;
use seldag_machine::{self as machine, Dump};
use std::fmt::Write;

/// The DAGs in a trace of one stage.
pub(crate) fn dags(trace: &Trace) -> String {
    trace.dags.iter().fold(String::new(), |mut text, ((_, block), listing)| {
        write!(text, "{block}:\n{listing}").expect("a string takes any text");
        text
    })
}

/// Calls `show` with the dump of a machine function.
pub(crate) fn with_dump<T>(
    body: ir::Function,
    function: &machine::Function,
    target: &dyn machine::Target,
    show: impl FnOnce(&Dump) -> T,
) -> T {
    show(&Dump::new(function, target, &|index| body.module.global_name(GlobalId::from_u32(index)).to_string()))
}
