//! Inline assembly: each constraint gives its operand a register, an address or an immediate.
//!
//! The node's inputs and results are the operands that need registers. The machine crate assembles the template once
//! those are allocated.

mod float_stack;
mod jumps;

use super::Builder;
use crate::types::{Values, register_for};
use crate::{AssemblySnippet, Constraint};
use seldag_dag::{Head, MemoryInfo, NodeMaker, Op, SdValue, ValueType};
use seldag_ir::{self as ir, AsmFlags, Call, InlineAsm};
use seldag_machine::{InlineAssembly, Operand, PReg, RegClass, RegSet, Role, Symbol};

/// More operands than any front end allows.
const MOST_OPERANDS: usize = 64;

/// An operand of an `inline_asm` node. Definitions take its results in order, and the others name its inputs.
#[derive(Clone, Copy)]
pub(crate) enum AsmOperand {
    Def { role: Role, fixed: Option<PReg>, tied: Option<u8> },
    Use { input: usize, fixed: Option<PReg> },
    Memory { input: usize },
    Clobber(PReg),
    Literal(Operand),
}

/// Where the value of a definition goes.
#[derive(Clone, Copy)]
struct Output {
    register_type: ValueType,
    ty: ValueType,
    /// Where the assembly leaves it, if not in a register.
    slot: Option<SdValue>,
    /// Without an address, it is the next of the call's results.
    address: Option<SdValue>,
}

#[derive(Default)]
struct Plan {
    template: String,
    /// The lines that turn flags into outputs.
    ending: String,
    operands: Vec<AsmOperand>,
    sizes: Vec<u8>,
    inputs: Values,
    outputs: Vec<Output>,
    clobbers: RegSet,
    spelled: Vec<(usize, String)>,
    floats: float_stack::FloatStack,
}

type Planned<T = ()> = Result<T, String>;

impl Plan {
    fn add(&mut self, operand: AsmOperand, size: u32) {
        self.operands.push(operand);
        self.sizes.push(size as u8);
    }

    fn add_input(&mut self, value: SdValue) -> usize {
        self.inputs.push(value);
        self.inputs.len() - 1
    }

    /// The registers that definitions, or else uses, must be in.
    fn fixed(&self, of_definitions: bool) -> Planned<RegSet> {
        let mut all = RegSet::EMPTY;
        for operand in &self.operands {
            match (*operand, of_definitions) {
                (AsmOperand::Def { fixed: Some(register), .. }, true)
                | (AsmOperand::Use { fixed: Some(register), .. }, false) => {
                    if all.contains(register) {
                        return Err("two operands ask for the same register".into());
                    }
                    all.insert(register);
                }
                _ => {}
            }
        }
        Ok(all)
    }

    /// Appends the clobbers. No operand may be in a clobbered register unless it asks for that one.
    fn finish(&mut self) -> Planned {
        self.template += &self.ending;
        let (written, read) = (self.fixed(true)?, self.fixed(false)?);
        for operand in &mut self.operands {
            if let AsmOperand::Def { role, fixed: Some(register), .. } = operand
                && read.contains(*register)
            {
                *role = Role::Def;
            }
        }
        self.operands.extend(self.clobbers.without(written | read).map(AsmOperand::Clobber));
        self.operands.push(AsmOperand::Literal(Operand::Clobbers(self.clobbers & read)));
        Ok(())
    }
}

/// The choices in a constraint without its prefixes: registers in braces, numbers of operands, and letters.
fn codes(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let length = match text.chars().next().filter(|&first| first != '|')? {
            '{' => text.find('}').map_or(text.len(), |end| end + 1),
            '^' => 3,
            '@' => 5,
            '0'..='9' => text.bytes().take_while(u8::is_ascii_digit).count(),
            _ => 1,
        };
        let code;
        (code, text) = text.split_at_checked(length)?;
        Some(code)
    })
}

impl Builder<'_> {
    /// Gives the value of the call.
    pub(super) fn inline_assembly(&mut self, assembly: &InlineAsm, call: &Call) -> SdValue {
        let results = self.assembly_results(assembly, call, false);
        self.assemble_from(call.result, &mut results.into_iter())
    }

    /// With `reports_exit`, its jumps stay inside it, and one more result says which was taken.
    fn assembly_results(&mut self, assembly: &InlineAsm, call: &Call, reports_exit: bool) -> Values {
        let plan = self.plan_assembly(assembly, call, reports_exit);
        plan.map(|plan| self.make_assembly(assembly.flags, plan)).unwrap_or_else(|cause| {
            self.refuse(format!("in inline assembly, {cause}"));
            Values::new()
        })
    }

    /// Makes the prologue save every register that the caller keeps values in, as assembly that clobbers them all would.
    pub(super) fn save_all_registers(&mut self) {
        let frame_pointer = RegSet::of(&[self.target.registers().frame_pointer]);
        let mut plan = Plan { clobbers: self.function.frame.callee_saved.without(frame_pointer), ..Plan::default() };
        self.function.frame.frame_pointer = true;
        plan.finish().expect("no operands can ask for the same register");
        self.make_assembly(AsmFlags::empty(), plan);
    }

    fn snippet(&self, wanted: AssemblySnippet) -> Planned<String> {
        self.target.assembly_text(wanted).ok_or_else(|| "this target does not have such an operand".into())
    }

    fn plan_assembly(&mut self, assembly: &InlineAsm, call: &Call, reports_exit: bool) -> Planned<Plan> {
        let mut plan = Plan { template: assembly.text.to_string(), ..Plan::default() };
        let mut results = self.lowering.leaves(self.ir.module.types(), call.result).into_iter().map(|leaf| leaf.0);
        let mut arguments = call.arguments.iter().zip(call.argument_attributes);
        let label_count = if self.ir.instruction(self.local).opcode.is_terminator() {
            self.ir.successors(self.ir.block_of(self.local)).len() - 1
        } else {
            0
        };
        let mut labels = 0..label_count as u32;
        for constraint in assembly.constraints.split(',').filter(|it| !it.is_empty()) {
            let (prefixes, text) =
                constraint.split_at(constraint.find(|c| !"=&*%~!".contains(c)).unwrap_or(constraint.len()));
            let mismatch = || format!("the constraint `{constraint}` has no operand");
            let role =
                prefixes.contains('=').then_some(if prefixes.contains('&') { Role::EarlyDef } else { Role::Def });
            if prefixes.contains('~') {
                self.plan_clobber(&mut plan, text);
            } else if prefixes.contains('!') {
                plan.add(AsmOperand::Literal(Operand::Successor(labels.next().ok_or_else(mismatch)?)), 0);
            } else if let Some(role) = role.filter(|_| !prefixes.contains('*')) {
                self.plan_output(&mut plan, text, role, results.next().ok_or_else(mismatch)?, None)?;
            } else {
                let (&argument, &attributes) = arguments.next().ok_or_else(mismatch)?;
                let value = self.value(argument);
                match prefixes.contains('*') {
                    true => self.plan_indirect(&mut plan, text, role, value, self.ir.module[attributes].ty)?,
                    false => self.plan_input(&mut plan, text, value)?,
                }
            }
            if plan.operands.len() > MOST_OPERANDS {
                return Err(format!("there are more than {MOST_OPERANDS} operands"));
            }
        }
        if reports_exit {
            self.plan_exits(&mut plan)?;
        }
        self.plan_float_stack(&mut plan)?;
        plan.finish().map(|()| plan)
    }

    /// Memory and the flags always count as clobbered. A reserved register may hold the return address, which a frame
    /// record saves.
    fn plan_clobber(&mut self, plan: &mut Plan, text: &str) {
        let registers = self.target.registers();
        if let Some(Constraint::FloatStack(Some(depth))) = self.target.constraint(text) {
            plan.floats.clobbered |= 1 << depth;
        }
        match self.any_named_register(text).filter(|_| !self.is_naked()) {
            Some(register) if registers.allocatable.contains(register) => plan.clobbers.insert(register),
            Some(register) if register != registers.stack_pointer => self.function.frame.frame_pointer = true,
            _ => {}
        }
    }

    fn any_named_register(&self, code: &str) -> Option<PReg> {
        self.target.register_by_name(code.strip_prefix('{')?.strip_suffix('}')?)
    }

    /// The allocatable register that `{name}` names.
    fn named_register(&self, code: &str) -> Option<PReg> {
        self.any_named_register(code).filter(|&register| self.target.registers().allocatable.contains(register))
    }

    fn choices(&self, text: &str) -> Vec<Constraint> {
        let choices = |code| match code {
            "r" => vec![Constraint::Class(RegClass::Integer)],
            "m" | "o" => vec![Constraint::Memory],
            "i" | "n" | "s" => vec![Constraint::Immediate],
            "X" | "g" => vec![Constraint::Immediate, Constraint::Class(RegClass::Integer), Constraint::Memory],
            _ => Vec::from_iter(
                self.named_register(code).map(Constraint::Register).or_else(|| self.target.constraint(code)),
            ),
        };
        codes(text).flat_map(choices).collect()
    }

    /// The first choice of a register that can hold a `ty`: the type in which it does, and the register if it is fixed.
    fn register_choice(&self, text: &str, ty: ValueType) -> Option<(ValueType, Option<PReg>)> {
        self.choices(text).into_iter().find_map(|choice| {
            let (class, fixed) = match choice {
                Constraint::Class(class) => (class, None),
                Constraint::Register(register) => (register.class(), Some(register)),
                _ => return None,
            };
            let others = [
                ValueType::integer(ty.bits()),
                ValueType::I32.with_lanes(ty.bits().div_ceil(32)),
                ValueType::F32,
                ValueType::F64,
            ];
            let is_fit =
                |it: &ValueType| it.bits() == ty.bits() && self.legal.contains(*it) && register_for(*it).0 == class;
            Some((
                [ty].into_iter()
                    .chain(others)
                    .find(is_fit)
                    .filter(|_| ty != ValueType::CHAIN && ty != ValueType::F80)?,
                fixed,
            ))
        })
    }

    fn plan_output(
        &mut self,
        plan: &mut Plan,
        text: &str,
        role: Role,
        ty: ValueType,
        address: Option<SdValue>,
    ) -> Planned {
        if let Some(depth) = self.float_stack_choice(text, ty) {
            self.plan_float_output(plan, depth, Output { register_type: ValueType::F80, ty, slot: None, address });
            return Ok(());
        }
        let condition =
            text.strip_prefix("{@cc").and_then(|it| it.strip_suffix('}')).filter(|_| ty.is_scalar_integer());
        let (register_type, fixed) = match condition
            .and_then(|it| self.target.assembly_text(AssemblySnippet::SetFromFlags(it, plan.operands.len())))
        {
            Some(line) => {
                plan.ending.extend(["\n", &line]);
                (ValueType::I8, None)
            }
            None => self.register_choice(text, ty).ok_or_else(|| unsupported(text, ty))?,
        };
        plan.outputs.push(Output { register_type, ty, slot: None, address });
        plan.add(AsmOperand::Def { role, fixed, tied: None }, register_type.bytes());
        Ok(())
    }

    /// An operand that is given by its address. An output takes a register if it may, because an input may be tied to it.
    fn plan_indirect(
        &mut self,
        plan: &mut Plan,
        text: &str,
        role: Option<Role>,
        address: SdValue,
        pointee: Option<ir::Type>,
    ) -> Planned {
        let ty = pointee.filter(|ty| ty.is_scalar_or_vector()).map(|ty| self.ty(ty));
        let may_stay = self.choices(text).contains(&Constraint::Memory);
        let Some(ty) = ty.filter(|&ty| !may_stay || (role.is_some() && self.register_choice(text, ty).is_some()))
        else {
            let input = plan.add_input(address);
            plan.add(AsmOperand::Memory { input }, 0);
            let is_address = self.dag.ty(address) == ValueType::POINTER;
            return if may_stay && is_address {
                Ok(())
            } else {
                Err(format!("the constraint `*{text}` is not supported"))
            };
        };
        match role {
            Some(role) => self.plan_output(plan, text, role, ty, Some(address)),
            None => {
                let value = NodeMaker::load(self.lowering, ty, address, 0, MemoryInfo::aligned(1));
                self.plan_input(plan, text, value)
            }
        }
    }

    fn plan_input(&mut self, plan: &mut Plan, text: &str, value: SdValue) -> Planned {
        let (node, choices) = (self.dag[value], self.choices(text));
        let literal = match node.op {
            Op::Constant if node.ty.is_scalar_integer() => {
                Some(Operand::Imm(if node.ty == ValueType::I1 { node.immediate() & 1 } else { node.immediate() }))
            }
            Op::Global => Some(Operand::Symbol(Symbol::from_u32(node.payload), node.immediate())),
            _ => None,
        };
        // Where a register will do as well, only a number that every instruction takes stays one.
        let is_small = matches!(literal, Some(Operand::Imm(0..32)));
        let register = self.register_choice(text, node.ty);
        if let Some(output) = codes(text).next().and_then(|code| code.parse().ok()) {
            return self.plan_tied_input(plan, output, value);
        } else if let Some(literal) = literal
            .filter(|_| choices.contains(&Constraint::Immediate) && (is_small || register.is_none() || text == "X"))
        {
            plan.add(AsmOperand::Literal(literal), 0);
        } else if let Some(depth) = self.float_stack_choice(text, node.ty).filter(|_| register.is_none()) {
            self.plan_float_input(plan, depth, value);
        } else if let Some((ty, fixed)) = register {
            let input = plan.add_input(self.unary(Op::Bitcast, ty, value));
            plan.add(AsmOperand::Use { input, fixed }, ty.bytes());
        } else if choices.contains(&Constraint::Memory) && node.ty != ValueType::CHAIN {
            let slot = self.new_slot(node.ty.bytes().into(), 16);
            let address = self.slot_address(slot);
            NodeMaker::store(self.lowering, value, address, 0, MemoryInfo::aligned(16));
            let input = plan.add_input(address);
            plan.add(AsmOperand::Memory { input }, 0);
        } else {
            return Err(unsupported(text, node.ty));
        }
        Ok(())
    }

    fn plan_tied_input(&mut self, plan: &mut Plan, output: usize, value: SdValue) -> Planned {
        let (own_index, ty) = (plan.operands.len() as u8 + 1, self.dag.ty(value));
        if let Some(depth) =
            plan.floats.depth_of_output(output).filter(|_| ty.is_float() && !ty.is_vector() && ty.bits() <= 80)
        {
            plan.floats.clobbered |= 1 << depth;
            self.plan_float_input(plan, Some(depth), value);
            return Ok(());
        }
        if let Some(&AsmOperand::Memory { input }) = plan.operands.get(output).filter(|_| ty != ValueType::CHAIN) {
            NodeMaker::store(self.lowering, value, plan.inputs[input], 0, MemoryInfo::aligned(1));
            plan.add(AsmOperand::Memory { input }, 0);
            return Ok(());
        }
        let earlier_outputs =
            plan.operands.iter().take(output).filter(|it| matches!(it, AsmOperand::Def { .. })).count();
        let Some(AsmOperand::Def { tied: tied @ None, fixed, .. }) = plan.operands.get_mut(output) else {
            return Err(format!("the constraint `{output}` names no free output in a register"));
        };
        *tied = Some(own_index);
        let (fixed, register_type) =
            (*fixed, register_types(&plan.outputs).nth(earlier_outputs).expect("each definition is an output"));
        let value = match () {
            _ if ty.is_scalar_integer() && register_type.is_scalar_integer() => {
                self.resize(Op::AnyExt, register_type, value)
            }
            _ if ty.bits() == register_type.bits() => self.unary(Op::Bitcast, register_type, value),
            _ => return Err(unsupported(&output.to_string(), ty)),
        };
        let input = plan.add_input(value);
        plan.add(
            AsmOperand::Use { input, fixed },
            if ty.is_scalar_integer() { ty.bytes().min(8) } else { register_type.bytes() },
        );
        Ok(())
    }

    /// Makes the node, and gives the results of the call.
    fn make_assembly(&mut self, flags: AsmFlags, plan: Plan) -> Values {
        let Plan { template, operands, sizes, spelled, inputs, outputs, .. } = plan;
        if flags.contains(AsmFlags::ALIGN_STACK) && !self.is_naked() {
            let (align, frame) = (self.target.registers().stack_align, &mut self.lowering.function.frame);
            (frame.no_red_zone, frame.realign) = (true, frame.realign.max(align));
        }
        let types: Vec<_> = register_types(&outputs).collect();
        let head = Head::new(Op::InlineAsm, types.first().copied().unwrap_or(ValueType::CHAIN))
            .with_payload(self.assemblies.len() as u32);
        let is_second_dialect = flags.contains(AsmFlags::INTEL_DIALECT);
        self.function.inline_assembly.push(InlineAssembly { template, is_second_dialect, sizes, spelled });
        self.assemblies.push(operands);
        let node = self.dag.insert_with_results(head, types.get(1..).unwrap_or_default(), &inputs);
        let (mut results, mut registers) = (Values::new(), self.dag.results(node));
        for Output { register_type, ty, slot, address } in outputs {
            let value = match slot {
                Some(slot) => {
                    let extended = NodeMaker::load(self.lowering, register_type, slot, 0, MemoryInfo::aligned(16));
                    self.convert_float(ty, extended)
                }
                None => {
                    let register = registers.next().expect("each definition is a result");
                    match ty.bits() == register_type.bits() {
                        true => self.unary(Op::Bitcast, ty, register),
                        false => self.resize(Op::ZExt, ty, register),
                    }
                }
            };
            match address {
                Some(address) => NodeMaker::store(self.lowering, value, address, 0, MemoryInfo::aligned(1)),
                None => results.push(value),
            }
        }
        results
    }
}

fn unsupported(constraint: &str, ty: ValueType) -> String {
    format!("the constraint `{constraint}` is not supported for this operand of type {ty}")
}

/// The types of the outputs that are in registers.
fn register_types(outputs: &[Output]) -> impl Iterator<Item = ValueType> {
    outputs.iter().filter(|output| output.slot.is_none()).map(|output| output.register_type)
}
