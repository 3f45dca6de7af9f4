//! Where a JIT finds what none of its modules defines.

use std::ffi::{CStr, CString, c_void};
use std::fmt;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use seldag_ir::{Error, Result};

use super::thread_local::Variable;

/// Where a symbol is.
#[derive(Clone, Debug)]
pub(super) enum Location {
    Address(usize),
    PerThread(Arc<Variable>),
}

/// A shared library that stays loaded, or the whole process.
#[derive(Clone, Copy, Debug)]
pub(super) struct Library(usize);

impl Library {
    const PROCESS: Self = Self(0);

    unsafe fn open(name: &CStr) -> Option<Self> {
        // SAFETY: passed on to the caller.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) };
        (!handle.is_null()).then(|| Self(handle.expose_provenance()))
    }

    /// For a thread-local variable, the address of this thread's.
    pub fn find(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is never closed, and a null one means the process.
        let address = unsafe { libc::dlsym(std::ptr::with_exposed_provenance_mut::<c_void>(self.0), name.as_ptr()) };
        (!address.is_null()).then(|| address.expose_provenance())
    }
}

/// The libraries of the functions that the compiler calls by itself.
static RUNTIME: LazyLock<Vec<Library>> = LazyLock::new(|| {
    let names = [c"libc.so.6", c"libm.so.6", c"libgcc_s.so.1", c"libatomic.so.1"];
    // SAFETY: any process may load these.
    names.into_iter().filter_map(|name| unsafe { Library::open(name) }).collect()
});

type Resolver = dyn Fn(&str) -> Option<*const u8> + Send + Sync;

/// The functions and variables of the host that modules may use, at any distance in memory. They are looked for in the
/// order of these methods. By default there are none but those that the compiler itself needs.
#[derive(Default)]
pub struct Symbols {
    map: FxHashMap<Box<str>, usize>,
    resolver: Option<Box<Resolver>>,
    libraries: Vec<Library>,
    uses_process: bool,
}

impl fmt::Debug for Symbols {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Symbols")
            .field("map", &self.map)
            .field("uses_process", &self.uses_process)
            .finish_non_exhaustive()
    }
}

impl Symbols {
    /// Adds one symbol. A Rust function must be `extern "C"`, or `extern "C-unwind"` if it may panic.
    pub fn with(mut self, name: &str, address: *const u8) -> Self {
        self.map.insert(name.into(), address.expose_provenance());
        self
    }

    /// Asks a callback.
    pub fn with_resolver(mut self, resolver: impl Fn(&str) -> Option<*const u8> + Send + Sync + 'static) -> Self {
        self.resolver = Some(Box::new(resolver));
        self
    }

    /// Loads a shared library for the rest of the process's life, and looks there.
    ///
    /// # Safety
    ///
    /// The library's constructors run.
    pub unsafe fn with_library(mut self, name: &str) -> Result<Self> {
        // SAFETY: passed on to the caller.
        let library = CString::new(name).ok().and_then(|name| unsafe { Library::open(&name) });
        self.libraries.push(library.ok_or_else(|| Error::new(format!("cannot load the library `{name}`")))?);
        Ok(self)
    }

    /// Looks among all that the process has loaded, and in the C and mathematics libraries.
    pub fn with_process(mut self) -> Self {
        self.uses_process = true;
        self
    }

    pub(super) fn find(&self, name: &str, is_runtime: bool, is_per_thread: bool) -> Option<Location> {
        let given = || self.map.get(name).copied().or_else(|| Some(self.resolver.as_ref()?(name)?.expose_provenance()));
        if !is_per_thread && let Some(address) = given() {
            return Some(Location::Address(address));
        }
        // The C library has this one in a part that every program links for itself.
        if self.uses_process && name == "atexit" {
            return Some(Location::Address((libc::atexit as *const u8).expose_provenance()));
        }
        let name = CString::new(name).ok()?;
        let system = (self.uses_process || is_runtime).then(|| [&[Library::PROCESS][..], &RUNTIME[..]]);
        let mut libraries = self.libraries.iter().chain(system.into_iter().flatten().flatten());
        let (library, address) = libraries.find_map(|&library| Some((library, library.find(&name)?)))?;
        Some(if is_per_thread {
            Location::PerThread(Arc::new(Variable::Foreign(library, name)))
        } else {
            Location::Address(address)
        })
    }
}
