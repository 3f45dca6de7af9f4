//! Marks the places where an indirect branch may land, for hardware that lets none land elsewhere.
//!
//! They are the entry, the blocks in jump tables or whose address is taken, landing pads, and where `setjmp` returns.

use crate::{BranchTarget, Code, CompiledFunction, Inst, Item, Target, Traits};

/// The places in `compiled` are still numbers of labels. With `returns_twice`, any call may be one of `setjmp`.
pub(crate) fn mark_branch_targets(
    code: &mut Code,
    compiled: &CompiledFunction,
    returns_twice: bool,
    target: &dyn Target,
) {
    let mut is_target = vec![false; code.label_count() as usize];
    let addressed = compiled.block_addresses.iter().map(|it| &it.1);
    let pads = compiled.call_sites.iter().map(|site| &site.landing_pad);
    compiled.jump_tables.iter().flatten().chain(addressed).chain(pads).for_each(|it| is_target[it.0 as usize] = true);
    let [entry, landing] = [BranchTarget::Call, BranchTarget::Jump].map(|kind| {
        target
            .branch_target_mark(kind)
            .map_or(Item::Nothing, |mark| Item::Inst(code.new_inst(mark, &[], Inst::NO_ORIGIN)))
    });
    let mut is_due = false;
    for item in std::mem::replace(&mut code.items, vec![entry]) {
        // A mark comes after the unwind steps that describe its block.
        if is_due && !matches!(item, Item::Unwind(_) | Item::Nothing) {
            code.items.push(landing);
            is_due = false;
        }
        is_due |= match item {
            Item::Block(label) => is_target[label as usize],
            Item::Inst(inst) => {
                returns_twice && target.instructions()[usize::from(inst.opcode.0)].traits.contains(Traits::CALLS)
            }
            _ => false,
        };
        code.items.push(item);
    }
    code.items.extend(is_due.then_some(landing));
}
