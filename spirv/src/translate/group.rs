//! A kernel's function: the loop over the work-items of a group, and barriers.
//!
//! With barriers, the loop runs once for each stretch between two. A work-item that comes to a barrier stores the values
//! that it still needs in its context and gives way to the next, and on the next round it loads them and goes on. All
//! work-items of a group must come to the same barrier, so one number says where they go on.

use std::mem::offset_of;

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use seldag_ir::{Access, Align, Block, GlobalId, IntPredicate, ModuleBuilder, Mutable, Opcode, Result, Type, Value};

use super::body::{Binding, Body};
use super::{KernelParameter, Translator, imports, linkage};
use crate::WorkItem;
use crate::module::{Id, Instruction, Module};

/// The stretch that follows the last.
const FINISHED: i32 = -1;

/// The functions that have a barrier, or call one that does.
pub(super) fn waiting_functions(module: &Module) -> FxHashSet<Id> {
    let (mut callers, mut pending, mut function) = (FxHashMap::<Id, Vec<Id>>::default(), Vec::new(), 0);
    for it in module.instructions() {
        match it.op {
            Op::Function => {
                function = it.id;
                pending.extend(linkage(module, it.id).filter(|(name, _)| imports::is_barrier(name)).map(|_| it.id));
            }
            Op::FunctionCall => callers.entry(it.word(0)).or_default().push(function),
            Op::ControlBarrier | Op::GroupWaitEvents => pending.push(function),
            _ => {}
        }
    }
    let mut waiting = FxHashSet::default();
    while let Some(function) = pending.pop() {
        waiting.insert(function);
        pending.extend(callers.remove(&function).unwrap_or_default());
    }
    waiting
}

/// A value that a barrier may come between the definition and a use of.
struct Kept {
    variable: Mutable,
    ty: Type,
    definition: Block,
    uses: Vec<Block>,
}

/// What is gathered to make barriers of.
#[derive(Default)]
pub(super) struct Resumption {
    /// The address of this work-item's context, once it is known.
    context: Option<Value>,
    context_size: u64,
    kept: Vec<Kept>,
    predecessors: FxHashMap<Block, Vec<Block>>,
    /// For each barrier: the empty block that leads to it, and the block that follows it.
    barriers: Vec<(Block, Block)>,
}

impl Resumption {
    /// For each barrier, the values that are live across it.
    fn live_values(&self, budget: &mut usize) -> Option<Vec<Vec<usize>>> {
        let barrier_before: FxHashMap<Block, usize> = self.barriers.iter().map(|&(_, after)| after).zip(0..).collect();
        let (mut live, mut last_seen) = (vec![Vec::new(); self.barriers.len()], FxHashMap::default());
        for (index, kept) in self.kept.iter().enumerate() {
            let mut pending = kept.uses.clone();
            while let Some(block) = pending.pop() {
                *budget = budget.checked_sub(1)?;
                if block != kept.definition && last_seen.insert(block, index) != Some(index) {
                    barrier_before.get(&block).into_iter().for_each(|&barrier| live[barrier].push(index));
                    pending.extend(self.predecessors.get(&block).into_iter().flatten());
                }
            }
        }
        Some(live)
    }
}

/// One of the three nested loops over work-items.
struct Loop {
    counter: Mutable,
    size: Value,
    start: Block,
}

/// Defines a kernel's function, and gives the size of a work-item's context.
pub(super) fn define<'a>(
    shared: &mut Translator<'a>,
    builder: &mut ModuleBuilder,
    global: GlobalId,
    function: Instruction<'a>,
    parameters: &[KernelParameter],
) -> Result<u64> {
    let has_barriers = shared.waiting.contains(&function.id);
    let mut body = Body::new(shared, builder, global, function, 1);
    let arguments = body.kernel_arguments(function, parameters)?;
    let [first, finished] = [0, FINISHED].map(|stretch| body.ir.int(Type::I32, stretch));
    let (stretch, next_stretch) = (body.ir.variable(first), body.ir.variable(finished));
    let [round, start, done, exit] = [(); 4].map(|()| body.ir.new_block());
    body.ir.jump(round);
    body.ir.switch_to(round);
    body.ir.set(next_stretch, finished);
    let (loops, linear_id) = body.open_loops();
    let dispatch = body.ir.current_block();
    if has_barriers {
        let size = body.item_field(Type::I64, offset_of!(WorkItem, context_size));
        let (contexts, offset) =
            (body.item_field(Type::PTR, offset_of!(WorkItem, contexts)), body.op(Opcode::Mul, linear_id, size));
        let context = Some(body.ir.element_pointer(Type::I8, contexts, &[offset]));
        body.resumption = Some(Resumption { context, ..Resumption::default() });
    }
    body.ir.switch_to(start);
    body.inline(function, &arguments, (done, None))?;
    let (resumptions, context_size) = body.finish_barriers(next_stretch, done)?;
    body.ir.switch_to(dispatch);
    if has_barriers {
        let stretch = body.ir.get(stretch);
        body.ir.switch(stretch, start, &resumptions);
    } else {
        body.ir.jump(start);
    }
    body.ir.switch_to(done);
    body.close_loops(loops);
    if has_barriers {
        let next = body.ir.get(next_stretch);
        body.ir.set(stretch, next);
        let goes_on = body.ir.icmp(IntPredicate::Ne, next, finished);
        body.ir.branch(goes_on, round, exit);
    } else {
        body.ir.jump(exit);
    }
    body.ir.switch_to(exit);
    body.ir.ret(None);
    body.ir.finish().map(|()| context_size)
}

impl<'a> Body<'_, 'a> {
    fn kernel_arguments(&mut self, function: Instruction<'a>, kinds: &[KernelParameter]) -> Result<Vec<Binding>> {
        let parameters = self.shared.parameters(function);
        let argument = |(index, (parameter, &kind)): (u64, (Instruction<'a>, _))| {
            let (table, ty) = (self.ir.parameter(0), self.shared.ty(parameter.ty, parameter)?);
            let entry = self.offset(table, 8 * index);
            let place = self.ir.load(Type::PTR, entry);
            let value = match kind {
                KernelParameter::Value(_) if ty == Type::PTR => place,
                KernelParameter::Local => {
                    let memory = self.item_field(Type::PTR, offset_of!(WorkItem, local_memory));
                    let offset = self.ir.load(Type::I64, place);
                    self.ir.element_pointer(Type::I8, memory, &[offset])
                }
                _ => self.ir.load_with(ty, place, Access { align: Some(Align::BYTE), ..Access::default() }),
            };
            Ok(Binding { value, kept: None })
        };
        (0..).zip(parameters.zip(kinds)).map(argument).collect()
    }

    fn set_item_field(&mut self, offset: usize, value: Value) {
        let address = self.offset(self.item, offset as u64);
        self.ir.store(value, address);
    }

    /// Starts the loops, the outermost first, and stores each work-item's ids. Also gives its linear id in the group.
    fn open_loops(&mut self) -> (Vec<Loop>, Value) {
        let zero = self.ir.int(Type::I64, 0);
        let (mut loops, mut local_linear, mut global_linear) = (Vec::new(), zero, zero);
        let variables = &self.shared.variables;
        let is_read =
            |offset| variables.values().any(|it| matches!(*it, super::Place::BuiltIn(other) if other == offset));
        let linear_ids =
            [offset_of!(WorkItem, local_linear_id), offset_of!(WorkItem, global_linear_id)].map(|it| (it, is_read(it)));
        for dimension in [2, 1, 0] {
            let fields = [
                offset_of!(WorkItem, local_size),
                offset_of!(WorkItem, group_id),
                offset_of!(WorkItem, global_offset),
                offset_of!(WorkItem, global_size),
            ];
            let [size, group, offset, global_size] =
                fields.map(|field| self.item_field(Type::I64, field + 8 * dimension));
            let first = self.op(Opcode::Mul, group, size);
            let first_id = self.op(Opcode::Add, first, offset);
            let [local_base, global_base] =
                [(local_linear, size), (global_linear, global_size)].map(|(id, size)| self.op(Opcode::Mul, id, size));
            let global_base = self.op(Opcode::Add, global_base, first);
            let (counter, start) = (self.ir.variable(zero), self.ir.new_block());
            self.ir.jump(start);
            self.ir.switch_to(start);
            let id = self.ir.get(counter);
            let global_id = self.op(Opcode::Add, first_id, id);
            self.set_item_field(offset_of!(WorkItem, local_id) + 8 * dimension, id);
            self.set_item_field(offset_of!(WorkItem, global_id) + 8 * dimension, global_id);
            [local_linear, global_linear] = [local_base, global_base].map(|base| self.op(Opcode::Add, base, id));
            loops.push(Loop { counter, size, start });
        }
        for ((field, _), id) in
            linear_ids.into_iter().zip([local_linear, global_linear]).filter(|((_, is_read), _)| *is_read)
        {
            self.set_item_field(field, id);
        }
        (loops, local_linear)
    }

    fn close_loops(&mut self, loops: Vec<Loop>) {
        for Loop { counter, size, start } in loops.into_iter().rev() {
            let (id, after) = (self.ir.get(counter), self.ir.new_block());
            let next = self.op_with(Opcode::Add, id, 1);
            self.ir.set(counter, next);
            let goes_on = self.ir.icmp(IntPredicate::Ult, next, size);
            self.ir.branch(goes_on, start, after);
            self.ir.switch_to(after);
        }
    }

    /// Makes a value one that outlasts barriers.
    pub(super) fn keep(&mut self, value: Value) -> Binding {
        let kept = self.resumption.as_mut().filter(|_| value.as_local().is_some()).map(|resumption| {
            let (variable, ty) = (self.ir.variable(value), self.ir.type_of(value));
            resumption.kept.push(Kept { variable, ty, definition: self.ir.current_block(), uses: Vec::new() });
            resumption.kept.len() - 1
        });
        Binding { value, kept }
    }

    pub(super) fn read(&mut self, binding: Binding) -> Value {
        let block = self.ir.current_block();
        match self.resumption.as_mut().zip(binding.kept).map(|(resumption, index)| &mut resumption.kept[index]) {
            Some(kept) if kept.definition != block => {
                kept.uses.push(block);
                self.ir.get(kept.variable)
            }
            _ => binding.value,
        }
    }

    /// Records that the current block leads to others.
    pub(super) fn note_edges(&mut self, targets: &[Block]) {
        if let Some(resumption) = &mut self.resumption {
            targets.iter().for_each(|&to| resumption.predecessors.entry(to).or_default().push(self.ir.current_block()));
        }
    }

    /// Memory that is the work-item's own.
    pub(super) fn private_memory(&mut self, ty: Type, align: Align) -> Result<Value> {
        let Some(Resumption { context: Some(context), context_size, .. }) = &mut self.resumption else {
            return Ok(self.ir.alloca_aligned(ty, align));
        };
        let (context, size) = (*context, self.ir.module().module().types().size(ty));
        let offset = Translator::reserve(context_size, size, align, self.it)?;
        Ok(self.offset(context, offset))
    }

    /// Lets all other work-items of the group come this far.
    pub(super) fn barrier(&mut self) -> Result<()> {
        let (before, after) = (self.ir.new_block(), self.ir.new_block());
        self.note_edges(&[after]);
        let resumption =
            self.resumption.as_mut().ok_or_else(|| self.it.error("a barrier must be reached from a kernel"))?;
        resumption.barriers.push((before, after));
        self.ir.jump(before);
        self.ir.switch_to(after);
        Ok(())
    }

    /// Fills in the code on both sides of each barrier. Gives the block at which each stretch resumes, and the size of a
    /// context.
    fn finish_barriers(&mut self, next_stretch: Mutable, done: Block) -> Result<(Vec<(i128, Block)>, u64)> {
        let Some(Resumption { context: Some(context), .. }) = self.resumption else { return Ok((Vec::new(), 0)) };
        let mut resumption = self.resumption.take().expect("it was just seen");
        let live = resumption
            .live_values(&mut self.shared.budget)
            .ok_or_else(|| self.it.error("too many values cross too many barriers"))?;
        let (mut offsets, mut resumptions) = (FxHashMap::default(), Vec::new());
        for ((stretch, &(before, after)), live) in (1..).zip(&resumption.barriers).zip(live) {
            let resume = self.ir.new_block();
            for index in live {
                let (Kept { variable, ty, .. }, types) = (&resumption.kept[index], self.ir.module().module().types());
                let offset = match offsets.get(&index) {
                    Some(&offset) => offset,
                    None => {
                        Translator::reserve(&mut resumption.context_size, types.size(*ty), types.align(*ty), self.it)?
                    }
                };
                offsets.insert(index, offset);
                self.ir.switch_to(before);
                let (value, address) = (self.ir.get(*variable), self.offset(context, offset));
                self.ir.store(value, address);
                self.ir.switch_to(resume);
                let address = self.offset(context, offset);
                let value = self.ir.load(*ty, address);
                self.ir.set(*variable, value);
            }
            self.ir.switch_to(before);
            let number = self.ir.int(Type::I32, stretch);
            self.ir.set(next_stretch, number);
            self.ir.jump(done);
            self.ir.switch_to(resume);
            self.ir.jump(after);
            resumptions.push((stretch, resume));
        }
        Ok((resumptions, resumption.context_size.max(1).next_multiple_of(WorkItem::MEMORY_ALIGN)))
    }
}
