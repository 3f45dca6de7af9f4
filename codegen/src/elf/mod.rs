//! Writes an [`Image`] as a relocatable ELF file.
//!
//! The unwind and line tables join the image as plain data. Then pieces get offsets, each field is filled in or becomes
//! a relocation, and the parts of the file are written in order.

mod dwarf;
mod file;
mod layout;

use seldag_ir::{Error, Result};

use crate::format::Format;
use crate::image::{Content, Image, Piece, SectionClass};

/// The bytes of the object file.
pub fn write(mut image: Image<'_>, format: &Format) -> Result<Vec<u8>> {
    if !image.module.asm().trim().is_empty() {
        return Err(Error::new("`module asm` is not supported in an object file; emit assembly text and assemble it"));
    }
    dwarf::add_unwind_table(&mut image, format)
        .and_then(|()| dwarf::add_line_table(&mut image))
        .map_err(|error| Error::new(format!("cannot write the unwind and line tables: {error}")))?;
    // Without this section the linker makes the stack executable.
    let marker = Piece { symbol: image.label(), align: 1, content: Content::Zeros(0) };
    image.add_section(SectionClass::Unloaded(".note.GNU-stack"), marker);
    file::write(&image, &layout::Layout::new(&image, format)?, format)
}
