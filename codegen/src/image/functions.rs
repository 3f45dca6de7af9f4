//! Compiled functions, with the constants and jump tables that they bring.

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use seldag_ir::{self as ir, AttributeFlags, BlockAddressId, GlobalId, Metadata, Result};
use seldag_machine::{CodePlace, CompiledFunction, SymbolData};

use super::exceptions::Handlers;
use super::{Builder, Content, Data, Definition, Function, Line, LineReader, Piece, Point, SectionClass, SymbolId};

/// A compiled function with all that an object file needs from its IR body, which is gone by then.
#[derive(Debug)]
pub struct FunctionCode {
    id: GlobalId,
    code: CompiledFunction,
    taken_blocks: Vec<(BlockAddressId, ir::Block)>,
    handlers: Option<Handlers>,
    lines: Vec<Option<Line<Metadata>>>,
}

impl FunctionCode {
    /// Joins `code` with what its function's body says of exceptions, lines and block addresses.
    pub fn new(function: &ir::Function<'_>, code: CompiledFunction, lines: &mut LineReader) -> Result<Self> {
        Ok(Self {
            id: function.id,
            taken_blocks: function.taken_blocks().to_vec(),
            handlers: Handlers::read(function, &code)?,
            lines: lines.read(function, &code),
            code,
        })
    }
}

/// The symbol of each block whose address is taken, by its function and its number there.
pub(super) type BlockSymbols = FxHashMap<(u32, u32), BlockAddressId>;

/// Gathers the block addresses of all functions, because one may name those of a later one.
pub(super) fn block_symbols(functions: &[FunctionCode]) -> BlockSymbols {
    let entries = functions.iter().flat_map(|function| {
        function.taken_blocks.iter().map(|&(address, block)| ((function.id.as_u32(), block.as_u32()), address))
    });
    entries.collect()
}

impl Builder<'_> {
    pub(super) fn add_function(&mut self, function: FunctionCode, blocks: &BlockSymbols) -> Result<()> {
        let FunctionCode { id, code, handlers, lines, .. } = function;
        let module = self.image.module;
        let header = module[id].as_function().expect("only functions are compiled");
        if header.prefix.is_some() || header.prologue.is_some() {
            return Err(module.error(id, "`prefix` and `prologue` data are not supported"));
        }
        for &(block, place) in &code.block_addresses {
            if let Some(&address) = blocks.get(&(id.as_u32(), block)) {
                let symbol = self.block_address(address);
                self.image.symbols[symbol].definition = Definition::Alias(Point::Code(id.into(), place), 0);
            }
        }
        let mut targets = PrimaryMap::with_capacity(code.symbols.len());
        for symbol in code.symbols.values() {
            targets.push(match *symbol {
                SymbolData::Global(global) => self.use_from_code(GlobalId::from_u32(global)),
                SymbolData::Runtime(name) => Point::Symbol(self.use_runtime(name)),
                SymbolData::Constant(ref bytes) => Point::Symbol(self.constant(bytes)),
                SymbolData::JumpTable(table) => Point::Symbol(self.jump_table(id, &code.jump_tables[table as usize])?),
                SymbolData::BlockAddress { function, block } => match blocks.get(&(function, block)) {
                    Some(&address) => self.use_symbol(ir::Symbol::Block(address)),
                    None => return Err(module.error(id, "this function uses the address of a block that has no code")),
                },
            });
        }
        let attributes = &module[header.attributes];
        let handlers = handlers.map(|handlers| self.add_handlers(id, &code, &handlers)).transpose()?;
        let has_unwind_entry = attributes.has(AttributeFlags::UW_TABLE)
            || !attributes.has(AttributeFlags::NO_UNWIND)
            || handlers.is_some();
        let lines = lines.into_iter().map(|line| self.number_file(line?)).collect();
        let class = if attributes.has(AttributeFlags::COLD) { SectionClass::ColdCode } else { SectionClass::Code };
        let align = u64::from(code.align).max(module[id].align.map_or(1, |align| align.bytes()));
        let function = Function { code, targets, has_unwind_entry, handlers, lines };
        self.place_global(id, class, align, Content::Function(Box::new(function)))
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
