//! Writes an [`Image`] as a relocatable ELF file.
//!
//! The unwind and line tables join the image as plain data. Then pieces get offsets, each field is filled in or becomes
//! a relocation, and the parts of the file are written in order.

mod dwarf;
pub mod file;
pub mod layout;

use seldag_ir::{Error, Result};

use crate::format::Format;
use crate::image::{Content, Image, Piece, SectionClass};

/// Adds what an assembler would: the unwind table and, if wanted, the line table.
pub fn add_tables(image: &mut Image<'_>, format: &Format, with_lines: bool) -> Result<()> {
    dwarf::add_unwind_table(image, format)
        .and_then(|()| if with_lines { dwarf::add_line_table(image) } else { Ok(()) })
        .map_err(|error| Error::new(format!("cannot write the unwind and line tables: {error}")))
}

/// The bytes of the object file.
pub fn write(mut image: Image<'_>, format: &Format) -> Result<Vec<u8>> {
    add_tables(&mut image, format, true)?;
    // Without this section the linker makes the stack executable.
    let marker = Piece { symbol: image.label(), align: 1, content: Content::Zeros(0) };
    image.add_section(SectionClass::Unloaded(".note.GNU-stack"), marker);
    file::write(&image, &layout::Layout::new(&image, format)?, format)
}
