//! The command line: reads a module, calls [`seldag::compile`], and writes what comes back.

mod colour;
mod files;
mod heap;
mod run;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use seldag::{Emit, Error, Machine, Module, Options, Result, Source, Stage, spirv};

/// Compiles LLVM IR, or shows it at any stage on the way.
///
/// The exit status is 0 on success, 1 if the input is refused or a file cannot be used, and 2 for a wrong call.
#[derive(Parser)]
#[command(name = "isel-dump", version)]
struct Arguments {
    /// LLVM IR as text or a SPIR-V module, or `-` for standard input
    file: PathBuf,

    /// x86_64, aarch64 or a triple [default: the module's, or else the host's]
    #[arg(long, value_name = "ARCH|TRIPLE", value_parser = known_target)]
    target: Option<String>,

    /// The CPU whose features every function may use, such as x86-64-v3
    #[arg(long, value_name = "NAME")]
    cpu: Option<String>,

    /// What to write
    #[arg(long, value_name = "WHAT", default_value = "isel")]
    emit: Emit,

    /// Where to write it [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Show only this function, by its symbol or its demangled name
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// Say why each instruction was selected
    #[arg(long)]
    explain: bool,

    /// Report the time of each stage on standard error
    #[arg(long)]
    time: bool,

    /// How many functions to compile at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Run the module's `main` in the JIT, and exit with its status
    #[arg(long, conflicts_with_all = ["target", "emit", "output", "function", "time", "explain"])]
    run: bool,

    /// The arguments of `main`
    #[arg(last = true, requires = "run", value_name = "ARGS")]
    program_arguments: Vec<OsString>,
}

fn known_target(name: &str) -> Result<String, String> {
    Machine::new(name, None).map(|_| name.to_owned()).map_err(|error| error.message().to_owned())
}

impl Arguments {
    /// Why the arguments make no sense together, if they do not.
    fn conflict(&self) -> Option<String> {
        match (self.emit, &self.target) {
            (emit, _) if self.explain && emit != Emit::Isel => Some("`--explain` goes with `--emit isel` alone".into()),
            (Emit::Object, _) if self.function.is_some() => {
                Some("`--emit obj` cannot be used with `--function`".into())
            }
            (Emit::Object, _) if files::is_terminal(self.output.as_deref()) => {
                Some("an object file is not written to a terminal; name a file with `-o`".into())
            }
            (_, Some(target)) => Machine::new(target, self.cpu.as_deref()).err().map(|error| error.message().into()),
            _ => None,
        }
    }
}

fn execute(arguments: Arguments) -> Result<()> {
    let start = Instant::now();
    let (name, bytes) = files::read(&arguments.file)?;
    if !arguments.run {
        heap::prepare(bytes.as_ref().len());
    }
    let module = if spirv::Module::is_spirv(bytes.as_ref()) {
        let in_file = |error: Error| Error::new(format!("{name}: {}", error.message()));
        let module = spirv::Module::parse(bytes.as_ref()).map_err(in_file)?;
        if arguments.emit == Emit::Spirv {
            return files::write(arguments.output.as_deref(), module.to_string().as_bytes());
        }
        spirv::translate(&module, &[]).map_err(in_file)?.module
    } else {
        Module::parse(Source::in_place(name, bytes))?
    };
    // The process ends sooner than the module could be taken apart.
    let module = ManuallyDrop::new(module);
    let reading = start.elapsed();
    let options = Options {
        target: arguments.target,
        cpu: arguments.cpu,
        function: arguments.function,
        threads: arguments.jobs.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN),
        measure_time: arguments.time,
        ..Options::default()
    };
    if arguments.run {
        let name = std::iter::once(arguments.file.into_os_string());
        std::process::exit(run::main(&module, options, name.chain(arguments.program_arguments).collect())?);
    }
    let emit = if arguments.explain { Emit::Explanation } else { arguments.emit };
    let mut output = seldag::compile(&module, emit, &options)?;
    let wants_colour = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    if arguments.output.is_none() && wants_colour && !matches!(emit, Emit::Dot | Emit::Html) {
        output.bytes = colour::paint(&String::from_utf8_lossy(&output.bytes)).into();
    }
    let start = Instant::now();
    files::write(arguments.output.as_deref(), &output.bytes)?;
    if arguments.time {
        output.timings.add(Stage::ReadModule, reading);
        output.timings.add(Stage::Write, start.elapsed());
        report(output.timings);
    }
    Ok(())
}

/// If standard error is closed, there is nobody to tell so.
fn report(message: impl std::fmt::Display) {
    writeln!(io::stderr(), "{message}").ok();
}

fn main() -> ExitCode {
    let mut arguments = Arguments::parse();
    arguments.output.take_if(|path| path.as_os_str() == "-");
    if let Some(conflict) = arguments.conflict() {
        Arguments::command().error(ErrorKind::ArgumentConflict, conflict).exit();
    }
    execute(arguments).map_err(report).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
