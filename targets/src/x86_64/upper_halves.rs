//! Clears the upper halves of the vector registers before a call or a return, where they may be in use.
//!
//! Code without AVX runs slowly on many CPUs until that is done. Leaving one out costs only time, so two passes over the
//! code are enough to follow its loops.

use super::tables::{INSTRUCTIONS, feature, opcode};
use seldag_machine::{Code, Inst, Item, Operand, RegClass, RegSet, Role, Traits};

const VECTORS: RegSet = RegSet::range(RegClass::Vector, 0, 15);

pub(super) fn clear(code: &mut Code) {
    let is_wide = |inst: Inst| INSTRUCTIONS[usize::from(inst.opcode.0)].operands.iter().any(|it| it.size == 32);
    if !code.features.contains(feature::AVX)
        || !code.items.iter().any(|it| matches!(*it, Item::Inst(inst) if is_wide(inst)))
    {
        return;
    }
    let items = std::mem::take(&mut code.items);
    let mut is_dirty_at = vec![false; code.label_count() as usize];
    let mut is_dirty_at_computed_jump = false;
    for _ in 0..2 {
        code.items.clear();
        let mut is_dirty = false;
        for &item in &items {
            match item {
                Item::Block(label) | Item::Label(label) => {
                    is_dirty |= is_dirty_at[label as usize] || is_dirty_at_computed_jump
                }
                Item::Inst(inst) => {
                    let traits = INSTRUCTIONS[usize::from(inst.opcode.0)].traits;
                    if is_dirty
                        && traits.intersects(Traits::CALLS | Traits::RETURNS)
                        && !needs_upper_halves(inst, traits, code)
                    {
                        let clearing = code.new_inst(opcode::VZEROUPPER, &[], inst.origin);
                        code.items.push(Item::Inst(clearing));
                        is_dirty = false;
                    }
                    is_dirty |= is_wide(inst);
                    if let Some(label) = code.operands_of(inst).iter().find_map(Operand::label) {
                        is_dirty_at[label as usize] |= is_dirty;
                    }
                    is_dirty_at_computed_jump |= is_dirty && inst.opcode == opcode::JMP_INDIRECT;
                    is_dirty &= !traits.intersects(Traits::JUMPS | Traits::RETURNS);
                }
                _ => {}
            }
            code.items.push(item);
        }
    }
}

/// Whether a call or a return may pass a wide vector, or must keep one.
fn needs_upper_halves(inst: Inst, traits: Traits, code: &Code) -> bool {
    let operands = code.operands_of(inst);
    let is_vector_use =
        |it: &Operand| matches!(it, Operand::Reg(reg) if reg.role == Role::Use && VECTORS.contains(it.register()));
    let destroys_all =
        operands.iter().any(|it| matches!(it, Operand::Clobbers(set) if VECTORS.without(*set).is_empty()));
    (code.passes_wide_vectors && operands.iter().any(is_vector_use))
        || !(destroys_all || traits.contains(Traits::RETURNS))
}
