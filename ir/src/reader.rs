//! Function bodies, parsed and verified one at a time into reused buffers, so that each is compiled while it is in
//! the cache and a module's bodies are never all in memory.

use std::ops::Deref;

use crate::parse::{BodyScope, Parser};
use crate::verify::Verifier;
use crate::{AttributeFlags, Body, Cfg, Error, FunctionHeader, GlobalId, Local, Module, Result, Signature};

/// Reads the bodies of one module, in any order. Each thread needs its own.
pub struct BodyReader<'a> {
    module: &'a Module,
    parser: Parser<'a, BodyScope<'a>>,
    cfg: Cfg,
    verifier: Verifier,
}

impl<'a> BodyReader<'a> {
    /// A reader with empty buffers.
    pub fn new(module: &'a Module) -> Self {
        let parser = Parser::new(&module.source, BodyScope::new(module));
        Self { module, parser, cfg: Cfg::default(), verifier: Verifier::default() }
    }

    /// Parses and verifies the body of one of [`Module::definitions`]. The reader stays usable after an error.
    pub fn read(&mut self, id: GlobalId) -> Result<Function<'_>> {
        self.read_body(id, false)
    }

    /// The same, with its plain `alloca`s turned into SSA values unless the function is `optnone`.
    pub fn read_promoted(&mut self, id: GlobalId) -> Result<Function<'_>> {
        self.read_body(id, true)
    }

    fn read_body(&mut self, id: GlobalId, promotes: bool) -> Result<Function<'_>> {
        let (module, global) = (self.module, &self.module[id]);
        let parts = global.as_function().zip(module.types().signature(global.value_type));
        let Some((header @ FunctionHeader { definition: Some(definition), .. }, signature)) = parts else {
            return Err(module.error(id, format!("`@{}` is not a function with a body", global.name)));
        };
        if let Some((body, cfg)) = module.built.get(&id).map(Box::as_ref) {
            return Ok(Function { module, id, header, signature, body, cfg });
        }
        self.parser.body(definition, signature)?;
        let (body, cfg) = (&mut self.parser.scope.body, &mut self.cfg);
        cfg.compute(body);
        self.verifier.function(Function { module, id, header, signature, body, cfg })?;
        if promotes && !module[header.attributes].has(AttributeFlags::OPT_NONE) {
            crate::promote::promote(module, body, cfg);
        }
        Ok(Function { module, id, header, signature, body, cfg })
    }
}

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
        match self.callers.get(local.as_u32() as usize) {
            Some(caller) => caller.error(format!("{}, in the `{}`", message.into(), self.instruction(local).opcode)),
            None => self.module.source.error(self.position(local), message),
        }
    }
}
