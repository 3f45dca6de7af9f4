//! The architectures: their tables, calling conventions, encoders and frames.

pub mod aarch64;
pub mod c_abi;
pub mod x86_64;

use seldag_isel::Target;
use target_lexicon::{Aarch64Architecture, Architecture};

/// The target for an architecture, if there is one.
pub fn find(architecture: Architecture) -> Option<&'static dyn Target> {
    match architecture {
        Architecture::X86_64 => Some(&x86_64::X86_64),
        Architecture::Aarch64(Aarch64Architecture::Aarch64) => Some(&aarch64::AArch64),
        _ => None,
    }
}

/// How C passes aggregates on an architecture that has a target.
pub fn find_c_abi(architecture: Architecture) -> Option<c_abi::Classifier> {
    match architecture {
        Architecture::X86_64 => Some(x86_64::c_abi::classify),
        Architecture::Aarch64(Aarch64Architecture::Aarch64) => Some(aarch64::c_abi::classify),
        _ => None,
    }
}
