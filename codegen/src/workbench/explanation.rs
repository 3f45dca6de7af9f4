//! The selected instructions, each with the IR, the nodes and the row that it came from.

use rustc_hash::{FxHashMap, FxHashSet};
use seldag_ir::{self as ir, Local};
use seldag_isel::{Step, StepKind, Trace};
use seldag_machine::{Dump, DumpLine, Inst};
use std::fmt::{self, Display, Formatter};

/// Tells instructions apart, whatever later steps did to their operands.
fn identity(inst: Inst) -> (u32, u16) {
    (inst.first_operand, inst.opcode.0)
}

struct Explanation<'a> {
    body: ir::Function<'a>,
    trace: &'a Trace,
    /// The line of each local in the module's text.
    lines: Vec<Option<usize>>,
}

/// A row is explained after its last instruction. Each block starts with the steps that left none: combines, legalisation,
/// and nodes that only give a register another name.
pub(crate) fn explain(body: ir::Function, dump: &Dump, trace: &Trace) -> String {
    let positions = (0..body.local_count() as u32).map(|local| body.position(Local::from_u32(local)));
    let explanation = Explanation { body, trace, lines: body.module.source().lines_of(positions).collect() };
    fmt::from_fn(|f| explanation.write(f, dump)).to_string()
}

impl Explanation<'_> {
    fn write(&self, f: &mut Formatter, dump: &Dump) -> fmt::Result {
        let steps = self.trace.steps.values().rev().flatten();
        let makers: FxHashMap<_, _> =
            steps.flat_map(|step| step.instructions.iter().map(move |&inst| (identity(inst), step))).collect();
        let maker = |line: &DumpLine| {
            if let DumpLine::Inst(inst, _) = *line { makers.get(&identity(inst)).copied() } else { None }
        };
        let shown: FxHashSet<_> = dump.lines().filter_map(|(line, _)| maker(&line)).map(std::ptr::from_ref).collect();
        let is_shown = |step: &Step| {
            shown.contains(&std::ptr::from_ref(step))
                || step.instructions.iter().any(|&inst| {
                    makers
                        .get(&identity(inst))
                        .is_some_and(|other| !std::ptr::eq(*other, step) && other.row == step.row)
                })
        };
        let mut lines = dump.lines().peekable();
        while let Some((line, text)) = lines.next() {
            text.fmt(f)?;
            let next = lines.peek().and_then(|next| maker(&next.0));
            if let Some(step) = maker(&line).filter(|&step| next.is_none_or(|next| !std::ptr::eq(step, next))) {
                self.step(f, step)?;
            }
            if let DumpLine::Block(block) = line {
                let mut steps = self.trace.steps.get(&block).into_iter().flatten().filter(|step| !is_shown(step));
                steps.try_for_each(|step| self.step(f, step))?;
            }
        }
        Ok(())
    }

    fn step(&self, f: &mut Formatter, step: &Step) -> fmt::Result {
        let (kind, reason) = match &step.kind {
            StepKind::Combine => ("combine", None),
            StepKind::Legalize(reason) => ("legalize", Some(reason)),
            StepKind::Expand => ("expand", None),
            StepKind::Select => ("select", None),
            StepKind::Flags => ("flags", None),
        };
        writeln!(f, "      ; {kind:8} {}", step.shape)?;
        if let Some(line) = self.lines.get(step.origin as usize) {
            let place = line.map(|line| format!("{}:{line}: ", self.body.module.source().name())).unwrap_or_default();
            let instruction = self.body.display_instruction(Local::from_u32(step.origin)).to_string();
            writeln!(f, "      ;   from   {place}{}", instruction.lines().next().unwrap_or_default())?;
        }
        reason.iter().try_for_each(|reason| writeln!(f, "      ;   since  {reason}"))?;
        step.row.iter().try_for_each(|row| writeln!(f, "      ;   row    {row}"))?;
        step.near_misses.iter().try_for_each(|miss| match miss.row {
            Some(row) => writeln!(f, "      ;   not    {row}: {}", miss.reason),
            None => writeln!(f, "      ;   not    folded: {}", miss.reason),
        })
    }
}
