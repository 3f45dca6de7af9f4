//! Compiles a folder of `.table` files to Rust constants, from a build script. `docs/tables.md` describes the language.
//!
//! The output is a list of items for `include!`: `INSTRUCTIONS`, `NAMES`, `encode`, `TABLES`, and modules of constants for
//! opcodes, registers, conditions, address modes and features. The including module imports `seldag_isel::table::prelude`,
//! an `Encoder`, and whatever the rows' own Rust code names.

mod declarations;
mod index;
mod instruction;
mod output;
mod qualifier;
mod recipe;
mod rewrite;
mod rows;
mod rule;
mod shape;
mod token;

use declarations::Declarations;
use instruction::Instructions;
use rule::Rule;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs, io};

/// Why tables cannot be compiled.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A row is wrong.
    #[error("{0}: {1}")]
    Row(Place, String),
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] io::Error),
    /// The output cannot be formatted.
    #[error(transparent)]
    Format(#[from] fmt::Error),
}

type Result<T> = std::result::Result<T, Error>;

/// A line of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The name of the file.
    pub file: Arc<str>,
    /// The line, from 1.
    pub line: u32,
}

impl Place {
    fn error(&self, message: impl Into<String>) -> Error {
        Error::Row(self.clone(), message.into())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// The text of a table.
#[derive(Debug)]
pub struct TableFile {
    /// What messages and explanations call it.
    pub name: String,
    /// Its rows.
    pub text: String,
}

/// The `.table` files under `folder`, in the order of their paths.
pub fn read_folder(folder: &Path) -> Result<Vec<TableFile>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry.map_err(io::Error::from)?.into_path();
        if path.extension().is_some_and(|extension| extension == "table") {
            files.push(TableFile { name: path.to_string_lossy().replace('\\', "/"), text: fs::read_to_string(&path)? });
        }
    }
    Ok(files)
}

/// The Rust code for `files`.
pub fn compile(files: &[TableFile]) -> Result<String> {
    let rows = rows::read(files)?;
    let (mut declarations, mut others) = (Declarations::default(), Vec::new());
    for row in &rows {
        if !declarations.declare(row.cursor())? {
            others.push(row);
        }
    }
    let (instructions, rule_rows): (Vec<_>, Vec<_>) = others.into_iter().partition(|row| row.cursor().peek() == "inst");
    let instructions = Instructions::read(instructions.into_iter(), &declarations)?;
    let (mut pools, mut rules) = (output::Pools::default(), Vec::new());
    for row in rule_rows {
        rules.extend(rule::compile(row.cursor(), &declarations, &instructions, &mut pools)?);
    }
    let mut out = String::new();
    if !instructions.is_empty() {
        declarations.write(&mut out)?;
        instructions.write(&mut out)?;
    }
    pools.write(in_trial_order(rules)?, &declarations, &mut out)?;
    Ok(out)
}

/// Larger shapes first, then as written. Rules that earlier ones hide are left out, and a row with no other is an error.
fn in_trial_order(mut rules: Vec<Rule>) -> Result<Vec<Rule>> {
    rules.sort_by_key(|rule| Reverse(rule.size));
    let (mut kept, mut peers, mut hidden) = (Vec::<Rule>::new(), HashMap::<_, Vec<usize>>::new(), Vec::new());
    for rule in rules {
        let peers = peers.entry((rule.kind, rule.op)).or_default();
        match peers.iter().find(|&&earlier| kept[earlier].hides(&rule)) {
            Some(&earlier) => hidden.push((rule.place, kept[earlier].place.clone())),
            None => {
                peers.push(kept.len());
                kept.push(rule);
            }
        }
    }
    let reached: HashSet<_> = kept.iter().map(|rule| &rule.place).collect();
    match hidden.iter().find(|(place, _)| !reached.contains(place)) {
        Some((place, earlier)) => Err(place.error(format!("this row is never reached: {earlier} matches first"))),
        None => Ok(kept),
    }
}

/// For a build script: compiles the tables under `folder` to `$OUT_DIR/<name>`, or fails the build with the reason.
pub fn build(folder: &str, name: &str) {
    println!("cargo::rerun-if-changed={folder}");
    let destination = PathBuf::from(std::env::var_os("OUT_DIR").unwrap_or_default()).join(name);
    let code = read_folder(Path::new(folder)).and_then(|files| compile(&files));
    if let Err(error) = code.and_then(|code| Ok(fs::write(destination, code)?)) {
        println!("cargo::error={error}");
    }
}
