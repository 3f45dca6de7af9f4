//! Writes a program that does each vector operation twice: on vectors, and on each lane as a scalar.

use std::collections::BTreeSet;
use std::fmt::Write;

const INTEGERS: [&str; 4] = ["i8", "i16", "i32", "i64"];
const FLOATS: [&str; 2] = ["float", "double"];

/// What the driver fills the inputs with.
#[derive(Clone, Copy)]
enum Inputs {
    Bits,
    Floats,
    /// Floats among which are NaN and the infinities.
    OddFloats,
}

#[derive(Default)]
struct Program {
    functions: String,
    declarations: BTreeSet<String>,
    /// For each case: its name, its inputs and the size of their lanes.
    cases: Vec<(String, Inputs, usize)>,
}

fn bits(lane: &str) -> usize {
    match lane {
        "float" => 32,
        "double" => 64,
        _ => lane[1..].parse().unwrap(),
    }
}

/// `template` for so many lanes, or for scalars. `[i8]` is a type, `[i8 3]` a constant and `[.i8]` an intrinsic's suffix.
fn instantiate(template: &str, lanes: Option<usize>) -> String {
    let mut parts = template.split('[');
    let mut text = parts.next().unwrap().to_owned();
    for (inside, rest) in parts.map(|part| part.split_once(']').unwrap()) {
        let suffix = inside
            .strip_prefix('.')
            .map(|lane| if lane.starts_with('i') { lane.into() } else { format!("f{}", bits(lane)) });
        text += &match (suffix, inside.split_once(' '), lanes) {
            (Some(suffix), _, Some(lanes)) => format!(".v{lanes}{suffix}"),
            (Some(suffix), _, None) => format!(".{suffix}"),
            (_, Some(_), Some(_)) => format!("splat ({inside})"),
            (_, Some((_, value)), None) => value.into(),
            (_, None, Some(lanes)) => format!("<{lanes} x {inside}>"),
            (_, None, None) => inside.into(),
        };
        text += rest;
    }
    text
}

/// A register's worth of lanes, two registers' worth, half of one, and an odd number.
fn lane_counts(lane: &str) -> [usize; 4] {
    [128 / bits(lane), 256 / bits(lane), 64 / bits(lane), 3]
}

impl Program {
    /// `vector` and `scalar` read `%pa`, `%pb` and `%pc`, and write `%pr`.
    fn case(&mut self, name: String, inputs: Inputs, lane: &str, vector: &str, scalar: &str) {
        for (prefix, body) in [("vector", vector), ("scalar", scalar)] {
            let number = self.cases.len();
            writeln!(self.functions, "define void @{prefix}{number}(ptr %pa, ptr %pb, ptr %pc, ptr %pr) {{ ; {name}")
                .unwrap();
            writeln!(self.functions, "entry:\n{}\nret void\n}}", body.replace("; ", "\n")).unwrap();
        }
        self.cases.push((name, inputs, bits(lane) / 8));
    }

    /// `template` makes `%r` of `%a`, `%b` and `%c`.
    fn lanewise(&mut self, inputs: Inputs, (from, to): (&str, &str), template: &str) {
        let loads =
            |at: &str| ["a", "b", "c"].map(|it| format!("%{it} = load [{from}], ptr %{at}{it}, align 1; ")).concat();
        let places = [("a", from), ("b", from), ("c", from), ("r", to)];
        let places = places.map(|(it, lane)| format!("%q{it} = getelementptr {lane}, ptr %p{it}, i32 %i; ")).concat();
        for lanes in lane_counts(if bits(to) > bits(from) { to } else { from })
            .into_iter()
            .chain([13, 16])
            .collect::<BTreeSet<_>>()
        {
            let vector = format!("{}{template}; store [{to}] %r, ptr %pr, align 1", loads("p"));
            let lane = instantiate(&format!("{places}{}{template}; store [{to}] %r, ptr %qr", loads("q")), None);
            let scalar = format!(
                "br label %loop; loop:; %i = phi i32 [0, %entry], [%j, %loop]; {lane}; %j = add i32 %i, 1; \
                 %more = icmp ult i32 %j, {lanes}; br i1 %more, label %loop, label %end; end:"
            );
            self.case(instantiate(template, Some(lanes)), inputs, from, &instantiate(&vector, Some(lanes)), &scalar);
            for declaration in template.split("; ").filter_map(|line| line.split_once("= call ")).map(|it| it.1) {
                let (head, arguments) = declaration.trim_end_matches(')').split_once('(').unwrap();
                let types: Vec<_> = arguments.split(", ").map(|it| it.split(' ').next().unwrap()).collect();
                let declaration = format!("declare {head}({})\n", types.join(", "));
                self.declarations.extend([Some(lanes), None].map(|lanes| instantiate(&declaration, lanes)));
            }
        }
    }

    fn integer_arithmetic(&mut self, t: &str) {
        let top = bits(t) - 1;
        let mut add = |template: String| self.lanewise(Inputs::Bits, (t, t), &template);
        for op in ["add", "sub", "mul", "and", "or", "xor"] {
            add(format!("%r = {op} [{t}] %a, %b"));
        }
        for op in ["mul", "udiv", "sdiv", "urem"] {
            add(format!("%r = {op} [{t}] %a, [{t} 7]"));
        }
        add(format!("%n = xor [{t}] %a, [{t} -1]; %r = and [{t}] %n, %b"));
        add(format!("%x = and [{t}] %a, [{t} 127]; %y = lshr [{t}] %b, [{t} {}]; %r = mul [{t}] %x, %y", top / 2 + 2));
        for op in ["shl", "lshr", "ashr"] {
            [1, 3, top].map(|count| format!("%r = {op} [{t}] %a, [{t} {count}]")).into_iter().for_each(&mut add);
            add(format!("%n = and [{t}] %b, [{t} {top}]; %r = {op} [{t}] %a, %n"));
        }
        for op in ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"] {
            add(format!("%r = call [{t}] @llvm.{op}[.{t}]([{t}] %a, [{t}] %b)"));
        }
        for (op, more) in
            [("abs", ", i1 false"), ("ctlz", ", i1 false"), ("cttz", ", i1 false"), ("ctpop", ""), ("bitreverse", "")]
        {
            add(format!("%r = call [{t}] @llvm.{op}[.{t}]([{t}] %a{more})"));
        }
        if t != "i8" {
            add(format!("%r = call [{t}] @llvm.bswap[.{t}]([{t}] %a)"));
        }
        add(format!("%r = call [{t}] @llvm.fshl[.{t}]([{t}] %a, [{t}] %b, [{t}] %c)"));
        add(format!("%r = call [{t}] @llvm.fshr[.{t}]([{t}] %a, [{t}] %a, [{t}] [{t} 3])"));
        for condition in ["eq", "ne", "sgt", "sge", "slt", "sle", "ugt", "uge", "ult", "ule"] {
            add(format!("%m = icmp {condition} [{t}] %a, %b; %r = select [i1] %m, [{t}] %c, [{t}] %a"));
        }
        for other in INTEGERS {
            let ops: &[_] = if bits(other) > bits(t) { &["zext", "sext"] } else { &["trunc"] };
            for op in ops.iter().filter(|_| other != t) {
                self.lanewise(Inputs::Bits, (t, other), &format!("%r = {op} [{t}] %a to [{other}]"));
            }
            for op in ["zext", "sext"] {
                self.lanewise(
                    Inputs::Bits,
                    (t, other),
                    &format!("%m = icmp slt [{t}] %a, %b; %r = {op} [i1] %m to [{other}]"),
                );
            }
        }
    }

    fn float_arithmetic(&mut self, t: &str) {
        let mut add = |template: String| self.lanewise(Inputs::Floats, (t, t), &template);
        for op in ["fadd", "fsub", "fmul", "fdiv"] {
            add(format!("%r = {op} [{t}] %a, %b"));
        }
        add(format!("%r = fneg [{t}] %a"));
        add(format!("%x = call [{t}] @llvm.fabs[.{t}]([{t}] %a); %r = call [{t}] @llvm.sqrt[.{t}]([{t}] %x)"));
        for op in ["floor", "ceil", "trunc", "rint", "round"] {
            add(format!("%r = call [{t}] @llvm.{op}[.{t}]([{t}] %a)"));
        }
        for op in ["fma", "fmuladd"] {
            add(format!("%n = fneg [{t}] %a; %r = call [{t}] @llvm.{op}[.{t}]([{t}] %n, [{t}] %b, [{t}] %c)"));
        }
        let mut add = |template: String| self.lanewise(Inputs::OddFloats, (t, t), &template);
        for op in ["copysign", "minnum", "maxnum", "minimum", "maximum"] {
            add(format!("%r = call [{t}] @llvm.{op}[.{t}]([{t}] %a, [{t}] %b)"));
        }
        for condition in
            ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une"]
        {
            add(format!("%m = fcmp {condition} [{t}] %a, %b; %r = select [i1] %m, [{t}] %a, [{t}] %b"));
        }
        let (op, other) = if t == "float" { ("fpext", "double") } else { ("fptrunc", "float") };
        self.lanewise(Inputs::Floats, (t, other), &format!("%r = {op} [{t}] %a to [{other}]"));
        for integer in INTEGERS {
            for op in ["sitofp", "uitofp"] {
                self.lanewise(Inputs::Bits, (integer, t), &format!("%r = {op} [{integer}] %a to [{t}]"));
            }
            // The driver's floats are less than 128 from zero.
            let scale = 2f64.powi(bits(integer) as i32 - 8).to_bits();
            let scaled = format!("%x = fmul [{t}] %a, [{t} 0x{scale:X}]");
            self.lanewise(Inputs::Floats, (t, integer), &format!("{scaled}; %r = fptosi [{t}] %x to [{integer}]"));
            let doubled = format!("%y = call [{t}] @llvm.fabs[.{t}]([{t}] %x); %z = fadd [{t}] %y, %y");
            self.lanewise(
                Inputs::Floats,
                (t, integer),
                &format!("{scaled}; {doubled}; %r = fptoui [{t}] %z to [{integer}]"),
            );
        }
    }

    /// `operation` makes `%r`, whose lanes are those that `sources` names among the lanes of `%a` and then of `%b`.
    fn moves(&mut self, t: &str, lanes: usize, operation: &str, sources: &[usize]) {
        let count = sources.len();
        let vector = format!(
            "%a = load <{lanes} x {t}>, ptr %pa, align 1; %b = load <{lanes} x {t}>, ptr %pb, align 1; {operation}; \
             store <{count} x {t}> %r, ptr %pr, align 1"
        );
        let copy = |(at, &source): (usize, &usize)| {
            let (from, lane) = (["a", "b"][source / lanes], source % lanes);
            format!(
                "%s{at} = getelementptr {t}, ptr %p{from}, i32 {lane}; %x{at} = load {t}, ptr %s{at}; \
                 %d{at} = getelementptr {t}, ptr %pr, i32 {at}; store {t} %x{at}, ptr %d{at}; "
            )
        };
        let inputs = if t.starts_with('i') { Inputs::Bits } else { Inputs::Floats };
        self.case(operation.into(), inputs, t, &vector, &sources.iter().enumerate().map(copy).collect::<String>());
    }

    fn shuffles(&mut self, t: &str, n: usize) {
        let half = (128 / bits(t)).min(n);
        let mut masks: BTreeSet<Vec<usize>> = BTreeSet::new();
        for count in [n, n / 2, 2 * n].into_iter().filter(|count| count * bits(t) <= 512) {
            let mut add = |source: &dyn Fn(usize) -> usize| {
                masks.extend([n, 2 * n].map(|limit| (0..count).map(|it| source(it) % limit).collect()))
            };
            for k in [0, 1, n / 2, n - 1] {
                add(&|_| k);
                add(&|lane| lane + k);
                add(&|lane| lane ^ k);
                add(&|lane| 2 * lane + k);
                add(&|lane| lane / 2 + k + lane % 2 * n);
                add(&|lane| lane + usize::from(lane & k != 0) * n);
                add(&|lane| lane / half * half + lane % half / 2 + k % half + lane % 2 * n);
                add(&|lane| lane / half * half + (lane + k) % half + (lane % half + k) / half * n);
                add(&|lane| ((lane + k) * 0x9e37_79b9) >> 13);
            }
        }
        for mask in masks {
            let list: Vec<_> = mask.iter().map(|source| format!("i32 {source}")).collect();
            let operation = format!(
                "%r = shufflevector <{n} x {t}> %a, <{n} x {t}> %b, <{} x i32> <{}>",
                mask.len(),
                list.join(", ")
            );
            self.moves(t, n, &operation, &mask);
        }
        for (from, to) in [(0, 0), (n - 1, 1), (1, n - 1), (n / 2, n / 2)] {
            let operation = format!(
                "%x = extractelement <{n} x {t}> %b, i32 {from}; %r = insertelement <{n} x {t}> %a, {t} %x, i32 {to}"
            );
            self.moves(t, n, &operation, &Vec::from_iter((0..n).map(|lane| if lane == to { n + from } else { lane })));
        }
        let first = format!("%x = load {t}, ptr %pb; %v = insertelement <{n} x {t}> poison, {t} %x, i32 0");
        self.moves(
            t,
            n,
            &format!("{first}; %r = shufflevector <{n} x {t}> %v, <{n} x {t}> poison, <{n} x i32> zeroinitializer"),
            &vec![n; n],
        );
    }

    fn reductions(&mut self, t: &str, n: usize) {
        let load = format!("%a = load <{n} x {t}>, ptr %pa, align 1");
        let lane = |at| format!("%s{at} = getelementptr {t}, ptr %pa, i32 {at}; %x{at} = load {t}, ptr %s{at}; ");
        for (op, identity) in [("add", 0), ("mul", 1), ("xor", 0), ("and", -1)] {
            let function = format!("{t} @llvm.vector.reduce.{op}.v{n}{t}(<{n} x {t}>");
            self.declarations.insert(format!("declare {function})\n"));
            let steps: String =
                (0..n).map(|at| format!("{}%r{} = {op} {t} %r{at}, %x{at}; ", lane(at), at + 1)).collect();
            let scalar = format!("%r0 = add {t} {identity}, 0; {steps}store {t} %r{n}, ptr %pr");
            self.case(
                format!("{function})"),
                Inputs::Bits,
                t,
                &format!("{load}; %r = call {function} %a); store {t} %r, ptr %pr"),
                &scalar,
            );
        }
        let signs = format!(
            "%m = icmp slt <{n} x {t}> %a, zeroinitializer; %k = bitcast <{n} x i1> %m to i{n}; %r = zext i{n} %k to i64"
        );
        let step = |at| {
            let bit = format!("%m{at} = icmp slt {t} %x{at}, 0; %k{at} = select i1 %m{at}, i64 {}, i64 0", 1u64 << at);
            format!("{}{bit}; %r{} = or i64 %r{at}, %k{at}; ", lane(at), at + 1)
        };
        let scalar = format!("%r0 = add i64 0, 0; {}store i64 %r{n}, ptr %pr", (0..n).map(step).collect::<String>());
        self.case(signs.clone(), Inputs::Bits, t, &format!("{load}; {signs}; store i64 %r, ptr %pr"), &scalar);
    }
}

/// The IR of all cases, with the table `@cases` that the driver reads.
pub fn program() -> String {
    let mut program = Program::default();
    INTEGERS.into_iter().for_each(|lane| program.integer_arithmetic(lane));
    FLOATS.into_iter().for_each(|lane| program.float_arithmetic(lane));
    for lane in INTEGERS.into_iter().chain(FLOATS) {
        for lanes in lane_counts(lane).into_iter().filter(|&lanes| lanes > 1) {
            program.shuffles(lane, lanes);
            if lane.starts_with('i') {
                program.reductions(lane, lanes);
            }
        }
    }
    let Program { mut functions, declarations, cases } = program;
    let mut rows = Vec::new();
    for (number, (name, inputs, size)) in cases.iter().enumerate() {
        writeln!(functions, "@name{number} = private constant [{} x i8] c\"{name}\\00\"", name.len() + 1).unwrap();
        rows.push(format!(
            "%case {{ ptr @name{number}, ptr @vector{number}, ptr @scalar{number}, i32 {}, i32 {size} }}",
            *inputs as u8
        ));
    }
    let (declarations, count) = (String::from_iter(declarations), rows.len() + 1);
    format!(
        "%case = type {{ ptr, ptr, ptr, i32, i32 }}\n{functions}{declarations}\
         @cases = constant [{count} x %case] [{}, %case zeroinitializer]\n",
        rows.join(",\n")
    )
}
