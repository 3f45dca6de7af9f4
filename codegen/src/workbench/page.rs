//! One self-contained HTML page, with each function's stages side by side.
//!
//! Every line and box carries the number of the IR instruction that it came from, so a click can light up all of them.

use super::drawing::draw;
use super::with_dump;
use crate::pipeline::locate;
use html_escape::encode_text;
use seldag_ir::{self as ir, GlobalId, Local};
use seldag_isel::{Selector, Stage, Trace, Tracing};
use seldag_machine::{AssemblyHole, Backend, CompiledFunction, Dump, DumpLine, Inst, Options, Target};
use std::fmt::Display;

/// The page around the sections of its functions.
pub(crate) fn page(title: &str, sections: &[String]) -> String {
    let (style, script) = (include_str!("page.css"), include_str!("page.js"));
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>{}</title><style>{style}</style>\n\
         <svg class=\"shared\"><marker id=\"head\" markerWidth=\"8\" markerHeight=\"6\" refX=\"8\" refY=\"3\" orient=\"auto\">\
         <polygon points=\"0,0 8,3 0,6\"/></marker></svg>\n{}<script>{script}</script></html>\n",
        encode_text(title),
        sections.concat()
    )
}

/// Compiles a function, and keeps what each stage makes of it.
pub(crate) fn section(
    body: ir::Function,
    target: &dyn Target,
    selector: &mut Selector,
    backend: &mut Backend,
) -> ir::Result<String> {
    let (function, trace) =
        selector.select(body, Tracing { stages: &[Stage::Built, Stage::Combined, Stage::Legal], steps: false })?;
    let (mut section, options) =
        (Section::new(body, &trace), Options { assembly: true, keep_origins: true, check: false });
    with_dump(body, function, target, |dump| section.add_dump("selected", true, dump));
    backend.allocate(function, target, options).map_err(|error| locate(&body, &error))?;
    with_dump(body, function, target, |dump| section.add_dump("allocated", false, dump));
    let code = backend.emit(function, target, options).map_err(|error| locate(&body, &error))?;
    Ok(section.finish(body, &code))
}

/// The columns of one function.
#[derive(Default)]
struct Section {
    columns: String,
}

fn line(origin: u32, text: impl Display) -> String {
    let origin = if origin == Inst::NO_ORIGIN { String::new() } else { format!(" data-origin=\"{origin}\"") };
    format!("<div{origin}>{}</div>", encode_text(text.to_string().trim_end()))
}

impl Section {
    /// Starts with the IR and the DAGs of a trace of every stage.
    fn new(body: ir::Function, trace: &Trace) -> Self {
        let mut section = Self::default();
        let local = |local: Local| line(local.as_u32(), format_args!("  {}", body.display_instruction(local)));
        let block = |block| {
            line(Inst::NO_ORIGIN, format_args!("{}:", body.block_name(block)))
                + &body.instructions(block).map(local).collect::<String>()
        };
        section.column("IR", true, body.arguments().map(local).chain(body.blocks().map(block)));
        let dags =
            |stage| trace.dags.iter().filter(move |(key, _)| key.0 == stage).map(|(key, listing)| (key.1, listing));
        for (stage, title) in [(Stage::Built, "DAG"), (Stage::Combined, "combined"), (Stage::Legal, "legal")] {
            let blocks = dags(stage).map(|(block, listing)| {
                let nodes = listing
                    .lines
                    .iter()
                    .zip(0..)
                    .map(|(node, number)| line(node.origin, format_args!("  t{number}: {node}")));
                line(Inst::NO_ORIGIN, format_args!("{block}:")) + &nodes.collect::<String>()
            });
            section.column(title, stage == Stage::Built, blocks);
        }
        let drawings = dags(Stage::Legal).map(|(block, listing)| {
            let too_large =
                || line(Inst::NO_ORIGIN, format_args!("  {} nodes are too many to draw", listing.lines.len()));
            line(Inst::NO_ORIGIN, format_args!("{block}:")) + &draw(listing).unwrap_or_else(too_large)
        });
        section.column("drawn", true, drawings);
        section
    }

    fn column(&mut self, title: &str, is_open: bool, lines: impl Iterator<Item = String>) {
        let open = if is_open { " open" } else { "" };
        self.columns += &format!(
            "<details{open}><summary>{title}</summary><div class=\"lines\">{}</div></details>\n",
            lines.collect::<String>()
        );
    }

    fn add_dump(&mut self, title: &str, is_open: bool, dump: &Dump) {
        let origin = |line| if let DumpLine::Inst(inst, _) = line { inst.origin } else { Inst::NO_ORIGIN };
        self.column(title, is_open, dump.lines().map(|(shown, text)| line(origin(shown), text)));
    }

    /// Ends with the assembly text of `code`, without its directives for unwinding.
    fn finish(mut self, body: ir::Function, code: &CompiledFunction) -> String {
        let global_name = &|index| body.module[GlobalId::from_u32(index)].name.to_string();
        let mut runs = vec![(Inst::NO_ORIGIN, String::new())];
        for (piece, hole) in code.assembly.pieces() {
            let (_, text) = runs.last_mut().expect("there is a first run");
            *text += piece;
            match hole {
                Some(AssemblyHole::Symbol(symbol)) => *text += &code.symbols[symbol].display(global_name).to_string(),
                Some(AssemblyHole::Label(place)) => *text += &format!(".L{}", place.0),
                Some(AssemblyHole::Origin(origin)) => runs.push((origin, String::new())),
                Some(AssemblyHole::Unwind(_) | AssemblyHole::Field(_)) | None => {}
            }
        }
        let lines = runs.iter().flat_map(|(origin, text)| {
            text.lines().map(|text| line(if text.starts_with('\t') { *origin } else { Inst::NO_ORIGIN }, text))
        });
        self.column("assembly", true, lines);
        format!(
            "<section><h1>{}</h1><div class=\"columns\">\n{}</div></section>\n",
            encode_text(&body.module.global_name(body.id).to_string()),
            self.columns
        )
    }
}
