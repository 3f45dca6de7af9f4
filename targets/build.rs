//! Compiles each target's tables.

fn main() {
    seldag_tablegen::build("tables/aarch64", "aarch64.rs");
    seldag_tablegen::build("tables/x86_64", "x86_64.rs");
}
