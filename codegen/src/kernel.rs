//! Runs the OpenCL kernels of a SPIR-V module on this CPU. `examples/kernel.rs` is a whole program.
#![allow(unsafe_code, reason = "it calls compiled code")]

use std::marker::PhantomData;
use std::ops::Range as Span;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;
use seldag_ir::{Error, Result};
use seldag_spirv::{self as spirv, KernelParameter, WorkItem};

use crate::jit::{Function, Jit, JitModule, JitOptions, Symbols};

/// The most work-items in a group whose size is left to us.
const CHOSEN_GROUP_SIZE: u64 = 256;
/// The most local memory and contexts that a group may take.
const MOST_GROUP_MEMORY: u64 = 1 << 30;
/// How many runs of groups each thread gets, so that an uneven load evens out.
const RUNS_PER_THREAD: u64 = 8;

/// A compiled module.
pub struct Program {
    module: JitModule,
    kernels: Vec<spirv::Kernel>,
    prints: bool,
}

impl Program {
    /// Compiles a module for this CPU, with the default values of its specialisation constants.
    pub fn new(bytes: &[u8]) -> Result<Self> {
        Self::specialized(&spirv::Module::parse(bytes)?, &[])
    }

    /// Compiles a module with these bits for the specialisation constants of these ids.
    pub fn specialized(module: &spirv::Module, constants: &[(u32, u64)]) -> Result<Self> {
        let spirv::Translation { module, kernels } = spirv::translate(module, constants)?;
        let symbols =
            Symbols::default().with("printf", libc::printf as *const u8).with_resolver(spirv::runtime_function);
        let jit = Jit::with_options(JitOptions { symbols, ..JitOptions::default() })?;
        Ok(Self { module: jit.add(&module)?, kernels, prints: module.find_global("printf").is_some() })
    }

    /// What each kernel is called and takes.
    pub fn kernels(&self) -> &[spirv::Kernel] {
        &self.kernels
    }

    /// Runs a kernel over a range, and returns when it is done. Work-groups run on the current rayon pool, and
    /// `printf` writes to the C library's standard output.
    ///
    /// The number, kinds, sizes and alignments of the arguments are checked, and so is the range.
    ///
    /// # Safety
    ///
    /// The kernel must be free of undefined behaviour for these arguments. Above all it must stay within its buffers, and
    /// write to none that is an [`Argument::input`].
    pub unsafe fn launch(&self, name: &str, range: Range<'_>, arguments: &[Argument<'_>]) -> Result<()> {
        let kernel = self.kernels.iter().find(|kernel| kernel.name == name);
        let kernel = kernel.ok_or_else(|| Error::new(format!("the module has no kernel `{name}`")))?;
        // SAFETY: a translated module has no constructors, and the caller answers for the kernel.
        let function = unsafe { self.module.function(name) }?;
        let launch = Launch::new(kernel, function, range, arguments);
        let launch = launch.map_err(|problem| Error::new(format!("cannot launch `{name}`: {problem}")))?;
        let groups: u64 = launch.item.group_count[..3].iter().product();
        // SAFETY: as above.
        let run = |groups| unsafe { launch.run(groups) };
        match groups {
            0 | 1 => run(0..groups),
            _ => {
                let length = groups.div_ceil(RUNS_PER_THREAD * rayon::current_num_threads() as u64);
                let starts = (0..groups.div_ceil(length)).into_par_iter().map(|index| index * length);
                starts.for_each(|start| run(start..start + length.min(groups - start)));
            }
        }
        if self.prints {
            // SAFETY: a null pointer stands for all streams.
            unsafe { libc::fflush(std::ptr::null_mut()) };
        }
        Ok(())
    }
}

/// The work-items to run.
#[derive(Clone, Copy, Debug)]
pub struct Range<'a> {
    /// How many there are in each of one to three dimensions.
    pub global_size: &'a [u64],
    /// The size of a work-group, which must divide that. Without one, it is what the kernel requires, or else chosen.
    pub local_size: Option<&'a [u64]>,
    /// The global id of the first, if it is not zero.
    pub offset: Option<&'a [u64]>,
}

impl<'a> Range<'a> {
    /// So many work-items, in groups of any size.
    pub fn new(global_size: &'a [u64]) -> Self {
        Self { global_size, local_size: None, offset: None }
    }

    /// All of a [`WorkItem`] that is the same for every group.
    fn describe(self, required: Option<[u64; 3]>) -> Result<WorkItem, String> {
        let dimensions = self.global_size.len();
        if !(1..=3).contains(&dimensions) {
            return Err(format!("a range has one to three dimensions, not {dimensions}"));
        }
        if [self.local_size, self.offset].into_iter().flatten().any(|sizes| sizes.len() != dimensions) {
            return Err("the range's sizes and offset differ in their number of dimensions".into());
        }
        let padded = |sizes: &[u64], rest| -> [u64; 4] { std::array::from_fn(|at| *sizes.get(at).unwrap_or(&rest)) };
        let global_size = padded(self.global_size, 1);
        let local_size = match (self.local_size.map(|it| padded(it, 1)), required.map(|it| padded(&it, 1))) {
            (Some(given), Some(required)) if given != required => {
                return Err(format!("it requires work-groups of {:?}", &required[..3]));
            }
            (Some(size), _) | (_, Some(size)) => size,
            (None, None) => {
                let width = (1..=CHOSEN_GROUP_SIZE).rfind(|&width| global_size[0].is_multiple_of(width));
                [width.unwrap_or(1), 1, 1, 1]
            }
        };
        if (0..3).any(|at| global_size[at].checked_rem(local_size[at]) != Some(0)) {
            return Err(format!(
                "work-groups of {:?} do not divide a range of {:?}",
                &local_size[..3],
                &global_size[..3]
            ));
        }
        if [global_size, local_size].iter().any(|size| size.iter().copied().try_fold(1, u64::checked_mul).is_none()) {
            return Err("the range has too many work-items".into());
        }
        Ok(WorkItem {
            dimensions: dimensions as u64,
            global_size,
            local_size,
            group_count: std::array::from_fn(|at| global_size[at] / local_size[at]),
            global_offset: padded(self.offset.unwrap_or_default(), 0),
            ..WorkItem::default()
        })
    }
}

/// What a kernel is given for one parameter.
#[derive(Debug)]
pub struct Argument<'a>(Kind<'a>);

#[derive(Debug)]
enum Kind<'a> {
    Buffer(usize, PhantomData<&'a mut [u8]>),
    Local(u64),
    Value(&'a [u8]),
}

impl<'a> Argument<'a> {
    /// Global memory that the kernel may read and write.
    pub fn buffer<T: Pod>(buffer: &'a mut [T]) -> Self {
        Self(Kind::Buffer(buffer.as_mut_ptr().expose_provenance(), PhantomData))
    }

    /// Global or constant memory that the kernel only reads.
    pub fn input<T: Pod>(buffer: &'a [T]) -> Self {
        Self(Kind::Buffer(buffer.as_ptr().expose_provenance(), PhantomData))
    }

    /// A null pointer in place of a buffer.
    pub fn null() -> Self {
        Self(Kind::Buffer(0, PhantomData))
    }

    /// So many bytes of local memory for each work-group.
    pub fn local(size: u64) -> Self {
        Self(Kind::Local(size))
    }

    /// A number, a struct, or a vector as an array. A vector of three lanes takes the room of four.
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self::bytes(bytemuck::bytes_of(value))
    }

    /// A [value](Self::value) as its bytes.
    pub fn bytes(value: &'a [u8]) -> Self {
        Self(Kind::Value(value))
    }
}

/// Memory that is aligned for any OpenCL type.
#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; WorkItem::MEMORY_ALIGN as usize]);

// SAFETY: a `Line` is bytes with no padding.
unsafe impl Zeroable for Line {}
// SAFETY: likewise.
unsafe impl Pod for Line {}

fn lines(size: u64) -> Vec<Line> {
    vec![Line::zeroed(); size.div_ceil(WorkItem::MEMORY_ALIGN) as usize]
}

/// A launch that has passed its checks.
struct Launch {
    function: Function<unsafe fn(*const usize, *mut WorkItem)>,
    item: WorkItem,
    /// Each argument as the kernel's function reads it.
    values: Vec<Vec<Line>>,
    local_memory: u64,
    contexts: u64,
}

impl Launch {
    fn new(
        kernel: &spirv::Kernel,
        function: Function<unsafe fn(*const usize, *mut WorkItem)>,
        range: Range<'_>,
        arguments: &[Argument<'_>],
    ) -> Result<Self, String> {
        if arguments.len() != kernel.parameters.len() {
            return Err(format!("it takes {} arguments, not {}", kernel.parameters.len(), arguments.len()));
        }
        let item = range.describe(kernel.local_size)?;
        let (mut local_memory, mut values) = (kernel.local_memory, Vec::new());
        for (index, (&parameter, Argument(argument))) in kernel.parameters.iter().zip(arguments).enumerate() {
            let wrong = |wanted: &str| Err(format!("argument {index} must be {wanted}"));
            let bytes: &[u8] = match (parameter, argument) {
                (KernelParameter::Buffer { align, .. }, Kind::Buffer(address, _)) => {
                    if !(*address as u64).is_multiple_of(align) {
                        return wrong(&format!("aligned to {align} bytes"));
                    }
                    &address.to_ne_bytes()
                }
                (KernelParameter::Local, &Kind::Local(size)) => {
                    let offset = local_memory.min(MOST_GROUP_MEMORY).next_multiple_of(WorkItem::MEMORY_ALIGN);
                    local_memory = offset.saturating_add(size).max(local_memory);
                    &offset.to_ne_bytes()
                }
                (KernelParameter::Value(size), Kind::Value(bytes)) if bytes.len() as u64 == size => bytes,
                (KernelParameter::Buffer { .. }, _) => return wrong("a buffer"),
                (KernelParameter::Local, _) => return wrong("local memory"),
                (KernelParameter::Value(size), _) => return wrong(&format!("a value of {size} bytes")),
            };
            let mut value = lines(bytes.len() as u64);
            bytemuck::cast_slice_mut(&mut value)[..bytes.len()].copy_from_slice(bytes);
            values.push(value);
        }
        let contexts = kernel.context_size.saturating_mul(item.local_size.iter().product());
        if local_memory.saturating_add(contexts) > MOST_GROUP_MEMORY {
            return Err(format!("a work-group would take more than {MOST_GROUP_MEMORY} bytes"));
        }
        Ok(Self { function, item, values, local_memory, contexts })
    }

    /// Runs the groups with these linear ids on this thread. The safety rules are those of [`Program::launch`].
    unsafe fn run(&self, groups: Span<u64>) {
        let arguments: Vec<usize> = self.values.iter().map(|value| value.as_ptr().expose_provenance()).collect();
        let mut memory = [self.local_memory, self.contexts].map(lines);
        let [local_memory, contexts] = memory.each_mut().map(|it| it.as_mut_ptr().expose_provenance() as u64);
        let mut item = WorkItem { local_memory, contexts, ..self.item.clone() };
        let [width, height, ..] = item.group_count;
        for group in groups {
            item.group_id = [group % width, group / width % height, group / width / height, 0];
            // SAFETY: the arguments fit the parameters and the memory is the size that the kernel asks for.
            unsafe { self.function.call(arguments.as_ptr(), &raw mut item) };
        }
    }
}
