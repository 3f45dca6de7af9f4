//! Compiles real programs with `isel-dump` and with `llc`, runs what they make, and prints the ratios as a table.
//!
//! `cargo bench -p seldag-tests --bench programs -- [--target ARCH] [--cflags FLAGS] [--chart FILE] [NAME...]`

mod chart;
mod sources;

use clap::Parser;
use seldag_tests::shell;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// How often each compiler and each program is run. They take turns, which cancels most of a machine's drift.
const BUILDS: usize = 3;
const RUNS: usize = 11;

/// The compilers. Every figure is relative to the last.
const COMPILERS: [&str; 3] = ["seldag", "llc -O0", "llc -O2"];

#[derive(Parser)]
struct Arguments {
    /// The programs [default: all]
    names: Vec<String>,
    #[arg(long, default_value = std::env::consts::ARCH)]
    target: String,
    /// The flags with which clang makes the IR
    #[arg(long, default_value = "-O2", allow_hyphen_values = true)]
    cflags: String,
    /// Where to draw compile time against run time, as SVG
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// One compiler on one program.
#[derive(Clone, Copy, Default)]
struct Figures {
    compile_seconds: f64,
    /// Not measured for another architecture.
    run_seconds: Option<f64>,
    code_bytes: f64,
}

/// The median time of each command, and what each printed.
fn time_in_turns(commands: &mut [Command], turns: usize) -> Result<Vec<(f64, Vec<u8>)>> {
    let mut samples = vec![Vec::new(); commands.len()];
    for _ in 0..turns {
        for (command, samples) in commands.iter_mut().zip(&mut samples) {
            let (start, output) = (Instant::now(), command.output()?);
            samples.push((start.elapsed().as_secs_f64(), output.stdout));
            if !output.status.success() {
                return Err(
                    format!("{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr)).into()
                );
            }
        }
    }
    samples.iter_mut().for_each(|samples| samples.sort_by(|a, b| a.0.total_cmp(&b.0)));
    Ok(samples.into_iter().map(|mut samples| samples.swap_remove(turns / 2)).collect())
}

fn measure(module: &Path, target: &str, isel_dump: &Path) -> Result<[Figures; 3]> {
    let scratch = tempfile::tempdir()?;
    let command = |program: &Path, arguments: &str| {
        let mut command = Command::new(program);
        command.args(arguments.split(' ')).current_dir(scratch.path());
        command
    };
    let llc = |level, number| {
        command(
            "llc-22".as_ref(),
            &format!("{level} -mtriple={target}-linux-gnu -relocation-model=pic -filetype=obj -o {number}.o"),
        )
    };
    let mut compilers =
        [command(isel_dump, &format!("--target {target} --emit obj -j 1 -o 0.o")), llc("-O0", 1), llc("-O2", 2)];
    compilers.iter_mut().for_each(|compiler| _ = compiler.arg(module));
    let mut figures = [Figures::default(); 3];
    for (number, (seconds, _)) in time_in_turns(&mut compilers, BUILDS)?.into_iter().enumerate() {
        shell(
            scratch.path(),
            &format!("{target}-linux-gnu-gcc {number}.o -o {number} -lstdc++ -lm -latomic -pthread"),
        )?;
        let sections = shell(scratch.path(), &format!("llvm-size-22 -A {number}.o"))?;
        let sizes = sections
            .lines()
            .filter(|line| line.starts_with(".text"))
            .filter_map(|line| line.split_whitespace().nth(1)?.parse::<f64>().ok());
        figures[number] = Figures { compile_seconds: seconds, run_seconds: None, code_bytes: sizes.sum() };
    }
    if target == std::env::consts::ARCH {
        let runs = time_in_turns(&mut ["0", "1", "2"].map(|name| command(&scratch.path().join(name), "3")), RUNS)?;
        if runs[0].1 != runs[2].1 {
            return Err(format!("{}: the output differs from that of llc's build", module.display()).into());
        }
        figures.iter_mut().zip(runs).for_each(|(figures, (seconds, _))| figures.run_seconds = Some(seconds));
    }
    Ok(figures)
}

fn print_row(name: &str, milliseconds: f64, ratios: &[f64]) {
    let cells: String = ratios.iter().zip([1, 1, 2, 2]).map(|(ratio, digits)| format!(" {ratio:.digits$} |")).collect();
    println!("| {name} | {milliseconds:.0} |{cells}");
}

fn main() -> Result<()> {
    let (arguments, root) = (Arguments::parse(), Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    shell(&root, "cargo build --release -p seldag --features cli --target-dir target")?;
    println!(
        "| program | compile, ms | faster than `llc -O2` | faster than `llc -O0` | size | run time |\n|{}",
        " --- |".repeat(6)
    );
    let (mut rows, mut all) = (Vec::new(), Vec::new());
    for (name, module) in sources::modules(&arguments, &root.join("target/programs"))? {
        let figures @ [ours, quick, best] =
            measure(&module, &arguments.target, &root.join("target/release/isel-dump"))?;
        let speeds = [best, quick].map(|other| other.compile_seconds / ours.compile_seconds);
        let run_time = ours.run_seconds.zip(best.run_seconds).map(|(ours, best)| ours / best);
        let row: Vec<_> = [ours.compile_seconds * 1e3]
            .into_iter()
            .chain(speeds)
            .chain([ours.code_bytes / best.code_bytes])
            .chain(run_time)
            .collect();
        print_row(&name, row[0], &row[1..]);
        rows.push(row);
        all.push(figures);
    }
    let mean = |column: usize| (rows.iter().map(|row| row[column].ln()).sum::<f64>() / rows.len() as f64).exp();
    let means: Vec<_> = (0..rows.first().ok_or("no program has such a name")?.len()).map(mean).collect();
    print_row("**geometric mean**", means[0], &means[1..]);
    arguments.chart.map_or(Ok(()), |path| chart::draw(&root.join(path), &all))
}
