//! From the names of a target and a CPU to the tables that compile for them.

use seldag_ir::{Error, Module, Result};
use seldag_isel::Target;
use seldag_machine::Features;
use target_lexicon::{Architecture, BinaryFormat, Environment, OperatingSystem, Triple};

use crate::format::Format;

const ARCHITECTURES: &str = "the targets are `x86_64` and `aarch64`";

/// What code is compiled for.
#[derive(Clone, Copy)]
pub struct Machine {
    pub(crate) architecture: Architecture,
    pub(crate) target: &'static dyn Target,
    pub(crate) format: &'static Format,
    pub(crate) features: Features,
}

fn parse_triple(text: &str) -> Result<Triple> {
    let spelled = match text {
        "x86-64" | "amd64" => "x86_64",
        _ => text,
    };
    // The vendor means nothing to a back end, and distributions invent their own.
    let without_vendor =
        || Some(format!("{}-unknown-linux{}", spelled.split_once('-')?.0, spelled.split_once("-linux")?.1));
    let triple = without_vendor().as_deref().unwrap_or(spelled).parse();
    triple.map_err(|_| Error::new(format!("`{text}` is not a known architecture or triple; {ARCHITECTURES}")))
}

/// llvmlite says `unknown-unknown-unknown` where others say nothing.
fn own_triple(module: &Module) -> Option<&str> {
    module.triple().filter(|triple| !triple.is_empty() && !triple.split('-').all(|part| part == "unknown"))
}

/// Whether the CPU that runs this has a feature, named as in `target-features`.
fn host_has(feature: &str) -> bool {
    #[cfg(target_arch = "x86_64")]
    use std::arch::is_x86_feature_detected as has;
    #[cfg(target_arch = "x86_64")]
    #[rustfmt::skip]
    let known = [
        ("sse3", has!("sse3")), ("ssse3", has!("ssse3")), ("sse4.1", has!("sse4.1")), ("sse4.2", has!("sse4.2")),
        ("avx", has!("avx")), ("avx2", has!("avx2")), ("fma", has!("fma")), ("f16c", has!("f16c")),
        ("crc32", has!("sse4.2")), ("popcnt", has!("popcnt")), ("lzcnt", has!("lzcnt")), ("bmi", has!("bmi1")),
        ("bmi2", has!("bmi2")), ("movbe", has!("movbe")), ("cx16", has!("cmpxchg16b")), ("aes", has!("aes")),
        ("pclmul", has!("pclmulqdq")), ("sha", has!("sha")),
    ];
    #[cfg(target_arch = "aarch64")]
    use std::arch::is_aarch64_feature_detected as has;
    #[cfg(target_arch = "aarch64")]
    let known = [
        ("crc", has!("crc")),
        ("aes", has!("aes")),
        ("lse", has!("lse")),
        ("rcpc", has!("rcpc")),
        ("sha2", has!("sha2")),
        ("rdm", has!("rdm")),
        ("dotprod", has!("dotprod")),
    ];
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let known = [];
    known.contains(&(feature, true))
}

impl Machine {
    /// Finds a target by its architecture or triple, and one of its CPUs. The default CPU is the oldest, and `native` is the one
    /// that runs this.
    pub fn new(target: &str, cpu: Option<&str>) -> Result<Self> {
        let triple = parse_triple(target)?;
        let architecture = triple.architecture;
        let (Some(tables), Some(format)) = (seldag_targets::find(architecture), Format::of(architecture)) else {
            return Err(Error::new(format!("the architecture `{architecture}` is not supported; {ARCHITECTURES}")));
        };
        let is_elf = matches!(triple.binary_format, BinaryFormat::Elf | BinaryFormat::Unknown);
        let problem = match (triple.operating_system, triple.environment) {
            (_, Environment::Gnux32 | Environment::GnuIlp32) => Some("pointers of 32 bits are".to_owned()),
            (OperatingSystem::Linux | OperatingSystem::Unknown | OperatingSystem::None_, _) if is_elf => None,
            (system, _) => Some(format!("the operating system `{system}` is")),
        };
        if let Some(problem) = problem {
            return Err(Error::new(format!("{problem} not supported; make the IR for `{architecture}-linux-gnu`")));
        }
        let unknown = |cpu| Error::new(format!("`{cpu}` is not a known CPU for `{architecture}`"));
        let features = match cpu {
            None => tables.tables().cpus[0].1,
            Some("native") if architecture == Triple::host().architecture => {
                let present = tables.tables().features.iter().filter(|(name, _)| host_has(name));
                Features(present.fold(tables.tables().cpus[0].1.0, |all, (_, implied)| all | implied.0))
            }
            Some(cpu) => tables.cpu(cpu).ok_or_else(|| unknown(cpu))?,
        };
        Ok(Self { architecture, target: tables, format, features })
    }

    /// The machine that `target` names, or else the module, or else the host.
    pub(crate) fn for_module(module: &Module, target: Option<&str>, cpu: Option<&str>) -> Result<Self> {
        check_flags(module)?;
        let (host, own) = (Triple::host().architecture.to_string(), own_triple(module));
        let machine = Self::new(target.or(own).unwrap_or(&host), cpu)?;
        machine.check_module(module).map(|()| machine)
    }

    /// A front end has already applied its target's rules for passing structs and variadic arguments.
    pub(crate) fn check_module(&self, module: &Module) -> Result<()> {
        match own_triple(module) {
            Some(own) if Self::new(own, None)?.architecture != self.architecture => Err(Error::new(format!(
                "the module was made for `{own}`, not for `{}`; make it anew, or remove its `target` lines",
                self.architecture
            ))),
            _ => Ok(()),
        }
    }
}

/// Module flags that change all code and cannot be honoured, each with the greatest value that changes nothing.
const REFUSED_FLAGS: [(&str, u64); 7] = [
    ("Code Model", 1),
    ("branch-protection-pauth-lr", 0),
    ("function_return_thunk_extern", 0),
    ("indirect_branch_cs_prefix", 0),
    ("kcfi", 0),
    ("override-stack-alignment", 0),
    ("sign-return-address-with-bkey", 0),
];

fn check_flags(module: &Module) -> Result<()> {
    let is_refused = |key: &[u8], value| {
        let harmless = REFUSED_FLAGS.iter().find(|flag| flag.0.as_bytes() == key).map(|flag| flag.1);
        key.starts_with(b"stack-protector-guard") || harmless.is_some_and(|it| module.metadata_int(value) > Some(it))
    };
    match module.flags().find(|(key, value)| is_refused(key, *value)) {
        Some((key, value)) => {
            Err(module.metadata_error(value, format!("the module flag \"{}\" is not supported", key.escape_ascii())))
        }
        None => Ok(()),
    }
}
