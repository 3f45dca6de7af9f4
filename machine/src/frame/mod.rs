//! Lays out the stack frame, and turns slots into addresses.
//!
//! From the top down, a frame is: the return address and the saved registers, as the target arranges them; the stack
//! protector's guard; the arrays that it guards; the other slots; what the function allocates as it runs; and the
//! outgoing arguments. The *canonical frame address* is the top, where the incoming arguments start.

mod sharing;

pub(crate) use sharing::SlotSharing;

use crate::{Error, Function, Operand, PReg, RegSet, Registers, ReturnSigning, Slot, SlotKind, Target};
use cranelift_entity::EntityRef;

/// Offsets in a frame fit in 32 bits, with room to spare for the saved registers and for alignment.
const LARGEST_FRAME: u64 = (1 << 31) - (1 << 16);

/// What a prologue must build.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// The registers to save, apart from a frame pointer.
    pub saved: RegSet,
    /// Whether it sets up the frame pointer.
    pub has_frame_pointer: bool,
    /// The register that keeps the stack pointer's value from the end of the prologue, if slots need one.
    pub base_pointer: Option<PReg>,
    /// Whether the function calls others.
    pub has_calls: bool,
    /// Whether the stack pointer moves after the prologue.
    pub is_dynamic: bool,
    /// The room for the saved registers.
    pub save_area: SaveArea,
    /// How far the stack pointer goes below the save area.
    pub size: u32,
    /// After that, the stack pointer is rounded down to a multiple of this; 0 for not at all.
    pub realign: u32,
    /// The stack is touched at least every so many bytes as it grows; 0 for never.
    pub probe_interval: u32,
    /// When the return address is signed.
    pub return_signing: ReturnSigning,
}

impl Frame {
    /// Roughly how many instructions take the frame down.
    pub(crate) fn epilogue_length(&self) -> usize {
        self.saved.size() as usize + usize::from(self.has_frame_pointer) + usize::from(self.size != 0)
    }
}

/// The top of a frame, which the target arranges.
#[derive(Clone, Copy, Debug, Default)]
pub struct SaveArea {
    /// Its size, a pushed return address included.
    pub size: u32,
    /// How far below the canonical frame address the frame pointer points.
    pub frame_pointer_depth: u32,
}

/// The registers with a role in the frame, and whether the return address must be kept.
#[derive(Clone, Copy, Default)]
pub(crate) struct FrameRegisters {
    pub saved: RegSet,
    pub has_calls: bool,
    has_frame_pointer: bool,
    base_pointer: Option<PReg>,
    realign: u32,
}

impl FrameRegisters {
    /// Decides which registers the frame needs for itself. Instructions name those in `clobbered`.
    pub fn reserve(function: &Function, registers: &Registers, clobbered: RegSet) -> Result<Self, Error> {
        let needs = &function.frame;
        let widest =
            function.slots.values().filter(|it| it.kind != SlotKind::IncomingArguments).map(|it| it.align).max();
        let realign = widest.filter(|&align| align > registers.stack_align).unwrap_or(0).max(needs.realign);
        let has_frame_pointer = needs.frame_pointer || needs.dynamic_stack || realign != 0;
        if has_frame_pointer && clobbered.contains(registers.frame_pointer) {
            return Err(Error::FrameRegisterClobbered);
        }
        let mut base_pointer = None;
        if needs.dynamic_stack && realign != 0 {
            let integers = registers.allocatable & Registers::of_class(registers.stack_pointer.class());
            let mut spare = integers.without(clobbered | RegSet::of(&[registers.frame_pointer]));
            base_pointer = Some(spare.next_back().ok_or(Error::FrameRegisterClobbered)?);
        }
        let saved = RegSet::of(base_pointer.as_slice()) & needs.callee_saved;
        Ok(Self { saved, has_calls: false, has_frame_pointer, base_pointer, realign })
    }

    /// The registers that only code with a frame may touch.
    pub fn all(&self, registers: &Registers) -> RegSet {
        self.saved | self.reserved(registers) | RegSet::of(&[registers.stack_pointer])
    }

    /// The registers that hold no values.
    pub fn reserved(&self, registers: &Registers) -> RegSet {
        let frame_pointer = self.has_frame_pointer.then_some(registers.frame_pointer);
        RegSet::of(frame_pointer.as_slice()) | RegSet::of(self.base_pointer.as_slice())
    }
}

/// A frame, with the place of each slot.
#[derive(Default)]
pub(crate) struct FrameLayout {
    pub frame: Frame,
    /// For each slot: the register that it is reached from, and the offset.
    places: Vec<(PReg, i64)>,
    order: Vec<(SlotRank, Slot)>,
}

/// Sorts slots from the top of the frame down.
type SlotRank = (u8, u32);

impl FrameLayout {
    /// Places the slots of `function`.
    pub fn compute(
        &mut self,
        function: &Function,
        target: &dyn Target,
        roles: FrameRegisters,
        sharing: &SlotSharing,
    ) -> Result<(), Error> {
        let (registers, needs) = (target.registers(), &function.frame);
        let has_calls = roles.has_calls;
        let save_area = target.save_area(roles.saved, roles.has_frame_pointer, has_calls);
        let from_frame_pointer =
            roles.has_frame_pointer && roles.realign == 0 && (needs.dynamic_stack || registers.prefers_frame_pointer);
        let depth = self.stack_slots(function, sharing, from_frame_pointer, save_area.size, registers.stack_pointer)?;

        let outgoing = function.slots.values().filter(|slot| slot.kind == SlotKind::OutgoingArguments);
        let align = u64::from(registers.stack_align.max(roles.realign));
        let outgoing = outgoing.map(|slot| slot.size.min(LARGEST_FRAME)).max().unwrap_or(0).next_multiple_of(align);
        let is_empty = depth == u64::from(save_area.size) && outgoing == 0 && !has_calls && !needs.dynamic_stack;
        let total = if is_empty { depth } else { depth.next_multiple_of(align) + outgoing };
        if total + u64::from(roles.realign) > LARGEST_FRAME {
            return Err(Error::FrameTooLarge);
        }
        let has_red_zone = !has_calls && !needs.no_red_zone && !needs.dynamic_stack && roles.realign == 0;
        let lowered = total.saturating_sub(if has_red_zone { registers.red_zone.into() } else { 0 });
        let lowered = lowered.max(save_area.size.into()) as i64;

        let frame_pointer_depth = i64::from(save_area.frame_pointer_depth);
        for (slot, data) in &function.slots {
            let depth = self.places[slot.index()].1;
            self.places[slot.index()] = match data.kind {
                SlotKind::OutgoingArguments => (registers.stack_pointer, 0),
                SlotKind::DynamicArea => (registers.stack_pointer, outgoing as i64),
                SlotKind::IncomingArguments if roles.has_frame_pointer => {
                    (registers.frame_pointer, frame_pointer_depth)
                }
                _ if from_frame_pointer => (registers.frame_pointer, frame_pointer_depth - depth),
                _ => (roles.base_pointer.unwrap_or(registers.stack_pointer), lowered - depth),
            };
        }
        for slot in function.slots.keys() {
            self.places[slot.index()] = self.places[sharing.storage(slot).index()];
        }
        self.frame = Frame {
            saved: roles.saved,
            has_frame_pointer: roles.has_frame_pointer,
            base_pointer: roles.base_pointer,
            has_calls,
            is_dynamic: needs.dynamic_stack,
            save_area,
            size: lowered as u32 - save_area.size,
            realign: roles.realign,
            probe_interval: needs.probe_interval,
            return_signing: needs.return_signing,
        };
        Ok(())
    }

    /// Replaces a slot in `operand` by its register and offset.
    #[inline]
    pub fn resolve(&self, operand: &mut Operand) {
        if let (Some(slot), Operand::Mem(address)) = (operand.slot(), operand) {
            let (register, offset) = self.places[slot.index()];
            address.base = register.into();
            // Only an address far outside its slot can wrap, and such an address is never read.
            address.offset = address.offset.wrapping_add(offset as i32);
        }
    }

    /// Puts each slot with memory of its own below `top`, the hottest for their size nearest to the register that reaches
    /// them. Leaves their depths in `places`, and returns the greatest.
    fn stack_slots(
        &mut self,
        function: &Function,
        sharing: &SlotSharing,
        hot_on_top: bool,
        top: u32,
        base: PReg,
    ) -> Result<u64, Error> {
        self.order.clear();
        for (slot, data) in function.slots.iter().filter(|(slot, _)| sharing.storage(*slot) == *slot) {
            let group = match data.kind {
                SlotKind::Guard => 0,
                SlotKind::Protected => 1,
                SlotKind::Local => 2,
                _ => continue,
            };
            let density = (sharing.heat(slot) / data.size.max(8) as f32).to_bits();
            self.order.push(((group, if hot_on_top { !density } else { density }), slot));
        }
        self.order.sort_unstable();
        self.places.clear();
        self.places.resize(function.slots.len(), (base, 0));
        let mut depth = u64::from(top);
        for &(_, slot) in &self.order {
            let data = &function.slots[slot];
            if data.size > LARGEST_FRAME || depth > LARGEST_FRAME {
                return Err(Error::FrameTooLarge);
            }
            depth = (depth + data.size.max(1)).next_multiple_of(u64::from(data.align.max(1)));
            self.places[slot.index()].1 = depth as i64;
        }
        Ok(depth)
    }
}
