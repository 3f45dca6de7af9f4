//! The architectures: their tables, calling conventions, encoders and frames.

pub mod aarch64;
pub mod x86_64;
