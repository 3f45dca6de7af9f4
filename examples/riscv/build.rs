//! Compiles the target's table.

fn main() {
    seldag_tablegen::build("tables", "riscv.rs");
}
