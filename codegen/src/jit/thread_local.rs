//! Thread-local variables. The system's loader knows nothing of ours, so code finds each by calling [`address_of`].

use std::cell::Cell;
use std::ffi::CString;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::lock;
use super::symbols::Library;

/// Numbers threads and blocks, from 1. None is used twice.
static SERIAL: AtomicU64 = AtomicU64::new(1);

// Neither has a destructor, so both still work while a thread is ending.
thread_local! {
    static THREAD: u64 = SERIAL.fetch_add(1, Ordering::Relaxed);
    /// The block that this thread used last, and the address of its copy.
    static LAST: Cell<(u64, usize)> = const { Cell::new((0, 0)) };
}

/// All thread-local variables of one module. Each thread's copy is made when first used, and lasts as long as the block.
#[derive(Debug)]
pub(super) struct Block {
    serial: u64,
    size: usize,
    align: usize,
    /// The bytes that each copy starts with, up to the last that is not zero. They are known once the module is linked.
    pub initial: OnceLock<Vec<u8>>,
    copies: Mutex<FxHashMap<u64, (Vec<u8>, usize)>>,
}

impl Block {
    pub fn new(size: usize, align: usize) -> Self {
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        Self { serial, size, align, initial: OnceLock::new(), copies: Mutex::default() }
    }

    fn address(&self) -> usize {
        if LAST.get().0 != self.serial {
            let mut copies = lock(&self.copies);
            let copy = copies.entry(THREAD.with(|thread| *thread)).or_insert_with(|| self.copy());
            LAST.set((self.serial, copy.1));
        }
        LAST.get().1
    }

    fn copy(&self) -> (Vec<u8>, usize) {
        let (mut bytes, initial) = (vec![0; self.size + self.align], self.initial.get().map_or(&[][..], Vec::as_slice));
        let start = bytes.as_ptr().align_offset(self.align);
        bytes[start..][..initial.len()].copy_from_slice(initial);
        let address = bytes.as_mut_ptr().expose_provenance() + start;
        (bytes, address)
    }
}

/// A thread-local variable.
#[derive(Debug)]
pub(super) enum Variable {
    /// At this offset in a module's block.
    Own(Arc<Block>, usize),
    /// One of a library, by its name.
    Foreign(Library, CString),
}

impl Variable {
    /// The address of this thread's.
    pub fn address(&self) -> usize {
        match self {
            Self::Own(block, offset) => block.address() + offset,
            Self::Foreign(library, name) => library.find(name).expect("it was found when the module was linked"),
        }
    }
}

/// The two words that code passes when it wants a variable.
#[repr(C)]
pub(super) struct Descriptor<'a> {
    /// What code calls, where the architecture finds the function here.
    resolver: usize,
    variable: &'a Variable,
}

pub(super) extern "C" fn address_of(descriptor: &Descriptor<'_>) -> usize {
    descriptor.variable.address()
}
