//! One snapshot for each file in `snapshots/`. Each line `; snapshot: PLATFORM... STAGE...` of its header asks for the
//! dumps of those stages on those platforms. A platform is a target, or `target/cpu`.

use seldag::Emit;
use seldag_tests::Platform;

const STAGES: [(&str, Emit); 8] = [
    ("dag", Emit::Dag),
    ("combined", Emit::Combined),
    ("legal", Emit::Legal),
    ("isel", Emit::Isel),
    ("explain", Emit::Explanation),
    ("regalloc", Emit::Regalloc),
    ("asm", Emit::Assembly),
    ("dot", Emit::Dot),
];

/// A function's instructions on one line, with no directives.
fn condensed(assembly: &str) -> String {
    let instructions =
        || assembly.lines().filter_map(|line| line.strip_prefix('\t')).filter(|line| !line.starts_with('.'));
    let is_target = |label: &str| {
        label.contains('_')
            && (assembly.contains(&format!("{label}-")) || instructions().any(|line| line.ends_with(label)))
    };
    let mut text = String::new();
    for line in assembly.lines().filter(|line| !line.starts_with("\t.")) {
        match line.strip_suffix(':') {
            Some(label) if !label.starts_with(".L") => text += &format!("\n{line}"),
            Some(label) if is_target(label) && !label.ends_with("_end") => text += &format!("\n    {line}"),
            None if !line.trim().is_empty() => {
                text += &format!("{} {}", if text.ends_with(':') { "" } else { ";" }, line.trim())
            }
            _ => {}
        }
    }
    // A label's name starts with the number of its function, which changes when another is added.
    let own_name = |label: &'_ str| {
        label
            .split_once('_')
            .filter(|parts| parts.0.parse::<u32>().is_ok())
            .map_or(label.to_owned(), |parts| parts.1.to_owned())
    };
    text.trim_start().split(".L").map(own_name).collect::<Vec<_>>().join("L") + "\n"
}

/// Line numbers of rows change with every edit of a table.
fn without_row_numbers(explanation: &str) -> String {
    let mut parts = explanation.split(".table:");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + ".table" + part.trim_start_matches(|c: char| c.is_ascii_digit()))
}

#[test]
fn dumps_are_as_reviewed() {
    insta::glob!("..", "snapshots/*.ll", |path| {
        let (text, mut snapshot) = (std::fs::read_to_string(path).unwrap(), String::new());
        for request in text.lines().filter_map(|line| line.strip_prefix("; snapshot:")) {
            let (stages, platforms): (Vec<_>, Vec<_>) =
                request.split_whitespace().partition(|word| STAGES.iter().any(|it| it.0 == *word));
            for (name, (stage, emit)) in
                platforms.iter().flat_map(|name| STAGES.map(|it| (name, it))).filter(|it| stages.contains(&it.1.0))
            {
                let platform = name
                    .split_once('/')
                    .map_or(Platform::baseline(name), |(target, cpu)| Platform { target, cpu: Some(cpu) });
                let dump = match (platform.dump(&text, emit), emit) {
                    (Ok(dump), Emit::Assembly) => condensed(&dump),
                    (Ok(dump), _) => without_row_numbers(&dump),
                    (Err(error), _) => format!("{error}\n"),
                };
                snapshot += &format!("== {name} {stage}\n{dump}\n");
            }
        }
        assert!(!snapshot.is_empty(), "{} has no line `; snapshot: PLATFORM STAGE`", path.display());
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path(path.parent().unwrap());
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), snapshot));
    });
}
