//! A module in memory: its handles, and its life from constructors to destructors.

use std::ffi::{CString, OsString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, Once};

use seldag_ir::{Error, Result};

use super::link::{Export, Linked};
use super::symbols::Location;
use super::{Function, FunctionType, ModuleId, Shared, lock};

unsafe extern "C" {
    static environ: *const *const c_char;
    fn __cxa_finalize(handle: *mut c_void);
    fn __cxa_atexit(function: unsafe extern "C" fn(*mut c_void), argument: *mut c_void, handle: *mut c_void) -> c_int;
}

/// Keeps a module loaded.
#[derive(Clone)]
pub struct JitModule(pub(super) Arc<Loaded>);

pub(super) struct Loaded {
    id: ModuleId,
    jit: Arc<Shared>,
    started: Once,
    pub linked: Linked,
}

impl JitModule {
    pub(super) fn register(linked: Linked, jit: &Arc<Shared>) -> Self {
        let mut registry = lock(&jit.registry);
        let loaded = Arc::new_cyclic(|weak| Loaded {
            id: registry.modules.insert(weak.clone()),
            jit: jit.clone(),
            started: Once::new(),
            linked,
        });
        for name in loaded.linked.exports.keys() {
            registry.names.entry(name.clone()).or_default().push(loaded.id);
        }
        if loaded.linked.is_permanent {
            std::mem::forget(loaded.clone());
        }
        Self(loaded)
    }

    /// Its id in its JIT.
    pub fn id(&self) -> ModuleId {
        self.0.id
    }

    fn export(&self, name: &str) -> Result<&Export> {
        self.0.linked.exports.get(name).ok_or_else(|| Error::new(format!("the module exports no `{name}`")))
    }

    /// A function of the module, whose IR signature must be `F`: for instance `fn(i32, f64) -> i64`.
    ///
    /// # Safety
    ///
    /// The constructors of this module and of those that it uses run now, and their destructors when they are unloaded.
    /// These must be sound, and so must every call that `F` allows: name an `unsafe fn` if some are not.
    pub unsafe fn function<F: FunctionType>(&self, name: &str) -> Result<Function<F>> {
        let Export { location: Location::Address(address), prototype: Some(prototype) } = self.export(name)? else {
            return Err(Error::new(format!("`{name}` is not a function")));
        };
        prototype.check::<F>().map_err(|problem| Error::new(format!("`{name}` {problem}")))?;
        // SAFETY: the caller vouches for the constructors.
        unsafe { self.0.start() };
        Ok(Function::new(*address, self.clone()))
    }

    /// The address of a variable or of a function of any type; for a thread-local variable, that of this thread's. It is
    /// valid while the module is loaded.
    ///
    /// # Safety
    ///
    /// Constructors and destructors run, as for [`Self::function`].
    pub unsafe fn address(&self, name: &str) -> Result<*mut u8> {
        let export = self.export(name)?;
        // SAFETY: the caller vouches for the constructors.
        unsafe { self.0.start() };
        Ok(std::ptr::with_exposed_provenance_mut(match &export.location {
            Location::Address(address) => *address,
            Location::PerThread(variable) => variable.address(),
        }))
    }

    /// Runs the module as a C program: its constructors, and then `main`, whose status it gives. The module is never
    /// unloaded, and its destructors run when the process exits.
    ///
    /// # Safety
    ///
    /// The program must be sound.
    pub unsafe fn run_main(self, arguments: &[OsString]) -> Result<i32> {
        unsafe extern "C" fn stop(loaded: *mut c_void) {
            // SAFETY: the module was leaked below, and the caller vouched for it.
            unsafe { (*loaded.cast::<Loaded>()).stop() }
        }
        let Export { location: Location::Address(main), prototype: Some(_) } = *self.export("main")? else {
            return Err(Error::new("`main` is not a function"));
        };
        let strings = arguments.iter().map(|it| CString::new(it.as_bytes()).map(CString::into_raw));
        let pointers: Result<Vec<_>, _> = strings.chain([Ok(std::ptr::null_mut())]).collect();
        let pointers = pointers.map_err(|_| Error::new("an argument contains a zero byte"))?.leak();
        let loaded = Arc::into_raw(self.0);
        // SAFETY: the caller vouches for the program. A `main` with fewer parameters ignores the other registers.
        unsafe {
            __cxa_atexit(stop, loaded.cast_mut().cast(), std::ptr::null_mut());
            (*loaded).start();
            type Main = unsafe extern "C-unwind" fn(c_int, *mut *mut c_char, *const *const c_char) -> c_int;
            Ok(std::mem::transmute::<usize, Main>(main)(arguments.len() as c_int, pointers.as_mut_ptr(), environ))
        }
    }
}

/// Calls a function that takes nothing.
unsafe fn call<T>(address: usize) -> T {
    // SAFETY: passed on to the caller.
    unsafe { std::mem::transmute::<usize, unsafe extern "C-unwind" fn() -> T>(address)() }
}

impl Loaded {
    /// Resolves ifuncs and runs constructors, once, and those of the modules that this one uses first.
    unsafe fn start(&self) {
        if self.started.is_completed() {
            return;
        }
        let mut pending = vec![(self, 0)];
        while let Some((module, next)) = pending.pop() {
            if let Some(used) = module.linked.dependencies.get(next) {
                pending.push((module, next + 1));
                pending.extend((!used.started.is_completed()).then_some((&**used, 0)));
                continue;
            }
            // SAFETY: passed on to the caller. No code of the module has run, so none is reading the words that change.
            module.started.call_once(|| unsafe {
                let Linked { ifuncs, constructors, memory, .. } = &module.linked;
                ifuncs.iter().for_each(|&(word, resolver)| memory.write(word, &call::<usize>(resolver).to_le_bytes()));
                constructors.iter().for_each(|&constructor| call::<()>(constructor));
            });
        }
    }

    unsafe fn stop(&self) {
        // SAFETY: passed on to the caller.
        unsafe {
            if let Some(handle) = self.linked.exit_handle {
                __cxa_finalize(std::ptr::with_exposed_provenance_mut(handle));
            }
            self.linked.destructors.iter().rev().for_each(|&destructor| call::<()>(destructor));
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let mut registry = lock(&self.jit.registry);
        for name in self.linked.exports.keys() {
            let definers = registry.names.get_mut(name).expect("the name was registered");
            definers.remove(definers.iter().rposition(|&id| id == self.id).expect("the module was registered"));
            if definers.is_empty() {
                registry.names.remove(name);
            }
        }
        registry.modules.remove(self.id);
        drop(registry);
        if self.started.is_completed() {
            // SAFETY: whoever started the module vouched for its destructors.
            unsafe { self.stop() };
        }
        // Each of a long chain of modules may hold the last handle of the one before, so they are let go in a loop.
        let mut used = std::mem::take(&mut self.linked.dependencies);
        while let Some(module) = used.pop() {
            if let Some(module) = Arc::into_inner(module) {
                used.extend(module.linked.dependencies.iter().cloned());
            }
        }
    }
}
