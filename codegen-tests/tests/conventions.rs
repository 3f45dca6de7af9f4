//! Calls between seldag's code and GCC's, in both directions, with generated signatures. `SEEDS=first..end` chooses them.

use fastrand::Rng;
use seldag::Emit;
use seldag_tests::{Platform, TARGETS, seeds, shell};

/// The types that default promotions leave alone come first.
const SCALARS: [&str; 13] = [
    "int",
    "long",
    "double",
    "long double",
    "__int128",
    "unsigned",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "float",
    "_Bool",
    "_Complex double",
];
const VARIADIC_SCALARS: usize = 6;
const VECTORS: [(&str, usize); 3] = [("four_floats", 4), ("two_longs", 2), ("eight_shorts", 8)];

const PRELUDE: &str = "#include <stdarg.h>
typedef float four_floats __attribute__((vector_size(16)));
typedef long two_longs __attribute__((vector_size(16)));
typedef short eight_shorts __attribute__((vector_size(16)));
extern int failed;
";

/// A C type, with the suffix that names each number in a value of it.
struct Type {
    name: String,
    leaves: Vec<String>,
}

/// The declarations that both sides see, the callees, and the body of the caller.
#[derive(Default)]
struct Program {
    shared: String,
    callees: String,
    calls: String,
}

impl Program {
    fn draw_type(&mut self, random: &mut Rng, depth: u32, is_unnamed: bool) -> Type {
        match random.u8(..8) {
            0..3 if depth < 2 => {
                let (mut members, mut leaves, seed, is_uniform) =
                    (String::new(), Vec::new(), random.u64(..), random.bool());
                for index in 0..random.usize(1..5) {
                    let member = self.draw_type(
                        &mut Rng::with_seed(if is_uniform { seed } else { random.u64(..) }),
                        depth + 1,
                        false,
                    );
                    members += &format!("{} m{index}; ", member.name);
                    leaves.extend(member.leaves.iter().map(|leaf| format!(".m{index}{leaf}")));
                }
                let name = format!("struct s{}", self.shared.len());
                self.shared += &format!("{name} {{ {members}}};\n");
                Type { name, leaves }
            }
            3 => {
                let (name, lanes) = VECTORS[random.usize(..VECTORS.len())];
                Type { name: name.into(), leaves: (0..lanes).map(|lane| format!("[{lane}]")).collect() }
            }
            _ => Type {
                name: SCALARS[random.usize(..if is_unnamed { VARIADIC_SCALARS } else { SCALARS.len() })].into(),
                leaves: vec![String::new()],
            },
        }
    }

    fn add_function(&mut self, seed: u64) {
        let random = &mut Rng::with_seed(seed);
        let (count, is_variadic) = (random.usize(1..16), random.u8(..4) == 0);
        let named = if is_variadic { random.usize(1..=count) } else { count };
        // The result is the last of the values.
        let types: Vec<_> = (0..=count)
            .map(|index| self.draw_type(random, 0, is_variadic && (named - 1..count).contains(&index)))
            .collect();
        let leaves = |index: usize| {
            types[index]
                .leaves
                .iter()
                .zip(1..)
                .map(move |(leaf, number)| (format!("a{index}{leaf}"), (index as i32 * 7 + number) * 37 - 500))
        };
        let fill = |index: usize| {
            format!("{} a{index}; ", types[index].name)
                + &leaves(index).map(|(leaf, value)| format!("{leaf} = {value}; ")).collect::<String>()
        };
        let check = |index| {
            leaves(index)
                .map(|(leaf, value)| format!("if ({leaf} != (typeof({leaf})){value}) failed = {seed} + 1; "))
                .collect::<String>()
        };
        let list = |items: &mut dyn Iterator<Item = String>| items.collect::<Vec<_>>().join(", ");
        let parameters = list(
            &mut (0..named)
                .map(|index| format!("{} a{index}", types[index].name))
                .chain(is_variadic.then(|| "...".into())),
        );
        let header = format!("{} f{seed}({parameters})", types[count].name);
        let start = if is_variadic { format!("va_list rest; va_start(rest, a{}); ", named - 1) } else { String::new() };
        let unnamed: String =
            (named..count).map(|index| format!("{0} a{index} = va_arg(rest, {0}); ", types[index].name)).collect();
        self.shared += &format!("{header};\n");
        self.callees += &format!(
            "{header} {{ {start}{unnamed}{}{}return a{count}; }}\n",
            (0..count).map(check).collect::<String>(),
            fill(count)
        );
        let (filled, arguments) =
            ((0..count).map(fill).collect::<String>(), list(&mut (0..count).map(|index| format!("a{index}"))));
        self.calls +=
            &format!("{{ {filled}{} a{count} = f{seed}({arguments}); {}}}\n", types[count].name, check(count));
    }
}

#[test]
#[ignore = "needs Clang 22, GCC for both targets, and QEMU"]
fn arguments_and_results_arrive_in_both_directions() {
    let (mut program, folder) = (Program::default(), tempfile::tempdir().unwrap());
    seeds(0..150).into_iter().for_each(|seed| program.add_function(seed));
    let Program { shared, callees, calls } = program;
    let main =
        format!("int failed, printf(const char *, ...);\nint main(void) {{\n{calls}printf(\"%d\", failed - 1); }}\n");
    for (name, text) in [("callee.c", callees), ("caller.c", main)] {
        std::fs::write(folder.path().join(name), format!("{PRELUDE}{shared}{text}")).unwrap();
    }
    for (target, [ours, theirs]) in
        TARGETS.into_iter().flat_map(|target| [(target, ["callee.c", "caller.c"]), (target, ["caller.c", "callee.c"])])
    {
        let platform = Platform::baseline(target);
        let module = shell(
            folder.path(),
            &format!("clang-22 --target={target}-linux-gnu -O1 -fPIE -w -S -emit-llvm {ours} -o -"),
        )
        .unwrap();
        std::fs::write(folder.path().join("ours.o"), platform.compile(&module, Emit::Object).unwrap()).unwrap();
        let failed = platform.link_and_run(folder.path(), &format!("-w -O0 {theirs} ours.o")).unwrap();
        assert_eq!(failed, "-1", "the seed of a function that goes wrong on {target} when seldag compiles {ours}");
    }
}
