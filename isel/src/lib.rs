//! Instruction selection: an IR function goes in, machine IR in SSA form comes out.

pub mod table;
