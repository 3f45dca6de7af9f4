//! `isel-dump` as a user calls it.

#![cfg(feature = "cli")]

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

const CODE: &str = include_str!("modules/code.ll");

fn isel_dump(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_isel-dump"));
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// Runs with `in.ll` holding `text`, which is also the standard input.
fn run_on(text: &str, arguments: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    for name in ["in.ll", "in.c"] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    isel_dump(folder.path(), arguments).stdin(fs::File::open(folder.path().join("in.ll")).unwrap()).output().unwrap()
}

#[test]
fn each_mistake_gets_its_status_and_names_its_cause() {
    for (text, arguments, status, cause) in [
        ("", "missing.ll", 1, "cannot read `missing.ll`"),
        ("", ".", 1, "is a folder"),
        ("int main() {}", "in.c", 1, "clang -O2 -S -emit-llvm in.c"),
        ("@a = global i8 x", "-", 1, "<stdin>:1:16"),
        ("target triple = \"x86_64-apple-macosx14.0.0\"", "in.ll", 1, "operating system"),
        ("target triple = \"x86_64-pc-linux-gnu\"", "in.ll --target aarch64", 1, "was made for"),
        ("", "in.ll --function f", 1, "no function `@f`"),
        ("", "in.ll -o nowhere/out", 1, "cannot write `nowhere/out`"),
        ("", "in.ll --target x86_46", 2, "`x86_64` and `aarch64`"),
        ("", "in.ll --target riscv64", 2, "not supported"),
        ("", "in.ll --target x86_64-pc-windows-msvc", 2, "`windows`"),
        ("", "in.ll --target x86_64 --cpu z80", 2, "`z80`"),
        ("", "in.ll --emit obj --function f", 2, "--function"),
        ("", "in.ll -j 0", 2, "--jobs"),
    ] {
        let output = run_on(text, arguments);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(cause), "{arguments}: {message}");
        assert_eq!((output.status.code(), output.stdout.len()), (Some(status), 0), "{arguments}");
    }
}

#[test]
fn the_output_does_not_depend_on_the_number_of_threads() {
    for emit in ["obj", "asm", "isel"] {
        let [one, many] = [1, 3].map(|threads| run_on(CODE, &format!("in.ll --emit {emit} -j {threads}")));
        assert!(one.status.success() && !one.stdout.is_empty());
        assert_eq!(one, many);
    }
}

#[test]
fn the_error_is_that_of_the_first_function_whatever_their_sizes() {
    let text = format!("define void @a() {{ ret i8 0 }}\ndefine void @b() {{ ret i8 0 {} }}", " ".repeat(100));
    assert!(String::from_utf8(run_on(&text, "in.ll -j 2").stderr).unwrap().contains("in.ll:1:"));
}

#[test]
fn every_stage_can_show_one_function() {
    for emit in ["ir", "dag", "combined", "legal", "isel", "regalloc", "asm"] {
        let text = String::from_utf8(run_on(CODE, &format!("- --emit {emit} --function twice")).stdout).unwrap();
        assert!(text.contains("twice") && !text.contains("classify"), "{emit}: {text}");
    }
}

#[test]
fn times_go_to_standard_error() {
    let output = run_on("", "in.ll --time");
    assert!(output.stdout.is_empty() && String::from_utf8(output.stderr).unwrap().contains("allocate"));
}

#[test]
fn a_failed_run_leaves_the_old_output_and_a_good_one_replaces_it() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("out"), "old").unwrap();
    for (text, expected) in [("@a = global", "old"), ("@a = global i8 1", "@a = global i8 1\n")] {
        fs::write(folder.join("in.ll"), text).unwrap();
        isel_dump(folder, "in.ll --emit ir -o out").output().unwrap();
        assert_eq!(fs::read_to_string(folder.join("out")).unwrap(), expected);
        assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let output = run_on("@a = global i8 1", "in.ll --emit ir -o /dev/full");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("cannot write `/dev/full`"));
}

#[test]
#[ignore = "needs `script`"]
fn an_object_file_is_not_written_to_a_terminal() {
    for output in ["", "-o /dev/stdout"] {
        let line = format!("'{}' /dev/null --emit obj {output}", env!("CARGO_BIN_EXE_isel-dump"));
        let shown = Command::new("script").args(["-qc", &line, "/dev/null"]).stdin(Stdio::null()).output().unwrap();
        assert!(String::from_utf8_lossy(&shown.stdout).contains("not written to a terminal"));
    }
}

#[test]
fn the_triple_of_llvmlite_stands_for_any_target() {
    assert!(run_on("target triple = \"unknown-unknown-unknown\"", "in.ll --target aarch64").status.success());
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.ll"), "@a = global i8 1").unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = isel_dump(folder.path(), "in.ll --emit ir").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}
