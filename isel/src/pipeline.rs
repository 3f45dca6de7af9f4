//! The stages that one DAG goes through.

use crate::lowering::Lowering;
use crate::select::Selection;
use crate::{Observer, Stage, View};
use seldag_ir as ir;
use seldag_machine::Block;

/// Takes the DAG in hand to the instructions of `block`. Most DAGs are legal as they are, so selection is tried first.
pub(crate) fn run(
    lowering: &mut Lowering,
    selection: &mut Selection,
    block: Block,
    ir: ir::Function,
    mut observer: Option<&mut dyn Observer>,
) {
    let mut show =
        |stage, lowering: &Lowering| observer.iter_mut().for_each(|it| it.dag(stage, &View { lowering, ir, block }));
    lowering.dag.count_uses();
    show(Stage::Built, lowering);
    lowering.combine();
    show(Stage::Combined, lowering);
    if lowering.dag.live_types() & !lowering.legal.0 != 0 || selection.select(lowering, block).is_err() {
        lowering.legalize();
        if let Err(uncovered) = selection.select(lowering, block) {
            lowering.refuse_node(uncovered);
        }
    }
    show(Stage::Legal, lowering);
}
