//! Any text is compiled or refused. Nothing panics, and the allocator's checker never objects.
#![no_main]

use seldag::{Emit, Module, Options, Source};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Ok(module) = Module::parse(Source::new("fuzz.ll", text)) else { return };
    let platforms = [("x86_64", None), ("x86_64", Some("x86-64-v3")), ("aarch64", None)];
    let (target, cpu) = platforms[text.len() % platforms.len()];
    let options = Options { target: Some(target.into()), cpu: cpu.map(Into::into), check_allocation: true, ..Options::default() };
    let emit = [Emit::Object, Emit::Object, Emit::Assembly, Emit::Explanation, Emit::Ir][text.len() % 5];
    if let Err(error) = seldag::compile(&module, emit, &options) {
        assert!(!error.to_string().starts_with("error: the register allocation is wrong"), "{error}");
    }
});
