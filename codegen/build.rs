//! Links `isel-dump` at a fixed address on Linux. Its tables hold some 25,000 pointers, and moving them is a tenth of a
//! short run. The library is not affected.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
