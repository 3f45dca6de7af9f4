//! Turns moves that happen at once into a sequence of `COPY` instructions, in time linear in their number.
//!
//! No register is set aside for this. A cycle, or a move from memory to memory, goes through a register that happens to
//! be free. With none, a cycle goes through a slot, and a move borrows a register whose value waits in a slot.

use super::Context;
use super::spills::new_slot;
use crate::{Address, Function, Inst, Opcode, Operand, PReg, RegClass, RegSet, Slot, VReg};
use cranelift_entity::EntityRef;

const NONE: u32 = u32::MAX;
const REGISTER_COUNT: usize = 2 * PReg::PER_CLASS as usize;

/// Where a value can be had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Register(PReg),
    Slot(Slot),
    /// Anywhere, by running this floating constant's instruction.
    Constant(VReg),
}

impl Place {
    fn index(self) -> Option<usize> {
        match self {
            Self::Register(register) => Some(register.index()),
            Self::Slot(slot) => Some(REGISTER_COUNT + slot.index()),
            Self::Constant(_) => None,
        }
    }

    fn operand(self, register: fn(PReg) -> Operand) -> Operand {
        match self {
            Self::Register(it) => register(it),
            Self::Slot(slot) => Operand::Mem(Address::new(slot, 0)),
            Self::Constant(value) => Operand::use_of(value),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Move {
    pub to: Place,
    pub from: Place,
    pub class: RegClass,
    /// The bytes that `from` holds and `to` needs.
    pub read_size: u8,
    /// The bytes that `to` needs.
    pub write_size: u8,
}

impl Move {
    /// A move of `source` that becomes `result`.
    pub fn new(function: &Function, (to, result): (Place, VReg), (from, source): (Place, VReg)) -> Self {
        let (source, result) = (&function.vregs[source], &function.vregs[result]);
        Self { to, from, class: result.class, read_size: source.size.min(result.size), write_size: result.size }
    }
}

/// The instruction for one move.
#[inline]
pub(super) fn copy(function: &mut Function, to: Place, from: Place, size: u8, origin: u32) -> Inst {
    let operands = [to.operand(Operand::def_of), from.operand(Operand::use_of), Operand::Imm(i64::from(size))];
    function.new_inst(Opcode::COPY, &operands, origin)
}

/// What the moves that are still to do want of a place.
#[derive(Clone, Copy)]
struct Traffic {
    readers: u32,
    writer: u32,
}

#[derive(Default)]
pub(super) struct Sequencer {
    /// The moves to put in order. No two have the same destination, and none is from a place to itself.
    pub moves: Vec<Move>,
    traffic: Vec<Traffic>,
    /// The moves whose destination nothing has still to read: those into slots, and those into registers.
    ready: [Vec<u32>; 2],
    /// The slots for breaking a cycle and for a borrowed register, with the function's widest value's size.
    spare_slots: Option<([Slot; 2], u8)>,
}

struct Run<'a> {
    function: &'a mut Function,
    context: Context<'a>,
    out: &'a mut Vec<Inst>,
    origin: u32,
    /// The registers that hold nothing of value.
    free: RegSet,
    /// The registers that will hold nothing of value once they are read.
    expendable: RegSet,
}

impl Sequencer {
    /// Forgets the last function's slots.
    pub fn reset(&mut self) {
        self.spare_slots = None;
    }

    /// Appends `self.moves` to `out` and empties it. Besides the destinations, only `expendable` registers change.
    pub fn run(
        &mut self,
        function: &mut Function,
        context: Context,
        expendable: RegSet,
        origin: u32,
        out: &mut Vec<Inst>,
    ) {
        // Mostly no move into a register writes what a later one reads, so they are in a good order already.
        let (mut written, mut is_in_order) = (RegSet::EMPTY, true);
        for next in &self.moves {
            is_in_order &= !matches!(next.from, Place::Register(from) if written.contains(from));
            match next.to {
                Place::Register(to) => written.insert(to),
                _ => is_in_order = false,
            }
        }
        if is_in_order {
            out.extend(self.moves.drain(..).map(|it| copy(function, it.to, it.from, it.read_size, origin)));
        } else {
            self.untangle(Run { function, context, out, origin, free: expendable, expendable });
        }
    }

    #[inline(never)]
    fn untangle(&mut self, mut run: Run) {
        let (function, context) = (&*run.function, run.context);
        let places = REGISTER_COUNT + function.slots.len() + 2;
        if self.traffic.len() < places {
            self.traffic.resize(places, Traffic { readers: 0, writer: NONE });
        }
        for index in 0..self.moves.len() {
            let Move { to, from, .. } = self.moves[index];
            self.add_reader(from, &mut run);
            self.traffic_at(to).writer = index as u32;
        }
        for index in (0..self.moves.len()).rev() {
            self.enqueue_if_ready(self.moves[index].to);
        }
        self.drain(&mut run);
        // What is left are cycles, in which each place has one reader.
        for index in 0..self.moves.len() {
            let Move { to, from, class, read_size, .. } = self.moves[index];
            if self.traffic_at(to).writer != NONE {
                let spare = (run.free & context.registers_of(class)).first().map(Place::Register);
                let spare = spare.unwrap_or_else(|| Place::Slot(self.spare_slots(run.function).0[0]));
                self.emit(Move { to: spare, write_size: read_size, ..self.moves[index] }, &mut run);
                self.moves[index].from = spare;
                self.add_reader(spare, &mut run);
                self.remove_reader(from, &mut run);
                self.drain(&mut run);
            }
        }
        self.moves.clear();
    }

    fn traffic_at(&mut self, place: Place) -> &mut Traffic {
        &mut self.traffic[place.index().expect("a constant is not a destination")]
    }

    fn add_reader(&mut self, place: Place, run: &mut Run) {
        let Some(index) = place.index() else { return };
        self.traffic[index].readers += 1;
        if let Place::Register(register) = place {
            run.free.remove(register);
        }
    }

    fn remove_reader(&mut self, place: Place, run: &mut Run) {
        let Some(index) = place.index() else { return };
        self.traffic[index].readers -= 1;
        if let Place::Register(register) = place
            && self.traffic[index].readers == 0
            && run.expendable.contains(register)
        {
            run.free.insert(register);
        }
        self.enqueue_if_ready(place);
    }

    fn enqueue_if_ready(&mut self, place: Place) {
        let Traffic { readers, writer } = *self.traffic_at(place);
        if readers == 0 && writer != NONE {
            self.ready[usize::from(matches!(place, Place::Register(_)))].push(writer);
        }
    }

    /// Emits all that can go. Stores go first, because they free registers.
    fn drain(&mut self, run: &mut Run) {
        while let Some(index) = self.ready[0].pop().or_else(|| self.ready[1].pop()) {
            let next = self.moves[index as usize];
            self.emit(next, run);
            self.traffic_at(next.to).writer = NONE;
            if let Place::Register(register) = next.to {
                run.free.remove(register);
                run.expendable.remove(register);
            }
            self.remove_reader(next.from, run);
        }
    }

    fn emit(&mut self, Move { to, from, class, read_size, write_size }: Move, run: &mut Run) {
        let is_direct = match (to, from) {
            (Place::Register(_), _) => return run.push(to, from, read_size),
            (_, Place::Constant(value)) => run.is_storable(value, write_size),
            _ => matches!(from, Place::Register(_)),
        };
        if is_direct {
            return run.push(to, from, write_size);
        }
        let registers = run.context.registers_of(class);
        let free = (run.free & registers).first();
        let caller_saved = registers.without(run.function.frame.callee_saved).first();
        let carrier = Place::Register(free.or(caller_saved).or(registers.first()).expect("the class has registers"));
        let refuge = free.is_none().then(|| self.spare_slots(run.function));
        let refuge =
            refuge.map(|(slots, size)| (Place::Slot(slots[1]), if class == RegClass::Integer { 8 } else { size }));
        if let Some((slot, size)) = refuge {
            run.push(slot, carrier, size);
        }
        run.push(carrier, from, read_size);
        run.push(to, carrier, write_size);
        if let Some((slot, size)) = refuge {
            run.push(carrier, slot, size);
        }
    }

    fn spare_slots(&mut self, function: &mut Function) -> ([Slot; 2], u8) {
        *self.spare_slots.get_or_insert_with(|| {
            let size = function.vregs.values().fold(8, |widest, data| data.size.max(widest));
            ([new_slot(function, size), new_slot(function, size)], size)
        })
    }
}

impl Run<'_> {
    fn push(&mut self, to: Place, from: Place, size: u8) {
        self.out.push(copy(self.function, to, from, size, self.origin));
    }

    fn is_storable(&self, constant: VReg, size: u8) -> bool {
        self.function.vregs[constant].constant.is_some_and(|inst| {
            let operands = &self.function.operands[inst.operands()];
            inst.opcode == Opcode::UNDEFINED
                || self.context.target.storable_immediate(inst.opcode, operands, size).is_some()
        })
    }
}
