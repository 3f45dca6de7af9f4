//! The short way for most instructions: nothing is fixed or clobbered, every use is in a register already, and there is
//! at most one definition, which either is free or can stay in the register of the use that it is tied to.

use super::choose::Limits;
use super::{Assigner, Held};
use crate::{AddressPartKind, Error, Inst, Opcode, Operand, Reg, RegOperand, RegSet, Role, Traits};
use cranelift_entity::EntityRef;

impl Assigner<'_> {
    /// Assigns the registers of a plain instruction. For any other it returns false, and changes nothing.
    #[inline]
    pub(super) fn assign_plain(&mut self, inst: Inst, traits: Traits) -> Result<bool, Error> {
        let is_special = inst.opcode == Opcode::COPY || traits.intersects(Traits::RETURNS | Traits::CALLS);
        let own = &self.function.operands[inst.operands()];
        if is_special || !self.liveness.clobbered[self.position as usize].is_empty() {
            return Ok(false);
        }
        let (def, uses) = match *own {
            [Operand::Reg(RegOperand { reg, role: Role::Def, tied, .. }), ref uses @ ..] => {
                (reg.as_virtual().map(|it| (it, tied)), uses)
            }
            _ => (None, own),
        };
        let register_of = |reg: Reg| reg.as_virtual().map_or(reg.as_physical(), |value| self.register_of(value));
        let is_ready = |operand: &Operand| match *operand {
            Operand::Reg(RegOperand { reg, role, .. }) => role == Role::Use && register_of(reg).is_some(),
            Operand::Mem(address) => [address.base, address.index].iter().all(|part| match part.kind() {
                AddressPartKind::Reg(reg) => register_of(reg).is_some(),
                _ => true,
            }),
            _ => true,
        };
        let tied = def.and_then(|(value, tied)| match own[usize::from(tied?)] {
            Operand::Reg(source) => Some((value, register_of(source.reg)?)),
            _ => None,
        });
        let must_move = |(value, register)| {
            self.survives(register) || self.home_of(value).is_some_and(|home| !self.occupied.contains(home))
        };
        if !uses.iter().all(is_ready) || tied.is_some_and(must_move) {
            return Ok(false);
        }
        let (mut read, end) = (RegSet::EMPTY, inst.operands().end);
        let uses = end - uses.len()..end;
        for operand in &mut self.function.operands[uses] {
            operand.for_each_reg(|reg, _| {
                if let Some(register) = reg.as_virtual().and_then(|value| self.out.values[value.index()].register) {
                    read.insert(register);
                    *reg = Reg::from(register);
                }
            });
        }
        for register in read {
            if !self.survives(register) {
                self.release(register);
            }
        }
        let Some((value, _)) = def else {
            self.out.insts.push(inst);
            return Ok(true);
        };
        let live = self.def_range(value);
        let register = match tied {
            Some((_, register)) => register,
            None => self.choose(value, live, Limits { barred: RegSet::EMPTY, reserved: read })?,
        };
        self.set_register(inst.first_operand as usize, register);
        self.bind(Held { value, until: live.end, register, is_clean: false });
        self.out.insts.push(inst);
        self.finish_def(value, register, traits);
        Ok(true)
    }
}
