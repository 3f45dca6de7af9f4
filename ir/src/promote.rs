//! Turns plain `alloca`s into SSA values.
//!
//! An `alloca` is a variable if it is a scalar or a vector in the entry block that is only loaded and stored whole.

use cranelift_entity::EntityRef;

use crate::arrange::Fate;
use crate::ssa::{Access, Lists, Variable, Variables};
use crate::{Block, Body, Cfg, Flags, Local, Module, Opcode, Ordering, Type, Value};

/// Promotes the variables of a verified body. Its control flow does not change.
pub(crate) fn promote(module: &Module, body: &mut Body, cfg: &Cfg) {
    let Some(slots) = find_variables(module, body) else { return };
    // The variables keep the numbers of their `alloca`s.
    let types = slots.iter().map(|ty| ty.unwrap_or(Type::VOID)).collect();
    let mut variables = Variables { types, accesses: Lists::new(body.block_count(), body.local_count()) };
    let mut gone: Vec<_> = (0..slots.len()).filter(|&index| slots[index].is_some()).map(Local::new).collect();
    for local in (0..body.local_count()).map(Local::new) {
        let operation = body.operation(local);
        let slot = operation.operands.last().and_then(|operand| operand.as_local()).map(Local::index);
        let Some(variable) = slot.filter(|&slot| matches!(slots.get(slot), Some(Some(_)))).map(Variable::new) else {
            continue;
        };
        let access = match operation.opcode {
            Opcode::Load => Some(Access::Read(local)),
            Opcode::Store => Some(Access::Write(operation.operands[0])),
            _ => None,
        };
        access.into_iter().for_each(|access| variables.accesses.push(body.block_of(local), (variable, access)));
        gone.extend((operation.opcode != Opcode::Load).then_some(local));
    }
    let Some(mut fates) = variables.resolve(body, cfg) else { return };
    gone.into_iter().for_each(|local| fates[local.index()] = Fate::Replaced(Value::NULL));
    body.remove_unused(&mut fates);
    let records = std::mem::take(&mut body.debug_records).into_iter();
    let is_gone = |value: &Value| value.as_local().is_some_and(|it| matches!(fates[it.index()], Fate::Replaced(_)));
    body.debug_records = records.filter(|record| !body.debug_values(record).iter().any(is_gone)).collect();
    body.arrange(&fates);
}

fn is_lifetime_marker(module: &Module, body: &Body, local: Local) -> bool {
    let name = body.operands(local)[0].as_global().and_then(|callee| module[callee].intrinsic_name());
    name.is_some_and(|name| name.starts_with("lifetime."))
}

/// The type of each local of the entry block that is a variable, unless there is none.
fn find_variables(module: &Module, body: &Body) -> Option<Vec<Option<Type>>> {
    let type_of = |local: Local| {
        let operation = body.operation(local);
        let is_single = operation.opcode == Opcode::Alloca && body.constants.int(operation.operands[0]) == Some(1);
        is_single.then(|| operation.element_type()).filter(|ty| ty.is_scalar_or_vector())
    };
    let last = body.instructions(Block::ENTRY).rfind(|&local| type_of(local).is_some())?;
    let mut types: Vec<_> = (0..=last.index()).map(|index| type_of(Local::new(index))).collect();
    let mut count = types.iter().flatten().count();
    for user in (0..body.local_count()).map(Local::new) {
        let operation = body.operation(user);
        for (position, operand) in operation.operands.iter().enumerate() {
            let Some(entry @ &mut Some(ty)) = operand.as_local().and_then(|it| types.get_mut(it.index())) else {
                continue;
            };
            let is_plain = operation.ordering == Ordering::NotAtomic && !operation.flags.contains(Flags::VOLATILE);
            let is_allowed = match operation.opcode {
                Opcode::Load => is_plain && operation.ty == ty,
                Opcode::Store => is_plain && position == 1 && body.type_of(operation.operands[0]) == ty,
                opcode => opcode == Opcode::Call && is_lifetime_marker(module, body, user),
            };
            if !is_allowed {
                (*entry, count) = (None, count.checked_sub(1).filter(|&count| count > 0)?);
            }
        }
    }
    Some(types)
}
