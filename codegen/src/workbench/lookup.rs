//! Finds a function by its symbol or by the name that its source gives it.

use seldag_ir::{Error, GlobalId, Module, Result};

/// How many other names an error offers.
const MOST_SUGGESTIONS: usize = 5;

/// How alike two names must be, from 0 to 1, for one to be offered for the other.
const LEAST_LIKENESS: f64 = 0.6;

/// The symbol, and for Rust and C++ the demangled name with and without its hash or its parameters.
fn spellings(symbol: &str) -> Vec<String> {
    let mut spellings = vec![symbol.to_owned()];
    if let Some(name) = rustc_demangle::try_demangle(symbol).ok().filter(|name| name.to_string() != format!("{name:#}"))
    {
        spellings.extend([name.to_string(), format!("{name:#}")]);
    } else if let Ok(name) = cpp_demangle::Symbol::new(symbol) {
        let short = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        spellings.extend([name.demangle(), name.demangle_with_options(&short)].into_iter().flatten());
    }
    spellings
}

/// The one function with a body that `name` means.
pub(crate) fn find_function(module: &Module, name: &str) -> Result<GlobalId> {
    let name = name.strip_prefix('@').unwrap_or(name);
    if let Some(id) = module.find_global(name).filter(|&id| module.definitions().any(|other| other == id)) {
        return Ok(id);
    }
    let functions: Vec<_> = module.definitions().map(|id| (id, spellings(&module[id].name))).collect();
    let list = |names: &mut dyn Iterator<Item = &String>| {
        names.take(MOST_SUGGESTIONS).map(|name| format!("\n  {name}")).collect::<String>()
    };
    let matches: Vec<_> = functions.iter().filter(|(_, spellings)| spellings.iter().any(|it| it == name)).collect();
    let message = match matches[..] {
        [(id, _)] => return Ok(*id),
        [] => {
            let likeness = |other: &String| {
                if other.contains(name) { 1.0 } else { strsim::normalized_damerau_levenshtein(name, other) }
            };
            let mut near: Vec<_> = functions
                .iter()
                .filter_map(|(_, it)| it.last())
                .map(|it| (likeness(it), it))
                .filter(|it| it.0 >= LEAST_LIKENESS)
                .collect();
            near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.len().cmp(&b.1.len())));
            near.dedup();
            let offer = if near.is_empty() { "" } else { "; these are near:" };
            format!(
                "`{}` defines no function `@{name}`{offer}{}",
                module.source().name(),
                list(&mut near.iter().map(|it| it.1))
            )
        }
        _ => format!(
            "`{name}` may mean {} functions; name one of them:{}",
            matches.len(),
            list(&mut matches.iter().map(|it| &it.1[1]))
        ),
    };
    Err(Error::new(message))
}
