//! `--run`: a module as a program.

use std::ffi::OsString;

use seldag::{Module, Options, Result};

/// Runs `main` with the C and C++ libraries at hand, and gives its status. The CPU is the baseline unless one is named,
/// so that the program computes just what its linked build would.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[allow(unsafe_code, reason = "it calls compiled code")]
pub fn main(module: &Module, options: Options, arguments: Vec<OsString>) -> Result<i32> {
    use seldag::jit::{Jit, JitOptions, Symbols};

    let mut symbols = Symbols::default().with_process();
    let is_cpp = |name: &str| name.starts_with("_Z") || name.starts_with("__cxa_") || name.starts_with("__gxx_");
    if module.globals().any(|(_, global)| global.is_declaration() && is_cpp(&global.name)) {
        // SAFETY: the system's C++ library may be loaded into any process.
        symbols = unsafe { symbols.with_library("libstdc++.so.6") }?;
    }
    let jit =
        Jit::with_options(JitOptions { cpu: options.cpu, threads: options.threads, symbols, ..JitOptions::default() })?;
    let program = jit.add(module)?;
    // SAFETY: the user has asked for this program to be run, and the process does nothing else. Rust ignores a broken
    // pipe, which a C program expects to end it.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        program.run_main(&arguments)
    }
}

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
pub fn main(_: &Module, _: Options, _: Vec<OsString>) -> Result<i32> {
    Err(seldag::Error::new("`--run` needs Linux on x86-64 or AArch64"))
}
