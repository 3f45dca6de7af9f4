//! Random C programs from Csmith print the checksum that `gcc` gives them, on both targets. `SEEDS=first..end` chooses
//! them. Their IR and checksums are kept in the target folder, since making those takes most of the time.

use rayon::prelude::*;
use seldag::Emit;
use seldag_tests::{Platform, TARGETS, seeds, shell};
use std::fs;
use std::path::{Path, PathBuf};

const C_FLAGS: &str = "-w -I/usr/include/csmith program.c";

/// A folder with `TARGET.ll` for each target, and the right output. There is none for a program that does not end.
fn prepare(seed: u64) -> Option<(PathBuf, String)> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("csmith/{seed}"));
    if !folder.join("expected").exists() {
        fs::create_dir_all(&folder).unwrap();
        let run = |line: &str| shell(&folder, line).unwrap();
        run(&format!("csmith --seed {seed} -o program.c && gcc {C_FLAGS} -o reference"));
        let expected = shell(&folder, "ulimit -t 1 && ./reference").unwrap_or_default();
        for target in TARGETS.iter().filter(|_| !expected.is_empty()) {
            run(&format!("clang-22 --target={target}-linux-gnu -O{} -S -emit-llvm {C_FLAGS} -o {target}.ll", seed % 4));
        }
        run("rm reference");
        fs::write(folder.join("expected"), expected).unwrap();
    }
    let expected = fs::read_to_string(folder.join("expected")).unwrap();
    (!expected.is_empty()).then_some((folder, expected))
}

fn output(folder: &Path, platform: Platform) -> Result<String, String> {
    let text = fs::read_to_string(folder.join(format!("{}.ll", platform.target))).unwrap();
    let object = platform.compile(&text, Emit::Object).map_err(|error| error.to_string())?;
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("program.o"), object).unwrap();
    platform.link_and_run(scratch.path(), "program.o")
}

#[test]
#[ignore = "needs Csmith, LLVM 22 and QEMU"]
fn random_c_programs_print_the_right_checksum() {
    let verdicts = |seed: u64| {
        let (folder, expected) = prepare(seed)?;
        let failure = |target| {
            let levels = Platform::levels(target);
            let platform = levels[seed as usize / 4 % levels.len()];
            let printed = output(&folder, platform).unwrap_or_else(|failure| failure);
            (printed != expected).then(|| format!("{} on {platform}: {printed}\n", folder.display()))
        };
        Some(TARGETS.into_iter().filter_map(failure).inspect(|failure| eprint!("{failure}")).count())
    };
    let failures: Vec<usize> = seeds(1..21).into_par_iter().filter_map(verdicts).collect();
    println!("{} programs ran on each target", failures.len());
    assert!(!failures.is_empty() && failures.iter().sum::<usize>() == 0);
}
