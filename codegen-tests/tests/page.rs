//! The pictures of `--emit html` and `--emit dot`, as a browser and Graphviz take them.

use seldag::Emit;
use seldag_tests::{Platform, shell};

const X86_64: Platform = Platform::baseline("x86_64");

/// Its names would be markup if they were not escaped.
const MODULE: &str = r#"
@"</div><script>document.title='broken'</script>\22&lt;" = global i32 0

define i32 @"<b>\22\5C"(i32 %"<i>a") {
  %loaded = load i32, ptr @"</div><script>document.title='broken'</script>\22&lt;"
  %product = mul i32 %"<i>a", 1000
  %sum = xor i32 %product, %loaded
  ret i32 %sum
}"#;

/// Clicks on the line of the product, and writes what is lit in each column into the title.
const CLICK: &str = r#"<script>
[...document.querySelectorAll("div[data-origin]")].find((line) => line.textContent.includes("%product = ")).click();
const lit = (column) => [...column.querySelectorAll(".lit")].map((it) => it.textContent.trim() || it.tagName).join();
document.title += [...document.querySelectorAll("details")].map((column) => "|" + lit(column)).join("");
</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn a_click_lights_up_a_value_in_every_stage_and_names_stay_text() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("page.html"), X86_64.dump(MODULE, Emit::Html).unwrap() + CLICK).unwrap();
    // Chromium refuses to run as root with its sandbox on.
    let browser = "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                   --disable-component-update --disable-sync --user-data-dir=profile $(test $(id -u) = 0 && echo --no-sandbox)";
    let page = shell(folder.path(), &format!("{browser} --dump-dom page.html")).unwrap();
    let title = page.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).unwrap().0;
    let columns: Vec<_> = title.split('|').collect();
    let expected =
        ["test.ll", "= mul i32", "i32 = mul", "i32 = mul", "i32 = mul", "rect", "IMUL_IMM", "IMUL_IMM", "imull"];
    assert!(
        columns.len() == expected.len() && columns.iter().zip(expected).all(|(lit, words)| lit.contains(words)),
        "{title}"
    );
    assert!(!page.contains("<b>") && !page.contains("<i>"));
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_draws_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("graph.dot"), X86_64.dump(MODULE, Emit::Dot).unwrap()).unwrap();
    let drawing = shell(folder.path(), "dot -Tsvg graph.dot").unwrap();
    assert!(drawing.contains(r"&lt;/script&gt;\22&amp;lt;") && drawing.contains("stroke-dasharray"), "{drawing}");
}

#[test]
fn functions_are_found_by_demangled_and_near_names() {
    let names = ["_ZN5shape4areaEd", "_ZN5shape4areaEi", "_ZN4demo5parse17h0123456789abcdefE"];
    let module = names.map(|name| format!("define void @{name}() {{ ret void }}\n")).concat();
    let module = seldag::Module::parse(seldag::Source::new("test.ll", module)).unwrap();
    let show = |name: &str| {
        let options =
            seldag::Options { function: Some(name.into()), target: Some("x86_64".into()), ..Default::default() };
        seldag::compile(&module, Emit::Isel, &options)
            .map_or_else(|error| error.message().to_owned(), |it| String::from_utf8(it.bytes).unwrap())
    };
    assert!(show("shape::area(int)").starts_with("function @_ZN5shape4areaEi"));
    assert!(show("demo::parse").starts_with("function @_ZN4demo"));
    assert!(show("shape::area").contains("may mean 2 functions"));
    assert!(show("demo::prase").ends_with("these are near:\n  demo::parse"));
}
