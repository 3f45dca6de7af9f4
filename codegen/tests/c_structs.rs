//! Structs by value, in both directions between built functions and a C compiler's.

use std::fmt::Write;
use std::process::Command;

use seldag::ir::{FloatFormat, ModuleBuilder, Type};
use seldag::{CSignature, CType, Emit, Machine, Options};

/// A type in both languages.
#[derive(Clone)]
struct Shape {
    ty: Type,
    name: String,
    /// What follows a variable's name to reach each of its numbers.
    numbers: Vec<String>,
}

/// A module and a C program that call one another.
struct Pair {
    machine: Machine,
    module: ModuleBuilder,
    program: String,
    random: fastrand::Rng,
    scalars: Vec<Shape>,
}

impl Pair {
    fn new(target: &str) -> Self {
        let long_double = Type::float(if target == "x86_64" { FloatFormat::X87 } else { FloatFormat::Quad });
        let [two, four] = [2, 4].map(|lanes| Type::vector(lanes, Type::F32).unwrap());
        let scalars = [
            (Type::F32, "float"),
            (Type::F64, "double"),
            (Type::I64, "long"),
            (Type::I32, "int"),
            (Type::I8, "int8_t"),
            (Type::I16, "short"),
            (two, "float2"),
            (four, "float4"),
            (long_double, "long double"),
            (Type::I128, "__int128"),
        ];
        let scalars = scalars.map(|(ty, name)| {
            let lanes = ty.lanes().map(|lanes| (0..lanes).map(|lane| format!("[{lane}]")).collect());
            Shape { ty, name: name.into(), numbers: lanes.unwrap_or(vec![String::new()]) }
        });
        let program = "#include <assert.h>\n#include <stdarg.h>\n#include <stdint.h>
            typedef float float2 __attribute__((vector_size(8))), float4 __attribute__((vector_size(16)));\n";
        let (machine, random) = (Machine::new(target, None).unwrap(), fastrand::Rng::with_seed(1));
        Self { machine, module: ModuleBuilder::new(), program: program.into(), random, scalars: scalars.into() }
    }

    /// One of the first `choices` scalars, or a struct of those.
    fn shape(&mut self, depth: u32, choices: usize) -> Shape {
        if depth == 0 {
            return self.scalars[self.random.usize(..choices)].clone();
        }
        let (mut fields, mut members, mut numbers) = (Vec::new(), String::new(), Vec::new());
        for index in 0..[0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4][self.random.usize(..11)] {
            let depth = if self.random.u8(..6) == 0 { depth - 1 } else { 0 };
            let (field, length) = (self.shape(depth, choices), [1, 1, 1, 1, 1, 2, 3][self.random.usize(..7)]);
            fields.push(self.module.array_type(length, field.ty));
            write!(members, "{} m{index}[{length}]; ", field.name).unwrap();
            for element in 0..length {
                numbers.extend(field.numbers.iter().map(|rest| format!(".m{index}[{element}]{rest}")));
            }
        }
        // GCC and clang differ over packed structs that hold vectors or types of 16 bytes.
        let (name, is_packed) = (format!("s{}", self.program.len()), choices <= 6 && self.random.u8(..8) == 0);
        let packed = if is_packed { "__attribute__((packed))" } else { "" };
        writeln!(self.program, "typedef struct {packed} {{ {members}}} {name};").unwrap();
        Shape { ty: self.module.struct_type(&fields, is_packed), name, numbers }
    }

    /// `test{index}` passes values to `relay{index}`, which passes them on to C in reverse order, and returns its result.
    fn add_test(&mut self, index: usize) {
        let is_variadic = index.is_multiple_of(5);
        let shapes: Vec<_> = (0..self.random.usize(3..14))
            .map(|place| {
                let choices = [1, 2, 4, 6, 6, 9, 10][self.random.usize(..7)];
                match place == 0 || self.random.bool() {
                    true => self.shape(2, choices),
                    // C would widen the others for `...`.
                    false => self.scalars[self.random.usize(if is_variadic { 1..4 } else { 0..9 })].clone(),
                }
            })
            .collect();
        self.add_relay(index, &shapes, is_variadic);
        let each = |form: &dyn Fn(String, i32) -> String, places: std::ops::Range<usize>| -> String {
            let numbers = places.flat_map(|place| shapes[place].numbers.iter().map(move |it| (place, it)));
            let value =
                |place, rest: &str| -1 - rest.bytes().fold(place as i32, |sum, it| (sum * 7 + i32::from(it)) % 127);
            numbers.map(|(place, rest)| form(format!("v{place}{rest}"), value(place, rest))).collect()
        };
        let set = |places| each(&|number, value| format!("{number} = {value}; "), places);
        let check = |places| each(&|number, value| format!("assert({number} == {value}); "), places);
        let (result, all) = (&shapes[0].name, 1..shapes.len());
        let declared: Vec<_> = all.clone().map(|place| format!("{} v{place}", shapes[place].name)).collect();
        let mut reversed: Vec<_> = declared.iter().rev().cloned().collect();
        let mut fetch = String::new();
        if is_variadic {
            fetch = format!("va_list list; va_start(list, v{}); ", shapes.len() - 1);
            for (variable, shape) in reversed.drain(1..).zip(shapes.iter().rev().skip(1)) {
                write!(fetch, "{variable} = va_arg(list, {}); ", shape.name).unwrap();
            }
            reversed.push("...".into());
        }
        let arguments: Vec<_> = all.clone().map(|place| format!("v{place}")).collect();
        writeln!(
            self.program,
            "{result} end{index}({}) {{ {fetch}{} {result} v0; {} return v0; }}
            {result} relay{index}({}), back{index};
            void test{index}(void) {{ {}; {} {{ {result} v0 = relay{index}({}); {} }} {result} v0 = back{index}; {} }}",
            reversed.join(", "),
            check(all.clone()),
            set(0..1),
            declared.join(", "),
            declared.join("; "),
            set(all),
            arguments.join(", "),
            check(0..1),
            check(0..1),
        )
        .unwrap();
    }

    fn add_relay(&mut self, index: usize, shapes: &[Shape], is_variadic: bool) {
        let (module, result) = (&mut self.module, shapes[0].ty);
        let mut types: Vec<_> = shapes[1..].iter().map(|shape| CType::Signed(shape.ty)).collect();
        let own = CSignature::new(self.machine, module, result.into(), &types).unwrap();
        types.reverse();
        let other = CSignature::new(self.machine, module, result.into(), &types).unwrap();
        let other = if is_variadic { other.variadic(1) } else { other };
        let (relay, end) =
            (own.declare(module, &format!("relay{index}")), other.declare(module, &format!("end{index}")));
        // The result also goes through memory, lest two mistakes cancel out.
        let back = module.declare_variable(&format!("back{index}"), result, false);
        let mut body = module.define(relay);
        let mut arguments = own.parameters(&mut body);
        arguments.reverse();
        let address = other.call(&mut body, end.into(), &arguments);
        let value = body.load(result, address);
        body.store(value, back.into());
        own.ret(&mut body, address);
        body.finish().unwrap();
    }
}

#[test]
#[ignore = "needs clang-22, GCC for both targets, and QEMU"]
fn random_signatures_agree_with_gcc_and_clang() {
    const TESTS: usize = 150;
    for target in ["x86_64", "aarch64"] {
        let (mut pair, folder) = (Pair::new(target), tempfile::tempdir().unwrap());
        (0..TESTS).for_each(|index| pair.add_test(index));
        let calls: String = (0..TESTS).map(|index| format!("test{index}(); ")).collect();
        std::fs::write(folder.path().join("main.c"), format!("{}int main(void) {{ {calls}}}", pair.program)).unwrap();
        let options = Options { target: Some(target.into()), ..Options::default() };
        let object = seldag::compile(&pair.module.finish().unwrap(), Emit::Object, &options).unwrap();
        std::fs::write(folder.path().join("module.o"), object.bytes).unwrap();
        for compiler in [format!("{target}-linux-gnu-gcc"), format!("clang-22 --target={target}-linux-gnu")] {
            let line = format!("{compiler} -w main.c module.o && qemu-{target} -L /usr/{target}-linux-gnu a.out");
            let output = Command::new("sh").args(["-c", &line]).current_dir(&folder).output().unwrap();
            assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
}
