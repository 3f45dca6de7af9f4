//! Memory for modules. No address is ever both writable and executable.
//!
//! An arena is three zones side by side, so that code reaches its data: code, constants and variables. The first two are
//! a file in memory, which is mapped a second time, elsewhere, for writing. So a module is added beside code that is
//! running, with no change of protection and no system call, and small modules share pages.

use std::ffi::c_void;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr;
use std::sync::{Arc, Mutex, Weak};

use libc::{
    MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, PROT_EXEC, PROT_NONE, PROT_READ, PROT_WRITE,
};
use range_alloc::RangeAllocator;

use super::lock;

/// What may be done with some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Zone {
    Code,
    Constants,
    Variables,
}

/// How much a module needs of one zone.
#[derive(Clone, Copy, Debug)]
pub(super) struct Need {
    pub size: usize,
    pub align: usize,
}

impl Need {
    pub const NONE: Self = Self { size: 0, align: 1 };

    /// Makes room for more, and gives its offset.
    pub fn add(&mut self, size: usize, align: usize) -> usize {
        let offset = self.size.next_multiple_of(align);
        (self.size, self.align) = (offset + size, self.align.max(align));
        offset
    }

    /// The bytes of an allocation in which it surely fits. Even an empty one has an address of its own.
    fn room(self) -> usize {
        (self.size.max(1) + self.align.saturating_sub(GRAIN)).next_multiple_of(GRAIN)
    }
}

/// Every allocation starts at a multiple of this.
const GRAIN: usize = 32;
/// A multiple of every page size.
const PAGE: usize = 1 << 16;
/// The size of each zone in an arena that modules share. A module that needs over a quarter gets an arena to itself.
const SHARED_ZONE: usize = 1 << 20;

struct Mapping {
    start: usize,
    size: usize,
}

/// Maps memory at a new address, or over `at`, which the caller must own.
unsafe fn map(
    at: usize,
    size: usize,
    protection: i32,
    flags: i32,
    file: Option<(&OwnedFd, usize)>,
) -> io::Result<usize> {
    let flags = flags | if at == 0 { 0 } else { MAP_FIXED } | if file.is_none() { MAP_ANONYMOUS } else { 0 };
    let (descriptor, offset) = file.map_or((-1, 0), |(file, offset)| (file.as_raw_fd(), offset as libc::off_t));
    // SAFETY: passed on to the caller.
    let start =
        unsafe { libc::mmap(ptr::with_exposed_provenance_mut(at), size, protection, flags, descriptor, offset) };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start.expose_provenance()) }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: every allocation holds its arena, so none is left.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut::<c_void>(self.start), self.size) };
    }
}

struct Arena {
    whole: Mapping,
    /// The code and the constants again.
    writable: Mapping,
    /// The free addresses of each zone.
    free: Mutex<[RangeAllocator<usize>; 3]>,
}

impl Arena {
    fn new([code, constants, variables]: [usize; 3]) -> io::Result<Arc<Self>> {
        let (shared, size) = (code + constants, code + constants + variables);
        // SAFETY: the descriptor is new, and each fixed mapping lies within the first.
        unsafe {
            let descriptor = libc::memfd_create(c"seldag-jit".as_ptr(), libc::MFD_CLOEXEC);
            let file =
                if descriptor < 0 { return Err(io::Error::last_os_error()) } else { OwnedFd::from_raw_fd(descriptor) };
            std::fs::File::from(file.try_clone()?).set_len(shared as u64)?;
            let whole = Mapping { start: map(0, size, PROT_NONE, MAP_PRIVATE | MAP_NORESERVE, None)?, size };
            let writable =
                Mapping { start: map(0, shared, PROT_READ | PROT_WRITE, MAP_SHARED, Some((&file, 0)))?, size: shared };
            let start = whole.start;
            map(start, code, PROT_READ | PROT_EXEC, MAP_SHARED, Some((&file, 0)))?;
            map(start + code, constants, PROT_READ, MAP_SHARED, Some((&file, code)))?;
            map(start + shared, variables, PROT_READ | PROT_WRITE, MAP_PRIVATE, None)?;
            let zones = [start..start + code, start + code..start + shared, start + shared..start + size];
            Ok(Arc::new(Self { whole, writable, free: Mutex::new(zones.map(RangeAllocator::new)) }))
        }
    }

    fn allocate(self: &Arc<Self>, needs: [Need; 3]) -> Option<Memory> {
        let mut free = lock(&self.free);
        let ranges = [0, 1, 2].map(|zone| free[zone].allocate_range(needs[zone].room()).unwrap_or(0..0));
        drop(free);
        let starts = [0, 1, 2].map(|zone| ranges[zone].start.next_multiple_of(needs[zone].align));
        Some(Memory { arena: self.clone(), ranges, starts }).filter(|memory| !memory.ranges.iter().any(Range::is_empty))
    }
}

/// The arenas that modules share.
#[derive(Default)]
pub(super) struct Pool(Mutex<Arenas>);

#[derive(Default)]
struct Arenas {
    /// It is kept even when empty, and each other only while it is used.
    newest: Option<Arc<Arena>>,
    all: Vec<Weak<Arena>>,
}

impl Pool {
    /// Memory whose variables are zero.
    pub fn allocate(&self, needs: [Need; 3]) -> io::Result<Memory> {
        let in_new = |arena: &Arc<Arena>| arena.allocate(needs).expect("the arena was made to fit");
        if needs.iter().any(|need| need.room() > SHARED_ZONE / 4) {
            return Ok(in_new(&Arena::new(needs.map(|need| need.room().next_multiple_of(PAGE)))?));
        }
        let Arenas { newest, all } = &mut *lock(&self.0);
        let memory = match all.iter().rev().find_map(|arena| arena.upgrade()?.allocate(needs)) {
            Some(memory) => memory,
            None => {
                let arena = newest.insert(Arena::new([SHARED_ZONE; 3])?);
                all.retain(|arena| arena.strong_count() > 0);
                all.push(Arc::downgrade(arena));
                in_new(arena)
            }
        };
        let variables = &memory.ranges[Zone::Variables as usize];
        // SAFETY: the range is this allocation's, and writable.
        unsafe { ptr::write_bytes(ptr::with_exposed_provenance_mut::<u8>(variables.start), 0, variables.len()) };
        Ok(memory)
    }
}

/// One module's part of each zone.
pub(super) struct Memory {
    arena: Arc<Arena>,
    ranges: [Range<usize>; 3],
    starts: [usize; 3],
}

impl Memory {
    pub fn start(&self, zone: Zone) -> usize {
        self.starts[zone as usize]
    }

    /// Sets the bytes at an address in any zone.
    ///
    /// # Safety
    ///
    /// No other thread may be using them.
    pub unsafe fn write(&self, address: usize, bytes: &[u8]) {
        assert!(self.ranges.iter().any(|range| range.start <= address && address + bytes.len() <= range.end));
        let (offset, writable) = (address - self.arena.whole.start, &self.arena.writable);
        let to = if offset < writable.size { writable.start + offset } else { address };
        // SAFETY: the bytes are this allocation's, as was just checked, and `to` is their writable address.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), ptr::with_exposed_provenance_mut(to), bytes.len()) };
    }

    pub fn code(&self) -> Range<usize> {
        self.ranges[Zone::Code as usize].clone()
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let mut free = lock(&self.arena.free);
        for (zone, range) in free.iter_mut().zip(&self.ranges).filter(|(_, range)| !Range::is_empty(range)) {
            zone.free_range(range.clone());
        }
    }
}
