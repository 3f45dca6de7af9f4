//! Any template and constraints of inline assembly are assembled or refused, and so is any assembly outside a function.
//! The first line is the constraints.
#![no_main]

use seldag::{Emit, Module, Options, Source};

const ARGUMENTS: &str = "i64 %a, ptr elementtype(i64) %p, <4 x float> %v, i32 7";

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let escape = |line: &[u8]| line.iter().map(|byte| format!("\\{byte:02x}")).collect::<String>();
    let mut parts = text.splitn(2, |&byte| byte == b'\n').map(escape);
    let (constraints, template) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let assembly = |dialect: &str| format!("asm sideeffect {dialect} \"{template}\", \"{constraints}\"");
    let function = |call: String| format!("define void @f(i64 %a, ptr %p, <4 x float> %v, double %d) {{ {call} ret void }}");
    let jump = "to label %x [label %y]  x: ret void  y:";
    let modules = [
        function(format!("call i64 {}({ARGUMENTS})", assembly(""))),
        function(format!("call i64 {}({ARGUMENTS})", assembly("inteldialect"))),
        function(format!("callbr double {}(double %d, ptr @f) {jump}", assembly(""))),
        format!("module asm \"{template}\"  @g = global i8 0"),
    ];
    let emit = [Emit::Object, Emit::Assembly][text.len() % 2];
    for (target, text) in ["x86_64", "aarch64"].iter().flat_map(|target| modules.iter().map(move |it| (*target, it))) {
        let options = Options { target: Some(target.into()), check_allocation: true, ..Options::default() };
        let module = Module::parse(Source::new("fuzz.ll", text.as_str()));
        if let Err(error) = module.and_then(|module| seldag::compile(&module, emit, &options)) {
            assert!(!error.message().starts_with("the register allocation is wrong"), "{error}");
        }
    }
});
