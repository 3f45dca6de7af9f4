//! Tells the unwinder, gdb and perf about code.

use std::fmt::Write as _;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use seldag_ir::{Error, Result};

use super::JitOptions;
use crate::elf::layout::Layout;
use crate::image::Image;

unsafe extern "C" {
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
}

/// Lets panics and exceptions pass through a module's frames while it lasts.
pub(super) struct UnwindTable(usize);

impl UnwindTable {
    /// # Safety
    ///
    /// `table` must be a whole `.eh_frame` that ends in a zero word and outlasts the result.
    pub unsafe fn register(table: usize) -> Self {
        // SAFETY: passed on to the caller.
        unsafe { __register_frame(table) };
        Self(table)
    }
}

impl Drop for UnwindTable {
    fn drop(&mut self) {
        // SAFETY: it was registered, and is still there.
        unsafe { __deregister_frame(self.0) };
    }
}

/// The tools that want to hear of each module.
pub(super) struct Observers {
    gdb: bool,
    perf_map: Option<File>,
}

/// Keeps a module known to the debugger.
pub(super) struct Announcement {
    #[cfg(feature = "gdb")]
    _entry: Option<gdb::Entry>,
}

impl Observers {
    pub fn new(options: &JitOptions) -> Result<Self> {
        let open = || {
            let path = format!("/tmp/perf-{}.map", std::process::id());
            let file = File::options().create(true).append(true).custom_flags(libc::O_NOFOLLOW).open(&path);
            file.map_err(|error| Error::new(format!("cannot open `{path}`: {error}")))
        };
        #[cfg(feature = "gdb")]
        let gdb = options.gdb;
        #[cfg(not(feature = "gdb"))]
        let gdb = false;
        Ok(Self { gdb, perf_map: options.perf_map.then(open).transpose()? })
    }

    pub fn has_debugger(&self) -> bool {
        self.gdb
    }

    /// The code must be in place, since a debugger sets its breakpoints at once. `object` is the file for that.
    #[cfg_attr(not(feature = "gdb"), allow(unused_variables))]
    pub fn announce(&self, image: &Image<'_>, layout: &Layout, object: Option<Vec<u8>>) -> Result<Announcement> {
        if let Some(mut file) = self.perf_map.as_ref() {
            let mut lines = String::new();
            for (symbol, (place, size)) in image.functions().filter_map(|(id, _)| Some((id, layout.symbols[id]?))) {
                let address = layout.sections[place.section].address + place.offset;
                writeln!(lines, "{address:x} {size:x} {}", image.symbols[symbol].name.escape_debug())
                    .expect("a string takes any text");
            }
            file.write_all(lines.as_bytes())
                .map_err(|error| Error::new(format!("cannot write the perf map: {error}")))?;
        }
        Ok(Announcement {
            #[cfg(feature = "gdb")]
            _entry: object.map(gdb::Entry::new),
        })
    }
}

/// gdb's interface: a list of object files in memory, and a function on which it keeps a breakpoint.
#[cfg(feature = "gdb")]
mod gdb {
    use std::ptr::null_mut;
    use std::sync::Mutex;

    use crate::jit::lock;

    const ADDED: u32 = 1;
    const REMOVED: u32 = 2;

    #[repr(C)]
    struct Node {
        next: *mut Node,
        previous: *mut Node,
        object: *const u8,
        size: usize,
    }

    #[repr(C)]
    struct Descriptor {
        version: u32,
        action: u32,
        changed: *mut Node,
        first: *mut Node,
    }

    #[unsafe(export_name = "__jit_debug_descriptor")]
    static mut LIST: Descriptor = Descriptor { version: 1, action: 0, changed: null_mut(), first: null_mut() };

    /// Guards `LIST` and its nodes.
    static LOCK: Mutex<()> = Mutex::new(());

    #[unsafe(export_name = "__jit_debug_register_code")]
    #[inline(never)]
    extern "C" fn notify() {
        std::hint::black_box(&raw const LIST);
    }

    /// An object file in the list.
    pub struct Entry {
        node: usize,
        _object: Vec<u8>,
    }

    impl Entry {
        pub fn new(object: Vec<u8>) -> Self {
            let _guard = lock(&LOCK);
            // SAFETY: the lock is held, and each node in the list is alive.
            unsafe {
                let node = Node { next: LIST.first, previous: null_mut(), object: object.as_ptr(), size: object.len() };
                let node = Box::into_raw(Box::new(node));
                if let Some(next) = LIST.first.as_mut() {
                    next.previous = node;
                }
                (LIST.first, LIST.changed, LIST.action) = (node, node, ADDED);
                notify();
                Self { node: node.expose_provenance(), _object: object }
            }
        }
    }

    impl Drop for Entry {
        fn drop(&mut self) {
            let _guard = lock(&LOCK);
            let node = std::ptr::with_exposed_provenance_mut::<Node>(self.node);
            // SAFETY: the lock is held, each node in the list is alive, and this one came from a box.
            unsafe {
                let Node { next, previous, .. } = *node;
                *previous.as_mut().map_or(&raw mut LIST.first, |previous| &raw mut previous.next) = next;
                if let Some(next) = next.as_mut() {
                    next.previous = previous;
                }
                (LIST.changed, LIST.action) = (node, REMOVED);
                notify();
                drop(Box::from_raw(node));
            }
        }
    }
}
