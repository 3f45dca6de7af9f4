//! Makes a module without text.
//!
//! ```
//! use seldag_ir::{ModuleBuilder, Opcode, Type};
//!
//! let mut module = ModuleBuilder::new();
//! let next = module.declare_function("next", Type::I32, &[Type::I32]);
//! let mut body = module.define(next);
//! let (x, one) = (body.parameter(0), body.int(Type::I32, 1));
//! let sum = body.binary(Opcode::Add, x, one);
//! body.ret(sum);
//! body.finish()?;
//! assert!(module.finish()?.print()?.contains("add i32 %0, 1"));
//! # Ok::<(), seldag_ir::Error>(())
//! ```
//!
//! No call but `finish` returns an error. The first mistake is kept until then, with the place of the call that made it.

mod constants;
mod function;
mod instructions;

use std::fmt::Display;
use std::hash::BuildHasher;
use std::panic::Location;

use cranelift_entity::EntityRef;
use rustc_hash::FxBuildHasher;

pub use constants::ConstantBuilder;
pub use function::{FunctionBuilder, Mutable};
pub use instructions::{Access, CallOptions};

use crate::types::Shape;
use crate::{
    Align, Attributes, CallingConvention, Error, FunctionHeader, Global, GlobalId, GlobalKind, Linkage, Module,
    Position, Result, Signature, StructType, TlsModel, Type, Value, Variable,
};

/// Where a call of the builder came from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Caller {
    Rust(&'static Location<'static>),
    Mark(u32),
}

impl Caller {
    pub fn error(self, what: String) -> Error {
        match self {
            Self::Rust(place) => Error::new(format!("{what} at {place}")),
            Self::Mark(mark) => Error::marked(what, mark),
        }
    }
}

/// The first mistake that a builder's user has made.
#[derive(Debug, Default)]
struct Mistake {
    first: Option<Error>,
    mark: Option<u32>,
}

impl Mistake {
    #[inline]
    #[track_caller]
    fn caller(&self) -> Caller {
        self.mark.map_or(Caller::Rust(Location::caller()), Caller::Mark)
    }

    #[cold]
    #[track_caller]
    fn note(&mut self, what: impl Display) {
        let caller = self.caller();
        self.first.get_or_insert_with(|| caller.error(what.to_string()));
    }

    /// Says whether all is well.
    #[inline]
    #[track_caller]
    fn require(&mut self, holds: bool, what: &str) -> bool {
        if !holds {
            self.note(what);
        }
        holds
    }

    fn result(&self) -> Result<()> {
        self.first.clone().map_or(Ok(()), Err)
    }
}

/// What attributes belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributePlace {
    /// The function or the call itself.
    Function,
    /// Its result.
    Result,
    /// The parameter with this index.
    Parameter(usize),
}

/// A module under construction, with the data layout of 64-bit Linux.
#[derive(Debug, Default)]
pub struct ModuleBuilder {
    module: Module,
    mistake: Mistake,
}

impl ModuleBuilder {
    /// An empty module.
    pub fn new() -> Self {
        Self::default()
    }

    /// The module so far, for the sizes of its types and the like.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Lets errors in what is built from now on carry a place in the front end's own input, as [`Error::mark`], and not
    /// the place of a call.
    pub fn mark(&mut self, mark: u32) {
        self.mistake.mark = Some(mark);
    }

    /// The first mistake so far, if there has been one.
    pub fn check(&self) -> Result<()> {
        self.mistake.result()
    }

    /// The finished module, or the first mistake.
    pub fn finish(self) -> Result<Module> {
        self.mistake.result()?;
        crate::verify::module(&self.module)?;
        Ok(self.module)
    }

    /// Whether values can have the type.
    #[track_caller]
    fn check_type(&mut self, ty: Type) -> bool {
        self.mistake.require(self.module.types.is_value_type(ty), "this is not the type of a value of this module")
    }

    #[track_caller]
    fn aggregate_type(&mut self, members: &[Type], shape: Shape) -> Type {
        for &member in members {
            if !self.check_type(member) {
                return Type::I8;
            }
        }
        let ty = self.module.types.intern(shape);
        match self.module.types.lay_out(ty) {
            Ok(()) => return ty,
            Err(complaint) => self.mistake.note(complaint),
        }
        Type::I8
    }

    /// `[length x element]`
    #[track_caller]
    pub fn array_type(&mut self, length: u64, element: Type) -> Type {
        self.aggregate_type(&[element], Shape::Array(length, element))
    }

    /// `{ fields }`, or with no padding `<{ fields }>`.
    #[track_caller]
    pub fn struct_type(&mut self, fields: &[Type], packed: bool) -> Type {
        self.aggregate_type(fields, Shape::Struct(StructType { fields: fields.into(), packed }))
    }

    #[track_caller]
    fn declare(&mut self, name: &str, kind: GlobalKind, value_type: Type) -> GlobalId {
        self.mistake.require(!name.is_empty() && !name.contains('\0'), "a name cannot be empty or hold a zero byte");
        if self.module.find_global(name).is_some() {
            self.mistake.note(format_args!("`@{name}` is declared twice"));
        }
        let Module { globals, global_names, order, .. } = &mut self.module;
        let id = globals.push(Global { value_type, ..Global::new(name.into(), kind, Position::NONE) });
        let hash = |&id: &GlobalId| FxBuildHasher.hash_one(globals[id].name.as_bytes());
        global_names.insert_unique(hash(&id), id, hash);
        order.push(id);
        id
    }

    /// Declares a function, which is external until it is [defined](Self::define). An intrinsic is declared under its
    /// full name, such as `llvm.sqrt.f64`.
    #[track_caller]
    pub fn declare_function(&mut self, name: &str, result: Type, parameters: &[Type]) -> GlobalId {
        self.declare_with_signature(name, Signature { result, parameters: parameters.into(), variadic: false })
    }

    /// The same for any signature, a variadic one too.
    #[track_caller]
    pub fn declare_with_signature(&mut self, name: &str, signature: Signature) -> GlobalId {
        for &ty in signature.parameters.iter().chain(Some(&signature.result).filter(|&&ty| ty != Type::VOID)) {
            self.check_type(ty);
        }
        let header = FunctionHeader {
            parameter_attributes: vec![Default::default(); signature.parameters.len()],
            ..Default::default()
        };
        let ty = self.module.types.intern(Shape::Function(signature));
        self.declare(name, GlobalKind::Function(header), ty)
    }

    /// Declares a variable, which is external until it is [initialised](Self::initialize).
    #[track_caller]
    pub fn declare_variable(&mut self, name: &str, ty: Type, is_constant: bool) -> GlobalId {
        let ty = if self.check_type(ty) { ty } else { Type::I8 };
        self.declare(name, GlobalKind::Variable(Variable { is_constant, ..Variable::default() }), ty)
    }

    /// Makes the constants of initialisers.
    pub fn constants(&mut self) -> ConstantBuilder<'_> {
        let Module { constants, types, globals, .. } = &mut self.module;
        ConstantBuilder { pool: constants, types, global_count: globals.len(), mistake: &mut self.mistake }
    }

    #[track_caller]
    fn global(&mut self, id: GlobalId) -> Option<&mut Global> {
        self.mistake.require(id.index() < self.module.globals.len(), "this global is not of this module");
        self.module.globals.get_mut(id)
    }

    /// Gives a variable its value, one of [`Self::constants`].
    #[track_caller]
    pub fn initialize(&mut self, variable: GlobalId, value: Value) {
        let ty = self.constants().type_of(value);
        match self.global(variable) {
            Some(Global { kind: GlobalKind::Variable(own), value_type, .. }) if Some(*value_type) == ty => {
                own.initializer = Some(value)
            }
            _ => self.mistake.note("an initialiser is for a variable of its own type"),
        }
    }

    /// Says who can refer to a global. By default any module can.
    #[track_caller]
    pub fn set_linkage(&mut self, global: GlobalId, linkage: Linkage) {
        if let Some(global) = self.global(global) {
            (global.linkage, global.dso_local) = (linkage, linkage.is_local());
        }
    }

    /// Gives a global an alignment other than its type's.
    #[track_caller]
    pub fn set_align(&mut self, global: GlobalId, align: Align) {
        if let Some(global) = self.global(global) {
            global.align = Some(align);
        }
    }

    /// Gives each thread its own copy of a variable.
    #[track_caller]
    pub fn set_thread_local(&mut self, variable: GlobalId) {
        match self.global(variable) {
            Some(global) if global.as_variable().is_some() => global.tls_model = Some(TlsModel::GeneralDynamic),
            _ => self.mistake.note("only a variable can be thread-local"),
        }
    }

    /// The header of a function that has no body yet.
    #[track_caller]
    fn header(&mut self, function: GlobalId) -> Option<&mut FunctionHeader> {
        let is_open =
            self.module.globals.get(function).is_some_and(|it| it.as_function().is_some() && it.is_declaration());
        self.mistake.require(is_open, "this is not a function of this module that has yet to be defined");
        match &mut self.module.globals.get_mut(function).filter(|_| is_open)?.kind {
            GlobalKind::Function(header) => Some(header),
            _ => None,
        }
    }

    /// Sets a function's calling convention, before it is defined or called.
    #[track_caller]
    pub fn set_convention(&mut self, function: GlobalId, convention: CallingConvention) {
        if let Some(header) = self.header(function) {
            header.convention = convention;
        }
    }

    /// Sets the routine that unwinding calls for a function's landing pads, before the function is defined.
    #[track_caller]
    pub fn set_personality(&mut self, function: GlobalId, routine: GlobalId) {
        if self.global(routine).is_some()
            && let Some(header) = self.header(function)
        {
            header.personality = Some(routine.into());
        }
    }

    /// Sets attributes of a function, before it is defined or called.
    #[track_caller]
    pub fn set_attributes(&mut self, function: GlobalId, place: AttributePlace, attributes: Attributes) {
        if let Some(ty) = attributes.ty
            && !self.check_type(ty)
        {
            return;
        }
        let set = self.module.attributes.intern(attributes);
        let own = self.header(function).and_then(|header| match place {
            AttributePlace::Function => Some(&mut header.attributes),
            AttributePlace::Result => Some(&mut header.result_attributes),
            AttributePlace::Parameter(index) => header.parameter_attributes.get_mut(index),
        });
        match own {
            Some(own) => *own = set,
            None => self.mistake.note("the function has no such parameter"),
        }
    }

    /// Starts the body of a declared function, in its entry block.
    #[track_caller]
    pub fn define(&mut self, function: GlobalId) -> FunctionBuilder<'_> {
        let is_open = self.header(function).is_some();
        FunctionBuilder::new(self, is_open.then_some(function))
    }
}
