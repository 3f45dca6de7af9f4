//! Links `isel-dump` at a fixed address on Linux. Its tables are full of pointers, and to move them the loader would copy
//! every page of them at each start. The library is not affected.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
