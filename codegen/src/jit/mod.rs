//! Compiles modules into the memory of this process.
//!
//! ```
//! let jit = seldag::jit::Jit::new()?;
//! let module = jit.add_text("define i32 @next(i32 %x) { %y = add i32 %x, 1  ret i32 %y }")?;
//! // SAFETY: `next` is sound for any argument.
//! let next = unsafe { module.function::<fn(i32) -> i32>("next") }?;
//! assert_eq!(next.call(41), 42);
//! # Ok::<(), seldag::Error>(())
//! ```
//!
//! A module stays loaded while there is a [`JitModule`] or a [`Function`] of it, or a later module that uses it. Adding a
//! module runs none of its code: its constructors run when a function is first asked for.
#![allow(unsafe_code, reason = "executable memory, and calls into it")]

mod debug;
mod fork;
mod function;
mod host;
mod link;
mod memory;
mod module;
mod symbols;
mod thread_local;

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustc_hash::FxHashMap;
use seldag_ir::{Error, Module, Result, Source};
use slotmap::SlotMap;

pub use function::{Function, FunctionType, Scalar};
pub use module::JitModule;
pub use symbols::Symbols;

use crate::compile::run_all;
use crate::image::Image;
use crate::pipeline::Workshop;
use crate::{Emit, Machine, Options};
use module::Loaded;

slotmap::new_key_type! {
    /// Names a module of a [`Jit`] without keeping it loaded.
    pub struct ModuleId;
}

/// How a [`Jit`] compiles and links.
#[derive(Debug)]
pub struct JitOptions {
    /// The CPU whose features code may use. The default is `native`, and `None` is the architecture's baseline.
    pub cpu: Option<String>,
    /// How many functions of one module to compile at once. The default is one.
    pub threads: NonZeroUsize,
    /// Where to find what no module defines.
    pub symbols: Symbols,
    /// Whether to give gdb the names and lines of all code.
    #[cfg(feature = "gdb")]
    pub gdb: bool,
    /// Whether to list all functions in `/tmp/perf-PID.map`, where `perf` looks for their names.
    pub perf_map: bool,
}

impl Default for JitOptions {
    fn default() -> Self {
        Self {
            cpu: Some("native".into()),
            threads: NonZeroUsize::MIN,
            symbols: Symbols::default(),
            #[cfg(feature = "gdb")]
            gdb: false,
            perf_map: false,
        }
    }
}

/// A compiler for this process, and the names that its modules define. Any number of threads may use one at once, and a
/// clone is the same JIT.
#[derive(Clone)]
pub struct Jit(Arc<Shared>);

struct Shared {
    machine: Machine,
    options: Options,
    workshop: Workshop,
    symbols: Symbols,
    observers: debug::Observers,
    memory: memory::Pool,
    registry: Mutex<Registry>,
}

/// The modules that are loaded.
#[derive(Default)]
struct Registry {
    modules: SlotMap<ModuleId, Weak<Loaded>>,
    /// The modules that define each name, the newest last.
    names: FxHashMap<Arc<str>, Vec<ModuleId>>,
}

/// No lock here guards anything that a panic could leave half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Shared {
    /// The newest module that defines a name.
    fn definer(&self, name: &str) -> Option<Arc<Loaded>> {
        let registry = lock(&self.registry);
        registry.names.get(name)?.iter().rev().find_map(|&id| registry.modules[id].upgrade())
    }
}

impl Jit {
    /// A JIT for the features of this CPU, whose modules can call only one another and the compiler's runtime.
    pub fn new() -> Result<Self> {
        Self::with_options(JitOptions::default())
    }

    /// A JIT with other options.
    pub fn with_options(options: JitOptions) -> Result<Self> {
        let machine = Machine::new(std::env::consts::ARCH, options.cpu.as_deref())?;
        let observers = debug::Observers::new(&options)?;
        Ok(Self(Arc::new(Shared {
            machine,
            options: Options { cpu: options.cpu, threads: options.threads, ..Options::default() },
            workshop: Workshop::new(machine, true),
            symbols: options.symbols,
            memory: memory::Pool::new(observers.has_debugger() || options.perf_map),
            observers,
            registry: Mutex::default(),
        })))
    }

    /// What it compiles for, which a [`CSignature`](crate::CSignature) must know.
    pub fn machine(&self) -> Machine {
        self.0.machine
    }

    /// Parses LLVM IR and [adds](Self::add) it.
    pub fn add_text(&self, text: &str) -> Result<JitModule> {
        self.add(&Module::parse(Source::new("<text>", text))?)
    }

    /// Compiles and loads a module. What it declares is looked for in earlier modules, the newest first, and then in the
    /// JIT's [`Symbols`]. What it defines hides earlier definitions from later modules, for as long as it is loaded.
    pub fn add(&self, module: &Module) -> Result<JitModule> {
        let shared = &self.0;
        shared.machine.check_module(module)?;
        let functions: Vec<_> = module.definitions().collect();
        let codes = run_all(module, &functions, &shared.workshop, Emit::Object, &shared.options)?.codes;
        let linked = link::link(Image::of_module(module, codes, &shared.machine, Emit::Object)?, shared)?;
        Ok(JitModule::register(linked, shared))
    }

    /// A module as text after some stage, for this JIT's CPU.
    pub fn dump(&self, module: &Module, stage: Emit) -> Result<String> {
        let options = Options { target: Some(std::env::consts::ARCH.into()), ..self.0.options.clone() };
        String::from_utf8(crate::compile(module, stage, &options)?.bytes)
            .map_err(|_| Error::new("an object file is no text"))
    }

    /// The module that an id of this JIT names, unless it has been unloaded.
    pub fn module(&self, id: ModuleId) -> Result<JitModule> {
        let loaded = lock(&self.0.registry).modules.get(id).and_then(Weak::upgrade);
        loaded.map(JitModule).ok_or_else(|| Error::new("that module has been unloaded"))
    }

    /// The newest module that defines `name`.
    pub fn module_defining(&self, name: &str) -> Result<JitModule> {
        self.0.definer(name).map(JitModule).ok_or_else(|| Error::new(format!("no loaded module defines `{name}`")))
    }
}
