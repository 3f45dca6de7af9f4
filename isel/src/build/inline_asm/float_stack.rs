//! Operands on the stack of floats, which is empty outside the assembly.
//!
//! Each passes through a stack slot: lines before the template push the inputs, and lines after it pop the outputs and
//! then the inputs that the assembly leaves. It pops those that it clobbers or that are tied to an output.

use super::{AsmOperand, Builder, Output, Plan, Planned};
use crate::{AssemblySnippet, Constraint};
use seldag_dag::{MemoryInfo, NodeMaker, SdValue, ValueType};
use seldag_machine::Operand;

const REGISTER_COUNT: usize = 8;

struct Entry {
    operand: usize,
    depth: Option<u8>,
    slot: SdValue,
}

#[derive(Default)]
pub(super) struct FloatStack {
    inputs: Vec<Entry>,
    outputs: Vec<Entry>,
    /// A bit for each depth.
    pub clobbered: u8,
}

impl FloatStack {
    pub fn depth_of_output(&self, operand: usize) -> Option<u8> {
        self.outputs.iter().find(|entry| entry.operand == operand)?.depth
    }
}

impl Builder<'_> {
    /// The depth that a constraint asks for, or any, if it lets a `ty` be on the stack.
    pub(super) fn float_stack_choice(&self, text: &str, ty: ValueType) -> Option<Option<u8>> {
        let depth = |choice| if let Constraint::FloatStack(depth) = choice { Some(depth) } else { None };
        self.choices(text)
            .into_iter()
            .find_map(depth)
            .filter(|_| [ValueType::F32, ValueType::F64, ValueType::F80].contains(&ty))
    }

    fn new_entry(&mut self, plan: &mut Plan, depth: Option<u8>) -> Entry {
        let slot = self.new_slot(16, 16);
        plan.add(AsmOperand::Literal(Operand::Imm(0)), 0);
        Entry { operand: plan.operands.len() - 1, depth, slot: self.slot_address(slot) }
    }

    pub(super) fn plan_float_input(&mut self, plan: &mut Plan, depth: Option<u8>, value: SdValue) {
        let (entry, extended) = (self.new_entry(plan, depth), self.convert_float(ValueType::F80, value));
        NodeMaker::store(self.lowering, extended, entry.slot, 0, MemoryInfo::aligned(16));
        plan.floats.inputs.push(entry);
    }

    pub(super) fn plan_float_output(&mut self, plan: &mut Plan, depth: Option<u8>, output: Output) {
        let entry = self.new_entry(plan, depth);
        plan.outputs.push(Output { slot: Some(entry.slot), ..output });
        plan.floats.outputs.push(entry);
    }

    pub(super) fn plan_float_stack(&mut self, plan: &mut Plan) -> Planned {
        let FloatStack { inputs, outputs, clobbered } = std::mem::take(&mut plan.floats);
        let kept =
            (0..inputs.len()).filter(|&depth| inputs.len() <= REGISTER_COUNT && clobbered >> depth & 1 == 0).count();
        for operand in self.add_slots(plan, inputs)? {
            plan.template = format!("{}\n{}", self.snippet(AssemblySnippet::PushFloat(operand))?, plan.template);
        }
        for operand in self.add_slots(plan, outputs)?.into_iter().map(Some).chain(vec![None; kept]) {
            plan.ending.extend(["\n", &self.snippet(AssemblySnippet::PopFloat(operand))?]);
        }
        Ok(())
    }

    /// Names the registers of `entries`, and gives a memory operand for each, from the top of the stack down.
    fn add_slots(&mut self, plan: &mut Plan, mut entries: Vec<Entry>) -> Planned<Vec<usize>> {
        entries.sort_by_key(|entry| entry.depth.unwrap_or(u8::MAX));
        let add = |(depth, entry): (usize, Entry)| {
            if depth >= REGISTER_COUNT || entry.depth.is_some_and(|asked| usize::from(asked) != depth) {
                return Err("the operands on the stack of floats must fill it from its top".into());
            }
            plan.spelled.push((entry.operand, self.snippet(AssemblySnippet::FloatRegister(depth))?));
            let input = plan.add_input(entry.slot);
            plan.add(AsmOperand::Memory { input }, 0);
            Ok(plan.operands.len() - 1)
        };
        entries.into_iter().enumerate().map(add).collect()
    }
}
