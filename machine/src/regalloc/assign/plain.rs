//! The short way for most instructions: nothing is fixed or clobbered, every use is in a register already, and there is
//! at most one definition, which either is free or can stay in the register of the use that it is tied to.

use super::choose::Limits;
use super::{Assigner, Held};
use crate::{Error, Inst, Opcode, Operand, Reg, RegOperand, RegSet, Role, Traits};

/// The most operands of such an instruction.
const MOST_OPERANDS: usize = 4;

impl Assigner<'_> {
    /// Assigns the registers of a plain instruction. For any other it returns false, and changes nothing.
    #[inline]
    pub(super) fn assign_plain(&mut self, inst: Inst, traits: Traits) -> Result<bool, Error> {
        let is_special = inst.opcode == Opcode::COPY || traits.intersects(Traits::RETURNS | Traits::CALLS);
        let own = &self.function.operands[inst.operands()];
        if is_special || own.len() > MOST_OPERANDS || !self.liveness.clobbered[self.position as usize].is_empty() {
            return Ok(false);
        }
        let (mut read, mut is_plain, mut def) = (RegSet::EMPTY, true, None);
        let mut operands = [Operand::Imm(0); MOST_OPERANDS];
        for (index, (operand, &original)) in operands.iter_mut().zip(own).enumerate() {
            *operand = original;
            match original {
                Operand::Reg(RegOperand { reg, role: Role::Def, tied, .. }) if index == 0 => {
                    def = reg.as_virtual().map(|it| (it, tied))
                }
                _ => operand.for_each_reg(|reg, role| {
                    let Some(value) = reg.as_virtual() else { return };
                    match self.register_of(value).filter(|_| role == Role::Use) {
                        Some(register) => {
                            read.insert(register);
                            *reg = Reg::from(register);
                        }
                        None => is_plain = false,
                    }
                }),
            }
        }
        let tied = def.and_then(|(value, tied)| Some((value, operands[usize::from(tied?)].as_register()?)));
        let must_move = |(value, register)| {
            self.survives(register) || self.home_of(value).is_some_and(|home| !self.occupied.contains(home))
        };
        if !is_plain || tied.is_some_and(must_move) {
            return Ok(false);
        }
        self.function.operands[inst.operands()].iter_mut().zip(operands).for_each(|(old, new)| *old = new);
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
