//! The checks of control flow that a module's flags ask for.

use crate::Module;

bitflags::bitflags! {
    /// What the hardware is to check.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Protection: u8 {
        /// Indirect branches land only on marks.
        const BRANCH_TARGETS = 1;
        /// Returns agree with a shadow stack.
        const SHADOW_STACK = 2;
        /// Return addresses are signed while they are in memory.
        const SIGNED_RETURNS = 4;
        /// They are signed in functions without calls too.
        const SIGNED_LEAVES = 8;
    }
}

const FLAGS: [(&str, Protection); 6] = [
    ("cf-protection-branch", Protection::BRANCH_TARGETS),
    ("branch-target-enforcement", Protection::BRANCH_TARGETS),
    ("cf-protection-return", Protection::SHADOW_STACK),
    ("guarded-control-stack", Protection::SHADOW_STACK),
    ("sign-return-address", Protection::SIGNED_RETURNS),
    ("sign-return-address-all", Protection::SIGNED_LEAVES),
];

impl Protection {
    pub(crate) fn of(module: &Module) -> Self {
        let set = module.flags().filter(|&(_, value)| module.metadata_int(value) > Some(0));
        set.filter_map(|(key, _)| Some(FLAGS.iter().find(|flag| flag.0.as_bytes() == &*key)?.1)).collect()
    }
}
