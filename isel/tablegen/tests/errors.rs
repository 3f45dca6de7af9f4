//! A wrong row is reported with its file and line.

use seldag_tablegen::{TableFile, compile};

const START: &str = "\
feature wide
inst ADD (def r: i64, a: i64, b: i64 reg|imm) \"add $r, $a, $b\"
inst FADD (def r: f64, a: f64, b: f64) \"fadd $r, $a, $b\"
select (add:i64 a b) => ADD(a, b)
";

fn outcome(row: &str) -> Result<(), String> {
    compile(&[TableFile { name: "t.table".into(), text: format!("{START}{row}") }])
        .map(drop)
        .map_err(|error| error.to_string())
}

#[test]
fn wrong_rows_are_reported_at_their_line() {
    for (row, message) in [
        ("select (plus:i64 a b) => ADD(a, b)", "no node is named `plus`"),
        ("select (sub:i64 a b) => SUB(a, b)", "no instruction is named `SUB`"),
        ("select (sub:i64 a) => ADD(a, a)", "`sub` has 2 operands"),
        ("select (sub:i64 a b) => ADD(a)", "`ADD` takes 2 arguments"),
        ("select (sub:i64 a b) => ADD(a, c)", "nothing is named `c`"),
        ("select (sub:i64 a b:i32) => ADD(a, b)", "a value cannot be both i64 and i32"),
        ("select (fsub:f64 a b) => ADD(a, b)", "the argument for `a` of `ADD` is of the wrong kind"),
        ("select (fptosi:i64 a:f64) => FADD(a, a)", "the result is in a register that cannot hold i64"),
        ("select (sub.volatile:i64 a b) => ADD(a, b)", "`sub` cannot be `volatile`"),
        ("select (sub:i64 a (atomic_load p)) => ADD(a, p)", "`atomic_load` cannot be moved into another node"),
        ("select (sub:i64 a b) needs narrow => ADD(a, b)", "expected a feature, found `narrow`"),
        ("select (add:i64 x y) => ADD(y, x)", "this row is never reached: t.table:4 matches first"),
        ("select (add.nuw:i64 a b) needs wide => ADD(a, b)", "this row is never reached: t.table:4 matches first"),
        ("inst ADD (def r: i64, a: i64, b: i64) \"add\"", "`ADD` repeats t.table:2 without needing more features"),
        ("inst NEG (def r: i64) \"neg $a\"", "the row has no operand `a`"),
        ("for (a b) in (x): combine (sub a b) => a", "`(x)` is neither a set nor a tuple of 2"),
        ("combine (sub a b) => (add (zext a) b)", "this `zext` needs a type"),
    ] {
        assert_eq!(outcome(row), Err(format!("t.table:5: {message}")));
    }
}

#[test]
fn a_larger_shape_is_reached_wherever_it_stands() {
    assert_eq!(outcome("select (add:i64 a (sub 0 b)) => ADD(a, b)"), Ok(()));
}
