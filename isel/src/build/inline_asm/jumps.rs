//! `callbr`: inline assembly that may jump to other blocks.
//!
//! Without outputs in registers, it jumps there itself. With them, the allocator needs a place after it for its moves. So
//! each jump leads to a stub at its end that notes which it was, and ordinary branches follow.

use super::{AsmOperand, Builder, Output, Plan, Planned};
use crate::AssemblySnippet;
use cranelift_entity::EntityRef;
use seldag_dag::{CondCode, NodeMaker, ValueType};
use seldag_ir::{self as ir, Local};
use seldag_machine::{Operand, Role};

/// How much likelier it is that the assembly goes on than that it takes one of its jumps.
const ONWARD_WEIGHT: u32 = 16;

impl Builder<'_> {
    /// It goes on to the first of its `successors` unless it jumps to another.
    pub(in crate::build) fn assembly_with_jumps(&mut self, successors: &[ir::Block]) {
        let call = self.ir.body.call(self.local);
        let Some(ir::Constant::InlineAsm(assembly)) = self.ir.body.constant(call.callee) else {
            return self.refuse("a `callbr` of anything but inline assembly is not supported");
        };
        let mut edges: Vec<_> = successors[1..].iter().map(|&block| self.edge(block, 1)).collect();
        edges.push(self.edge(successors[0], ONWARD_WEIGHT));
        let mut distinct = successors.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let is_plain = |constraint: &str| !constraint.starts_with('=') || constraint == "=*m";
        if assembly.constraints.split(',').all(is_plain)
            && distinct.len() == successors.len()
            && !assembly.constraints.contains("{st")
        {
            self.export_until(self.local);
            self.inline_assembly(assembly, &call);
            return self.end_block(&edges);
        }
        let mut results = self.assembly_results(assembly, &call, true);
        let exit = results.pop().unwrap_or_else(|| self.undef(ValueType::I32));
        let value = self.assemble_from(call.result, &mut results.into_iter());
        self.define(self.local, value);
        self.export_until(Local::new(self.local.index() + 1));
        let (exit, (onward, jumps)) = (self.carry(exit), edges.split_last().expect("it can go on"));
        for (number, &edge) in (1..).zip(jumps) {
            let exit = self.fetch(exit);
            let is_taken = self.setcc_with(CondCode::EQ, exit, number);
            self.leave_if(is_taken, edge, ONWARD_WEIGHT);
        }
        self.end_block(&[*onward]);
    }

    /// Adds the stubs, and the output that is 0 or the number of the jump.
    pub(super) fn plan_exits(&mut self, plan: &mut Plan) -> Planned {
        const END: &str = ".Lexit.end";
        let exit = plan.operands.len();
        plan.template.extend(["\n", &self.snippet(AssemblySnippet::Set(exit, 0))?]);
        for (index, operand) in plan.operands.iter_mut().enumerate() {
            let AsmOperand::Literal(Operand::Successor(jump)) = *operand else { continue };
            let (label, skip) = (format!(".Lexit.{jump}"), self.snippet(AssemblySnippet::Jump(END))?);
            let note = self.snippet(AssemblySnippet::Set(exit, jump as usize + 1))?;
            plan.template += &format!("\n{skip}\n{label}: {note}");
            plan.spelled.push((index, label));
            *operand = AsmOperand::Literal(Operand::Imm(0));
        }
        plan.template += &format!("\n{END}:");
        plan.outputs.push(Output { register_type: ValueType::I32, ty: ValueType::I32, slot: None, address: None });
        plan.add(AsmOperand::Def { role: Role::EarlyDef, fixed: None, tied: None }, 4);
        Ok(())
    }
}
