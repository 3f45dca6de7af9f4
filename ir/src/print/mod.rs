//! The text form, as LLVM 22 reads it. Printing what was parsed from printed text gives that text again.
//!
//! Names, numbers and metadata are kept as the source has them. Attributes are spelled out in place of their groups.

mod constant;
mod function;
mod module;

use std::fmt::{self, Display, Formatter, from_fn};

use crate::{AttributeFlags, AttributeSet, Module, Position, Type, TypeKind, Types};

/// Items with commas between them.
fn commas<T: Display>(items: impl Iterator<Item = T> + Clone) -> impl Display {
    from_fn(move |f| {
        items.clone().enumerate().try_for_each(|(index, item)| write!(f, "{}{item}", if index > 0 { ", " } else { "" }))
    })
}

/// An item between two pieces of text, or nothing.
fn optional<T: Display>(before: &'static str, item: Option<T>, after: &'static str) -> impl Display {
    from_fn(move |f| item.as_ref().map_or(Ok(()), |item| write!(f, "{before}{item}{after}")))
}

fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

pub(crate) fn quoted(bytes: &[u8]) -> impl Display {
    from_fn(move |f| {
        f.write_str("\"")?;
        for &byte in bytes {
            match byte {
                b'"' | b'\\' | ..b' ' | 0x7F.. => write!(f, "\\{byte:02X}")?,
                _ => write!(f, "{}", char::from(byte))?,
            }
        }
        f.write_str("\"")
    })
}

/// A name, in quotes if it needs them.
fn name(name: &str) -> impl Display {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-$._".contains(&byte))
        && !name.starts_with(|first: char| first.is_ascii_digit());
    from_fn(move |f| if is_plain { f.write_str(name) } else { quoted(name.as_bytes()).fmt(f) })
}

/// Source text as it is, but for the bytes that are not UTF-8: only its strings can hold them, so they are escaped.
fn verbatim(text: &[u8]) -> impl Display {
    from_fn(move |f| {
        text.trim_ascii_end().utf8_chunks().try_for_each(|chunk| {
            f.write_str(chunk.valid())?;
            chunk.invalid().iter().try_for_each(|byte| write!(f, "\\{byte:02X}"))
        })
    })
}

fn address_space(before: &'static str, pointer: Type) -> impl Display {
    let space = if let TypeKind::Pointer(space @ 1..) = pointer.kind() { Some(space) } else { None };
    from_fn(move |f| space.map_or(Ok(()), |space| write!(f, "{before}addrspace({space})")))
}

impl Types {
    /// A type as the text form spells it.
    pub fn display(&self, ty: Type) -> impl Display {
        from_fn(move |f| self.write(ty, f))
    }

    fn write(&self, ty: Type, f: &mut Formatter<'_>) -> fmt::Result {
        match ty.kind() {
            TypeKind::Void => f.write_str("void"),
            TypeKind::Label => f.write_str("label"),
            TypeKind::Metadata => f.write_str("metadata"),
            TypeKind::Token => f.write_str("token"),
            TypeKind::Int(bits) => write!(f, "i{bits}"),
            TypeKind::Float(format) => format.fmt(f),
            TypeKind::Pointer(_) => write!(f, "ptr{}", address_space(" ", ty)),
            TypeKind::Vector(lanes, element) => write!(f, "<{lanes} x {}>", self.display(element)),
            TypeKind::Array | TypeKind::Struct | TypeKind::Function => match &self.entry(ty).name {
                Some(name) => write!(f, "%{name}"),
                None => self.write_shape(ty, f),
            },
        }
    }

    fn write_shape(&self, ty: Type, f: &mut Formatter<'_>) -> fmt::Result {
        use crate::types::Shape;
        match self.shape(ty) {
            None => f.write_str("opaque"),
            Some(&Shape::Array(length, element)) => write!(f, "[{length} x {}]", self.display(element)),
            Some(Shape::Struct(body)) => {
                write_struct(body.packed, body.fields.iter().map(|&field| self.display(field)), f)
            }
            Some(Shape::Function(signature)) => {
                let parameters = signature.parameters.iter().map(|&parameter| self.display(parameter));
                write!(f, "{} {}", self.display(signature.result), parameter_list(parameters, signature.variadic))
            }
        }
    }
}

fn write_struct<T: Display>(
    packed: bool,
    fields: impl ExactSizeIterator<Item = T> + Clone,
    f: &mut Formatter<'_>,
) -> fmt::Result {
    let space = when(fields.len() > 0, " ");
    write!(f, "{}{{{space}{}{space}}}{}", when(packed, "<"), commas(fields), when(packed, ">"))
}

fn parameter_list<T: Display>(parameters: impl ExactSizeIterator<Item = T> + Clone, variadic: bool) -> impl Display {
    let rest = when(variadic, if parameters.len() == 0 { "..." } else { ", ..." });
    from_fn(move |f| write!(f, "({}{rest})", commas(parameters.clone())))
}

impl Module {
    /// Each attribute of a set, after a space.
    fn display_attributes(&self, set: AttributeSet) -> impl Display {
        let attributes = &self[set];
        from_fn(move |f| {
            for &(flag, keyword) in AttributeFlags::KEYWORDS.iter().filter(|&&(flag, _)| attributes.has(flag)) {
                let ty = attributes.ty.filter(|_| AttributeFlags::TYPED.contains(flag));
                write!(f, " {keyword}{}", optional("(", ty.map(|ty| self.types.display(ty)), ")"))?;
            }
            attributes.others.iter().try_for_each(|other| write!(f, " {other}"))?;
            optional(" align ", attributes.align.map(|align| align.bytes()), "").fmt(f)?;
            optional(" alignstack(", attributes.stack_align.map(|align| align.bytes()), ")").fmt(f)?;
            attributes.strings().try_for_each(|(key, value)| {
                let value = (!value.is_empty()).then(|| quoted(value.as_bytes()));
                write!(f, " {}{}", quoted(key.as_bytes()), optional("=", value, ""))
            })
        })
    }

    /// The metadata that starts at `position`: a reference, a string or a node.
    fn display_metadata(&self, position: Position) -> impl Display {
        let mut scanner = self.scanner(position);
        scanner.eat_word(b"distinct");
        // Parsing has checked it. It ends at its last bracket, quote or digit, before any comment.
        let end = scanner.metadata_end(|_, _| true).unwrap_or(position.offset());
        verbatim(&self.source.text()[position.offset()..end])
    }

    /// The `!name !node` that starts at `position`.
    fn display_attachment(&self, position: Position) -> impl Display {
        let attachment = crate::metadata::next_attachment(&mut self.scanner(position));
        from_fn(move |f| {
            attachment.map_or(Ok(()), |(name, node)| write!(f, "!{} {}", verbatim(name), self.display_metadata(node.0)))
        })
    }

    /// The identifier at `position`, without its sigil if it has one.
    fn display_spelling(&self, position: Position) -> impl Display {
        let mut scanner = self.scanner(position);
        scanner.eat(b'%');
        verbatim(scanner.spelling())
    }
}
