//! Every function of clang's intrinsic headers, for the features that the tables have, gives what clang's own code does.

use seldag::Emit;
use seldag_tests::{Platform, TARGETS, headers, shell};

#[test]
#[ignore = "needs clang-22, GCC for both targets, QEMU, and a CPU with AVX2 and SHA"]
fn each_function_gives_what_clang_makes_of_it() {
    let mut differences = String::new();
    for target in TARGETS {
        let (folder, platform) = (tempfile::tempdir().unwrap(), Platform::baseline(target));
        let (folder, (text, count)) = (folder.path(), headers::program(target, folder.path()));
        std::fs::write(folder.join("ours.o"), platform.compile(&text, Emit::Object).unwrap()).unwrap();
        shell(folder, "llc-22 -O1 -relocation-model=pic -filetype=obj headers.ll -o theirs.o").unwrap();
        let [ours, theirs] = ["ours.o", "theirs.o"].map(|object| platform.link_and_run(folder, object).unwrap());
        assert_eq!([ours.lines().count(), theirs.lines().count()], [count; 2]);
        println!("{target}: {count} calls");
        differences
            .extend(ours.lines().zip(theirs.lines()).filter(|(a, b)| a != b).map(|(line, _)| format!("{line}\n")));
    }
    assert!(differences.is_empty(), "{differences}");
}
