//! Reading the input and writing the output.

use std::fs;
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::path::Path;

use memmap2::MmapOptions;
use seldag::{Error, Result};

/// The extensions of source files that a front end must translate first, each with the command that does.
const FRONT_ENDS: &[(&[&str], &str)] =
    &[(&["c", "h", "cc", "cpp", "cxx", "hpp"], "clang -O2 -S -emit-llvm"), (&["rs"], "rustc -O --emit llvm-ir")];

/// The contents of a file.
pub struct Contents(Box<dyn AsRef<[u8]> + Send + Sync>);

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

/// A regular file is mapped, which takes a quarter of the time of reading it.
#[allow(unsafe_code, reason = "mapping a file")]
fn contents(path: &Path) -> io::Result<Contents> {
    if !fs::metadata(path)?.is_file() {
        return Ok(Contents(Box::new(fs::read(path)?)));
    }
    // SAFETY: this program never writes to a file that it has read, since it replaces its output. As with other
    // compilers, nothing else may change the input while it runs.
    Ok(Contents(Box::new(unsafe { MmapOptions::new().populate().map(&fs::File::open(path)?) }?)))
}

/// The name and the contents of a file, or of standard input for `-`.
pub fn read(path: &Path) -> Result<(String, Contents)> {
    if path.as_os_str() == "-" {
        let mut text = Vec::new();
        io::stdin().read_to_end(&mut text).map_err(|error| Error::new(format!("cannot read the input: {error}")))?;
        return Ok(("<stdin>".into(), Contents(Box::new(text))));
    }
    let name = path.display().to_string();
    let text = contents(path).map_err(|error| match error.kind() {
        ErrorKind::IsADirectory => Error::new(format!("`{name}` is a folder; name one `.ll` file")),
        _ => Error::new(format!("cannot read `{name}`: {error}")),
    })?;
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    match FRONT_ENDS.iter().find(|(extensions, _)| extensions.contains(&extension)) {
        Some((_, command)) => {
            Err(Error::new(format!("`{name}` is source code; `{command} {name}` makes LLVM IR of it")))
        }
        None => Ok((name, text)),
    }
}

/// Whether an output file, or else standard output, is a terminal. Only a device is opened to find out.
pub fn is_terminal(path: Option<&Path>) -> bool {
    let Some(path) = path else { return io::stdout().is_terminal() };
    let is_device = fs::canonicalize(path).is_ok_and(|path| path.starts_with("/dev"));
    is_device && fs::OpenOptions::new().write(true).open(path).is_ok_and(|device| device.is_terminal())
}

/// Writes to a file, or to standard output. A reader that stops early has had all that it wants.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    let result = match path {
        Some(path) => replace(path, bytes),
        None => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
    };
    result.or_else(|error| match (error.kind(), path) {
        (ErrorKind::BrokenPipe, _) => Ok(()),
        (_, Some(path)) => Err(Error::new(format!("cannot write `{}`: {error}", path.display()))),
        (_, None) => Err(Error::new(format!("cannot write the output: {error}"))),
    })
}

/// Gives a file its new contents in one step, so that no failure leaves half of them. A device or a pipe is written
/// to as it is, and a link keeps pointing at its file.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = match fs::metadata(path) {
        Ok(existing) if !existing.is_file() => return fs::write(path, bytes),
        Ok(_) => &fs::canonicalize(path)?,
        Err(_) => path,
    };
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
