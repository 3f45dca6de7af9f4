//! Modules from `llvm-stress` compile at every CPU level. `SEEDS=first..end` chooses them.

use rayon::prelude::*;
use seldag::Emit;
use seldag_tests::{Platform, TARGETS, seeds, shell};

#[test]
#[ignore = "needs LLVM 22"]
fn generated_modules_compile() {
    let failures = |seed: u64| {
        let text = shell(".".as_ref(), &format!("llvm-stress-22 -seed={seed} -size={}", 50 << (seed % 4))).unwrap();
        let compile = move |platform: Platform| {
            Some(format!("seed {seed} on {platform}: {}\n", platform.compile(&text, Emit::Object).err()?))
        };
        TARGETS.into_iter().flat_map(Platform::levels).filter_map(compile)
    };
    let failures: String = seeds(0..200).into_par_iter().flat_map_iter(failures).collect();
    assert!(failures.is_empty(), "{failures}");
}
