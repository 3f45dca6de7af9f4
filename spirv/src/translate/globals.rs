//! What stands outside functions: types, constants, and variables with their places.

use std::mem::offset_of;

use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};
use rustc_hash::FxHashMap;
use seldag_ir::{Align, GlobalId, Linkage, ModuleBuilder, Result, Type};

use super::{Translator, linkage};
use crate::WorkItem;
use crate::module::Instruction;

/// Where a variable is.
#[derive(Clone, Debug)]
pub(super) enum Place {
    Global(GlobalId),
    /// At this offset in the work-item.
    BuiltIn(usize),
    /// At this offset in the group's local memory.
    Local(u64),
    /// Nowhere, for this reason.
    Refused(seldag_ir::Error),
}

/// The offset of a built-in variable in the work-item.
pub(super) fn built_in_offset(built_in: BuiltIn) -> Option<usize> {
    Some(match built_in {
        BuiltIn::GlobalInvocationId => offset_of!(WorkItem, global_id),
        BuiltIn::LocalInvocationId => offset_of!(WorkItem, local_id),
        BuiltIn::WorkgroupId => offset_of!(WorkItem, group_id),
        BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => offset_of!(WorkItem, local_size),
        BuiltIn::GlobalSize => offset_of!(WorkItem, global_size),
        BuiltIn::NumWorkgroups => offset_of!(WorkItem, group_count),
        BuiltIn::GlobalOffset => offset_of!(WorkItem, global_offset),
        BuiltIn::WorkDim => offset_of!(WorkItem, dimensions),
        BuiltIn::GlobalLinearId => offset_of!(WorkItem, global_linear_id),
        BuiltIn::LocalInvocationIndex => offset_of!(WorkItem, local_linear_id),
        _ => return None,
    })
}

/// The alignment that a word states. clang 22 writes 128 as a signed byte, so a power of two may come negated.
pub(super) fn alignment(bytes: u32, it: Instruction<'_>) -> Result<Align> {
    Align::new((bytes as i32).unsigned_abs().into()).ok_or_else(|| it.error("its alignment is no power of two"))
}

impl<'a> Translator<'a> {
    pub(super) fn declare(&mut self, it: Instruction<'a>, builder: &mut ModuleBuilder) -> Result<()> {
        if it.op == Op::Variable {
            let place = self.place(it, builder).unwrap_or_else(Place::Refused);
            self.variables.insert(it.id, place);
        } else if it.id != 0 && it.ty == 0 && it.grammar().opname.starts_with("Type") {
            let ty = self.translate_type(it, builder);
            self.types.insert(it.id, ty);
        } else if let Some(number) = self.fold(it) {
            self.integers.insert(it.id, number);
        }
        builder.check()
    }

    /// The alignment of a variable of a type.
    pub(super) fn variable_align(&self, variable: Instruction<'_>, ty: Type, builder: &ModuleBuilder) -> Result<Align> {
        let stated = self.module.decoration(variable.id, Decoration::Alignment);
        let stated = stated.map_or(Ok(Align::BYTE), |bytes| alignment(bytes, variable))?;
        Ok(stated.max(builder.module().types().align(ty)))
    }

    /// Makes room for a variable in memory that is aligned as a work-item's, and gives its offset.
    pub(super) fn reserve(used: &mut u64, size: u64, align: Align, variable: Instruction<'_>) -> Result<u64> {
        let offset = used.next_multiple_of(align.bytes());
        let end = offset.checked_add(size).filter(|&end| end < 1 << 31 && align.bytes() <= WorkItem::MEMORY_ALIGN);
        *used = end.ok_or_else(|| variable.error("the variable is too large, or too widely aligned"))?;
        Ok(offset)
    }

    fn place(&mut self, it: Instruction<'a>, builder: &mut ModuleBuilder) -> Result<Place> {
        if let Some(built_in) = self.module.decoration(it.id, Decoration::BuiltIn).and_then(BuiltIn::from_u32) {
            let offset = built_in_offset(built_in).map(Place::BuiltIn);
            return offset.ok_or_else(|| it.error(format_args!("the built-in variable {built_in:?} is not supported")));
        }
        let ty = Some(self.ty(self.pointee(it.id, it)?, it)?).filter(|&ty| ty != Type::VOID);
        let ty = ty.ok_or_else(|| it.error("a variable cannot be void"))?;
        let (align, class) = (self.variable_align(it, ty, builder)?, StorageClass::from_u32(it.word(0)));
        match class {
            Some(StorageClass::Workgroup) => {
                return Self::reserve(&mut self.local_memory, builder.module().types().size(ty), align, it)
                    .map(Place::Local);
            }
            Some(StorageClass::UniformConstant | StorageClass::CrossWorkgroup) => {}
            _ => return Err(it.error("a variable of this storage class is not supported outside a function")),
        }
        let linked = linkage(self.module, it.id);
        let initializer = match (it.words, &linked) {
            (_, Some((_, true))) => None,
            (&[_, initializer], _) => {
                Some(self.constant(initializer, it, &mut builder.constants(), &mut FxHashMap::default(), 0)?)
            }
            _ => Some(builder.constants().zero(ty)),
        };
        let name = linked.as_ref().map_or_else(|| format!("spirv.{}", it.id), |(name, _)| name.clone());
        let global = builder.declare_variable(&name, ty, class == Some(StorageClass::UniformConstant));
        builder.set_align(global, align);
        builder.set_linkage(global, if linked.is_some() { Linkage::External } else { Linkage::Internal });
        if let Some(initializer) = initializer {
            builder.initialize(global, initializer);
        }
        Ok(Place::Global(global))
    }
}
