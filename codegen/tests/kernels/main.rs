//! SPIR-V from end to end. The kernels are compiled by `clang-22`.
#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#![allow(unsafe_code, reason = "it calls compiled code")]

mod piglit;

use std::path::{Path, PathBuf};
use std::process::Command;

use seldag::kernel::{Argument, Program, Range};
use seldag::{Emit, Options, spirv};

fn here(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The module that lies beside a source file, or else a new one.
fn module_of(source: &Path) -> Vec<u8> {
    // Without the extension, clang 22 fails on any `printf`.
    let extension = "--spirv-ext=+SPV_EXT_relaxed_printf_string_address_space";
    let flags = ["--target=spirv64", "-cl-std=CL1.2", "-O2", "-mllvm", extension, "-c", "-o", "-"];
    std::fs::read(source.with_extension("spv"))
        .unwrap_or_else(|_| output_of(Command::new("clang-22").args(flags).arg(source)))
}

/// Our own source files, or those that `SELDAG_KERNELS` lists in the way of `PATH`.
fn sources() -> Vec<PathBuf> {
    let listed = std::env::var_os("SELDAG_KERNELS").map(|list| std::env::split_paths(&list).collect());
    listed.unwrap_or_else(|| vec![here("tests/kernels/kernels.cl")])
}

fn assemble(text: &str, flags: &[&str]) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    output_of(Command::new("spirv-as").args(flags).args(["-o", "-"]).arg(file.path()))
}

fn reassembles(module: &[u8]) -> bool {
    const HEADER_SIZE: usize = 20;
    let again = assemble(&spirv::Module::parse(module).unwrap().to_string(), &["--preserve-numeric-ids"]);
    again[HEADER_SIZE..] == module[HEADER_SIZE..]
}

fn compile_for_both_targets(module: &spirv::Module) -> seldag::Result<()> {
    let module = spirv::translate(module, &[])?.module;
    ["x86_64", "aarch64"].into_iter().try_for_each(|target| {
        seldag::compile(&module, Emit::Object, &Options { target: Some(target.into()), ..Options::default() }).map(drop)
    })
}

#[test]
#[ignore = "needs clang-22"]
fn kernels_compute_what_their_tests_expect() {
    let (mut passed, mut failed) = (0, 0);
    for path in sources() {
        for (name, outcome) in piglit::run(&std::fs::read_to_string(&path).unwrap(), &module_of(&path)) {
            let outcome = outcome.map_err(|problem| println!("FAILED {}: {name}: {problem}", path.display()));
            *if outcome.is_ok() { &mut passed } else { &mut failed } += 1;
        }
    }
    println!("TOTAL {passed} passed, {failed} failed");
    assert_eq!(failed, 0);
}

#[test]
#[ignore = "needs clang-22"]
fn kernels_compile_for_both_targets() {
    for path in sources() {
        let module = spirv::Module::parse(&module_of(&path)).unwrap();
        compile_for_both_targets(&module).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    }
}

#[test]
#[ignore = "needs clang-22 and spirv-as"]
fn the_disassembly_assembles_to_the_same_instructions() {
    sources().iter().for_each(|path| assert!(reassembles(&module_of(path)), "{}", path.display()));
}

#[test]
#[ignore = "needs glslangValidator and spirv-as"]
fn a_shader_disassembles_but_does_not_run() {
    let module = tempfile::NamedTempFile::new().unwrap();
    for debug_information in ["-g0", "-g"] {
        let flags = ["--target-env", "vulkan1.2", debug_information, "-o"];
        output_of(
            Command::new("glslangValidator").args(flags).arg(module.path()).arg(here("tests/kernels/shader.frag")),
        );
        let module = std::fs::read(&module).unwrap();
        assert!(reassembles(&module));
        assert!(Program::new(&module).err().unwrap().message().contains("the shader stage Fragment is not supported"));
    }
}

#[test]
#[ignore = "needs spirv-as"]
fn specialisation_constants_take_the_values_that_are_given() {
    let module = spirv::Module::parse(&assemble(include_str!("specialised.spvasm"), &[])).unwrap();
    let run = |constants: &[(u32, u64)]| {
        let (program, mut out) = (Program::specialized(&module, constants).unwrap(), [0f32; 3]);
        // SAFETY: the kernel writes three floats.
        unsafe { program.launch("run", Range::new(&[1]), &[Argument::buffer(&mut out)]) }.unwrap();
        (out, program.kernels()[0].local_memory)
    };
    assert_eq!(run(&[]), ([6.0, 1.5, 3.0], 24));
    assert_eq!(run(&[(1, 10), (2, 0), (3, 0.25f32.to_bits().into())]), ([10.0, 0.25, 0.5], 80));
}

/// The test runs itself, to read what it prints.
#[test]
#[ignore = "needs clang-22"]
fn printf_spells_out_vectors() {
    if std::env::var_os("SELDAG_PRINT").is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        let output = String::from_utf8(output_of(again.args(["--ignored", "printf_spells"]).env("SELDAG_PRINT", "1")));
        let expected = "<7 ok 100%  1.0, 2.5,-3.0, 9.0 0xfa,0x1 1099511627776,-1>\n<2.50 z>\n";
        return assert!(output.as_ref().unwrap().contains(expected), "{output:?}");
    }
    let (program, mut out) = (Program::new(&module_of(&here("tests/kernels/kernels.cl"))).unwrap(), [9]);
    // SAFETY: the kernel touches one `int`.
    unsafe { program.launch("print", Range::new(&[1]), &[Argument::buffer(&mut out)]) }.unwrap();
    assert_eq!(out, [0]);
}

/// `SELDAG_DAMAGED` says how many to try of each module.
#[test]
#[ignore = "needs clang-22"]
fn damaged_modules_are_compiled_or_refused() {
    let count = std::env::var("SELDAG_DAMAGED").map_or(2000, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    for path in sources() {
        let words: Vec<u32> = module_of(&path).chunks(4).map(bytemuck::pod_read_unaligned).collect();
        for _ in 0..count {
            let mut damaged = words.clone();
            for _ in 0..random.usize(1..3) {
                let [at, other] = [(); 2].map(|()| random.usize(..words.len()));
                damaged[at] = match random.u8(..4) {
                    0 => words[at] ^ 1 << random.u8(..32),
                    1 => words[at].wrapping_add_signed(random.i32(-3..4)),
                    2 => random.u32(..words[3]),
                    _ => words[other],
                };
            }
            let length = if random.u8(..50) == 0 { random.usize(..4 * words.len()) } else { 4 * words.len() };
            if let Ok(module) = spirv::Module::parse(&bytemuck::cast_slice(&damaged)[..length]) {
                assert!(!module.to_string().is_empty());
                compile_for_both_targets(&module).ok();
            }
        }
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_launch_is_checked_before_it_runs() {
    let program = Program::new(&module_of(&here("examples/sum.cl"))).unwrap();
    let numbers: Vec<u32> = (0..4096).collect();
    let launch = |name, local_size: &[u64], last: Option<Argument<'_>>| {
        let mut total = [0u32];
        let arguments: Vec<_> =
            [Argument::input(&numbers), Argument::buffer(&mut total)].into_iter().chain(last).collect();
        let range = Range { global_size: &[4096], local_size: Some(local_size), offset: None };
        // SAFETY: the one launch that passes the checks is sound.
        let result = unsafe { program.launch(name, range, &arguments) };
        result.map_or_else(|error| error.message().replace("cannot launch `sum`: ", ""), |()| total[0].to_string())
    };
    let local = |size| Some(Argument::local(size));
    assert_eq!(launch("sum", &[64], local(256)), "8386560");
    assert_eq!(launch("product", &[64], local(256)), "the module has no kernel `product`");
    assert_eq!(launch("sum", &[64], None), "it takes 3 arguments, not 2");
    assert_eq!(launch("sum", &[64], Some(Argument::value(&1u32))), "argument 2 must be local memory");
    assert_eq!(launch("sum", &[0], local(256)), "work-groups of [0, 1, 1] do not divide a range of [4096, 1, 1]");
    assert_eq!(launch("sum", &[64], local(u64::MAX)), "a work-group would take more than 1073741824 bytes");
}
