//! A query's `WHERE` clause, compiled into one loop over columns that has no branch but its own.
//!
//! ```text
//! cargo run --release --example filter
//! ```

#![allow(unsafe_code, reason = "it calls compiled code")]

use seldag::ir::{FunctionBuilder, IntPredicate, ModuleBuilder, Opcode, Type, Value};
use seldag::jit::{Function, Jit};

enum Condition {
    /// A column against a constant.
    Compare(usize, IntPredicate, i64),
    And(Box<Condition>, Box<Condition>),
    Or(Box<Condition>, Box<Condition>),
}

impl Condition {
    fn column_count(&self) -> usize {
        match self {
            Self::Compare(column, ..) => column + 1,
            Self::And(left, right) | Self::Or(left, right) => left.column_count().max(right.column_count()),
        }
    }

    fn build(&self, columns: &[Value], row: Value, body: &mut FunctionBuilder<'_>) -> Value {
        match self {
            &Self::Compare(column, predicate, constant) => {
                let address = body.element_pointer(Type::I64, columns[column], &[row]);
                let (value, constant) = (body.load(Type::I64, address), body.int(Type::I64, constant));
                body.icmp(predicate, value, constant)
            }
            Self::And(left, right) | Self::Or(left, right) => {
                let (left, right) = (left.build(columns, row, body), right.build(columns, row, body));
                body.binary(if matches!(self, Self::And(..)) { Opcode::And } else { Opcode::Or }, left, right)
            }
        }
    }
}

/// Takes the columns, the number of rows and room for as many row numbers, and gives how many it wrote.
type Kernel = unsafe fn(*const *const i64, usize, *mut usize) -> usize;

/// A compiled condition. Dropping it frees its code.
struct Filter {
    kernel: Function<Kernel>,
    column_count: usize,
}

impl Filter {
    fn compile(jit: &Jit, condition: &Condition) -> seldag::Result<Self> {
        let mut module = ModuleBuilder::new();
        let function = module.declare_function("filter", Type::I64, &[Type::PTR, Type::I64, Type::PTR]);
        let mut body = module.define(function);
        let [table, row_count, output] = [0, 1, 2].map(|index| body.parameter(index));
        let [zero, one] = [0, 1].map(|number| body.int(Type::I64, number));
        let load_column = |index| {
            let index = body.int(Type::I64, index as u64);
            let address = body.element_pointer(Type::PTR, table, &[index]);
            body.load(Type::PTR, address)
        };
        let columns: Vec<Value> = (0..condition.column_count()).map(load_column).collect();
        let (next_row, found) = (body.variable(zero), body.variable(zero));
        let [test, inside, done] = [(); 3].map(|()| body.new_block());
        body.jump(test);

        body.switch_to(test);
        let (row, count) = (body.get(next_row), body.get(found));
        let has_more = body.icmp(IntPredicate::Ult, row, row_count);
        body.branch(has_more, inside, done);

        // Every row is written, and only one that passes moves the end.
        body.switch_to(inside);
        let end = body.element_pointer(Type::I64, output, &[count]);
        body.store(row, end);
        let passes = condition.build(&columns, row, &mut body);
        let step = body.cast(Opcode::ZExt, passes, Type::I64);
        for (variable, old, step) in [(found, count, step), (next_row, row, one)] {
            let new = body.binary(Opcode::Add, old, step);
            body.set(variable, new);
        }
        body.jump(test);

        body.switch_to(done);
        body.ret(count);
        body.finish()?;
        // SAFETY: the module has no constructor, and the kernel's type is an `unsafe fn`.
        let kernel = unsafe { jit.add(&module.finish()?)?.function("filter") }?;
        Ok(Self { kernel, column_count: columns.len() })
    }

    /// The numbers of the rows that pass.
    fn apply(&self, columns: &[Vec<i64>]) -> Vec<usize> {
        let columns = &columns[..self.column_count];
        let pointers: Vec<_> = columns.iter().map(|column| column.as_ptr()).collect();
        let mut rows = vec![0; columns.iter().map(Vec::len).min().unwrap_or(0)];
        // SAFETY: each column that the kernel reads, and the output, has at least so many rows.
        let count = unsafe { self.kernel.call(pointers.as_ptr(), rows.len(), rows.as_mut_ptr()) };
        rows.truncate(count);
        rows
    }
}

fn main() -> seldag::Result<()> {
    let columns = [37, 101].map(|step| (0..1_000_000).map(|row| row * step % 1000).collect::<Vec<i64>>());
    let compare = |column, predicate, constant| Box::new(Condition::Compare(column, predicate, constant));
    let either = Condition::Or(compare(1, IntPredicate::Eq, 7), compare(1, IntPredicate::Sge, 990));
    let condition = Condition::And(compare(0, IntPredicate::Slt, 500), Box::new(either));

    let rows = Filter::compile(&Jit::new()?, &condition)?.apply(&columns);
    let expected = (0..columns[0].len()).filter(|&row| columns[0][row] < 500 && matches!(columns[1][row], 7 | 990..));
    assert!(rows.iter().copied().eq(expected));
    println!("price < 500 AND (quantity = 7 OR quantity >= 990): {} of {} rows", rows.len(), columns[0].len());
    Ok(())
}

#[test]
fn the_filter_agrees_with_rust() -> seldag::Result<()> {
    main()
}
