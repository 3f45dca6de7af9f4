//! The extended instruction set OpenCL.std. What is short is inline IR, and the rest are calls of the runtime.

mod float;
mod integer;
mod printf;
mod vectors;

use rspirv::spirv::{Op, OpenclStd100Op as Cl};
use seldag_ir::{Result, Value};

use super::body::Body;
use crate::module::string;

impl Body<'_, '_> {
    /// An `OpExtInst`, which may have no result.
    pub(super) fn extended(&mut self) -> Result<Option<Value>> {
        let it = self.it;
        let set = self.shared.module.defined_as(it.word(0), Op::ExtInstImport).and_then(|set| string(set.words));
        match (set.expect("the set was checked").0.as_str(), Cl::from_u32(it.word(1))) {
            ("OpenCL.std", Some(Cl::prefetch)) => Ok(None),
            ("OpenCL.std", Some(Cl::printf)) => self.printf(it.from(2)).map(Some),
            ("OpenCL.std", Some(op)) if (Cl::vloadn as u32..=Cl::vstorea_halfn_r as u32).contains(&it.word(1)) => {
                self.vector_access(op)
            }
            ("OpenCL.std", Some(op)) => {
                let arguments = self.values(it.from(2))?;
                self.opencl(op, &arguments).map(Some)
            }
            (set, _) if set.starts_with("NonSemantic.") || set.contains("DebugInfo") => Ok(None),
            (set, _) => Err(it.error(format_args!("the instruction set `{}` is not supported", set.escape_debug()))),
        }
    }

    pub(super) fn opencl(&mut self, op: Cl, arguments: &[Value]) -> Result<Value> {
        let (ty, name) = (self.ty(self.it.ty)?, format!("{op:?}"));
        let value = (self.integer_function(&name, arguments))
            .or_else(|| self.lane_function(&name, ty, arguments))
            .or_else(|| self.float_function(&name, ty, arguments));
        value.ok_or_else(|| self.it.error(format_args!("`{name}` is not supported with these operands")))
    }
}
