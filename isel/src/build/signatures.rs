//! Remembers the signatures of a module's functions and calls, of which there are few that differ.

use crate::call::Signature;
use crate::lowering::Lowering;
use rustc_hash::FxHashMap;
use seldag_ir::{AttributeSet, CallingConvention, Module, ModuleIdentity, Type};
use seldag_machine::Features;
use smallvec::SmallVec;
use std::sync::Arc;

/// A type, with its attributes at the call and in the callee's declaration.
pub(super) type Described = (Type, [AttributeSet; 2]);

/// The convention, whether it is variadic, the result and the parameters.
type Key = (CallingConvention, bool, Described, Parameters);
type Parameters = SmallVec<[Described; 4]>;

#[derive(Default)]
pub(crate) struct Signatures {
    /// All else that the known ones depend on.
    setting: Option<(ModuleIdentity, Features, bool)>,
    known: FxHashMap<Key, Arc<Signature>>,
}

impl Lowering {
    #[inline]
    pub(super) fn describe(
        &mut self,
        module: &Module,
        name: CallingConvention,
        parameters: impl Iterator<Item = Described>,
        result: Described,
        is_variadic: bool,
    ) -> Arc<Signature> {
        let setting = Some((module.identity(), self.features, self.has_wider_vectors));
        if std::mem::replace(&mut self.signatures.setting, setting) != setting {
            crate::lowering::empty(&mut self.signatures.known);
        }
        let key = (name, is_variadic, result, parameters.collect());
        self.signatures.known.get(&key).cloned().unwrap_or_else(|| self.learn(module, &key))
    }

    /// One that is refused must be refused again the next time.
    #[inline(never)]
    fn learn(&mut self, module: &Module, key: &Key) -> Arc<Signature> {
        let signature = Arc::new(self.new_signature(module, key.0, &key.3, key.2, key.1));
        if self.refusal.is_none() {
            self.signatures.known.insert(key.clone(), signature.clone());
        }
        signature
    }
}
