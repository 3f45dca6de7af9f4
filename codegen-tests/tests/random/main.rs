//! Random functions that are defined on every input, compared with `llc`'s build at each CPU level.
//!
//! They reach what C does not: odd widths, any vector, aggregates, irreducible loops, many live values and long lists of
//! arguments. `SEEDS=first..end` chooses the functions.

mod flow;
mod operations;
mod types;

use rayon::prelude::*;
use seldag_tests::{Platform, compare_with_llc, seeds};

const FUNCTIONS_PER_PROGRAM: usize = 20;

/// The features of each level, as both compilers name them.
const LEVELS: [(&str, &str); 5] = [
    ("x86_64", ""),
    ("x86_64", "+sse4.2,+popcnt,+cx16"),
    ("x86_64", "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+popcnt,+movbe"),
    ("aarch64", ""),
    ("aarch64", "+v8.3a"),
];

#[test]
#[ignore = "needs LLVM 22, GCC for both targets, and QEMU"]
fn random_functions_give_what_llc_gives() {
    let seeds = seeds(0..600);
    let run = |(level, (target, features)): (usize, (&str, &str))| {
        let own: Vec<_> = seeds.iter().filter(|&&seed| seed as usize % LEVELS.len() == level).collect();
        let compare = |seeds: &[&u64]| {
            let cases: Vec<_> = seeds.iter().map(|&&seed| flow::function(seed, features, target == "x86_64")).collect();
            compare_with_llc(Platform::baseline(target), &cases)
        };
        own.par_chunks(FUNCTIONS_PER_PROGRAM).map(compare).collect::<Vec<_>>()
    };
    let outcomes: Vec<_> = LEVELS.into_iter().enumerate().flat_map(run).collect();
    let failures: String = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    assert!(failures.is_empty(), "{failures}");
    let compared = outcomes.into_iter().flatten().flatten().filter(|&agreements| agreements > 0).count();
    println!("{compared} of {} functions agree; llc crashes on the others", seeds.len());
    assert!(compared * 10 >= seeds.len() * 9);
}
