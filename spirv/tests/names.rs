//! Mangled names, against those that clang and the Khronos translator give.

use std::io::Write;
use std::process::{Command, Stdio};

use seldag_spirv::names::{demangle, mangle};

/// Parameter lists with every kind of type, qualifier and substitution.
const PARAMETERS: &[&str] = &[
    "void",
    "float4, global float4 *",
    "char, uchar, short, ushort, int, uint, long, ulong, float, double, bool",
    "private float4 *, float4, private float4 *, const private float4 *, int2, int2",
    "size_t, const constant half *",
    "local int2 *, const global int2 *, size_t, event_t",
    "volatile global atomic_int *, private int *, int, memory_order, memory_order, memory_scope",
    "volatile generic atomic_uint *, generic uint *, generic uint *",
    "read_only image2d_t, sampler_t, float2",
    "global void *, const local void *, global void *",
    "int2, int3, int4, int8, int16, long2, long3, long4, long8, long16, char2, char3, char4, char4, char3, long16",
];

#[test]
#[ignore = "needs clang-22"]
fn clangs_names_demangle_and_mangle_to_themselves() {
    let source: String =
        PARAMETERS.iter().map(|it| format!("__attribute__((overloadable)) void f({it}) {{}}\n")).collect();
    let flags = ["--target=spir64", "-cl-std=CL2.0", "-w", "-S", "-emit-llvm", "-x", "cl", "-", "-o", "-"];
    let mut clang = Command::new("clang-22").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    clang.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let text = String::from_utf8(clang.wait_with_output().unwrap().stdout).unwrap();
    let symbols: Vec<_> = text.split(['@', '(']).filter(|word| word.starts_with("_Z1f")).collect();
    assert_eq!(symbols.len(), PARAMETERS.len());
    for symbol in symbols {
        let again = demangle(symbol).map(|(name, parameters)| mangle(name, &parameters));
        assert_eq!(again.as_deref(), Some(symbol));
    }
}

/// These are from `llvm-spirv -r`, version 19.
#[test]
fn the_translators_names_demangle_and_mangle_to_themselves() {
    for symbol in [
        "_Z10atomic_maxPU3AS3Vjj",
        "_Z16vstore_half4_rtzDv4_fmPU3AS1Dh",
        "_Z17wait_group_eventsiP9ocl_event",
        "_Z29async_work_group_strided_copyPU3AS3Dv4_fPU3AS1KS_mj9ocl_event",
        "_Z39atomic_compare_exchange_strong_explicitPU3AS4VU7_AtomiciPU3AS4ii12memory_orderS4_12memory_scope",
        "_Z5fractDv4_fPS_",
        "_Z6remquoDv4_fS_PU3AS1Dv4_i",
        "_Z6vload4mPU3AS2Kf",
        "_Z8lgamma_rfPi",
    ] {
        assert_eq!(demangle(symbol).map(|(name, parameters)| mangle(name, &parameters)).as_deref(), Some(symbol));
    }
}

#[test]
fn a_broken_name_is_refused() {
    for symbol in
        ["", "fract", "_Z", "_Z9f", "_Z1fS_", "_Z1fDv4", "_Z1fPU3AS", &format!("_Z1f{}i", "P".repeat(100_000))]
    {
        assert_eq!(demangle(symbol), None);
    }
}
