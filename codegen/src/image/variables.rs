//! Global variables, and the lists under `llvm.` that are instructions to the linker.

use seldag_ir::{self as ir, Constant, GlobalId, Linkage, Result, UnnamedAddress, Value, Variable};

use super::{Builder, Content, Data, Definition, Field, Piece, SectionClass, SectionKey};

/// The most bytes that a variable may have in the file: code reaches data with 32-bit offsets.
const MAX_INITIALIZER_BYTES: u64 = 1 << 31;

/// Constant zeros from this size on take no room in the file, at the price of being writable.
const LARGE_ZEROS: u64 = 1 << 16;

/// The priority of a constructor that asks for none.
const DEFAULT_PRIORITY: u64 = 65535;

impl<'a> Builder<'a> {
    pub(super) fn add_variable(&mut self, id: GlobalId, variable: &Variable) -> Result<()> {
        let module = self.image.module;
        let (global, types) = (&module[id], module.types());
        let initializer = variable.initializer.expect("an emitted variable has an initialiser");
        match &*global.name {
            "llvm.global_ctors" => return self.add_constructors(id, SectionClass::Constructors),
            "llvm.global_dtors" => return self.add_constructors(id, SectionClass::Destructors),
            "llvm.used" | "llvm.compiler.used" => return Ok(()),
            _ if global.section.as_deref() == Some("llvm.metadata") => return Ok(()),
            _ if global.linkage == Linkage::Appending => {
                return Err(module.error(id, "an object file has no `appending` linkage"));
            }
            _ if variable.memory_tagged => return Err(module.error(id, "`sanitize_memtag` is not supported")),
            _ => {}
        }
        let size = types.size(global.value_type);
        let align = global.align.unwrap_or(types.align(global.value_type)).bytes();
        // Distinct variables need distinct addresses, but a named section is often read as one array.
        let room = if global.section.is_some() { size } else { size.max(1) };
        let symbol = &mut self.image.symbols[id.into()];
        symbol.size = size;
        if global.linkage == Linkage::Common && global.tls_model.is_none() && global.section.is_none() {
            (symbol.definition, symbol.size) = (Definition::Common(align), room);
            return Ok(());
        }
        let content = if module.constants().is_blank(initializer) {
            if global.section.is_some() {
                self.check_size(id, size)?;
            }
            Content::Zeros(room)
        } else {
            let mut data = self.evaluate(id, initializer)?;
            data.bytes.resize(room as usize, 0);
            Content::Data(data)
        };
        let class = self.classify(id, variable, &content, align);
        self.place_global(id, class, align, content)
    }

    fn classify(&self, id: GlobalId, variable: &Variable, content: &Content, align: u64) -> SectionClass {
        let global = &self.image.module[id];
        let is_constant = variable.is_constant && !variable.externally_initialized;
        let may_merge = global.unnamed_address == Some(UnnamedAddress::Global)
            && global.linkage.is_local()
            && global.section.is_none()
            && global.comdat.is_none()
            && !self.retained[id.as_u32() as usize];
        match content {
            Content::Zeros(_) if global.tls_model.is_some() => SectionClass::ThreadZeros,
            _ if global.tls_model.is_some() => SectionClass::ThreadData,
            &Content::Zeros(size) if !is_constant || size >= LARGE_ZEROS => SectionClass::Zeros,
            _ if !is_constant => SectionClass::Data,
            Content::Data(data) if data.fields.iter().any(|field| field.base.is_none()) => SectionClass::Relocated,
            Content::Data(Data { bytes, fields }) if may_merge && fields.is_empty() => {
                if align == 1 && bytes.iter().position(|&byte| byte == 0) == Some(bytes.len() - 1) {
                    SectionClass::Strings
                } else {
                    SectionClass::of_constant(bytes.len() as u64, align)
                }
            }
            _ => SectionClass::ReadOnly,
        }
    }

    fn check_size(&self, owner: GlobalId, size: u64) -> Result<()> {
        if size > MAX_INITIALIZER_BYTES {
            return Err(self.image.module.error(owner, "an initialiser of more than 2 GiB is not supported"));
        }
        Ok(())
    }

    /// The bytes of one of the module's constants, which `owner` uses.
    pub(super) fn evaluate(&mut self, owner: GlobalId, value: Value) -> Result<Data> {
        let module = self.image.module;
        let (types, constants) = (module.types(), module.constants());
        let size = types.size(constants.type_of(value));
        self.check_size(owner, size)?;
        let (mut bytes, mut fixups) = (vec![0; size as usize], Vec::new());
        constants.evaluate(types, value, &mut bytes, &mut fixups).map_err(|part| {
            module.error(owner, format!("no relocation can express `{}`", module.display_constant(constants, part)))
        })?;
        let fields = fixups.into_iter().map(|fixup| Field {
            offset: fixup.offset,
            size: fixup.size,
            target: self.use_symbol(fixup.symbol),
            base: fixup.base.map(|base| self.use_symbol(base)),
            addend: fixup.addend,
            allows_stub: fixup.base.is_some()
                && matches!(fixup.symbol, ir::Symbol::LocalEquivalent(function) if !module[function].dso_local),
        });
        Ok(Data { bytes, fields: fields.collect() })
    }

    /// The members of a constant array or struct; none if it is all zeros.
    fn members(&self, value: Option<Value>) -> &'a [Value] {
        match value.and_then(|value| self.image.module.constants().get(value)) {
            Some(Constant::Aggregate(members)) => members,
            _ => &[],
        }
    }

    fn elements(&self, list: GlobalId) -> &'a [Value] {
        self.members(self.image.module[list].as_variable().and_then(|variable| variable.initializer))
    }

    /// Notes the globals that the linker must keep.
    pub(super) fn retain_used(&mut self) {
        let module = self.image.module;
        let used = module.find_global("llvm.used").map_or(&[][..], |list| self.elements(list));
        for global in used.iter().filter_map(|&value| module.constants().global_behind(value)) {
            self.retained[global.as_u32() as usize] = true;
        }
    }

    /// Each entry is a priority, a function, and a global without which the function is not to run.
    fn add_constructors(&mut self, list: GlobalId, class: SectionClass) -> Result<()> {
        let module = self.image.module;
        let constants = module.constants();
        for &entry in self.elements(list) {
            let &[priority, function, ref rest @ ..] = self.members(Some(entry)) else { continue };
            let companion = rest.first().and_then(|&value| constants.global_behind(value));
            if constants.is_blank(function) || companion.is_some_and(|global| !module[global].is_emitted()) {
                continue;
            }
            let group = companion.map_or(Ok(None), |global| self.group_of(global))?;
            let mut key = SectionKey { group, ..class.key() };
            if let Some(priority @ ..DEFAULT_PRIORITY) = constants.int(priority) {
                key.name = format!("{}.{priority:05}", key.name).into();
            }
            let content = Content::Data(self.evaluate(list, function)?);
            let symbol = self.image.label();
            self.place(class, key, Piece { symbol, align: 8, content });
        }
        Ok(())
    }
}
