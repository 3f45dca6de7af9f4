//! A node's 16-bit word: one bit for "has a debug value", and 15 bits whose meaning depends on the opcode.
//!
//! | bits | memory nodes | bits | other nodes |
//! | --- | --- | --- | --- |
//! | 0-1 | [`Extension`], or truncating store | 0-4 | [`CondCode`] or [`Reach`] |
//! | 2-4 | [`IndexedMode`] | 5-14 | [`Promises`] |
//! | 5-7, 13, 14 | [`MemoryFlags`] | | |
//! | 8-11 | [`Ordering`], or a pair of them | | |
//! | 12 | [`Scope`] | | |

use crate::CondCode;
use bitflags::bitflags;

/// The 15 bits of subclass data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SubclassData(pub(crate) u16);

/// A run of bits in [`SubclassData`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its lowest bit.
    pub shift: u8,
    /// How many bits it has: five at most.
    pub width: u8,
}

impl Field {
    /// An [`Extension`].
    pub const EXTENSION: Self = Self { shift: 0, width: 2 };
    /// An [`IndexedMode`].
    pub const INDEXED: Self = Self { shift: 2, width: 3 };
    /// An [`Ordering`], or a pair of them.
    pub const ORDERING: Self = Self { shift: 8, width: 4 };
    /// A [`Scope`].
    pub const SCOPE: Self = Self { shift: 12, width: 1 };
    /// A [`CondCode`] or a [`Reach`].
    pub const VARIANT: Self = Self { shift: 0, width: 5 };
    /// The logarithm of the alignment of a global's symbol.
    pub const SYMBOL_ALIGN: Self = Self { shift: 8, width: 4 };

    /// The field of one flag.
    pub const fn of_bit(bit: u16) -> Self {
        Self { shift: bit.trailing_zeros() as u8, width: 1 }
    }
}

macro_rules! field_enum {
    ($(#[$doc:meta])* $enum:ident { $($(#[$variant_doc:meta])* $variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $enum { $($(#[$variant_doc])* $variant,)* }

        impl $enum {
            /// Every value, in the order of its encoding.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in dumps and tables.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

field_enum! {
    /// How a load widens what it reads. A store with any but `None` writes only the low bits of its value.
    Extension {
        /// Memory and value have one type.
        None "plain",
        /// The upper bits are anything.
        Any "anyext",
        /// The upper bits copy the sign.
        Sign "sext",
        /// The upper bits are zero.
        Zero "zext",
    }
}

field_enum! {
    /// Whether an access also steps its address. The step is its last operand, and the new address its last result.
    IndexedMode {
        /// It does not.
        Unindexed "unindexed",
        /// It adds the step, then accesses.
        PreIncrement "pre_inc",
        /// It subtracts the step, then accesses.
        PreDecrement "pre_dec",
        /// It accesses, then adds the step.
        PostIncrement "post_inc",
        /// It accesses, then subtracts the step.
        PostDecrement "post_dec",
    }
}

field_enum! {
    /// An atomic ordering.
    Ordering {
        /// Not atomic.
        NotAtomic "not_atomic",
        /// Indivisible, and no more.
        Unordered "unordered",
        /// One order for each address.
        Monotonic "monotonic",
        /// Later accesses stay behind it.
        Acquire "acquire",
        /// Earlier accesses stay before it.
        Release "release",
        /// Both.
        AcquireRelease "acq_rel",
        /// Both, and one order of all such accesses.
        SequentiallyConsistent "seq_cst",
    }
}

field_enum! {
    /// Whom an atomic operation synchronises with.
    Scope {
        /// Every thread.
        System "system",
        /// Its own thread's signal handlers alone.
        SingleThread "singlethread",
    }
}

field_enum! {
    /// How code reaches a symbol.
    Reach {
        /// It is in the same linked object, at a known distance.
        Local "local",
        /// Its address is in the global offset table.
        Table "got",
        /// Thread-local, at an offset that the linker knows.
        LocalExec "localexec",
        /// Thread-local, at an offset that the loader knows.
        InitialExec "initialexec",
        /// Thread-local, found by a call.
        Dynamic "dynamic",
    }
}

impl Ordering {
    /// Whether later accesses stay behind it.
    pub const fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease | Self::SequentiallyConsistent)
    }

    /// Whether earlier accesses stay before it.
    pub const fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease | Self::SequentiallyConsistent)
    }
}

bitflags! {
    /// The single bits of a memory node.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct MemoryFlags: u16 {
        /// The access happens exactly as written.
        const VOLATILE = 1 << 5;
        /// The data will not be used again soon.
        const NONTEMPORAL = 1 << 6;
        /// The memory never changes.
        const INVARIANT = 1 << 7;
        /// An intrinsic that reads or writes memory.
        const INTRINSIC = 1 << 13;
        /// A `cmpxchg` that may fail for no reason.
        const WEAK = 1 << 14;
    }

    /// What a node promises of its operands. Merging two nodes keeps the promises that both make.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Promises: u16 {
        /// No unsigned wrap.
        const NUW = 1 << 5;
        /// No signed wrap.
        const NSW = 1 << 6;
        /// A division or shift loses no bits.
        const EXACT = 1 << 7;
        /// The operands of `or` share no bit.
        const DISJOINT = 1 << 8;
        /// The operand is not negative.
        const NNEG = 1 << 9;
        /// The operand of a bit count is not zero.
        const NONZERO = 1 << 10;
        /// No NaN.
        const NNAN = 1 << 11;
        /// The sign of zero does not matter.
        const NSZ = 1 << 12;
        /// It may be fused with its neighbours.
        const CONTRACT = 1 << 13;
        /// It may be regrouped.
        const REASSOC = 1 << 14;
    }
}

const SUCCESS_ORDERINGS: &[Ordering] = Ordering::ALL.split_at(Ordering::Monotonic as usize).1;
const FAILURE_ORDERINGS: &[Ordering] = &[Ordering::Monotonic, Ordering::Acquire, Ordering::SequentiallyConsistent];

impl SubclassData {
    /// All fields zero: a plain access, or no promise.
    pub const NONE: Self = Self(0);

    /// The data with these bits; `None` if there are more than 15.
    pub const fn from_bits(bits: u16) -> Option<Self> {
        if bits >> 15 == 0 { Some(Self(bits)) } else { None }
    }

    /// The 15 bits.
    pub const fn bits(self) -> u16 {
        self.0
    }

    /// The number in `field`.
    pub const fn get(self, field: Field) -> u16 {
        self.0 >> field.shift & ((1 << field.width) - 1)
    }

    /// With `value` in `field`; `None` if it is too large for it.
    pub const fn with(self, field: Field, value: u16) -> Option<Self> {
        let mask = (1 << field.width) - 1;
        if value > mask { None } else { Some(Self(self.0 & !(mask << field.shift) | value << field.shift)) }
    }

    const fn with_fitting(self, field: Field, value: u16) -> Self {
        self.with(field, value).expect("each enum fits its field")
    }

    /// The single bits of a memory node.
    pub const fn memory(self) -> MemoryFlags {
        MemoryFlags::from_bits_truncate(self.0)
    }

    /// With `flags` in place of the single bits of a memory node.
    pub const fn with_memory(self, flags: MemoryFlags) -> Self {
        Self(self.0 & !MemoryFlags::all().bits() | flags.bits())
    }

    /// The promises of a node that is no memory node.
    pub const fn promises(self) -> Promises {
        Promises::from_bits_truncate(self.0)
    }

    /// With `promises` in place of the present ones.
    pub const fn with_promises(self, promises: Promises) -> Self {
        Self(self.0 & !Promises::all().bits() | promises.bits())
    }

    /// How a load widens or a store narrows.
    pub const fn extension(self) -> Extension {
        Extension::ALL[self.get(Field::EXTENSION) as usize]
    }

    /// With this extension.
    pub const fn with_extension(self, extension: Extension) -> Self {
        self.with_fitting(Field::EXTENSION, extension as u16)
    }

    /// How an access steps its address.
    pub const fn indexed(self) -> IndexedMode {
        IndexedMode::ALL[self.get(Field::INDEXED) as usize]
    }

    /// With this indexed mode.
    pub const fn with_indexed(self, mode: IndexedMode) -> Self {
        self.with_fitting(Field::INDEXED, mode as u16)
    }

    /// The ordering of any memory node but `cmpxchg`.
    pub const fn ordering(self) -> Ordering {
        Ordering::ALL[self.get(Field::ORDERING) as usize]
    }

    /// With this ordering.
    pub const fn with_ordering(self, ordering: Ordering) -> Self {
        self.with_fitting(Field::ORDERING, ordering as u16)
    }

    /// The success and failure orderings of a `cmpxchg`.
    pub const fn ordering_pair(self) -> (Ordering, Ordering) {
        let pair = self.get(Field::ORDERING) as usize - 1;
        (SUCCESS_ORDERINGS[pair / FAILURE_ORDERINGS.len()], FAILURE_ORDERINGS[pair % FAILURE_ORDERINGS.len()])
    }

    /// The weakest ordering that serves for both of those of a `cmpxchg`.
    pub const fn joined_ordering(self) -> Ordering {
        match self.ordering_pair() {
            (_, Ordering::SequentiallyConsistent) => Ordering::SequentiallyConsistent,
            (Ordering::Monotonic, Ordering::Acquire) => Ordering::Acquire,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcquireRelease,
            (success, _) => success,
        }
    }

    /// With these orderings of a `cmpxchg`; `None` if they are not one of the 15 pairs that it can have.
    pub fn with_ordering_pair(self, success: Ordering, failure: Ordering) -> Option<Self> {
        let success = SUCCESS_ORDERINGS.iter().position(|&ordering| ordering == success)?;
        let failure = FAILURE_ORDERINGS.iter().position(|&ordering| ordering == failure)?;
        self.with(Field::ORDERING, (1 + success * FAILURE_ORDERINGS.len() + failure) as u16)
    }

    /// The scope of an atomic node.
    pub const fn scope(self) -> Scope {
        Scope::ALL[self.get(Field::SCOPE) as usize]
    }

    /// With this scope.
    pub const fn with_scope(self, scope: Scope) -> Self {
        self.with_fitting(Field::SCOPE, scope as u16)
    }

    /// The condition of a `setcc`.
    pub const fn condition(self) -> CondCode {
        CondCode(self.get(Field::VARIANT) as u8)
    }

    /// With this condition.
    pub const fn with_condition(self, condition: CondCode) -> Self {
        self.with_fitting(Field::VARIANT, condition.0 as u16)
    }

    /// How a `global` node's symbol is reached.
    pub const fn reach(self) -> Reach {
        Reach::ALL[self.get(Field::VARIANT) as usize]
    }

    /// With this reach.
    pub const fn with_reach(self, reach: Reach) -> Self {
        self.with_fitting(Field::VARIANT, reach as u16)
    }

    /// The alignment that a global's symbol is known to have, in bytes.
    pub const fn symbol_align(self) -> u64 {
        1 << self.get(Field::SYMBOL_ALIGN)
    }

    /// The same with the symbol aligned to `bytes`, a power of two. More than a page says no more than a page.
    pub fn with_symbol_align(self, bytes: u64) -> Self {
        self.with(Field::SYMBOL_ALIGN, bytes.ilog2().min(12) as u16).expect("twelve fits in four bits")
    }
}
