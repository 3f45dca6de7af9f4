//! A whole module, and its globals.

use std::fmt::{self, Display, Formatter, Write, from_fn};

use super::{address_space, name, optional, parameter_list, quoted, verbatim, when};
use crate::{
    BodyReader, CallingConvention, Function, Global, GlobalId, GlobalKind, Linkage, Local, Module, Result, TlsModel,
    Variable, Visibility,
};

fn string<'a>(before: &'static str, text: &'a Option<Box<str>>, after: &'static str) -> impl Display + 'a {
    optional(before, text.as_ref().map(|text| quoted(text.as_bytes())), after)
}

/// The linkage and who sees the symbol, each after a space.
fn linkage_and_visibility(global: &Global) -> impl Display {
    let is_external_variable = global.is_declaration() && global.as_variable().is_some();
    let linkage = Some(global.linkage).filter(|&linkage| linkage != Linkage::External || is_external_variable);
    let visibility = Some(global.visibility).filter(|&visibility| visibility != Visibility::Default);
    let dso_local = when(global.dso_local && !global.linkage.is_local(), " dso_local");
    from_fn(move |f| write!(f, "{}{dso_local}{}", optional(" ", linkage, ""), optional(" ", visibility, "")))
}

impl Module {
    /// The module as text. This reads every body, so it fails if one is not valid.
    pub fn print(&self) -> Result<String> {
        let mut text = from_fn(|f| self.write_preamble(f)).to_string();
        let mut reader = BodyReader::new(self);
        for (id, global) in self.globals() {
            let written = match global.as_function() {
                Some(header) if header.is_implicit => Ok(()),
                Some(_) if global.is_declaration() => {
                    writeln!(text, "\n{}", from_fn(|f| self.write_function_header(id, None, f)))
                }
                Some(_) => write!(text, "\n{}", reader.read(id)?),
                None => writeln!(text, "{}", from_fn(|f| self.write_data(id, f))),
            };
            written.expect("verified IR can be printed");
        }
        Ok(text + &from_fn(|f| self.write_metadata(f)).to_string())
    }

    fn write_preamble(&self, f: &mut Formatter<'_>) -> fmt::Result {
        string("source_filename = ", &self.source_filename, "\n").fmt(f)?;
        string("target datalayout = ", &self.data_layout, "\n").fmt(f)?;
        string("target triple = ", &self.triple, "\n").fmt(f)?;
        for line in self.asm.split_terminator('\n') {
            writeln!(f, "module asm {}", quoted(line.as_bytes()))?;
        }
        for &ty in &self.named_structs {
            writeln!(f, "{} = type {}", self.types.display(ty), from_fn(|f| self.types.write_shape(ty, f)))?;
        }
        self.comdats.values().try_for_each(|comdat| writeln!(f, "${} = comdat {}", name(&comdat.name), comdat.kind))
    }

    fn write_metadata(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(when(self.metadata.nodes().next().is_some(), "\n"))?;
        for &position in &self.metadata.named {
            let mut scanner = self.scanner(position);
            let name = scanner.metadata_name().map_err(|_| fmt::Error)?;
            scanner.eat(b'=');
            writeln!(f, "!{} = {}", verbatim(name), self.display_metadata(scanner.position()))?;
        }
        self.metadata.nodes().try_for_each(|(number, node)| writeln!(f, "!{number} = {}", self.display_metadata(node)))
    }

    /// A variable, an alias or an ifunc.
    fn write_data(&self, id: GlobalId, f: &mut Formatter<'_>) -> fmt::Result {
        let global = &self[id];
        write!(f, "{} ={}", self.global_name(id), linkage_and_visibility(global))?;
        f.write_str(when(global.tls_model.is_some(), " thread_local"))?;
        optional("(", global.tls_model.filter(|&model| model != TlsModel::GeneralDynamic), ")").fmt(f)?;
        optional(" ", global.unnamed_address, "").fmt(f)?;
        let (keyword, target) = match &global.kind {
            GlobalKind::Variable(variable) => return self.write_variable(global, variable, f),
            GlobalKind::Alias(target) => ("alias", *target),
            GlobalKind::IFunc(resolver) => ("ifunc", *resolver),
            GlobalKind::Function(_) => return Err(fmt::Error),
        };
        write!(f, " {keyword} {}, ", self.types.display(global.value_type))?;
        self.typed_constant(&self.constants, target).fmt(f)
    }

    fn write_variable(&self, global: &Global, variable: &Variable, f: &mut Formatter<'_>) -> fmt::Result {
        address_space(" ", global.pointer_type).fmt(f)?;
        f.write_str(when(variable.externally_initialized, " externally_initialized"))?;
        write!(
            f,
            " {} {}",
            if variable.is_constant { "constant" } else { "global" },
            self.types.display(global.value_type)
        )?;
        optional(" ", variable.initializer.map(|value| self.display_constant(&self.constants, value)), "").fmt(f)?;
        self.write_placement(global, ",", f)?;
        string(", code_model ", &variable.code_model, "").fmt(f)?;
        f.write_str(when(variable.memory_tagged, ", sanitize_memtag"))?;
        self.write_attachments(global, ",", f)?;
        self.display_attributes(variable.attributes).fmt(f)
    }

    fn write_placement(&self, global: &Global, separator: &str, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(section) = &global.section {
            write!(f, "{separator} section {}", quoted(section.as_bytes()))?;
        }
        if let Some(comdat) = global.comdat {
            write!(f, "{separator} comdat(${})", name(&self[comdat].name))?;
        }
        let is_attribute = global.as_function().is_some_and(|header| self[header.attributes].align == global.align);
        global.align.filter(|_| !is_attribute).map_or(Ok(()), |align| write!(f, "{separator} align {}", align.bytes()))
    }

    fn write_attachments(&self, global: &Global, separator: &str, f: &mut Formatter<'_>) -> fmt::Result {
        global
            .attachments
            .iter()
            .try_for_each(|&position| write!(f, "{separator} {}", self.display_attachment(position)))
    }

    /// A declaration, or the definition of `function` up to its brace.
    pub(super) fn write_function_header(
        &self,
        id: GlobalId,
        function: Option<Function<'_>>,
        f: &mut Formatter<'_>,
    ) -> fmt::Result {
        let global = &self[id];
        let (header, signature) =
            global.as_function().zip(self.types.signature(global.value_type)).ok_or(fmt::Error)?;
        f.write_str(if function.is_some() { "define" } else { "declare" })?;
        if function.is_none() {
            self.write_attachments(global, "", f)?;
        }
        linkage_and_visibility(global).fmt(f)?;
        optional(" ", Some(header.convention).filter(|&convention| convention != CallingConvention::C), "").fmt(f)?;
        write!(f, "{} {} ", self.display_attributes(header.result_attributes), self.types.display(signature.result))?;
        let parameters =
            signature.parameters.iter().zip(&header.parameter_attributes).enumerate().map(|(index, (&ty, &set))| {
                let name =
                    optional(" ", function.map(|function| function.local_name(Local::from_u32(index as u32))), "");
                from_fn(move |f| write!(f, "{}{}{name}", self.types.display(ty), self.display_attributes(set)))
            });
        write!(f, "{}{}", self.global_name(id), parameter_list(parameters, signature.variadic))?;
        write!(f, "{}{}", optional(" ", global.unnamed_address, ""), address_space(" ", global.pointer_type))?;
        self.display_attributes(header.attributes).fmt(f)?;
        self.write_placement(global, "", f)?;
        string(" gc ", &header.gc, "").fmt(f)?;
        for (keyword, value) in
            [(" prefix ", header.prefix), (" prologue ", header.prologue), (" personality ", header.personality)]
        {
            optional(keyword, value.map(|value| self.typed_constant(&self.constants, value)), "").fmt(f)?;
        }
        if function.is_some() { self.write_attachments(global, "", f) } else { Ok(()) }
    }
}
