//! A kernel's function: the loops over the work-items of a group.
//!
//! Barriers cut a kernel into *stretches*, and all work-items run one before any runs the next. Wherever a stretch ends,
//! the code steps to the next work-item and goes back to that stretch's start, or after the last work-item on to the next
//! stretch. So each stretch is a loop of its own, and no block is copied. Only where several stretches end at one barrier
//! must a number say which is running.
//!
//! The first dimension of the ids is a variable. The others change once for each row of work-items, and stay in memory.

use std::mem::offset_of;

use seldag_ir::{Access, Align, Block, GlobalId, IntPredicate, ModuleBuilder, Mutable, Opcode, Result, Type, Value};

use super::barriers::{Resumption, Stretch};
use super::body::{Binding, Body};
use super::globals::Place;
use super::{KernelParameter, Translator};
use crate::WorkItem;
use crate::module::Instruction;

const LOCAL_ID: usize = offset_of!(WorkItem, local_id);
const GLOBAL_ID: usize = offset_of!(WorkItem, global_id);
const LOCAL_SIZE: usize = offset_of!(WorkItem, local_size);
const GLOBAL_OFFSET: usize = offset_of!(WorkItem, global_offset);
const LOCAL_MEMORY: usize = offset_of!(WorkItem, local_memory);

/// What a kernel's own function knows without reading the work-item.
#[derive(Clone, Copy)]
pub(super) struct Group {
    /// The local id in the first dimension, the global id of the first in a row, and how many a row has.
    column: Mutable,
    first_id: Value,
    width: Value,
    local_memory: Value,
    /// The number of the stretch that is running.
    stretch: Mutable,
    /// Whether some code reads the ids from the work-item.
    are_ids_in_memory: bool,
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
    body.start_group();
    let contexts = body.item_field(Type::PTR, offset_of!(WorkItem, contexts));
    let context = has_barriers.then(|| body.ir.variable(contexts));
    body.resumption = context.map(Resumption::new);
    let [head, start, done] = [(); 3].map(|()| body.ir.new_block());
    body.ir.jump(head);
    body.ir.switch_to(start);
    body.inline(function, &arguments, (done, None))?;

    let (stretches, context_size) = body.finish_barriers(Stretch { head, start, end: done, sources: vec![0] })?;
    for (index, stretch) in stretches.iter().enumerate() {
        body.ir.switch_to(stretch.head);
        body.publish_ids();
        body.ir.jump(stretch.start);

        body.ir.switch_to(stretch.end);
        if let Some(context) = context {
            let own = body.ir.get(context);
            let next = body.offset(own, context_size);
            body.ir.set(context, next);
        }
        body.next_work_item(&stretch.sources, &stretches);
        match context.filter(|_| index > 0) {
            Some(context) => {
                let number = body.ir.int(Type::I32, index as u32);
                body.ir.set(body.group().stretch, number);
                body.ir.set(context, contexts);
                body.ir.jump(stretch.head);
            }
            None => body.ir.ret(None),
        }
    }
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

    fn group(&self) -> Group {
        self.group.expect("this is a kernel's function")
    }

    /// A field of the work-item.
    pub(super) fn item_field(&mut self, ty: Type, offset: usize) -> Value {
        match (self.group, offset, ty) {
            (Some(group), LOCAL_ID, Type::I64) => self.ir.get(group.column),
            (Some(group), GLOBAL_ID, Type::I64) => {
                let column = self.ir.get(group.column);
                self.op(Opcode::Add, group.first_id, column)
            }
            (Some(group), LOCAL_MEMORY, Type::PTR) => group.local_memory,
            _ => {
                let address = self.offset(self.item, offset as u64);
                self.ir.load(ty, address)
            }
        }
    }

    /// The address of a field of the work-item, for code that may read any part of it.
    pub(super) fn item_address(&mut self, offset: usize) -> Value {
        self.group.iter_mut().for_each(|group| group.are_ids_in_memory = true);
        self.offset(self.item, offset as u64)
    }

    fn set_item_field(&mut self, offset: usize, value: Value) {
        let address = self.offset(self.item, offset as u64);
        self.ir.store(value, address);
    }

    fn in_dimension<const N: usize>(&mut self, dimension: usize, fields: [usize; N]) -> [Value; N] {
        fields.map(|field| self.item_field(Type::I64, field + 8 * dimension))
    }

    /// The global id of the group's first work-item.
    fn first_id(&mut self, dimension: usize) -> Value {
        let [group, size, offset] =
            self.in_dimension(dimension, [offset_of!(WorkItem, group_id), LOCAL_SIZE, GLOBAL_OFFSET]);
        let first = self.op(Opcode::Mul, group, size);
        self.op(Opcode::Add, first, offset)
    }

    fn start_group(&mut self) {
        let [zero, first_stretch] = [Type::I64, Type::I32].map(|ty| self.ir.int(ty, 0));
        for dimension in [1, 2] {
            let first = self.first_id(dimension);
            self.set_item_field(LOCAL_ID + 8 * dimension, zero);
            self.set_item_field(GLOBAL_ID + 8 * dimension, first);
        }
        self.group = Some(Group {
            column: self.ir.variable(zero),
            first_id: self.first_id(0),
            width: self.item_field(Type::I64, LOCAL_SIZE),
            local_memory: self.item_field(Type::PTR, LOCAL_MEMORY),
            stretch: self.ir.variable(first_stretch),
            are_ids_in_memory: false,
        });
    }

    /// Stores those ids of a new work-item that something will read from memory.
    fn publish_ids(&mut self) {
        let are_wanted = self.group().are_ids_in_memory;
        for field in [LOCAL_ID, GLOBAL_ID].into_iter().filter(|_| are_wanted) {
            let id = self.item_field(Type::I64, field);
            self.set_item_field(field, id);
        }
        let linear_ids = [
            (offset_of!(WorkItem, local_linear_id), LOCAL_ID, LOCAL_SIZE),
            (offset_of!(WorkItem, global_linear_id), GLOBAL_ID, offset_of!(WorkItem, global_size)),
        ];
        for (field, ids, sizes) in linear_ids {
            if !self.shared.variables.values().any(|it| matches!(*it, Place::BuiltIn(other) if other == field)) {
                continue;
            }
            let linear = [2, 1, 0].into_iter().fold(self.ir.int(Type::I64, 0), |outer, dimension| {
                let [id, size, offset] = self.in_dimension(dimension, [ids, sizes, GLOBAL_OFFSET]);
                let id = if ids == GLOBAL_ID { self.op(Opcode::Sub, id, offset) } else { id };
                let before = self.op(Opcode::Mul, outer, size);
                self.op(Opcode::Add, before, id)
            });
            self.set_item_field(field, linear);
        }
    }

    /// Steps the ids, and goes back to whichever of `sources` is running. Ends in the block that follows the last
    /// work-item, where the ids are those of the first again.
    fn next_work_item(&mut self, sources: &[usize], stretches: &[Stretch]) {
        let (group, zero) = (self.group(), self.ir.int(Type::I64, 0));
        let again = if let &[only] = sources { stretches[only].head } else { self.ir.new_block() };
        let column = self.ir.get(group.column);
        let column = self.op_with(Opcode::Add, column, 1);
        self.ir.set(group.column, column);
        self.go_back_below(column, group.width, again);
        self.ir.set(group.column, zero);
        for dimension in [1, 2] {
            let [local, global, size] = self.in_dimension(dimension, [LOCAL_ID, GLOBAL_ID, LOCAL_SIZE]);
            let (first, fields) =
                (self.op(Opcode::Sub, global, local), [LOCAL_ID, GLOBAL_ID].map(|it| it + 8 * dimension));
            let next = [local, global].map(|id| self.op_with(Opcode::Add, id, 1));
            fields.into_iter().zip(next).for_each(|(field, id)| self.set_item_field(field, id));
            self.go_back_below(next[0], size, again);
            fields.into_iter().zip([zero, first]).for_each(|(field, id)| self.set_item_field(field, id));
        }
        if let [first, others @ ..] = sources
            && !others.is_empty()
        {
            let after = self.ir.current_block();
            self.ir.switch_to(again);
            let cases: Vec<_> = others.iter().map(|&source| (source as i128, stretches[source].head)).collect();
            let running = self.ir.get(group.stretch);
            self.ir.switch(running, stretches[*first].head, &cases);
            self.ir.switch_to(after);
        }
    }

    fn go_back_below(&mut self, id: Value, size: Value, again: Block) {
        let (is_below, after) = (self.ir.icmp(IntPredicate::Ult, id, size), self.ir.new_block());
        self.ir.branch(is_below, again, after);
        self.ir.switch_to(after);
    }
}
