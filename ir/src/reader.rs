//! Function bodies, one at a time.

use std::ops::Deref;

use crate::{Body, Cfg, Error, FunctionHeader, GlobalId, Local, Module, Signature};

/// A verified body with all that is needed to read it. `Deref` reaches the [`Body`].
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// The module that has the function.
    pub module: &'a Module,
    /// Its symbol.
    pub id: GlobalId,
    /// Its convention and attributes.
    pub header: &'a FunctionHeader,
    /// Its type.
    pub signature: &'a Signature,
    /// Its instructions.
    pub body: &'a Body,
    /// Its control-flow graph.
    pub cfg: &'a Cfg,
}

impl Deref for Function<'_> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        self.body
    }
}

impl Function<'_> {
    /// An error that points at an instruction.
    #[cold]
    pub fn error(&self, local: Local, message: impl Into<String>) -> Error {
        self.module.source.error(self.position(local), message)
    }
}
