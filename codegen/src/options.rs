//! What a caller can ask of [`compile`](crate::compile).

use std::num::NonZeroUsize;

/// What to make of a module: a dump after some stage, or its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Emit {
    /// A SPIR-V module as text. [`compile`](crate::compile) refuses it, since a module displays as that by itself.
    #[cfg(feature = "spirv")]
    #[cfg_attr(feature = "cli", value(help = "A SPIR-V module as text"))]
    Spirv,
    /// The IR, as it was read
    Ir,
    /// The DAG of each block, as it was built
    Dag,
    /// The DAGs after combining
    Combined,
    /// The DAGs after legalisation
    Legal,
    /// Machine instructions on virtual registers
    Isel,
    /// The same, each with the IR, the nodes and the row that it came from
    #[cfg_attr(feature = "cli", value(skip))]
    Explanation,
    /// Machine instructions after register allocation
    Regalloc,
    /// Text for the GNU assembler
    #[cfg_attr(feature = "cli", value(name = "asm"))]
    Assembly,
    /// A relocatable ELF file
    #[cfg_attr(feature = "cli", value(name = "obj"))]
    Object,
    /// The legal DAGs, for Graphviz
    Dot,
    /// A page with all stages side by side
    #[cfg(feature = "html")]
    Html,
}

/// How to compile.
#[derive(Clone, Debug)]
pub struct Options {
    /// An architecture or a triple. Without one, that of the module, or else the host.
    pub target: Option<String>,
    /// The CPU whose features every function may use, beside those that it asks for.
    pub cpu: Option<String>,
    /// The one function to show, by its symbol or its demangled name. An object file needs them all.
    pub function: Option<String>,
    /// How many functions to compile at once. The output is the same for any number.
    pub threads: NonZeroUsize,
    /// Whether to fill in [`Output::timings`](crate::Output::timings).
    pub measure_time: bool,
    /// Whether to prove each register allocation right, which takes several times as long as finding it.
    pub check_allocation: bool,
}

impl Default for Options {
    /// One thread, and checks only where debug assertions are on.
    fn default() -> Self {
        Self {
            target: None,
            cpu: None,
            function: None,
            threads: NonZeroUsize::MIN,
            measure_time: false,
            check_allocation: cfg!(debug_assertions),
        }
    }
}
