//! Object files and assembly text, as linkers and loaders take them.

use std::path::Path;
use std::process::Command;

use seldag::{Emit, Module, Options, Result, Source};

const DATA: &str = include_str!("modules/data.ll");
const CODE: &str = include_str!("modules/code.ll");

fn compile(text: &str, target: &str, emit: Emit) -> Result<Vec<u8>> {
    let options = Options { target: Some(target.into()), ..Options::default() };
    Ok(seldag::compile(&Module::parse(Source::new("test.ll", text))?, emit, &options)?.bytes)
}

/// Runs a command line in a folder, and returns what it printed.
fn run(folder: &Path, line: &str) -> String {
    let output = Command::new("sh").args(["-c", line]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{line}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Calls `check` with a target and a folder that holds the module as `module.o`, made directly and through text.
fn with_each_object(text: &str, check: impl Fn(&str, &Path)) {
    for target in ["x86_64", "aarch64"] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("module.o"), compile(text, target, Emit::Object).unwrap()).unwrap();
        check(target, folder.path());
        std::fs::write(folder.path().join("module.s"), compile(text, target, Emit::Assembly).unwrap()).unwrap();
        run(folder.path(), &format!("{target}-linux-gnu-as --fatal-warnings module.s -o module.o"));
        check(target, folder.path());
    }
}

/// Links the module with a driver, which must succeed, and also on its own as a shared library.
fn link_and_run(text: &str, compiler: &str, driver: &str) {
    let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/modules").join(driver);
    with_each_object(text, |target, folder| {
        let link = format!("{target}-linux-gnu-{compiler} -Wl,--fatal-warnings,-z,text,--gc-sections module.o");
        run(folder, &format!("{link} -shared -o module.so && {link} '{}' -o program", driver.display()));
        let emulator = format!("qemu-{target} -L /usr/{target}-linux-gnu");
        run(folder, &format!("{} ./program", if target == std::env::consts::ARCH { "" } else { &emulator }));
    });
}

#[test]
#[ignore = "needs GCC for both targets, and QEMU"]
fn variables_of_every_sort_link_and_hold_their_values() {
    link_and_run(DATA, "gcc", "data.c");
}

#[test]
#[ignore = "needs GCC for both targets, and QEMU"]
fn exceptions_ifuncs_and_block_addresses_work() {
    link_and_run(CODE, "g++", "code.cpp");
}

/// A program in `modules/` prints the same whether clang compiles its IR or seldag does, to an object or to text.
fn compare_with_clang(source: &str, target: &str, flags: &str) {
    let folder = tempfile::tempdir().unwrap();
    let (folder, source) = (folder.path(), format!("{}/tests/modules/{source}", env!("CARGO_MANIFEST_DIR")));
    let clang = format!("clang-22 --target={target}-linux-gnu {flags}");
    let text = run(
        folder,
        &format!("{clang} '{source}' -S -emit-llvm -o module.ll && {clang} '{source}' -c -o theirs.o && cat module.ll"),
    );
    std::fs::write(folder.join("ours.o"), compile(&text, target, Emit::Object).unwrap()).unwrap();
    std::fs::write(folder.join("ours.s"), compile(&text, target, Emit::Assembly).unwrap()).unwrap();
    let emulator = if target == std::env::consts::ARCH { String::new() } else { format!("qemu-{target}") };
    let [theirs, ours @ ..] = ["theirs.o", "ours.o", "ours.s"]
        .map(|file| run(folder, &format!("{target}-linux-gnu-gcc -static {file} -o program && {emulator} ./program")));
    for ours in ours {
        assert_eq!(ours.lines().count(), theirs.lines().count());
        let differences: Vec<_> = ours.lines().zip(theirs.lines()).filter(|(ours, theirs)| ours != theirs).collect();
        assert!(differences.is_empty(), "{target} {flags}: {differences:#?}");
    }
    let [theirs, ours] =
        ["theirs.o", "ours.o"].map(|file| run(folder, &format!("readelf -n {file} | grep feature || true")));
    assert_eq!(ours, theirs);
}

#[test]
#[ignore = "needs clang-22, GCC for both targets, and QEMU"]
fn assembly_text_means_what_it_does_to_clang_with_and_without_branch_protection() {
    for (target, protection) in [("x86_64", "-fcf-protection"), ("aarch64", "-mbranch-protection=standard")] {
        compare_with_clang("assembly.c", target, "-O0");
        compare_with_clang("assembly.c", target, &format!("-O2 {protection}"));
    }
}

#[test]
#[ignore = "needs binutils for both targets"]
fn an_address_leads_to_its_source_line() {
    with_each_object(CODE, |target, folder| {
        run(folder, &format!("{target}-linux-gnu-ld -shared module.o -o module.so"));
        let address = format!("$({target}-linux-gnu-nm module.so | awk '/ twice/ {{ print $1 }}')");
        assert_eq!(run(folder, &format!("{target}-linux-gnu-addr2line -e module.so {address}")), "/source/twice.c:8\n");
    });
}

#[test]
#[ignore = "needs binutils for both targets"]
fn a_call_binds_to_the_version_that_assembly_text_names() {
    let text = r#"module asm ".symver g, g@V_1.0"  declare void @g()  define void @f() { call void @g()  ret void }"#;
    with_each_object(text, |target, folder| {
        assert_eq!(run(folder, &format!("{target}-linux-gnu-nm -uj module.o | grep ^g")), "g@V_1.0\n");
    });
}

#[test]
fn variables_go_to_the_sections_that_suit_them() {
    insta::assert_snapshot!(String::from_utf8(compile(DATA, "x86_64", Emit::Assembly).unwrap()).unwrap());
}

#[test]
fn zeros_take_no_room_in_the_file() {
    assert!(compile(DATA, "x86_64", Emit::Object).unwrap().len() < 8192);
}

#[test]
fn what_an_object_file_cannot_say_is_refused() {
    for (text, cause) in [
        ("module asm \"nope\"", "in `module asm`, the instruction `nope`"),
        ("module asm \"a: nop\"  @a = global i8 0", "`a` is defined twice"),
        ("module asm \"jmp .Lnowhere\"", "`.Lnowhere` is not defined"),
        ("module asm \".set a, b; .set b, a\"", "stand for each other"),
        ("module asm \".bss; .byte 1\"", "cannot hold"),
        ("@a = global i32 ptrtoint (ptr @a to i32)", "all 64 bits"),
        ("@a = global i64 xor (i64 ptrtoint (ptr @a to i64), i64 1)", "no relocation can express"),
        (
            "@b = external global i8  @a = global i64 sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @b to i64))",
            "external",
        ),
        ("$a = comdat largest  @a = global i8 0, comdat", "`largest`"),
        ("@a = global i8 1, section \".bss.a\"", "only zeros"),
        ("@a = global i8 1, section \"s\"  @b = thread_local global i8 1, section \"s\"", "thread-local"),
        ("@a = appending global [1 x i8] [i8 1]", "`appending`"),
        ("@a = global i8 0  @\"\\01a\" = global i8 0", "defined twice"),
        ("@a = global { i8, [4294967296 x i8] } { i8 1, [4294967296 x i8] undef }", "2 GiB"),
    ] {
        let error = compile(text, "x86_64", Emit::Object).expect_err(text);
        assert!(error.message().contains(cause), "{error}");
    }
}
