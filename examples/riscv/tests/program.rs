//! The example compiles a program, and the program runs right.

use std::process::Command;

fn assembly() -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_seldag-riscv-example")).arg("tests/program.ll").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn narrow_and_wide_integers_become_words() {
    insta::assert_snapshot!(assembly().split("days:").next().unwrap());
}

#[test]
#[ignore = "needs LLVM 22 with lld, and QEMU"]
fn the_program_passes_its_checks() {
    let folder = tempfile::tempdir().unwrap();
    let start = "\t.globl _start\n_start:\n\tcall main\n\tli a7, 93\n\tecall\n";
    std::fs::write(folder.path().join("program.s"), assembly() + start).unwrap();
    let line = "llvm-mc-22 -triple=riscv64 -mattr=+m -filetype=obj program.s -o program.o && ld.lld-22 program.o && qemu-riscv64 a.out";
    assert_eq!(Command::new("sh").args(["-c", line]).current_dir(folder.path()).status().unwrap().code(), Some(0));
}
