//! A view of each DAG after each stage, for dumps and pictures.

use crate::lowering::Lowering;
use seldag_dag::{Dag, Names};
use seldag_ir::{self as ir, GlobalId};
use seldag_machine::{Block, Symbol, SymbolData};

/// A point in the life of a DAG.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// As it was built from the IR.
    Built,
    /// After the combiner.
    Combined,
    /// As it was selected.
    Legal,
}

/// Watches selection. Blocks come in no useful order.
pub trait Observer {
    /// Shows a DAG, whose uses are counted.
    fn dag(&mut self, stage: Stage, view: &View);
}

/// A DAG, with the names of what it refers to.
pub struct View<'a> {
    pub(crate) lowering: &'a Lowering,
    pub(crate) ir: ir::Function<'a>,
    pub(crate) block: Block,
}

impl View<'_> {
    /// The DAG.
    pub fn dag(&self) -> &Dag {
        &self.lowering.dag
    }

    /// The machine block that it becomes. IR block `n` starts with machine block `n`.
    pub fn block(&self) -> Block {
        self.block
    }
}

impl Names for View<'_> {
    fn symbol(&self, payload: u32) -> String {
        match &self.lowering.function.symbols[Symbol::from_u32(payload)] {
            &SymbolData::Global(index) => self.ir.module.global_name(GlobalId::from_u32(index)).to_string(),
            SymbolData::Runtime(name) => format!("@{name}"),
            SymbolData::JumpTable(number) => format!("table{number}"),
            SymbolData::BlockAddress(number) => format!("blockaddress{number}"),
            SymbolData::Constant(bytes) => format!("{bytes:02x?}"),
        }
    }

    fn intrinsic(&self, payload: u32) -> String {
        self.lowering.tables.intrinsics[payload as usize].0.to_owned()
    }

    fn variable(&self, origin: u32) -> Option<String> {
        let names = |record: &&ir::DebugRecord| {
            self.ir.debug_values(record).iter().any(|it| it.as_local().is_some_and(|it| it.as_u32() == origin))
        };
        self.ir.module.debug_name(self.ir.debug_records().iter().find(names)?.variable)
    }
}
