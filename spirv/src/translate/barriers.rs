//! Barriers, and the values that outlast them.
//!
//! A work-item that comes to a barrier gives way to the next. It leaves the values that it still needs in its *context*,
//! and loads them when its turn comes again. See [`super::group`] for the loops.

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use seldag_ir::{Align, Block, Mutable, Result, Type, Value};

use super::body::{Binding, Body};
use super::{Translator, imports, linkage};
use crate::module::{Id, Instruction, Module};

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

/// The code from the start of a kernel or from a barrier on.
pub(super) struct Stretch {
    /// An empty block at which each work-item starts it, and which is to lead to `start`.
    pub head: Block,
    pub start: Block,
    /// The block, yet to be ended, that comes to its barrier. For the first stretch, that which ends the kernel.
    pub end: Block,
    /// The stretches that lead to `end`.
    pub sources: Vec<usize>,
}

/// What is gathered to make barriers of.
pub(super) struct Resumption {
    /// The address of this work-item's context.
    context: Mutable,
    context_size: u64,
    context_align: Align,
    kept: Vec<Kept>,
    predecessors: FxHashMap<Block, Vec<Block>>,
    /// For each barrier: the block that leads to it, and the block that follows it.
    barriers: Vec<(Block, Block)>,
    /// The number of the stretch that starts with a block.
    starts: FxHashMap<Block, usize>,
}

impl Resumption {
    pub fn new(context: Mutable) -> Self {
        let (predecessors, starts) = Default::default();
        let (kept, barriers) = Default::default();
        Self { context, context_size: 0, context_align: Align::BYTE, kept, predecessors, barriers, starts }
    }

    fn reserve(&mut self, size: u64, align: Align, it: Instruction<'_>) -> Result<u64> {
        self.context_align = self.context_align.max(align);
        Translator::reserve(&mut self.context_size, size, align, it)
    }

    /// For each stretch, the values that are live as it starts.
    fn live_values(&self, budget: &mut usize) -> Option<Vec<Vec<usize>>> {
        let (mut live, mut last_seen) = (vec![Vec::new(); self.starts.len()], FxHashMap::default());
        for (index, kept) in self.kept.iter().enumerate() {
            let mut pending = kept.uses.clone();
            while let Some(block) = pending.pop() {
                *budget = budget.checked_sub(1)?;
                if block != kept.definition && last_seen.insert(block, index) != Some(index) {
                    self.starts.get(&block).into_iter().for_each(|&stretch| live[stretch].push(index));
                    pending.extend(self.predecessors.get(&block).into_iter().flatten());
                }
            }
        }
        Some(live)
    }

    /// The blocks that lead to `end` past no barrier, and the stretches that start among them.
    fn leading_to(&self, end: Block, budget: &mut usize) -> Option<(FxHashSet<Block>, Vec<usize>)> {
        let (mut blocks, mut sources, mut pending) = (FxHashSet::default(), Vec::new(), vec![end]);
        while let Some(block) = pending.pop() {
            *budget = budget.checked_sub(1)?;
            match self.starts.get(&block) {
                _ if !blocks.insert(block) => {}
                Some(&stretch) => sources.push(stretch),
                None => pending.extend(self.predecessors.get(&block).into_iter().flatten()),
            }
        }
        // Code that nothing reaches needs somewhere to go as well.
        Some((blocks, if sources.is_empty() { vec![0] } else { sources }))
    }
}

impl Body<'_, '_> {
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
        let Some(resumption) = &mut self.resumption else { return Ok(self.ir.alloca_aligned(ty, align)) };
        let offset = resumption.reserve(self.ir.module().module().types().size(ty), align, self.it)?;
        let context = resumption.context;
        Ok(self.in_context(context, offset))
    }

    fn in_context(&mut self, context: Mutable, offset: u64) -> Value {
        let context = self.ir.get(context);
        self.offset(context, offset)
    }

    /// Lets all other work-items of the group come this far.
    pub(super) fn barrier(&mut self) -> Result<()> {
        let after = self.ir.new_block();
        self.note_edges(&[after]);
        let resumption =
            self.resumption.as_mut().ok_or_else(|| self.it.error("a barrier must be reached from a kernel"))?;
        resumption.barriers.push((self.ir.current_block(), after));
        resumption.starts.insert(after, resumption.barriers.len());
        self.ir.switch_to(after);
        Ok(())
    }

    /// Stores and loads the values that cross each barrier. Gives all stretches from the `first` on, and the size of a
    /// context.
    pub(super) fn finish_barriers(&mut self, first: Stretch) -> Result<(Vec<Stretch>, u64)> {
        let Some(mut resumption) = self.resumption.take() else { return Ok((vec![first], 0)) };
        let it = self.it;
        let too_much = || it.error("too many values or blocks lead to too many barriers");
        resumption.starts.insert(first.start, 0);
        let live = resumption.live_values(&mut self.shared.budget).ok_or_else(too_much)?;
        let sources = resumption.leading_to(first.end, &mut self.shared.budget).ok_or_else(too_much)?.1;
        let (mut stretches, mut offsets) = (vec![Stretch { sources, ..first }], vec![None; resumption.kept.len()]);
        for ((end, start), live) in std::mem::take(&mut resumption.barriers).into_iter().zip(&live[1..]) {
            let (blocks, sources) = resumption.leading_to(end, &mut self.shared.budget).ok_or_else(too_much)?;
            let head = self.ir.new_block();
            for &index in live {
                let (Kept { variable, ty, definition, .. }, types) =
                    (&resumption.kept[index], self.ir.module().module().types());
                let (variable, ty, may_be_new) = (*variable, *ty, blocks.contains(definition));
                let offset =
                    offsets[index].map_or_else(|| resumption.reserve(types.size(ty), types.align(ty), it), Ok)?;
                offsets[index] = Some(offset);
                // Any other has crossed an earlier barrier, and is in the context still.
                if may_be_new {
                    self.ir.switch_to(end);
                    let (value, address) = (self.ir.get(variable), self.in_context(resumption.context, offset));
                    self.ir.store(value, address);
                }
                self.ir.switch_to(head);
                let address = self.in_context(resumption.context, offset);
                let value = self.ir.load(ty, address);
                self.ir.set(variable, value);
            }
            stretches.push(Stretch { head, start, end, sources });
        }
        Ok((stretches, resumption.context_size.max(1).next_multiple_of(resumption.context_align.bytes())))
    }
}
