//! Runs the self-checking programs in `executed/`. A program's exit status is the number of its first failed check.

use rayon::prelude::*;
use seldag::Emit;
use seldag_tests::{Platform, executed_programs};

fn run_all(platforms: &[Platform], emit: Emit) {
    let file = if emit == Emit::Object { "program.o" } else { "program.s" };
    let run = |platform: Platform, text: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(file), platform.compile(text, emit).map_err(|error| error.to_string())?)
            .unwrap();
        platform.link_and_run(folder.path(), file)
    };
    let programs = executed_programs(platforms[0].target);
    let runs = platforms.par_iter().flat_map(|&platform| programs.par_iter().map(move |program| (platform, program)));
    let failures: Vec<_> = runs
        .filter_map(|(platform, (path, text))| {
            Some(format!("{} on {platform}: {}", path.display(), run(platform, text).err()?))
        })
        .collect();
    assert!(!programs.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs Linux")]
fn programs_pass_on_the_host() {
    run_all(&[Platform::baseline(std::env::consts::ARCH)], Emit::Object);
}

#[test]
#[ignore = "needs GCC for both targets, and QEMU"]
fn programs_pass_at_every_cpu_level_as_objects_and_as_assembly_text() {
    for target in seldag_tests::TARGETS {
        run_all(&Platform::levels(target), Emit::Object);
        run_all(&Platform::levels(target), Emit::Assembly);
    }
}
