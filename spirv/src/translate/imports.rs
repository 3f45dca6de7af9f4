//! Calls of imported functions. A built-in under its mangled name is translated as its instruction would be, and any other
//! function is the host's to supply.

use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;
use rspirv::spirv::{BuiltIn, OpenclStd100Op};
use seldag_ir::{Access, AtomicOperation, IntPredicate, Ordering, Result, Type, Value};

use super::body::Body;
use super::globals::built_in_offset;
use crate::names::{Parameter, demangle};

pub(super) fn is_barrier(symbol: &str) -> bool {
    matches!(demangle(symbol), Some(("barrier" | "work_group_barrier", _)))
}

/// The number behind any pointers and vectors.
fn number_of(parameter: &Parameter) -> &Parameter {
    match parameter {
        Parameter::Pointer(_, inner) | Parameter::Vector(_, inner) | Parameter::Atomic(inner) => number_of(inner),
        _ => parameter,
    }
}

/// The instruction of OpenCL.std that a built-in of OpenCL C is, for arguments of this type.
fn instruction_of(name: &str, number: Option<&Parameter>) -> Option<OpenclStd100Op> {
    let typed = match number? {
        Parameter::Signed(_) => format!("s_{name}"),
        Parameter::Unsigned(_) => format!("u_{name}"),
        _ if matches!(name, "min" | "max") => format!("f{name}_common"),
        _ if name == "clamp" => "fclamp".into(),
        _ => name.into(),
    };
    let find = |name: &str| OPENCL_STD_100_INSTRUCTION_TABLE.iter().find(|it| it.opname == name);
    OpenclStd100Op::from_u32(find(&typed).or_else(|| find(name))?.opcode.into())
}

impl Body<'_, '_> {
    pub(super) fn import(&mut self, symbol: &str, arguments: &[Value]) -> Result<Option<Value>> {
        let (ty, (name, parameters)) = (self.ty(self.it.ty)?, demangle(symbol).unwrap_or_default());
        let number = parameters.first().map(number_of);
        if is_barrier(symbol) {
            return self.barrier().map(|()| None);
        }
        if matches!(name, "mem_fence" | "read_mem_fence" | "write_mem_fence") {
            self.ir.fence(Access { ordering: Some(Ordering::SeqCst), ..Access::default() });
            return Ok(None);
        }
        if let Some(value) =
            self.old_atomic(name, number, arguments).or_else(|| self.work_item_function(name, arguments))
        {
            return Ok(Some(value));
        }
        if let Some(op) = instruction_of(name, number).filter(|_| !name.starts_with('v')) {
            // Some overloads take a scalar for each lane.
            let widest = arguments
                .iter()
                .copied()
                .find(|&it| self.ir.type_of(it).lanes().is_some())
                .filter(|_| ty.lanes().is_some());
            let spread = |&it: &Value| {
                widest.filter(|_| !self.ir.type_of(it).is_pointer()).map_or(it, |widest| self.spread(it, widest))
            };
            let arguments: Vec<_> = arguments.iter().map(spread).collect();
            return self.opencl(op, &arguments).map(Some);
        }
        if symbol.starts_with("llvm.") {
            return Err(self.it.error("names that start with `llvm.` cannot be imported"));
        }
        let result = self.call_named(symbol, ty, arguments);
        Ok((ty != Type::VOID).then_some(result))
    }

    /// The atomic functions of OpenCL 1, which order nothing.
    fn old_atomic(&mut self, name: &str, number: Option<&Parameter>, arguments: &[Value]) -> Option<Value> {
        let name = name.strip_prefix("atomic_").or_else(|| name.strip_prefix("atom_"))?;
        let access = Access { ordering: Some(Ordering::Monotonic), ..Access::default() };
        let is_unsigned = matches!(number, Some(Parameter::Unsigned(_)));
        let (operation, value) = match (name, arguments) {
            ("cmpxchg", &[address, expected, new]) => {
                return Some(self.exchange(address, expected, new, access, Ordering::Monotonic));
            }
            ("inc" | "dec", [_]) => {
                (AtomicOperation::Add, self.ir.int(self.ty(self.it.ty).ok()?, if name == "inc" { 1 } else { -1 }))
            }
            ("min", &[_, value]) if is_unsigned => (AtomicOperation::UMin, value),
            ("max", &[_, value]) if is_unsigned => (AtomicOperation::UMax, value),
            (_, &[_, value]) => (AtomicOperation::from_keyword(name.as_bytes())?, value),
            _ => return None,
        };
        Some(self.ir.atomic_update(operation, arguments[0], value, access))
    }

    fn work_item_function(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        let (built_in, beyond) = match name {
            "get_work_dim" => return Some(self.item_field(Type::I32, built_in_offset(BuiltIn::WorkDim)?)),
            "get_global_id" => (BuiltIn::GlobalInvocationId, 0),
            "get_local_id" => (BuiltIn::LocalInvocationId, 0),
            "get_group_id" => (BuiltIn::WorkgroupId, 0),
            "get_global_offset" => (BuiltIn::GlobalOffset, 0),
            "get_global_size" => (BuiltIn::GlobalSize, 1),
            "get_local_size" | "get_enqueued_local_size" => (BuiltIn::WorkgroupSize, 1),
            "get_num_groups" => (BuiltIn::NumWorkgroups, 1),
            _ => return None,
        };
        let (dimension, array) = (*arguments.first()?, self.item_address(built_in_offset(built_in)?));
        let (exists, index) =
            (self.compare_with(IntPredicate::Ult, dimension, 3), self.op_with(seldag_ir::Opcode::And, dimension, 3));
        let address = self.ir.element_pointer(Type::I64, array, &[index]);
        let (value, beyond) = (self.ir.load(Type::I64, address), self.ir.int(Type::I64, beyond));
        Some(self.ir.select(exists, value, beyond))
    }
}
