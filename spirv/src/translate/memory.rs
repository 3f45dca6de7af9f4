//! Variables, addresses, loads, stores and copies.

use std::mem::offset_of;

use rspirv::spirv::{Decoration, MemoryAccess, Op};
use seldag_ir::{Access, Flags, IntPredicate, Opcode, Result, Type, Value};

use super::body::Body;
use super::globals::{Place, alignment};
use super::types::unsupported;
use crate::WorkItem;
use crate::module::Id;

impl Body<'_, '_> {
    pub(super) fn memory(&mut self) -> Result<Option<Value>> {
        let it = self.it;
        Ok(Some(match it.op {
            Op::Variable => {
                let memory = self.private_variable(it.id)?.0;
                if it.words.len() > 1 {
                    let initial = self.operand(1)?;
                    self.ir.store(initial, memory);
                }
                memory
            }
            Op::Load => match (self.ty(it.ty)?, self.shared.variables.get(&it.word(0))) {
                (ty, Some(&Place::BuiltIn(offset))) if ty.scalar() == Type::I64 && ty.lanes() <= Some(4) => {
                    self.build(ty, |this, lane| this.item_field(Type::I64, offset + 8 * lane as usize))
                }
                (ty, _) => {
                    let (address, access) = (self.operand(0)?, self.access(1)?);
                    self.ir.load_with(ty, address, access)
                }
            },
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(false)?,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.access_chain(true)?,
            Op::PtrDiff => {
                let [a, b] = self.operands()?.map(|pointer| self.ir.cast(Opcode::PtrToInt, pointer, Type::I64));
                let (size, ty) = (self.pointee(it.word(0))?.1, self.ty(it.ty)?);
                let bytes = self.op(Opcode::Sub, a, b);
                let (count, bits) = (self.op_with(Opcode::SDiv, bytes, size.max(1)), self.type_bits(ty));
                self.resize(count, bits, true)
            }
            Op::GroupAsyncCopy => self.group_copy()?,
            _ => return Ok(None),
        }))
    }

    /// An instruction that has no result.
    pub(super) fn effect(&mut self) -> Result<()> {
        let it = self.it;
        match it.op {
            Op::Store => {
                let ([address, value], access) = (self.operands()?, self.access(2)?);
                self.ir.store_with(value, address, access);
            }
            Op::CopyMemory => {
                let ([to, from], size, access) = (self.operands()?, self.pointee(it.word(0))?.1, self.access(2)?);
                let size = self.ir.int(Type::I64, size);
                self.copy(to, from, size, access);
            }
            Op::CopyMemorySized => {
                let ([to, from, size], access) = (self.operands()?, self.access(3)?);
                let size = self.resize(size, 64, false);
                self.copy(to, from, size, access);
            }
            Op::ControlBarrier | Op::MemoryBarrier | Op::AtomicStore | Op::AtomicFlagClear => self.ordered_effect()?,
            Op::GroupWaitEvents => self.barrier()?,
            op => return Err(it.error(unsupported(op))),
        }
        Ok(())
    }

    /// The type that a pointer points to, and its size.
    pub(super) fn pointee(&mut self, pointer: Id) -> Result<(Type, u64)> {
        let ty = self.ty(self.shared.pointee(pointer, self.it)?)?;
        // A pointer to void steps by bytes.
        let ty = if ty == Type::VOID { Type::I8 } else { ty };
        Ok((ty, self.ir.module().module().types().size(ty)))
    }

    /// New private memory for what a pointer points to, and its size.
    fn private_variable(&mut self, pointer: Id) -> Result<(Value, u64)> {
        let (ty, size) = self.pointee(pointer)?;
        let align = self.shared.variable_align(self.it, ty, self.ir.module())?;
        Ok((self.private_memory(ty, align)?, size))
    }

    /// The callee's own copy of a parameter that is passed by value.
    pub(super) fn private_copy(&mut self, pointer: Id) -> Result<Value> {
        let ((copy, size), original) = (self.private_variable(pointer)?, self.value(pointer)?);
        let size = self.ir.int(Type::I64, size);
        self.copy(copy, original, size, Access::default());
        Ok(copy)
    }

    fn copy(&mut self, to: Value, from: Value, size: Value, access: Access) {
        let is_volatile = self.ir.int(Type::I1, access.flags.contains(Flags::VOLATILE));
        self.call_named("llvm.memcpy.p0.p0.i64", Type::VOID, &[to, from, size, is_volatile]);
    }

    /// What the memory operands from `index` on say. The first operand is the pointer.
    fn access(&self, index: usize) -> Result<Access> {
        let (it, mut access) = (self.it, Access::default());
        let mask = MemoryAccess::from_bits_truncate(it.word(index));
        let is_volatile = mask.contains(MemoryAccess::VOLATILE)
            || self.shared.module.decoration(it.word(0), Decoration::Volatile).is_some();
        access.flags.set(Flags::VOLATILE, is_volatile);
        access.flags.set(Flags::NONTEMPORAL, mask.contains(MemoryAccess::NONTEMPORAL));
        if mask.contains(MemoryAccess::ALIGNED) {
            access.align = Some(alignment(it.word(index + 1), it)?);
        }
        Ok(access)
    }

    fn access_chain(&mut self, steps_pointer: bool) -> Result<Value> {
        let (it, base) = (self.it, self.operand(0)?);
        let (element, mut indices) = (self.pointee(it.word(0))?.0, Vec::new());
        indices.push(if steps_pointer { self.operand(1)? } else { self.ir.int(Type::I32, 0) });
        let mut ty = element;
        for &index in it.from(1 + usize::from(steps_pointer)) {
            let types = self.ir.module().module().types();
            let field = self.shared.integer(index).filter(|_| types.struct_type(ty).is_some());
            ty = types.member(ty, field.unwrap_or(0)).ok_or_else(|| it.error("there is no such member"))?;
            indices.push(field.map(|field| Ok(self.ir.int(Type::I32, field))).unwrap_or_else(|| self.value(index))?);
        }
        Ok(self.ir.element_pointer(element, base, &indices))
    }

    /// The group's first work-item copies all, and waiting for the event is a barrier. The stride is in global memory.
    fn group_copy(&mut self) -> Result<Value> {
        let (it, module) = (self.it, self.shared.module);
        let [_, to, from, count, stride, event] = self.operands()?;
        let (ty, [count, stride]) =
            (self.pointee(it.word(1))?.0, [count, stride].map(|value| self.resize(value, 64, false)));
        let class =
            module.definition(it.word(1)).and_then(|to| module.definition(to.ty)).map(|pointer| pointer.word(0));
        let gathers = class == Some(rspirv::spirv::StorageClass::Workgroup as u32);
        let [x, y, z] = [0, 8, 16].map(|offset| self.item_field(Type::I64, offset_of!(WorkItem, local_id) + offset));
        let any_id = [y, z].into_iter().fold(x, |all, id| self.op(Opcode::Or, all, id));
        let (is_first, zero) = (self.compare_with(IntPredicate::Eq, any_id, 0), self.ir.int(Type::I64, 0));
        let (count, counter) = (self.ir.select(is_first, count, zero), self.ir.variable(zero));
        let [test, step, after] = [(); 3].map(|()| self.ir.new_block());
        self.note_edges(&[after]);
        self.ir.jump(test);
        self.ir.switch_to(test);
        let index = self.ir.get(counter);
        let has_more = self.ir.icmp(IntPredicate::Ult, index, count);
        self.ir.branch(has_more, step, after);
        self.ir.switch_to(step);
        let strided = self.op(Opcode::Mul, index, stride);
        let [to, from] = [(to, gathers), (from, !gathers)]
            .map(|(base, is_dense)| self.ir.element_pointer(ty, base, &[if is_dense { index } else { strided }]));
        let (value, next) = (self.ir.load(ty, from), self.op_with(Opcode::Add, index, 1));
        self.ir.store(value, to);
        self.ir.set(counter, next);
        self.ir.jump(test);
        self.ir.switch_to(after);
        Ok(event)
    }
}
