//! Any template and constraints of inline assembly are assembled or refused. The first line is the constraints.
#![no_main]

use seldag::{Emit, Module, Options, Source};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let escape = |line: &[u8]| line.iter().map(|byte| format!("\\{byte:02x}")).collect::<String>();
    let mut parts = text.splitn(2, |&byte| byte == b'\n').map(escape);
    let (constraints, template) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    for (target, dialect) in [("x86_64", ""), ("x86_64", "inteldialect"), ("aarch64", "")] {
        let text = format!(
            "define i64 @f(i64 %a, ptr %p, <4 x float> %v) {{
               %r = call i64 asm sideeffect {dialect} \"{template}\", \"{constraints}\"(i64 %a, ptr %p, <4 x float> %v, i32 7)
               ret i64 %r
             }}"
        );
        let options = Options { target: Some(target.into()), check_allocation: true, ..Options::default() };
        if let Err(error) = Module::parse(Source::new("fuzz.ll", text)).and_then(|module| seldag::compile(&module, Emit::Object, &options)) {
            assert!(!error.message().starts_with("the register allocation is wrong"), "{error}");
        }
    }
});
