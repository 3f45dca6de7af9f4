//! What would change the code and cannot be honoured is refused by name, with its place.

use seldag::Emit;
use seldag_tests::Platform;

/// A target, a module, and words of the message.
const REFUSED: &[(&str, &str, &str)] = &[
    ("x86_64", "define void @f() naked { ret void }", "`naked`"),
    ("x86_64", "define void @f() safestack { ret void }", "`safestack`"),
    ("x86_64", r#"define void @f() "zero-call-used-regs"="all" { ret void }"#, "zero-call-used-regs"),
    ("x86_64", r#"define void @f() "target-features"="+retpoline-indirect-calls" { ret void }"#, "retpoline"),
    ("x86_64", r#"define void @f() gc "statepoint-example" { ret void }"#, "`gc`"),
    ("x86_64", "define ghccc void @f() { ret void }", "`ghccc`"),
    ("x86_64", "define void @f(ptr swifterror %e) { ret void }", "`swifterror`"),
    ("x86_64", r#"define void @f(ptr %g) { call void %g() ["deopt"(i32 1)]  ret void }"#, "`deopt`"),
    (
        "x86_64",
        "define void @f() { call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 0)  ret void }",
        "stackmap",
    ),
    ("x86_64", "define ppc_fp128 @f(ppc_fp128 %x) { ret ppc_fp128 %x }", "`ppc_fp128`"),
    (
        "x86_64",
        "define i8 @f(ptr addrspace(258) %p) { %v = load i8, ptr addrspace(258) %p  ret i8 %v }",
        "address space 258",
    ),
    ("x86_64", r#"define void @f(<16 x i32> %v) "target-features"="+avx512f" { ret void }"#, "AVX-512"),
    ("x86_64", "define tailcc void @f(ptr %g) { tail call tailcc void %g([50 x i64] poison)  ret void }", "`tailcc`"),
    ("x86_64", r#"define void @f() { call void asm "nope", ""()  ret void }"#, "`nope`"),
    ("x86_64", r#"define void @f() { call void asm "", "{st(1)}"(double 1.0)  ret void }"#, "from its top"),
    (
        "x86_64",
        "define i32 @f(i32 %a) { %r = call i32 @llvm.x86.bmi.pdep.32(i32 %a, i32 %a)  ret i32 %r }",
        "CPU features",
    ),
    (
        "x86_64",
        "define i32 @f(float %a) { %r = call i32 @llvm.x86.sse.movmsk.ps(float %a)  ret i32 %r }",
        "these operands",
    ),
    ("x86_64", "define i64 @f() { %r = call i64 @llvm.x86.rdtscp()  ret i64 %r }", "these operands"),
    ("x86_64", "define void @f(ptr %p) { %v = load [70000 x i8], ptr %p  ret void }", "65536 bytes"),
    ("x86_64", r#"!llvm.module.flags = !{!0}  !0 = !{i32 8, !"kcfi", i32 1}"#, "kcfi"),
    ("x86_64", r#"!llvm.module.flags = !{!0}  !0 = !{i32 1, !"Code Model", i32 4}"#, "Code Model"),
    ("aarch64", r#"define void @f() "sign-return-address-key"="b_key" { ret void }"#, "sign-return-address-key"),
    ("aarch64", "define x86_fp80 @f(x86_fp80 %x) { ret x86_fp80 %x }", "`x86_fp80`"),
    ("aarch64", "define i8 @f(i8 %a) { %r = call i8 @llvm.aarch64.neon.sqxtn(i8 %a)  ret i8 %r }", "these operands"),
];

#[test]
fn each_is_refused_by_name_at_its_line() {
    for &(target, module, words) in REFUSED {
        let error = Platform::baseline(target).compile(&format!("\n{module}"), Emit::Object).expect_err(module);
        assert!(error.message().contains(words), "{module}: {error}");
        assert_eq!(error.location().map(|location| location.line), Some(2), "{module}: {error}");
    }
}
