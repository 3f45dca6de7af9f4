//! DAGs in the language of Graphviz. Arrows run from operands to their users.

use seldag_dag::{Line, Listing, ReferenceKind};
use seldag_isel::Trace;
use std::fmt::{self, Formatter};

/// The colour of an arrow, and whether it is dashed.
pub(super) fn arrow_style(kind: ReferenceKind) -> (&'static str, bool) {
    match kind {
        ReferenceKind::Value => ("black", false),
        ReferenceKind::Chain => ("blue", true),
        ReferenceKind::Flags => ("red", false),
    }
}

/// A node's two lines of text.
pub(super) fn caption(number: usize, line: &Line) -> String {
    let operands: Vec<_> = line.operands.iter().map(|operand| &*operand.text).collect();
    format!("t{number}: {} = {}\n{}", line.types, line.operation, operands.join(", ")).trim_end().to_owned()
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n"))
}

/// One graph for a function, with a cluster for each block in the trace.
pub(crate) fn dot(name: &str, trace: &Trace) -> String {
    let write = |f: &mut Formatter| {
        writeln!(
            f,
            "digraph {0} {{\n  label={0};\n  labelloc=t;\n  node [shape=box, fontname=monospace];",
            quoted(name)
        )?;
        trace.dags.iter().try_for_each(|((_, block), listing)| cluster(f, &block.to_string(), listing))?;
        writeln!(f, "}}")
    };
    fmt::from_fn(write).to_string()
}

fn cluster(f: &mut Formatter, block: &str, listing: &Listing) -> fmt::Result {
    writeln!(f, "  subgraph cluster_{block} {{\n    label={block};")?;
    for (number, line) in listing.lines.iter().enumerate() {
        writeln!(f, "    {block}_t{number} [label={}];", quoted(&caption(number, line)))?;
        for (source, (colour, is_dashed)) in
            line.operands.iter().filter_map(|it| Some((it.line?, arrow_style(it.kind))))
        {
            writeln!(
                f,
                "    {block}_t{source} -> {block}_t{number} [color={colour}{}];",
                if is_dashed { ", style=dashed" } else { "" }
            )?;
        }
    }
    writeln!(f, "  }}")
}
