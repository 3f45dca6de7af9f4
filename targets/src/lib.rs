//! The architectures: their tables, calling conventions, encoders and frames.

pub mod x86_64;
