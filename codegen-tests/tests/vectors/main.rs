//! Every vector operation must give what the same operation gives on each lane as a scalar.

mod cases;

use seldag::Emit;
use seldag_tests::{Platform, TARGETS};

#[test]
#[ignore = "needs GCC for both targets, and QEMU"]
fn vectors_agree_with_their_lanes_at_every_cpu_level() {
    let (program, folder) = (cases::program(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("driver.c"), include_str!("driver.c")).unwrap();
    for platform in TARGETS.into_iter().flat_map(Platform::levels) {
        std::fs::write(folder.path().join("cases.o"), platform.compile(&program, Emit::Object).unwrap()).unwrap();
        platform
            .link_and_run(folder.path(), "driver.c cases.o")
            .unwrap_or_else(|report| panic!("on {platform}: {report}"));
    }
}
