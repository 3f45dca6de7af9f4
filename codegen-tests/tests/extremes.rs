//! Long chains and large values neither overflow a small stack nor take for ever, and what is past a limit is refused.

use seldag::{Emit, Module, Options, Source};
use seldag_tests::TARGETS;

const LONG: usize = 20_000;

fn each(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1) + "\n").collect()
}

/// A function that makes `%v1` of `%v0` and so on, and returns the last.
fn chain(ty: &str, step: impl Fn(usize) -> String) -> String {
    let body = each(LONG, |this, next| format!("%v{next} = {}", step(this)));
    format!("define {ty} @f({ty} %v0, i64 %n, i1 %c) {{\n{body}ret {ty} %v{LONG}\n}}")
}

/// The same, with each step in a block of its own and the last one used as `%last`.
fn chain_of_blocks(ty: &str, step: impl Fn(usize) -> String, end: &str) -> String {
    let body =
        each(LONG, |this, next| format!("%v{next} = {}\nbr i1 %c, label %b{next}, label %exit\nb{next}:", step(this)));
    format!(
        "define void @f({ty} %v0, i64 %n, i1 %c) {{\n{body}{}\nbr label %exit\nexit: ret void\n}}",
        end.replace("%last", &format!("%v{LONG}"))
    )
}

fn operation(ty: &str, text: &str) -> String {
    let text = text.replace('T', ty);
    format!(
        "define void @f(ptr %p, ptr %q) {{ %a = load {ty}, ptr %p  %b = load {ty}, ptr %q  %r = {text}  store {ty} %r, ptr %p  ret void }}"
    )
}

fn assembly(template: &str) -> String {
    format!("define void @f() {{ call void asm \"{template}\", \"\"()  ret void }}")
}

#[rustfmt::skip]
fn accepted() -> Vec<(&'static str, String)> {
    let list = |item: &dyn Fn(usize) -> String| (0..LONG).map(item).collect::<Vec<_>>().join(", ");
    let branch = |ty: &str, step: &dyn Fn(usize) -> String| chain(ty, step).replace(&format!("ret {ty}"), &format!("br i1 %v{LONG}, label %a, label %b\na: unreachable\nb: ret {ty}"));
    vec![
        ("additions", chain("i64", |v| format!("add i64 %v{v}, %n"))),
        ("masks", chain("i64", |v| format!("{} i64 %v{v}, {}", ["or", "shl", "and", "lshr"][v % 4], 1 + v % 61))),
        ("odd widths", chain("i200", |v| format!("mul i200 %v{v}, 3"))),
        ("choices", chain("i64", |v| format!("select i1 %c, i64 %v{v}, i64 %n"))),
        ("negations", chain("double", |v| format!("fneg double %v{v}"))),
        ("freezes", chain("i64", |v| format!("freeze i64 %v{v}"))),
        ("addresses", chain("ptr", |v| format!("getelementptr i8, ptr %v{v}, i64 %n"))),
        ("loads", chain("ptr", |v| format!("load ptr, ptr %v{v}"))),
        ("members", chain("{ i64, i64 }", |v| format!("insertvalue {{ i64, i64 }} %v{v}, i64 %n, {}", v % 2))),
        ("lanes", chain("<4 x i64>", |v| format!("insertelement <4 x i64> %v{v}, i64 %n, i32 {}", v % 4))),
        ("shuffles", chain("<4 x i32>", |v| format!("shufflevector <4 x i32> %v{v}, <4 x i32> %v0, <4 x i32> <i32 1, i32 2, i32 3, i32 4>"))),
        ("conditions", branch("i1", &|v| format!("{} i1 %v{v}, %c", ["and", "or", "xor"][v % 3]))),
        ("inversions", branch("i1", &|v| format!("xor i1 %v{v}, true"))),
        ("addresses in blocks", chain_of_blocks("ptr", |v| format!("getelementptr i8, ptr %v{v}, i64 1"), "store i8 0, ptr %last")),
        ("casts in blocks", chain_of_blocks("ptr", |v| format!("bitcast ptr %v{v} to ptr"), "store i8 0, ptr %last")),
        ("comparisons in blocks", chain_of_blocks("i1", |v| format!("icmp eq i1 %v{v}, %c"), "br i1 %last, label %exit, label %more\nmore:")),
        ("nested loops", format!("define void @f(i1 %c) {{ br label %h0\n{}h{LONG}: br label %t{LONG}\n{}t0: ret void }}",
            each(LONG, |a, b| format!("h{a}: br label %h{b}")), each(LONG, |a, b| format!("t{b}: br i1 %c, label %h{a}, label %t{a}")))),
        ("parameters", format!("define i64 @f({}) {{ %r = call i64 @f({})  ret i64 %r }}", list(&|n| format!("i64 %a{n}")), list(&|n| format!("i64 %a{}", LONG - 1 - n)))),
        ("aliases", format!("{}@a{LONG} = global i8 0", each(LONG, |a, b| format!("@a{a} = alias i8, ptr @a{b}")))),
        ("pointers", format!("{}@a{LONG} = global i8 0", each(LONG, |a, b| format!("@a{a} = global ptr @a{b}")))),
        ("sections", each(4 * LONG, |a, _| format!("@a{a} = global i8 0, section \"s{a}\""))),
        ("metadata", format!("{}!{LONG} = !{{!0}}", each(LONG, |a, b| format!("!{a} = !{{!{b}}}")))),
        ("nested metadata", format!("!0 = {}{}", "!{".repeat(LONG), "}".repeat(LONG))),
        ("attributes", format!("define void @f() {} {{ ret void }}", each(LONG, |a, _| format!("\"key{a}\"")))),
        ("doubling types", format!("%t0 = type {{}}\n{}@a = global %t100 zeroinitializer\ndefine %t100 @f(%t100 %a) sspstrong {{ %p = alloca %t100  store %t100 %a, ptr %p  ret %t100 %a }}",
            each(100, |a, b| format!("%t{b} = type {{ %t{a}, %t{a} }}")))),
        ("empty members", "define void @f(ptr %p) { store [4000000000 x {}] zeroinitializer, ptr %p  ret void }".into()),
        ("a gigabyte of zeros", "@a = global [1073741824 x i8] zeroinitializer  @b = constant { [268435456 x i32] } undef".into()),
        ("a large frame", "define void @f(ptr %g) { %p = alloca [1073741824 x i8]  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 1073741824, i1 0)  call void %g(ptr byval([500000000 x i8]) %p)  ret void }".into()),
        ("the widest sum", operation("i65535", "add T %a, %b")),
        ("the widest product", operation("i16384", "mul T %a, %b")),
        ("the widest shift", operation("i65535", "ashr T %a, %b")),
        ("the widest quotient", operation("i65535", "sdiv T %a, %b")),
        ("the longest vector", operation("<4096 x i16>", "udiv T %a, %b")),
        ("the longest mask", operation("<4096 x i1>", "add T %a, %b")),
        ("the longest shuffle", operation("<4096 x i8>", "call T @llvm.vector.reverse(T %a)")),
        ("the largest aggregate", operation("[65536 x i8]", "select i1 undef, T %a, T %b")),
        ("labels", assembly(&each(LONG, |a, b| format!("1: l{a}: .long 1b - l{}", b % LONG)))),
    ]
}

#[rustfmt::skip]
fn refused() -> Vec<(&'static str, String)> {
    vec![
        ("65535 bits", operation("i8388608", "add T %a, %b")),
        ("16384 bits", operation("i16385", "mul T %a, %b")),
        ("4096 lanes", operation("<1000000 x i8>", "add T %a, %b")),
        ("65536 bits", operation("<4096 x i65535>", "add T %a, %b")),
        ("65536 bytes", operation("[4000000000 x i8]", "freeze T %a")),
        ("2 GiB", "define void @f(ptr %g) { %p = alloca [4000000000 x i8]  call void %g(ptr %p)  ret void }".into()),
        ("2 GiB", "@a = global { i8, [4000000000 x i8] } { i8 1, [4000000000 x i8] zeroinitializer }".into()),
        ("128 deep", format!("@a = global {}i8{} undef", "{".repeat(LONG), "}".repeat(LONG))),
        ("128 deep", format!("@a = global ptr {}", "getelementptr (i8, ptr ".repeat(LONG))),
        ("`.byte`", assembly(&format!(".byte {}", "(".repeat(LONG)))),
        ("`.rept`", assembly(".rept 60000; .rept 60000; nop; .endr; .endr")),
        ("`.zero`", assembly(".zero 4000000000")),
    ]
}

/// The size of the output, or the refusal. A stack overflow names the thread.
fn on_a_small_stack(name: &str, text: &str, target: &str, emit: Emit) -> Result<usize, String> {
    let options = Options { target: Some(target.into()), ..Options::default() };
    let compile = || Ok(seldag::compile(&Module::parse(Source::new("test.ll", text))?, emit, &options)?.bytes.len());
    let thread = std::thread::Builder::new().name(format!("{name} on {target}")).stack_size(2 << 20);
    let outcome: seldag::Result<_> =
        std::thread::scope(|scope| thread.spawn_scoped(scope, compile).unwrap().join().unwrap());
    outcome.map_err(|error| error.message().to_owned())
}

#[test]
#[ignore = "needs an optimised build"]
fn what_is_within_the_limits_compiles() {
    for (name, text) in accepted() {
        for (target, emit) in [(TARGETS[0], Emit::Object), (TARGETS[1], Emit::Object), (TARGETS[0], Emit::Ir)] {
            let size = on_a_small_stack(name, &text, target, emit);
            assert!(size.as_ref().is_ok_and(|&size| size < 16 << 20), "{name} on {target}: {size:?}");
        }
    }
}

#[test]
fn what_is_past_a_limit_is_refused_with_that_limit() {
    for (limit, text) in refused() {
        let refusal = on_a_small_stack(limit, &text, TARGETS[0], Emit::Object).expect_err(limit);
        assert!(refusal.contains(limit), "{refusal} does not say {limit}");
    }
}
