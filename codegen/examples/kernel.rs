//! Runs an OpenCL kernel that sums a million numbers, with local memory, barriers and an atomic.
//!
//! ```text
//! clang-22 --target=spirv64 -cl-std=CL1.2 -O2 -c codegen/examples/sum.cl -o sum.spv
//! cargo run --release --example kernel sum.spv
//! ```
#![allow(unsafe_code, reason = "it calls compiled code")]

use seldag::kernel::{Argument, Program, Range};

const GROUP_SIZE: u64 = 64;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name the module that clang made of sum.cl")?;
    let program = Program::new(&std::fs::read(path)?)?;

    let numbers: Vec<u32> = (0..1_000_000).map(|index| index % 7).collect();
    let mut total = [0u32];
    let range = Range { global_size: &[numbers.len() as u64], local_size: Some(&[GROUP_SIZE]), offset: None };
    let arguments = [Argument::input(&numbers), Argument::buffer(&mut total), Argument::local(4 * GROUP_SIZE)];
    // SAFETY: each work-item reads one number and has one word of local memory.
    unsafe { program.launch("sum", range, &arguments) }?;

    println!("{} (Rust says {})", total[0], numbers.iter().sum::<u32>());
    Ok(())
}
