//! A compiler back end in the style of LLVM's SelectionDAG: LLVM IR goes in, and an ELF object, assembly text or a dump
//! of any stage comes out.
//!
//! ```
//! use seldag::{Emit, Module, Options, Source};
//!
//! let text = "define i32 @next(i32 %x) { %y = add i32 %x, 1  ret i32 %y }";
//! let module = Module::parse(Source::new("next.ll", text))?;
//! let options = Options { target: Some("x86_64".into()), ..Options::default() };
//! let object = seldag::compile(&module, Emit::Object, &options)?;
//! assert!(object.bytes.starts_with(b"\x7FELF"));
//! # Ok::<(), seldag::Error>(())
//! ```

mod assembly;
mod c_function;
mod compile;
mod elf;
mod format;
mod image;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod jit;
#[cfg(all(feature = "spirv", target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod kernel;
mod machine;
mod options;
mod pipeline;
mod timing;
mod workbench;

pub use c_function::{CSignature, CType};
pub use compile::{Output, compile};
pub use machine::Machine;
pub use options::{Emit, Options};
pub use seldag_ir::{self as ir, Error, Module, Result, Source};
#[cfg(feature = "spirv")]
pub use seldag_spirv as spirv;
pub use timing::{Stage, Timings};
