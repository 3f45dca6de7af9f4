//! What debuggers and profilers learn of compiled code.

use seldag::jit::{Function, Jit, JitOptions};

use crate::{constant, get};

#[test]
fn perf_is_told_of_each_function() {
    let jit = Jit::with_options(JitOptions { perf_map: true, ..JitOptions::default() }).unwrap();
    let function: Function<fn() -> i32> = get(&constant(&jit, "profiled", 1), "profiled");
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert!(map.starts_with(&format!("{:x} ", function.as_ptr().addr())) && map.ends_with(" profiled\n"), "{map}");
    // perf reads that file only for memory that has no name.
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let mapping = maps.lines().find(|line| line.starts_with(&format!("{:x}-", function.as_ptr().addr()))).unwrap();
    assert!(mapping.contains(" r-xp ") && mapping.trim_end().ends_with(" 0") && function.call() == 1, "{mapping}");
}

/// The test runs itself under gdb.
#[test]
#[cfg(feature = "gdb")]
#[ignore = "needs gdb"]
fn gdb_stops_at_a_line_and_walks_the_stack() {
    use seldag::ir::{ModuleBuilder, Opcode, Type};

    if std::env::var_os("SELDAG_UNDER_GDB").is_none() {
        let commands = ["set breakpoint pending on", "break square.calc:12", "run", "backtrace", "next", "continue"];
        let mut gdb = std::process::Command::new("gdb");
        gdb.args(["-batch", "-nx"]).args(commands.iter().flat_map(|it| ["-ex", it]));
        gdb.arg("--args").arg(std::env::current_exe().unwrap()).args(["--ignored", "gdb_stops"]);
        let output = String::from_utf8(gdb.env("SELDAG_UNDER_GDB", "1").output().unwrap().stdout).unwrap();
        for expected in
            ["Breakpoint 1, square () at ./square.calc:12", "gdb_stops_at_a_line", "13\t", "exited normally"]
        {
            assert!(output.contains(expected), "no `{expected}` in {output}");
        }
        return;
    }
    let mut module = ModuleBuilder::new();
    let (file, square) =
        (module.source_file("square.calc"), module.declare_function("square", Type::I64, &[Type::I64]));
    let mut body = module.define(square);
    body.describe(file, 10);
    let mut value = body.parameter(0);
    for line in 11..14 {
        body.set_line(line, 1);
        value = body.binary(Opcode::Mul, value, value);
    }
    body.ret(value);
    body.finish().unwrap();
    let jit = Jit::with_options(JitOptions { gdb: true, ..JitOptions::default() }).unwrap();
    assert_eq!(get::<fn(i64) -> i64>(&jit.add(&module.finish().unwrap()).unwrap(), "square").call(2), 256);
}
