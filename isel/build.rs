//! Compiles the rules that all targets share.

fn main() {
    seldag_tablegen::build("tables", "common.rs");
}
