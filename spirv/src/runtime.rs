//! The mathematical built-ins that translated code calls by their mangled names. Where the C library has a function for
//! floats within an ulp or so, that is used, and all others are computed in double precision.

use std::f64::consts::PI;

use crate::names::{Parameter, demangle};

/// `x` as whole half-turns and a rest of at most a quarter, so that no digits are lost to a rounded π.
fn half_turns(x: f64) -> (i32, f64) {
    let rest = x % 2.0;
    let quarters = (2.0 * rest).round();
    (quarters as i32 & 3, (rest - quarters / 2.0) * PI)
}

fn sinpi(x: f64) -> f64 {
    let (quarters, rest) = half_turns(x);
    let sine = [rest.sin(), rest.cos(), -rest.sin(), -rest.cos()][quarters as usize];
    if sine == 0.0 { 0f64.copysign(x) } else { sine }
}

fn cospi(x: f64) -> f64 {
    let (quarters, rest) = half_turns(x);
    // Adding zero makes a negative zero positive.
    [rest.cos(), -rest.sin(), -rest.cos(), rest.sin()][quarters as usize] + 0.0
}

fn powr(x: f64, y: f64) -> f64 {
    let is_undefined = x < 0.0
        || y.is_nan()
        || x.is_nan()
        || (y == 0.0 && (x == 0.0 || x.is_infinite()))
        || (x == 1.0 && y.is_infinite());
    if is_undefined { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn rootn(x: f64, n: i32) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    let (magnitude, power) = (x.abs(), f64::from(n));
    let root = libm::pow(magnitude, power.recip());
    // One step of Newton's method makes up for the rounded exponent.
    let error = magnitude / libm::pow(root, power) - 1.0;
    let root = if error.is_finite() && error.abs() < 1e-6 { root + root * error / power } else { root };
    if n % 2 == 0 { root } else { root.copysign(x) }
}

fn logb(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if x.is_finite() => libm::ilogb(x).into(),
        _ => x.abs(),
    }
}

fn ilogb(x: f64) -> i32 {
    if x.is_nan() { i32::MAX } else { libm::ilogb(x) }
}

/// Stores the second of two results.
fn with_second((first, second): (f64, i32), place: &mut i32) -> f64 {
    *place = second;
    first
}

/// The quotient has seven bits and a sign.
fn remquo(x: f64, y: f64) -> (f64, i32) {
    let (remainder, quotient) = libm::remquo(x, y);
    (remainder, quotient % 128)
}

/// The function of one precision: `$float` parameters are widened, and so is the result unless it says otherwise.
macro_rules! entry {
    ($float:ty, [$($x:ident)*] [$($other:ident: $ty:ty)?] [$($result:ty)?] $body:expr) => {{
        #[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "one of the two precisions is the wide one")]
        extern "C" fn function($($x: $float,)* $($other: $ty)?) -> entry!(@result $float $(, $result)?) {
            $(let $x = f64::from($x);)*
            $body as _
        }
        function as *const u8
    }};
    (@result $float:ty) => { $float };
    (@result $float:ty, $result:ty) => { $result };
}

macro_rules! functions {
    ($($name:ident($($x:ident),* $(; $other:ident: $ty:ty)?) $(-> $result:ty)? = $body:expr;)*) => {
        /// The function with an unmangled name, in single and in double precision.
        fn precisions(name: &str) -> Option<[*const u8; 2]> {
            match name {
                $(stringify!($name) => Some([
                    entry!(f32, [$($x)*] [$($other: $ty)?] [$($result)?] $body),
                    entry!(f64, [$($x)*] [$($other: $ty)?] [$($result)?] $body),
                ]),)*
                _ => None,
            }
        }
    };
}

functions! {
    acos(x) = x.acos();
    acosh(x) = libm::acosh(x);
    acospi(x) = x.acos() / PI;
    asin(x) = x.asin();
    asinh(x) = libm::asinh(x);
    asinpi(x) = x.asin() / PI;
    atan(x) = x.atan();
    atan2(y, x) = y.atan2(x);
    atan2pi(y, x) = y.atan2(x) / PI;
    atanh(x) = libm::atanh(x);
    atanpi(x) = x.atan() / PI;
    cbrt(x) = x.cbrt();
    cos(x) = x.cos();
    cosh(x) = x.cosh();
    cospi(x) = cospi(x);
    erf(x) = libm::erf(x);
    erfc(x) = libm::erfc(x);
    exp(x) = x.exp();
    exp10(x) = libm::exp10(x);
    exp2(x) = x.exp2();
    expm1(x) = x.exp_m1();
    fdim(x, y) = libm::fdim(x, y);
    frexp(x; exponent: &mut i32) = with_second(libm::frexp(x), exponent);
    hypot(x, y) = x.hypot(y);
    ilogb(x) -> i32 = ilogb(x);
    ldexp(x; n: i32) = libm::ldexp(x, n);
    lgamma(x) = libm::lgamma(x);
    lgamma_r(x; sign: &mut i32) = with_second(libm::lgamma_r(x), sign);
    log(x) = x.ln();
    log10(x) = x.log10();
    log1p(x) = x.ln_1p();
    log2(x) = x.log2();
    logb(x) = logb(x);
    nextafter(x, y) = libm::nextafter(x, y);
    pow(x, y) = x.powf(y);
    pown(x; n: i32) = x.powf(n.into());
    powr(x, y) = powr(x, y);
    remainder(x, y) = libm::remainder(x, y);
    remquo(x, y; quotient: &mut i32) = with_second(remquo(x, y), quotient);
    rootn(x; n: i32) = rootn(x, n);
    sin(x) = x.sin();
    sinh(x) = x.sinh();
    sinpi(x) = sinpi(x);
    tan(x) = x.tan();
    tanh(x) = x.tanh();
    tanpi(x) = sinpi(x) / cospi(x);
    tgamma(x) = libm::tgamma(x);
}

macro_rules! single_functions {
    ($($name:ident($($x:ident),*) = $body:expr;)*) => {
        /// The function for floats that has no need of double precision.
        fn single(name: &str) -> Option<*const u8> {
            match name {
                $(stringify!($name) => {
                    extern "C" fn function($($x: f32),*) -> f32 {
                        $body
                    }
                    Some(function as *const u8)
                })*
                _ => None,
            }
        }
    };
}

single_functions! {
    cos(x) = x.cos();
    exp(x) = x.exp();
    exp2(x) = x.exp2();
    log(x) = x.ln();
    log2(x) = x.log2();
    nextafter(x, y) = libm::nextafterf(x, y);
    pow(x, y) = x.powf(y);
    sin(x) = x.sin();
}

/// Whether the runtime has a function of this unmangled name.
pub(crate) fn has_function(name: &str) -> bool {
    precisions(name).is_some()
}

/// The address of the C function that a translated module imports under a mangled name, such as `_Z3sinf`.
pub fn runtime_function(mangled: &str) -> Option<*const u8> {
    let (name, parameters) = demangle(mangled)?;
    let is_scalar = parameters.iter().all(|it| !matches!(it, Parameter::Vector(..)));
    let precision =
        [Parameter::Float(32), Parameter::Float(64)].iter().position(|it| parameters.first() == Some(it))?;
    single(name).filter(|_| precision == 0).or_else(|| Some(precisions(name)?[precision])).filter(|_| is_scalar)
}
