//! What translated code knows of the work-item that it is running.

/// The second argument of a kernel's function. Its caller fills in all but the work-item's own ids, which the function
/// steps through the group. Each array has a word for each dimension, and one that is not used.
#[derive(Clone, Debug, Default)]
#[repr(C, align(32))]
pub struct WorkItem {
    /// Set by the kernel.
    pub global_id: [u64; 4],
    /// Set by the kernel.
    pub local_id: [u64; 4],
    /// Which group to run.
    pub group_id: [u64; 4],
    /// The size of a group, at least 1 in each dimension.
    pub local_size: [u64; 4],
    /// The size of the whole range.
    pub global_size: [u64; 4],
    /// How many groups the range has.
    pub group_count: [u64; 4],
    /// The global id of the first work-item.
    pub global_offset: [u64; 4],
    /// How many dimensions are in use.
    pub dimensions: u64,
    /// The address of the group's local memory, aligned to [`Self::MEMORY_ALIGN`].
    pub local_memory: u64,
    /// The address of the memory in which work-items wait at a barrier, aligned likewise. Each takes
    /// [`Kernel::context_size`](crate::Kernel::context_size) bytes.
    pub contexts: u64,
    /// Set by the kernel.
    pub global_linear_id: u64,
    /// Set by the kernel.
    pub local_linear_id: u64,
}

impl WorkItem {
    /// The alignment of the widest type, `long16`.
    pub const MEMORY_ALIGN: u64 = 128;
}
