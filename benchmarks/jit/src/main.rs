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

fn median_seconds(count: usize, mut work: impl FnMut()) -> f64 {
    let mut time = || {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    let mut times: Vec<f64> = (0..count).map(|_| time()).collect();
    times.sort_by(f64::total_cmp);
    times[count / 2]
}

/// The time of a run, and its result.
fn run(entry: Entry, rounds: i64) -> (f64, i64) {
    let mut checksum = 0;
    let time = median_seconds(7, || {
        let mut cells: [i64; CELLS] = std::array::from_fn(|index| index as i64 * 0x9e37_79b9);
        // SAFETY: the code touches only `cells`, and its module is still loaded.
        checksum = unsafe { black_box(entry)(cells.as_mut_ptr(), rounds) };
    });
    (time, checksum)
}

fn main() {
    let (mut ours, mut theirs) = (seldag::Compiler::new(), cranelift::Compiler::new());
    println!("instructions   seldag µs   Cranelift µs   faster by   run time, ours/theirs");
    for size in [10, 100, 1_000, 100_000] {
        let program = Program::random(size);
        let count = (200_000 / size).clamp(5, 1001);
        let our_time = median_seconds(count, || _ = ours.compile(&program));
        let their_time = median_seconds(count, || _ = theirs.compile(&program));
        let rounds = (20_000_000 / size) as i64;
        let (our_run, their_run) = (run(ours.compile(&program), rounds), run(theirs.compile(&program), rounds));
        assert_eq!(our_run.1, their_run.1, "the two functions disagree");
        let (faster, run_time) = (their_time / our_time, our_run.0 / their_run.0);
        println!("{size:>12}{:>12.1}{:>15.1}{faster:>12.1}{run_time:>24.2}", our_time * 1e6, their_time * 1e6);
    }
}
