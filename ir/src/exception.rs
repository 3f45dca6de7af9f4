//! The numbers by which a landing pad tells exceptions apart. The exception table and the code of
//! `llvm.eh.typeid.for` must agree on them, so both take them from here.

use rustc_hash::FxHashMap;

use crate::{Constant, Function, Local, Opcode, Value};

/// One clause of a `landingpad`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clause {
    /// Takes exceptions of this type, or all if it is `null`.
    Catch(Value),
    /// Takes exceptions of all types but these.
    Filter(Vec<Value>),
}

/// The types that a function's clauses name, numbered from 1.
#[derive(Clone, Debug, Default)]
pub struct CatchTypes {
    types: Vec<Value>,
    numbers: FxHashMap<Value, u32>,
}

impl CatchTypes {
    /// The types, as constants of the body, by rising number.
    pub fn types(&self) -> &[Value] {
        &self.types
    }

    /// The selector that a landing pad gets when it catches `ty`. For a type that no clause names it is one that no
    /// landing pad ever gets.
    pub fn selector(&self, ty: Value) -> u32 {
        self.numbers.get(&ty).copied().unwrap_or(self.types.len() as u32 + 1)
    }

    fn add(&mut self, ty: Value) {
        self.numbers.entry(ty).or_insert_with(|| {
            self.types.push(ty);
            self.types.len() as u32
        });
    }
}

impl Function<'_> {
    /// The clauses of a `landingpad`, in order.
    pub fn clauses(&self, pad: Local) -> impl DoubleEndedIterator<Item = Clause> {
        self.operands(pad).iter().map(|&clause| {
            match (self.module.types().array(self.type_of(clause)), self.constant(clause)) {
                (None, _) => Clause::Catch(clause),
                (_, Some(Constant::Aggregate(members))) => Clause::Filter(members.to_vec()),
                (Some((0, _)), _) => Clause::Filter(Vec::new()),
                _ => Clause::Filter(vec![Value::NULL]),
            }
        })
    }

    /// Numbers the types of all clauses. It takes one pass over the blocks.
    pub fn catch_types(&self) -> CatchTypes {
        let mut types = CatchTypes::default();
        let opcode = |local| self.instruction(local).opcode;
        let firsts = self.blocks().filter_map(|block| self.instructions(block).find(|&it| opcode(it) != Opcode::Phi));
        for clause in firsts.filter(|&it| opcode(it) == Opcode::LandingPad).flat_map(|pad| self.clauses(pad)) {
            match clause {
                Clause::Catch(ty) => types.add(ty),
                Clause::Filter(allowed) => allowed.into_iter().for_each(|ty| types.add(ty)),
            }
        }
        types
    }
}
