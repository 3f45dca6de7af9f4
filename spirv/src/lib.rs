//! SPIR-V modules: read and checked, printed as text, and their OpenCL kernels translated to LLVM IR.
//!
//! [`Module::parse`] takes any module, shaders too, and a module displays as text for `spirv-as`. [`translate`] makes of
//! each kernel one IR function that runs a whole work-group. What that IR calls, [`runtime_function`] supplies.

mod module;
pub mod names;
mod operands;
mod print;
mod runtime;
mod translate;
mod work_item;

pub use module::Module;
pub use runtime::runtime_function;
pub use translate::{Kernel, KernelParameter, Translation, translate};
pub use work_item::WorkItem;
