//! Prologues and epilogues.
//!
//! Below the return address come the frame pointer, if there is one, and the saved registers, all pushed. Probing a large
//! frame destroys `r11`, which no convention uses for an argument or keeps for the caller.

use super::tables::opcode;
use super::tables::register::{R11, RAX, RBP, RSP};
use seldag_machine::{Address, Code, Frame, Operand, PReg, RegSet, SaveArea, UnwindStep};

/// The DWARF numbers of the integer registers.
const DWARF: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];

pub(super) const RETURN_ADDRESS: u16 = 16;

pub(super) fn dwarf(register: PReg) -> u16 {
    DWARF[register.index()]
}

fn reg(register: PReg) -> Operand {
    Operand::use_of(register)
}

pub(super) fn save_area(saved: RegSet, has_frame_pointer: bool) -> SaveArea {
    SaveArea { size: 8 * (1 + u32::from(has_frame_pointer) + saved.size()), frame_pointer_depth: 16 }
}

pub(super) fn prologue(frame: &Frame, code: &mut Code) {
    let mut depth = 8;
    if frame.has_frame_pointer {
        depth += 8;
        code.push(opcode::PUSH, &[reg(RBP)]);
        code.unwind(UnwindStep::FrameOffset(depth));
        code.unwind(UnwindStep::Saved(dwarf(RBP), -depth));
        code.push(opcode::MOV_I64, &[reg(RBP), reg(RSP)]);
        code.unwind(UnwindStep::FrameAddress(dwarf(RBP), depth));
    }
    for register in frame.saved {
        depth += 8;
        code.push(opcode::PUSH, &[reg(register)]);
        note_depth(frame, depth, code);
        code.unwind(UnwindStep::Saved(dwarf(register), -depth));
    }
    if frame.probe_interval != 0 && frame.size + frame.realign >= frame.probe_interval {
        lower_with_probes(frame, code);
    } else {
        lower(frame, code);
    }
    if let Some(base_pointer) = frame.base_pointer {
        code.push(opcode::MOV_I64, &[reg(base_pointer), reg(RSP)]);
    }
}

pub(super) fn epilogue(frame: &Frame, code: &mut Code) {
    let mut depth = frame.save_area.size as i32;
    if frame.is_dynamic || frame.realign != 0 {
        code.push(opcode::LEA_I64, &[reg(RSP), Operand::Mem(Address::new(RBP, 16 - depth))]);
    } else if frame.size != 0 {
        code.push(opcode::ADD_I64, &[reg(RSP), reg(RSP), Operand::Imm(frame.size.into())]);
        note_depth(frame, depth, code);
    }
    for register in frame.saved.rev() {
        depth -= 8;
        code.push(opcode::POP, &[reg(register)]);
        note_depth(frame, depth, code);
    }
    if frame.has_frame_pointer {
        code.push(opcode::POP, &[reg(RBP)]);
        code.unwind(UnwindStep::FrameAddress(dwarf(RSP), 8));
    }
}

/// Tells the unwinder how far the stack pointer is below the canonical frame address, if it goes by the stack pointer.
fn note_depth(frame: &Frame, depth: i32, code: &mut Code) {
    if !frame.has_frame_pointer {
        code.unwind(UnwindStep::FrameOffset(depth));
    }
}

fn lower(frame: &Frame, code: &mut Code) {
    match frame.size {
        0 => {}
        8 => code.push(opcode::PUSH, &[reg(RAX)]),
        size => code.push(opcode::SUB_I64, &[reg(RSP), reg(RSP), Operand::Imm(size.into())]),
    }
    if frame.size != 0 {
        note_depth(frame, (frame.save_area.size + frame.size) as i32, code);
    }
    realign(frame, RSP, code);
}

fn lower_with_probes(frame: &Frame, code: &mut Code) {
    let depth = (frame.save_area.size + frame.size) as i32;
    code.push(opcode::LEA_I64, &[reg(R11), Operand::Mem(Address::new(RSP, -(frame.size as i32)))]);
    realign(frame, R11, code);
    if !frame.has_frame_pointer {
        code.unwind(UnwindStep::FrameAddress(dwarf(R11), depth));
    }
    code.push(opcode::PROBE_STACK_TO, &[reg(R11), Operand::Imm(frame.probe_interval.into())]);
    if !frame.has_frame_pointer {
        code.unwind(UnwindStep::FrameAddress(dwarf(RSP), depth));
    }
}

fn realign(frame: &Frame, register: PReg, code: &mut Code) {
    if frame.realign != 0 {
        code.push(opcode::AND_I64, &[reg(register), reg(register), Operand::Imm(-i64::from(frame.realign))]);
    }
}
