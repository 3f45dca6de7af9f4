//! Memory for modules. No address is ever both writable and executable, and no byte of code is written twice.
//!
//! An *arena* is three zones side by side, so that code reaches its data: code, constants and variables. The first two are
//! a file in memory, which is mapped a second time, elsewhere, for writing. So a module is added beside code that is
//! running, with no change of protection. An arena is handed out from front to back as *slabs* of a few pages, and a slab
//! likewise to modules. The pages of a slab go back to the system with its last module, and the addresses of an arena with
//! its last slab.
//!
//! Writing once is what makes the second mapping safe. An emulator that watches only the first never holds stale code.
//! After `fork` the file is shared: the parent goes on behind all that the child knows, and the child starts a new arena.
//!
//! Tools need *plain* memory instead: gdb can put no breakpoint in a shared mapping, and perf reads no names for a file.
//! There each module has a slab to itself, which is written first and protected after.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::ptr;
use std::sync::{Arc, Mutex};

use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, PROT_EXEC, PROT_READ, PROT_WRITE};

use super::fork::Moment;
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

    /// Whole pages in which it surely fits.
    fn in_pages(self, at_least: usize) -> Self {
        // SAFETY: the call takes no pointer.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let size = (self.size + self.align.saturating_sub(page)).max(at_least).next_multiple_of(page);
        Self { size, align: page }
    }
}

/// The least size of each zone in an arena. Pages that are never touched cost nothing.
const ARENA_ZONE: usize = 8 << 20;
/// The least size of each zone in a slab.
const SLAB_ZONE: usize = 16 << 10;

/// Some addresses in each zone.
#[derive(Clone)]
struct Room([Range<usize>; 3]);

impl Room {
    /// Cuts off a part from the front, if there is enough. Even an empty part has an address of its own.
    fn take(&mut self, needs: [Need; 3]) -> Option<Self> {
        let part = [0, 1, 2].map(|zone| {
            let start = self.0[zone].start.next_multiple_of(needs[zone].align);
            start..start + needs[zone].size.max(1)
        });
        part.iter().zip(&self.0).all(|(part, whole)| part.end <= whole.end).then(|| {
            self.0.iter_mut().zip(&part).for_each(|(rest, part)| rest.start = part.end);
            Self(part)
        })
    }
}

fn pointer(address: usize) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address)
}

struct Mapping {
    start: usize,
    size: usize,
}

/// Maps memory at a new address, or over `at`, which the caller must own.
unsafe fn map(at: usize, size: usize, protection: i32, file: Option<(&File, usize)>) -> io::Result<usize> {
    let flags = if file.is_some() { MAP_SHARED } else { MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE };
    let flags = flags | if at == 0 { 0 } else { MAP_FIXED };
    let (descriptor, offset) = file.map_or((-1, 0), |(file, offset)| (file.as_raw_fd(), offset as libc::off_t));
    // SAFETY: passed on to the caller.
    let start = unsafe { libc::mmap(pointer(at), size, protection, flags, descriptor, offset) };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start.expose_provenance()) }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: every slab holds its arena, so none is left.
        unsafe { libc::munmap(pointer(self.start), self.size) };
    }
}

struct Arena {
    whole: Mapping,
    /// The code and the constants again, unless the memory is plain.
    writable: Option<Mapping>,
    made: Moment,
}

impl Arena {
    fn new([code, constants, variables]: [usize; 3], is_plain: bool) -> io::Result<(Arc<Self>, Room)> {
        let (made, shared, size) = (Moment::now(), code + constants, code + constants + variables);
        // SAFETY: the address is new.
        let whole = Mapping { start: unsafe { map(0, size, PROT_READ | PROT_WRITE, None) }?, size };
        let start = whole.start;
        // SAFETY: the descriptor is new, and each fixed mapping lies within `whole`.
        let map_twice = || unsafe {
            let file = match libc::memfd_create(c"seldag-jit".as_ptr(), libc::MFD_CLOEXEC) {
                ..0 => return Err(io::Error::last_os_error()),
                descriptor => File::from_raw_fd(descriptor),
            };
            file.set_len(shared as u64)?;
            map(start, code, PROT_READ | PROT_EXEC, Some((&file, 0)))?;
            map(start + code, constants, PROT_READ, Some((&file, code)))?;
            Ok(Mapping { start: map(0, shared, PROT_READ | PROT_WRITE, Some((&file, 0)))?, size: shared })
        };
        let writable = (!is_plain).then(map_twice).transpose()?;
        let room = Room([start..start + code, start + code..start + shared, start + shared..start + size]);
        Ok((Arc::new(Self { whole, writable, made }), room))
    }

    /// Where the second mapping has the byte at an address, if it does.
    fn second_address(&self, address: usize) -> Option<usize> {
        let offset = address - self.whole.start;
        self.writable.as_ref().filter(|writable| offset < writable.size).map(|writable| writable.start + offset)
    }
}

struct Slab {
    arena: Arc<Arena>,
    pages: Room,
    made: Moment,
}

impl Drop for Slab {
    fn drop(&mut self) {
        for pages in &self.pages.0 {
            let (start, advice) = match self.arena.second_address(pages.start) {
                Some(_) if !self.made.is_after_every_fork() => continue,
                Some(start) => (start, libc::MADV_REMOVE),
                None => (pages.start, libc::MADV_DONTNEED),
            };
            // SAFETY: no module of this process is left in these pages, and those of another are spared.
            unsafe { libc::madvise(pointer(start), pages.len(), advice) };
        }
    }
}

/// Where the modules of one JIT get memory.
pub(super) struct Pool {
    unused: Mutex<Unused>,
    is_plain: bool,
}

/// The newest arena and the newest slab, with what is left of each.
#[derive(Default)]
struct Unused {
    arena: Option<(Arc<Arena>, Room)>,
    slab: Option<(Arc<Slab>, Room)>,
}

/// Takes from what is left of `source`, or else from a new one.
fn take_from<T>(
    source: &mut Option<(Arc<T>, Room)>,
    needs: [Need; 3],
    renew: impl FnOnce() -> io::Result<(Arc<T>, Room)>,
) -> io::Result<(Arc<T>, Room)> {
    if let Some((owner, rest)) = source
        && let Some(part) = rest.take(needs)
    {
        return Ok((owner.clone(), part));
    }
    let (owner, rest) = source.insert(renew()?);
    Ok((owner.clone(), rest.take(needs).expect("it was made to fit")))
}

impl Pool {
    pub fn new(is_plain: bool) -> Self {
        Self { unused: Mutex::default(), is_plain }
    }

    /// Memory that is all zero.
    pub fn allocate(&self, needs: [Need; 3]) -> io::Result<Memory> {
        let Unused { arena, slab } = &mut *lock(&self.unused);
        if arena.as_ref().is_some_and(|(arena, _)| !arena.made.is_ours()) {
            (*arena, *slab) = (None, None);
        }
        // The pool keeps what it has not used up, so a large module gets what is its own, and goes with it.
        let exceeds = |limit| needs.iter().any(|need| need.size > limit);
        let arena = if exceeds(ARENA_ZONE / 4) { &mut None } else { arena };
        let slab = if exceeds(SLAB_ZONE) || self.is_plain { &mut None } else { slab };
        let (slab, room) = take_from(slab, needs, || {
            let needs = needs.map(|need| need.in_pages(SLAB_ZONE));
            let (arena, pages) =
                take_from(arena, needs, || Arena::new(needs.map(|need| need.size.max(ARENA_ZONE)), self.is_plain))?;
            Ok((Arc::new(Slab { arena, pages: pages.clone(), made: Moment::now() }), pages))
        })?;
        Ok(Memory { slab, room })
    }
}

/// One module's part of each zone.
pub(super) struct Memory {
    slab: Arc<Slab>,
    room: Room,
}

impl Memory {
    pub fn zone(&self, zone: Zone) -> Range<usize> {
        self.room.0[zone as usize].clone()
    }

    /// Sets the bytes at an address in any zone.
    ///
    /// # Safety
    ///
    /// No other thread may be using them.
    pub unsafe fn write(&self, address: usize, bytes: &[u8]) {
        assert!(self.room.0.iter().any(|range| range.start <= address && address + bytes.len() <= range.end));
        let to = pointer(self.slab.arena.second_address(address).unwrap_or(address));
        // SAFETY: the bytes are this module's, as was just checked.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), to.cast(), bytes.len()) };
    }

    /// Makes the code ready to run. From now on only variables can be written.
    pub fn seal(&self) -> io::Result<()> {
        let zones = self.slab.pages.0.iter().zip([PROT_READ | PROT_EXEC, PROT_READ]);
        for (pages, protection) in zones.filter(|_| self.slab.arena.writable.is_none()) {
            // SAFETY: in plain memory, the slab is this module's alone.
            if unsafe { libc::mprotect(pointer(pages.start), pages.len(), protection) } != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        super::host::publish(self.zone(Zone::Code));
        Ok(())
    }
}
