//! A program that calls every function in clang's headers for the CPU features that the tables have, and prints a
//! checksum of what each gives for the same inputs.

use crate::shell;
use regex_lite::Regex;
use std::path::Path;

/// The flags of clang, the headers, and the features whose functions are wanted.
fn settings(target: &str) -> [&'static str; 3] {
    match target {
        "x86_64" => [
            "-march=x86-64-v3 -maes -mpclmul -msha -madx",
            "#include <x86intrin.h>\n",
            "mmx sse sse2 sse3 ssse3 sse4.1 sse4.2 avx avx2 fma f16c bmi bmi2 lzcnt popcnt aes pclmul crc32 sha adx movbe",
        ],
        _ => [
            "-march=armv8.2-a+crc+crypto+dotprod",
            "#include <arm_neon.h>\n#include <arm_acle.h>\n",
            "neon aes crc sha2 dotprod v8.1a",
        ],
    }
}

/// Functions that are privileged, change the state of the CPU, give what differs from run to run, or need other features.
const LEFT_OUT: &str = "tile|eflags|rdpmc|rdtsc|wbinvd|monitor|mwait|malloc|_free|xgetbv|undefined|_cast.*128_.*256|pconfig|encl|\
    _(bf16|mf8)|^v(?:[^lsc]|s[^t]|c[^v]).*_f16|vcvt.*_n_.*f16|vcvth|vcmla|vbfml|vfml[as]l|v(su|us|bf)dot|vsm3|vxar|vluti|vldap1|vstl1|fpm|\
    ^__(wf[ei]|sev|chkfeat|gcs|swp|yield|nop)|prefetch|_(Interlocked|interlocked)";

/// Calls that the headers offer only as macros, or whose arguments must be in a range.
const X86_MACROS: &str = include_str!("macros.x86_64.c");

/// What stands in a call for a parameter of this type, which is the one with this index.
fn argument(ty: &str, index: usize) -> String {
    let is_any = |words: &[&str]| {
        ty.split([' ', '_']).any(|part| words.iter().any(|word| part == *word || part.starts_with(&format!("{word}x"))))
    };
    let source = match () {
        _ if ty.contains('*') => return format!("({ty})(written + {})", 64 * index),
        _ if is_any(&["float", "float32", "m128", "m256"]) => "floats",
        _ if is_any(&["double", "float64", "m128d", "m256d"]) => "doubles",
        _ => "integers",
    };
    format!("*({ty} *)((char *){source} + {})", 64 * (index % 16))
}

/// The calls of the inline functions in preprocessed text, each with whether it has a result.
fn inline_calls(text: &str, features: &str) -> Vec<(String, Vec<String>, bool)> {
    let function = Regex::new(r"(?m)^(static[^{;#]*?)\b(\w+)\s*\(([^(){};]*)\)\s*\{").unwrap();
    let (needs, is_void) = (Regex::new(r#"target_*\("([^"]*)""#).unwrap(), Regex::new(r"\bvoid\s*(__attr|$)").unwrap());
    let call = |found: regex_lite::Captures| {
        let is_wanted = |feature: &str| features.split(' ').any(|it| it == feature);
        let needed = needs.captures(&found[1]).map(|needs| needs[1].to_owned());
        needed.is_none_or(|needed| needed.split(',').all(is_wanted)).then_some(())?;
        let types = found[3].split(',').map(str::trim).filter(|it| !matches!(*it, "" | "void"));
        let types = types
            .map(|parameter| parameter.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').replace('\n', " "));
        Some((
            found[2].to_owned(),
            types.enumerate().map(|(index, ty)| argument(&ty, index)).collect(),
            !is_void.is_match(&found[1]),
        ))
    };
    function.captures_iter(text).filter_map(call).collect()
}

/// The same for the macros of `arm_neon.h`, which copy each operand but pointers and constants to a variable of its type.
fn macro_calls(text: &str) -> Vec<(String, Vec<String>, bool)> {
    let definition = Regex::new(r"(?m)^#define (v\w+)\(([^)]*)\) __extension__ \(\{(.*)").unwrap();
    let call = |found: regex_lite::Captures| {
        let (name, body) = (&found[1], &found[3]);
        let is_access = name.starts_with("vld") || name.starts_with("vst");
        let is_single = name.contains("64") && !name.contains("laneq") && !(name.contains("q_") && is_access);
        let operand = |(index, parameter): (usize, &str)| match body.split_once(&format!(" = {};", parameter.trim())) {
            Some((before, _)) => argument(before.rsplit(' ').nth(1).unwrap(), index),
            None if index == 0 && is_access => argument("void *", 0),
            None if name.contains("_n_") => "5".into(),
            None => if is_single || name.starts_with("vcopy") { "0" } else { "1" }.into(),
        };
        (name.to_owned(), found[2].split(',').enumerate().map(operand).collect(), body.contains("__ret"))
    };
    definition.captures_iter(text).map(call).collect()
}

/// Writes the program into `folder` as `headers.ll`, and gives its text and the number of its calls.
pub fn program(target: &str, folder: &Path) -> (String, usize) {
    let [flags, headers, features] = settings(target);
    let clang = |source: &str, arguments: &str| {
        std::fs::write(folder.join("headers.c"), source).unwrap();
        shell(folder, &format!("clang-22 --target={target}-linux-gnu {flags} -w headers.c {arguments}")).unwrap()
    };
    let (text, left_out) = (clang(headers, "-E -dD -P"), Regex::new(LEFT_OUT).unwrap());
    let calls =
        inline_calls(&text, features).into_iter().chain(macro_calls(&text)).filter(|call| !left_out.is_match(&call.0));
    let line = |(name, arguments, has_result): (String, Vec<String>, bool)| {
        format!("CHECK({name}({}){})\n", arguments.join(", "), if has_result { "" } else { ", 0" })
    };
    let lines = calls.map(line).collect::<String>() + if target == "x86_64" { X86_MACROS } else { "" };
    let source = [headers, include_str!("headers.c"), &lines].concat();
    let text = clang(&source, "-O1 -S -emit-llvm -o headers.ll && cat headers.ll");
    let count = text.lines().filter(|line| line.starts_with("define") && line.contains("@call")).count();
    (text, count)
}
