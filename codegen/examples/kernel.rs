//! Runs an OpenCL kernel that sums a million numbers, with local memory, barriers and an atomic.
//!
//! ```text
//! clang-22 --target=spirv64 -cl-std=CL1.2 -O2 -c codegen/examples/sum.cl -o sum.spv
//! cargo run --release --example kernel sum.spv
//! ```
#![allow(unsafe_code, reason = "it calls compiled code")]

use seldag::kernel::{Argument, Program, Range};

const GROUP_SIZE: u64 = 64;

fn sum(module: &[u8], numbers: &[u32]) -> seldag::Result<u32> {
    let (program, mut total) = (Program::new(module)?, [0u32]);
    let range = Range { global_size: &[numbers.len() as u64], local_size: Some(&[GROUP_SIZE]), offset: None };
    let arguments = [Argument::input(numbers), Argument::buffer(&mut total), Argument::local(4 * GROUP_SIZE)];
    // SAFETY: each work-item reads one number and has one word of local memory.
    unsafe { program.launch("sum", range, &arguments) }?;
    Ok(total[0])
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("name the module that clang made of sum.cl")?;
    let numbers: Vec<u32> = (0..1_000_000).map(|index| index % 7).collect();
    println!("{} (Rust says {})", sum(&std::fs::read(path)?, &numbers)?, numbers.iter().sum::<u32>());
    Ok(())
}

#[test]
#[ignore = "needs clang-22"]
fn the_kernel_sums() {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/sum.cl");
    let flags = ["--target=spirv64", "-cl-std=CL1.2", "-O2", "-c", "-o", "-", source];
    let module = std::process::Command::new("clang-22").args(flags).output().unwrap().stdout;
    assert_eq!(sum(&module, &[3; 6400]), Ok(19200));
}
