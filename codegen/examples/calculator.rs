//! A small language, compiled with the builder and run in the JIT.
//!
//! ```text
//! cargo run --example calculator -- 'n = 20; f = 1; while n { f = f * n; n = n - 1; } print f;'
//! ```
//!
//! A statement is `name = expression;`, `print expression;` or `while expression { statements }`. An expression has
//! 64-bit integers, names, `+ - * <` and parentheses.

#![allow(unsafe_code, reason = "it calls compiled code")]

use std::collections::HashMap;
use std::error::Error;
use std::iter::Peekable;
use std::vec::IntoIter;

use seldag::ir::{FunctionBuilder, GlobalId, IntPredicate, ModuleBuilder, Mutable, Opcode, Type, Value};
use seldag::jit::{Jit, JitOptions, Symbols};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SAMPLE: &str = "a = 0; b = 1; while a < 100 { print a; b = a + b; a = b - a; }";

/// The operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 3] = [&["<"], &["+", "-"], &["*"]];

extern "C" fn print(number: i64) {
    println!("{number}");
}

fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let word = text.find(|it: char| !it.is_alphanumeric()).unwrap_or(text.len());
        let token;
        (token, text) = text.split_at(word.max(first.len_utf8()));
        tokens.push(token);
    }
    tokens
}

/// Emits instructions as it parses.
struct Compiler<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    body: FunctionBuilder<'a>,
    variables: HashMap<&'a str, Mutable>,
    print: GlobalId,
}

impl Compiler<'_> {
    fn expect(&mut self, token: &str) -> Result<()> {
        self.tokens.next_if_eq(&token).map(drop).ok_or_else(|| format!("expected `{token}`").into())
    }

    fn statements(&mut self) -> Result<()> {
        while let Some(first) = self.tokens.next_if(|&token| token != "}") {
            if first == "while" {
                self.while_loop()?;
                continue;
            }
            if first == "print" {
                let value = self.expression(0)?;
                self.body.call(self.print, &[value]);
            } else {
                let value = self.expect("=").and_then(|()| self.expression(0))?;
                let variable = *self.variables.entry(first).or_insert_with(|| self.body.variable(value));
                self.body.set(variable, value);
            }
            self.expect(";")?;
        }
        Ok(())
    }

    fn while_loop(&mut self) -> Result<()> {
        let [test, inside, after] = [(); 3].map(|()| self.body.new_block());
        self.body.jump(test);
        self.body.switch_to(test);
        let (value, zero) = (self.expression(0)?, self.body.int(Type::I64, 0));
        let holds = self.body.icmp(IntPredicate::Ne, value, zero);
        self.body.branch(holds, inside, after);
        self.body.switch_to(inside);
        self.expect("{").and_then(|()| self.statements()).and_then(|()| self.expect("}"))?;
        self.body.jump(test);
        self.body.switch_to(after);
        Ok(())
    }

    fn expression(&mut self, level: usize) -> Result<Value> {
        let Some(operators) = OPERATORS.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1)?;
        while let Some(operator) = self.tokens.next_if(|token| operators.contains(token)) {
            let right = self.expression(level + 1)?;
            left = match operator {
                "+" => self.body.binary(Opcode::Add, left, right),
                "-" => self.body.binary(Opcode::Sub, left, right),
                "*" => self.body.binary(Opcode::Mul, left, right),
                _ => {
                    let is_less = self.body.icmp(IntPredicate::Slt, left, right);
                    self.body.cast(Opcode::ZExt, is_less, Type::I64)
                }
            };
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Value> {
        let token = self.tokens.next().ok_or("the program ends too soon")?;
        match (token.parse::<i64>(), self.variables.get(token)) {
            (Ok(number), _) => Ok(self.body.int(Type::I64, number)),
            (_, Some(&variable)) => Ok(self.body.get(variable)),
            _ if token == "(" => self.expression(0).and_then(|value| self.expect(")").map(|()| value)),
            _ => Err(format!("`{token}` is no number and no variable").into()),
        }
    }
}

fn run(source: &str, print: extern "C" fn(i64)) -> Result<()> {
    let mut module = ModuleBuilder::new();
    let print_function = module.declare_function("print", Type::VOID, &[Type::I64]);
    let main = module.declare_function("main", Type::VOID, &[]);
    let tokens = tokens(source).into_iter().peekable();
    let mut compiler = Compiler { tokens, body: module.define(main), variables: HashMap::new(), print: print_function };
    compiler.statements()?;
    if compiler.tokens.next().is_some() {
        return Err("a `}` closes nothing".into());
    }
    compiler.body.ret(None);
    compiler.body.finish()?;

    let symbols = Symbols::default().with("print", print as *const u8);
    let module = Jit::with_options(JitOptions { symbols, ..JitOptions::default() })?.add(&module.finish()?)?;
    // SAFETY: a program of this language touches no memory, and calls only `print`.
    unsafe { module.function::<fn()>("main") }?.call();
    Ok(())
}

fn main() -> Result<()> {
    run(std::env::args().nth(1).as_deref().unwrap_or(SAMPLE), print)
}

#[test]
fn the_sample_prints_fibonacci_numbers() {
    static PRINTED: std::sync::Mutex<Vec<i64>> = std::sync::Mutex::new(Vec::new());
    extern "C" fn note(number: i64) {
        PRINTED.lock().unwrap().push(number);
    }
    run(SAMPLE, note).unwrap();
    assert_eq!(*PRINTED.lock().unwrap(), [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]);
    assert_eq!(run("print x;", note).unwrap_err().to_string(), "`x` is no number and no variable");
}
