//! Runs small functions as seldag and as `llc` compile them, on the same boundary and seeded random inputs.

use crate::{Platform, shell};
use seldag::Emit;
use std::fmt::Write;
use std::fs;

/// What the driver fills one input with.
#[derive(Clone, Copy, Debug)]
pub enum Input {
    /// Integer lanes of so many bytes: 1, 2, 4, 8 or 16.
    Integers(u32),
    /// Float lanes of so many bytes: 2, 4, 8, 10 or 16.
    Floats(u32),
    /// `bfloat` lanes.
    BrainFloats,
}

/// The body of a function `void (ptr %in, ptr %out)`.
///
/// Input `n` is at `%in + 64 * n`, aligned to 64. `%out` has 1,024 bytes that start as a copy of `%in`, and must end the
/// same in both builds.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// What a failure calls it.
    pub name: String,
    /// Its blocks, without the final `ret`.
    pub body: String,
    /// Functions that it calls. Here and in the body, `@$` is the start of a name of its own.
    pub helpers: String,
    /// Its `target-features`.
    pub features: String,
    /// Its inputs: 16 at most.
    pub inputs: Vec<Input>,
    /// The same kind of body, which `llc` alone compiles. It leaves in `%is_defined` whether the inputs give a defined
    /// result. If it is empty, all do.
    pub precondition: String,
}

impl Case {
    /// The function, under a name.
    pub fn function(&self, name: &str) -> String {
        let Self { helpers, features, body, .. } = self;
        let text = format!(
            "{helpers}define void @$(ptr %in, ptr %out) \"target-features\"=\"{features}\" {{\n{body}  ret void\n}}\n"
        );
        text.replace("@$", &format!("@{name}"))
    }

    fn reference(&self, number: usize) -> String {
        let precondition =
            if self.precondition.is_empty() { "  %is_defined = or i1 1, 1\n" } else { &self.precondition };
        let letter = |input: &Input| match *input {
            Input::Integers(bytes) => char::from(b'a' + bytes as u8),
            Input::BrainFloats => 'A',
            Input::Floats(bytes) => char::from(b'A' + bytes as u8),
        };
        format!(
            "{}define zeroext i1 @admits{number}(ptr %in, ptr %out) \"target-features\"=\"{}\" {{\n{precondition}  ret i1 %is_defined\n}}\n\
             declare void @ours{number}(ptr, ptr)\n@inputs{number} = private constant [{} x i8] c\"{}\\00\"\n",
            self.function(&format!("theirs{number}")),
            self.features,
            self.inputs.len() + 1,
            self.inputs.iter().map(letter).collect::<String>(),
        )
    }
}

/// For each case, on how many inputs the builds agreed: none if it crashes `llc`. The error shows the cases on which they did not.
///
/// `llc` has faults of its own, mostly in odd vectors. So where the builds differ, ours must agree with its build of the
/// same function after one of `opt`'s rewrites.
pub fn compare_with_llc(platform: Platform, cases: &[Case]) -> Result<Vec<usize>, String> {
    compare(platform, cases, None)
}

/// Passes of `opt`: the first takes vector operations apart into scalars.
const SECOND_OPINIONS: [&str; 2] = ["scalarizer<load-store>", "default<O2>"];

fn compare(platform: Platform, cases: &[Case], passes: Option<&str>) -> Result<Vec<usize>, String> {
    let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
    let write =
        |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).map_err(|error| error.to_string());
    let ours: String = cases.iter().enumerate().map(|(number, case)| case.function(&format!("ours{number}"))).collect();
    write("ours.o", &platform.compile(&ours, Emit::Object).map_err(|error| error.to_string())?)?;
    let mut theirs: String = cases.iter().enumerate().map(|(number, case)| case.reference(number)).collect();
    let entries: String =
        (0..cases.len()).map(|n| format!("ptr @ours{n}, ptr @theirs{n}, ptr @admits{n}, ptr @inputs{n}, ")).collect();
    writeln!(theirs, "@cases = constant [{} x ptr] [{entries}ptr null]", 4 * cases.len() + 1)
        .map_err(|error| error.to_string())?;
    write("theirs.ll", theirs.as_bytes())?;
    write("driver.c", include_bytes!("driver.c"))?;
    let cpu = match platform.cpu {
        Some(cpu) if platform.target == "x86_64" => format!("-mcpu={cpu}"),
        _ => String::new(),
    };
    let llc = format!(
        "LLVM_DISABLE_SYMBOLIZATION=1 llc-22 -O0 -fast-isel=0 -global-isel=0 -relocation-model=pic -mtriple={}-linux-gnu {cpu}",
        platform.target
    );
    if let Some(passes) = passes {
        shell(folder.path(), &format!("opt-22 -S -passes='{passes}' theirs.ll -o next.ll && mv next.ll theirs.ll"))?;
    }
    match shell(folder.path(), &format!("{llc} -filetype=obj theirs.ll")) {
        Err(failure) if failure.contains("PLEASE submit a bug report") => {
            let (first, second) = cases.split_at(cases.len() / 2);
            return Ok(if first.is_empty() {
                vec![0]
            } else {
                [compare(platform, first, passes)?, compare(platform, second, passes)?].concat()
            });
        }
        outcome => outcome?,
    };
    let report = platform.link_and_run(folder.path(), "driver.c ours.o theirs.o")?;
    let (mut agreements, mut failures) = (Vec::new(), String::new());
    for (line, case) in report.lines().zip(cases) {
        let second_opinion = |passes| {
            let count = compare(platform, std::slice::from_ref(case), Some(passes)).ok()?[0];
            (count > 0).then_some(count).inspect(|_| println!("{}: llc agrees only after `{passes}`", case.name))
        };
        match line
            .parse()
            .ok()
            .or_else(|| SECOND_OPINIONS.into_iter().filter(|_| passes.is_none()).find_map(second_opinion))
        {
            Some(count) => agreements.push(count),
            None => {
                failures +=
                    &format!("{} on {platform}: {}\n{}\n", case.name, line.replace(';', "\n  "), case.function("case"))
            }
        }
    }
    if agreements.len() == cases.len() { Ok(agreements) } else { Err(failures) }
}
