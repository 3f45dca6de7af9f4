//! Parses and verifies a module, and reports how long that took. With `--print`, writes the module back out.

use std::error::Error;
use std::time::Instant;

use seldag_ir::{BodyReader, Module, Source};

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: check FILE [--print]")?;
    let source = Source::new(&path, std::fs::read(&path)?);
    let start = Instant::now();
    let module = Module::parse(source)?;
    let module_time = start.elapsed();
    let (mut reader, mut instructions) = (BodyReader::new(&module), 0);
    for id in module.definitions() {
        let function = reader.read(id)?;
        instructions += function.local_count() - function.arguments().len();
    }
    eprintln!(
        "{path}: {instructions} instructions, module {module_time:.1?}, bodies {:.1?}",
        start.elapsed() - module_time
    );
    if std::env::args().any(|argument| argument == "--print") {
        print!("{}", module.print()?);
    }
    Ok(())
}
