//! The symbols of globals, block addresses and runtime routines.

use std::borrow::Cow;

use seldag_ir::{self as ir, BlockAddressId, Global, GlobalId, GlobalKind, Linkage, Result, Value, Visibility};

use super::{Binding, Builder, Definition, Image, Point, Symbol, SymbolId, SymbolKind};

impl From<GlobalId> for SymbolId {
    fn from(global: GlobalId) -> Self {
        Self(global.as_u32())
    }
}

impl<'a> Symbol<'a> {
    /// A symbol that nothing defines yet.
    pub(super) fn new(name: impl Into<Cow<'a, str>>, binding: Binding, kind: SymbolKind) -> Self {
        let (visibility, definition) = (Visibility::Default, Definition::External);
        Self {
            name: name.into(),
            binding,
            visibility,
            kind,
            definition,
            size: 0,
            is_used: false,
            is_pinned: false,
            is_runtime: false,
            is_announced: false,
        }
    }

    fn of_global(global: &'a Global, is_code: bool) -> Self {
        let name = match global.name.strip_prefix('\u{1}') {
            _ if global.is_numbered => format!("__unnamed_{}", global.name).into(),
            verbatim => Cow::from(verbatim.unwrap_or(&global.name)),
        };
        let binding = match global.linkage {
            Linkage::Private => Binding::Private,
            Linkage::Internal => Binding::Local,
            linkage if linkage.is_weak() => Binding::Weak,
            _ => Binding::Global,
        };
        let kind = match global.kind {
            _ if global.tls_model.is_some() => SymbolKind::ThreadLocal,
            _ if !global.is_emitted() => SymbolKind::Unknown,
            GlobalKind::IFunc(_) => SymbolKind::Indirect,
            _ if is_code => SymbolKind::Function,
            _ => SymbolKind::Data,
        };
        Self { visibility: global.visibility, ..Self::new(name, binding, kind) }
    }

    /// Whether an object file has any reason to know of it.
    pub fn is_needed(&self) -> bool {
        self.is_used || self.is_announced || self.definition != Definition::External
    }
}

impl Image<'_> {
    /// A new private symbol.
    pub fn label(&mut self) -> SymbolId {
        self.symbols.push(Symbol::new("", Binding::Private, SymbolKind::Unknown))
    }
}

impl Builder<'_> {
    pub(super) fn declare_globals(&mut self) -> Result<()> {
        let module = self.image.module;
        for id in (0..module.global_count() as u32).map(GlobalId::from_u32) {
            let global = &module[id];
            if global.name.contains('\0') || global.section.as_ref().is_some_and(|name| name.contains('\0')) {
                return Err(module.error(id, "the name of a symbol or a section cannot contain a zero byte"));
            }
            let is_code = module.types().signature(global.value_type).is_some();
            self.image.symbols.push(Symbol::of_global(global, is_code));
            let namesake = global.name.strip_prefix('\u{1}').and_then(|name| self.find_linked(name));
            match namesake {
                Some(other) if !global.is_emitted() => self.namesakes.insert(id, other),
                Some(other) if !module[other].is_emitted() => self.namesakes.insert(other, id),
                Some(other) => return Err(module.error(id, format!("`{}` is defined twice", module[other].name))),
                None => None,
            };
        }
        for _ in module.block_addresses() {
            self.image.label();
        }
        Ok(())
    }

    /// The global that has this name in the symbol table as well as in the IR.
    fn find_linked(&self, name: &str) -> Option<GlobalId> {
        let module = self.image.module;
        module.find_global(name).filter(|&id| !module[id].is_numbered && module[id].linkage != Linkage::Private)
    }

    /// The symbol of a global that something refers to.
    pub(super) fn use_global(&mut self, global: GlobalId) -> SymbolId {
        let symbol = SymbolId::from(*self.namesakes.get(&global).unwrap_or(&global));
        self.image.symbols[symbol].is_used = true;
        symbol
    }

    /// How code reaches a global. It reaches a `dso_local` one relative to itself, which a shared library allows only
    /// for an address that cannot be interposed.
    pub(super) fn use_from_code(&mut self, id: GlobalId) -> Point {
        let global = &self.image.module[id];
        let is_pinned = self.may_be_shared
            && global.dso_local
            && global.is_emitted()
            && (global.linkage, global.visibility) == (Linkage::External, Visibility::Default)
            && matches!(global.kind, GlobalKind::Variable(_) | GlobalKind::Function(_))
            && global.comdat.is_none()
            && global.tls_model.is_none();
        self.image.symbols[id.into()].is_pinned = is_pinned;
        if is_pinned { Point::Start(id.into()) } else { Point::Symbol(self.use_global(id)) }
    }

    /// The symbol that has this name in assembly text, if there is one yet.
    pub(super) fn known_name(&self, name: &str) -> Option<SymbolId> {
        let module = self.image.module;
        let private =
            || module.find_global(name.strip_prefix(".L")?).filter(|&id| module[id].linkage == Linkage::Private);
        self.named.get(name).copied().or_else(|| {
            let global =
                self.find_linked(name).or_else(|| self.find_linked(&format!("\u{1}{name}"))).or_else(private)?;
            Some(SymbolId::from(*self.namesakes.get(&global).unwrap_or(&global)))
        })
    }

    /// The symbol with this name, which is external if nothing has had the name yet.
    pub(super) fn find_named(&mut self, name: &str) -> SymbolId {
        self.known_name(name).unwrap_or_else(|| {
            let id = self.image.symbols.push(Symbol::new(name.to_owned(), Binding::Global, SymbolKind::Unknown));
            *self.named.entry(name.into()).or_insert(id)
        })
    }

    pub(super) fn use_named(&mut self, name: &str) -> SymbolId {
        let id = self.find_named(name);
        self.image.symbols[id].is_used = true;
        id
    }

    pub(super) fn use_runtime(&mut self, name: &str) -> SymbolId {
        let id = self.use_named(name);
        self.image.symbols[id].is_runtime = true;
        id
    }

    pub(super) fn block_address(&self, address: BlockAddressId) -> SymbolId {
        SymbolId(self.image.module.global_count() as u32 + address.as_u32())
    }

    /// The address that a constant names.
    pub(super) fn use_symbol(&mut self, symbol: ir::Symbol) -> Point {
        Point::Symbol(match symbol {
            ir::Symbol::Global(global) | ir::Symbol::LocalEquivalent(global) => self.use_global(global),
            ir::Symbol::Block(address) => {
                let symbol = self.block_address(address);
                self.image.symbols[symbol].is_used = true;
                symbol
            }
        })
    }

    pub(super) fn check_block_addresses(&self) -> Result<()> {
        for (id, address) in self.image.module.block_addresses() {
            let symbol = &self.image.symbols[self.block_address(id)];
            if symbol.is_used && symbol.definition == Definition::External {
                let message = "the address of one of this function's blocks is used, but the block has no code here";
                return Err(self.image.module.error(address.function, message));
            }
        }
        Ok(())
    }

    /// Defines an alias or an ifunc.
    pub(super) fn add_alias(&mut self, id: GlobalId, target: Value) -> Result<()> {
        let module = self.image.module;
        let [field] = self.evaluate(id, target)?.fields[..] else {
            return Err(module.error(id, "an alias of a fixed address is not supported"));
        };
        if field.base.is_some() {
            return Err(module.error(id, "an alias must be a global's address plus a constant"));
        }
        let (types, ty) = (module.types(), module[id].value_type);
        let symbol = &mut self.image.symbols[id.into()];
        symbol.definition = Definition::Alias(field.target, field.addend);
        symbol.size = if types.is_sized(ty) { types.size(ty) } else { 0 };
        Ok(())
    }
}
