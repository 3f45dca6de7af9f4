//! Builds the same functions with seldag and with Cranelift at `opt_level=speed`, and times each from the first builder
//! call to a callable pointer, and then the code. Both use this CPU's features, and Cranelift's verifier is off.

mod cranelift;
mod program;
mod seldag;

use std::hint::black_box;
use std::time::Instant;

use program::{CELLS, Program};

/// `fn(cells, rounds) -> checksum`
type Entry = unsafe extern "C" fn(*mut i64, i64) -> i64;

/// How many programs there are of each size.
const PROGRAMS: u64 = 8;

/// The median times of two jobs. They take turns of `turn` runs, so that a change in the machine's speed hits both.
fn median_seconds(turns: usize, turn: usize, jobs: [&mut dyn FnMut(); 2]) -> [f64; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for side in (0..2 * turns * turn).map(|run| run / turn % 2) {
        let start = Instant::now();
        jobs[side]();
        times[side].push(start.elapsed().as_secs_f64());
    }
    times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    })
}

fn run(entry: Entry, rounds: i64) -> i64 {
    let mut cells: [i64; CELLS] = std::array::from_fn(|index| index as i64 * 0x9e37_79b9);
    // SAFETY: the code touches only `cells`, and its module is still loaded.
    unsafe { black_box(entry)(cells.as_mut_ptr(), rounds) }
}

/// Arguments are sizes, in place of the usual ones.
fn main() {
    let sizes: Vec<usize> = std::env::args().skip(1).map(|size| size.parse().expect("a size is a number")).collect();
    let (mut ours, mut theirs) = (seldag::Compiler::new(), cranelift::Compiler::new());
    println!("instructions   seldag µs   Cranelift µs   faster by   run time, ours/theirs: mean, least, most");
    for &size in if sizes.is_empty() { &[10, 100, 1_000, 100_000] } else { &sizes[..] } {
        let (mut times, mut ratios, rounds) = ([0.0; 2], Vec::new(), (2_000_000 / size).max(8) as i64);
        for seed in 0..PROGRAMS {
            let (program, turn) = (Program::random(size, seed), (2_000 / size).clamp(1, 20));
            let compiles =
                median_seconds(5, turn, [&mut || _ = ours.compile(&program), &mut || _ = theirs.compile(&program)]);
            times = [0, 1].map(|side| times[side] + compiles[side] * 1e6 / PROGRAMS as f64);
            let entries = [ours.compile(&program), theirs.compile(&program)];
            assert_eq!(run(entries[0], rounds), run(entries[1], rounds), "the two functions disagree");
            let runs =
                median_seconds(25, 1, [&mut || _ = run(entries[0], rounds), &mut || _ = run(entries[1], rounds)]);
            ratios.push(runs[0] / runs[1]);
        }
        ratios.sort_by(f64::total_cmp);
        let (mean, [our_time, their_time]) = (ratios.iter().product::<f64>().powf(1.0 / PROGRAMS as f64), times);
        let (faster, least, most) = (their_time / our_time, ratios[0], ratios[ratios.len() - 1]);
        println!("{size:>12}{our_time:>12.1}{their_time:>15.1}{faster:>12.2}{mean:>30.2}{least:>7.2}{most:>6.2}");
    }
}
