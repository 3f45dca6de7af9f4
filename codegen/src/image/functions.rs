//! Compiled functions, with the constants and jump tables that they bring.

use cranelift_entity::PrimaryMap;
use seldag_ir::{self as ir, AttributeFlags, BlockAddressId, GlobalId, Metadata, Result};
use seldag_machine::{CodePlace, CompiledFunction, SymbolData};

use super::exceptions::Handlers;
use super::{
    Builder, Content, Data, Definition, Field, Function, Line, LineReader, Piece, Point, SectionClass, SymbolId,
};

const LARGEST_PREFIX_ALIGN: u64 = 1 << 16;

/// A compiled function with all that an object file needs from its IR body, which is gone by then.
#[derive(Debug)]
pub struct FunctionCode {
    id: GlobalId,
    code: CompiledFunction,
    handlers: Option<Handlers>,
    lines: Vec<Option<Line<Metadata>>>,
}

impl FunctionCode {
    /// Joins `code` with what its function's body says of exceptions and lines.
    pub fn new(function: &ir::Function<'_>, code: CompiledFunction, lines: &mut LineReader) -> Result<Self> {
        Ok(Self {
            id: function.id,
            handlers: Handlers::read(function, &code)?,
            lines: lines.read(function, &code),
            code,
        })
    }
}

impl Builder<'_> {
    pub(super) fn add_function(&mut self, function: FunctionCode) -> Result<()> {
        let FunctionCode { id, mut code, handlers, lines } = function;
        let module = self.image.module;
        let header = module[id].as_function().expect("only functions are compiled");
        for &(address, place) in &code.block_addresses {
            let symbol = self.block_address(BlockAddressId::from_u32(address));
            self.image.symbols[symbol].definition = Definition::Alias(Point::Code(id.into(), place), 0);
        }
        let labels =
            code.definitions.take().map(|definitions| self.add_assembly(Some(id), *definitions)).transpose()?;
        let function = self.link_code(Some(id), code, &labels.unwrap_or_default())?;
        let code = &function.code;
        let attributes = &module[header.attributes];
        let handlers = handlers.map(|handlers| self.add_handlers(id, code, &handlers)).transpose()?;
        let has_unwind_entry = attributes.has(AttributeFlags::UW_TABLE)
            || !attributes.has(AttributeFlags::NO_UNWIND)
            || handlers.is_some();
        let lines = lines.into_iter().map(|line| self.number_file(line?)).collect();
        let class = if attributes.has(AttributeFlags::COLD) { SectionClass::ColdCode } else { SectionClass::Code };
        let align = u64::from(code.align).max(module[id].align.map_or(1, |align| align.bytes()));
        let function = Function { has_unwind_entry, handlers, lines, ..function };
        if let Some(prefix) = self.prefix(id, align)? {
            let (symbol, key) = (self.image.label(), self.key_of(id, class)?);
            self.place(class, key, Piece { symbol, align, content: Content::Data(prefix) });
        }
        self.place_global(id, class, align, Content::Function(Box::new(function)))
    }

    /// The data that lies right before a function, padded in front to a multiple of its alignment.
    fn prefix(&mut self, id: GlobalId, align: u64) -> Result<Option<Data>> {
        let module = self.image.module;
        let mut data =
            module[id].as_function().and_then(|it| it.prefix).map(|value| self.evaluate(id, value)).transpose()?;
        // The sanitizer of calls looks for two words there: a mark, and the hash of the function's type.
        for (_, word) in module.attachment(id, "func_sanitize").into_iter().flat_map(|node| module.metadata_items(node))
        {
            let word =
                module.metadata_int(word).ok_or_else(|| module.error(id, "this `!func_sanitize` is not supported"))?;
            data.get_or_insert_default().bytes.extend((word as u32).to_le_bytes());
        }
        if let Some(Data { bytes, fields }) = &mut data {
            if align > LARGEST_PREFIX_ALIGN {
                return Err(module.error(id, "a function with data before it cannot have this alignment"));
            }
            let padding = (bytes.len() as u64).wrapping_neg() % align;
            bytes.splice(..0, std::iter::repeat_n(0, padding as usize));
            fields.iter_mut().for_each(|field| field.offset += padding);
        }
        Ok(data)
    }

    /// Gives code the image's symbols. `labels` are those of the assembly text of its function or its module.
    pub(super) fn link_code(
        &mut self,
        owner: Option<GlobalId>,
        code: CompiledFunction,
        labels: &[SymbolId],
    ) -> Result<Function> {
        let mut targets = PrimaryMap::with_capacity(code.symbols.len());
        for symbol in code.symbols.values() {
            targets.push(self.point_of(symbol, owner, &code, labels)?);
        }
        let fields = code.fields.iter().map(|field| Field {
            offset: field.place.0.into(),
            size: field.size,
            target: targets[field.target],
            base: field.base.map(|base| targets[base]),
            addend: field.addend,
            allows_stub: false,
        });
        Ok(Function {
            fields: fields.collect(),
            code,
            targets,
            has_unwind_entry: false,
            handlers: None,
            lines: Vec::new(),
        })
    }

    pub(super) fn point_of(
        &mut self,
        symbol: &SymbolData,
        owner: Option<GlobalId>,
        code: &CompiledFunction,
        labels: &[SymbolId],
    ) -> Result<Point> {
        Ok(Point::Symbol(match *symbol {
            SymbolData::Global(global) => return Ok(self.use_from_code(GlobalId::from_u32(global))),
            SymbolData::BlockAddress(address) => {
                return Ok(self.use_symbol(ir::Symbol::Block(BlockAddressId::from_u32(address))));
            }
            SymbolData::Runtime(name) => self.use_runtime(name),
            SymbolData::Constant(ref bytes) => self.constant(bytes),
            SymbolData::JumpTable(table) => {
                self.jump_table(owner.expect("only a function has jump tables"), &code.jump_tables[table as usize])?
            }
            SymbolData::Named(ref name) => self.use_named(name),
            SymbolData::Label(label) => labels[label as usize],
        }))
    }

    fn constant(&mut self, bytes: &[u8]) -> SymbolId {
        if let Some(&symbol) = self.constants.get(bytes) {
            return symbol;
        }
        let (symbol, size) = (self.image.label(), bytes.len() as u64);
        let class = SectionClass::of_constant(size, size);
        let content = Content::Data(Data { bytes: bytes.to_vec(), fields: Vec::new() });
        self.place(class, class.key(), Piece { symbol, align: size, content });
        self.constants.insert(bytes.to_vec(), symbol);
        symbol
    }

    fn jump_table(&mut self, function: GlobalId, targets: &[CodePlace]) -> Result<SymbolId> {
        let (symbol, mut data) = (self.image.label(), Data::default());
        for &target in targets {
            data.push_field(4, Point::Code(function.into(), target), Some(Point::Symbol(symbol)), 0);
        }
        self.place_beside(function, SectionClass::ReadOnly, Piece { symbol, align: 4, content: Content::Data(data) })
    }
}
