//! The rules of well-formed IR that the grammar does not enforce. Back ends rely on them without checking again.
//!
//! A rule gives its complaint as text, and whoever knows the place makes the error.

mod attributes;
mod call;
mod function;
mod intrinsic;
mod module;
mod operation;

pub(crate) use attributes::Demands;
pub(crate) use function::{Verifier, returns_alone};
pub(crate) use module::module;
pub(crate) use operation::expression;

/// The outcome of a rule.
type Verdict = Result<(), &'static str>;

#[inline(always)]
fn require(holds: bool, complaint: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(complaint) }
}
