//! Typed handles of compiled functions, and the check of a Rust type against an IR signature.

use std::marker::PhantomData;

use seldag_ir::{AttributeFlags, CallingConvention, FunctionHeader, Module, Signature, Type};

use super::JitModule;

/// A compiled function of the type `F`. It keeps its code loaded, with all the code that it calls.
pub struct Function<F> {
    address: usize,
    module: JitModule,
    ty: PhantomData<fn() -> F>,
}

impl<F> Clone for Function<F> {
    fn clone(&self) -> Self {
        Self::new(self.address, self.module.clone())
    }
}

impl<F> Function<F> {
    pub(super) fn new(address: usize, module: JitModule) -> Self {
        Self { address, module, ty: PhantomData }
    }

    /// Its entry, which is valid while its module is loaded.
    pub fn as_ptr(&self) -> *const u8 {
        std::ptr::with_exposed_provenance(self.address)
    }

    /// Its module.
    pub fn module(&self) -> &JitModule {
        &self.module
    }
}

mod sealed {
    use seldag_ir::{AttributeFlags, Type};

    pub trait Scalar: Sized {
        /// What crosses the call. A narrow integer is a whole word, since each side could expect the other to widen it.
        type Raw;
        const TYPE: Type;
        /// The attribute that a parameter must not have.
        const CONFLICT: AttributeFlags = AttributeFlags::empty();

        fn into_raw(self) -> Self::Raw;
        fn from_raw(raw: Self::Raw) -> Self;
    }

    pub trait FunctionType {
        const RESULT: Type;
        const PARAMETERS: &[(Type, AttributeFlags)];
    }
}

/// A Rust type that stands for one of the IR: an integer, `bool`, a float, a raw pointer, or `()` for `void`.
pub trait Scalar: sealed::Scalar {}

impl<T: sealed::Scalar> Scalar for T {}

/// A type `fn(A, B, ...) -> R` or `unsafe fn(A, B, ...) -> R` of up to twelve [`Scalar`] parameters.
pub trait FunctionType: sealed::FunctionType {}

impl<T: sealed::FunctionType> FunctionType for T {}

macro_rules! scalars {
    ($($(<$parameter:ident>)? ($rust:ty) as $raw:ty: $ir:ident $(, not $conflict:ident)?, |$value:ident| $back:expr;)*) => {$(
        impl$(<$parameter>)? sealed::Scalar for $rust {
            type Raw = $raw;
            const TYPE: Type = Type::$ir;
            $(const CONFLICT: AttributeFlags = AttributeFlags::$conflict;)?

            fn into_raw(self) -> $raw {
                self.into()
            }

            fn from_raw($value: $raw) -> Self {
                $back
            }
        }
    )*};
}

scalars! {
    (()) as (): VOID, |raw| raw;
    (bool) as u32: I1, not SIGN_EXT, |raw| raw & 1 != 0;
    (u8) as u32: I8, not SIGN_EXT, |raw| raw as u8;
    (i8) as i32: I8, not ZERO_EXT, |raw| raw as i8;
    (u16) as u32: I16, not SIGN_EXT, |raw| raw as u16;
    (i16) as i32: I16, not ZERO_EXT, |raw| raw as i16;
    (u32) as u32: I32, |raw| raw;
    (i32) as i32: I32, |raw| raw;
    (u64) as u64: I64, |raw| raw;
    (i64) as i64: I64, |raw| raw;
    (usize) as usize: I64, |raw| raw;
    (isize) as isize: I64, |raw| raw;
    (u128) as u128: I128, |raw| raw;
    (i128) as i128: I128, |raw| raw;
    (f32) as f32: F32, |raw| raw;
    (f64) as f64: F64, |raw| raw;
    <T> (*const T) as *const T: PTR, |raw| raw;
    <T> (*mut T) as *mut T: PTR, |raw| raw;
}

macro_rules! function_type {
    ($($unsafe:ident)?; $($name:ident: $ty:ident),*) => {
        impl<R: Scalar, $($ty: Scalar),*> sealed::FunctionType for $($unsafe)? fn($($ty),*) -> R {
            const RESULT: Type = R::TYPE;
            const PARAMETERS: &[(Type, AttributeFlags)] = &[$(($ty::TYPE, $ty::CONFLICT)),*];
        }

        impl<R: Scalar, $($ty: Scalar),*> Function<$($unsafe)? fn($($ty),*) -> R> {
            /// Calls the function. A panic or an exception may unwind out of it.
            ///
            /// # Safety
            ///
            /// Where the type is an `unsafe fn`, the code must be sound for these arguments.
            #[allow(clippy::too_many_arguments, reason = "they are the function's")]
            #[inline]
            pub $($unsafe)? fn call(&self, $($name: $ty),*) -> R {
                // SAFETY: the signature was checked, the handle keeps the code loaded, and whoever made it vouched for it.
                R::from_raw(unsafe {
                    let code = std::mem::transmute::<usize, unsafe extern "C-unwind" fn($($ty::Raw),*) -> R::Raw>(self.address);
                    code($($name.into_raw()),*)
                })
            }
        }
    };
}

macro_rules! function_types {
    ($($name:ident: $ty:ident),*) => {
        function_type!(; $($name: $ty),*);
        function_type!(unsafe; $($name: $ty),*);
        function_types!(@without_first $($name: $ty),*);
    };
    (@without_first $($first_name:ident: $first_ty:ident $(, $name:ident: $ty:ident)*)?) => {
        $(function_types!($($name: $ty),*);)?
    };
}

function_types!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J, k: K, l: L);

/// What is kept of a function's signature once its module's IR is gone.
#[derive(Debug)]
pub(super) struct Prototype {
    result: Type,
    parameters: Box<[(Type, AttributeFlags)]>,
    is_plain: bool,
}

impl Prototype {
    /// An alias or an ifunc has no `header`.
    pub fn new(module: &Module, signature: &Signature, header: Option<&FunctionHeader>) -> Self {
        let flags =
            |index: usize| header.map_or(AttributeFlags::empty(), |it| module[it.parameter_attributes[index]].flags);
        let parameters: Box<[_]> =
            signature.parameters.iter().enumerate().map(|(index, &ty)| (ty, flags(index))).collect();
        let is_plain = !signature.variadic
            && header.is_none_or(|header| header.convention == CallingConvention::C)
            && !parameters.iter().any(|(_, flags)| flags.intersects(AttributeFlags::TYPED | AttributeFlags::NEST))
            && parameters
                .iter()
                .map(|&(ty, _)| ty)
                .chain([signature.result])
                .all(|ty| ty == Type::VOID || ty.is_scalar());
        Self { result: signature.result, parameters, is_plain }
    }

    /// The error completes a sentence about the function.
    pub fn check<F: FunctionType>(&self) -> Result<(), String> {
        if !self.is_plain {
            return Err("is no plain C function of scalars, so only its address can be asked for".into());
        }
        if self.result != F::RESULT || !self.parameters.iter().map(|it| it.0).eq(F::PARAMETERS.iter().map(|it| it.0)) {
            let names = seldag_ir::Types::default();
            let parameters: Vec<_> = self.parameters.iter().map(|&(ty, _)| names.display(ty).to_string()).collect();
            let own = format!("{} ({})", names.display(self.result), parameters.join(", "));
            return Err(format!("has the type `{own}`, which is not `{}`", std::any::type_name::<F>()));
        }
        match self.parameters.iter().zip(F::PARAMETERS).position(|(own, asked)| own.1.intersects(asked.1)) {
            Some(index) => Err(format!("extends its parameter {} with the other signedness", index + 1)),
            None => Ok(()),
        }
    }
}
