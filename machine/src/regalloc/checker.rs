//! Proves an allocation right by running it on symbols.
//!
//! It knows nothing of how the allocator works. At each point it holds the facts "this register or slot has so many bytes
//! of that virtual register". Copies carry facts along, definitions and clobbers end them, edges add those of the block
//! parameters, and where ways meet only common facts remain. Every instruction of the original must then appear in its
//! order, with its constraints met and each use read from a place that has the right value.

use crate::frame::SlotSharing;
use crate::{
    Address, AddressPartKind, Block, Edge, EdgeKind, Forms, Function, Inst, InstInfo, Opcode, Operand, PReg, Reg,
    RegOperand, RegSet, Role, Slot, Target, Traits, VReg,
};
use cranelift_entity::EntityRef;
use std::collections::{BTreeMap, BTreeSet};

/// The size in a fact about a register that holds a value as its definition left it.
const WHOLE: u8 = u8::MAX;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Location {
    Register(PReg),
    Slot(Slot),
}

type Facts = BTreeMap<(Location, VReg), u8>;
type Checked<T = ()> = Result<T, String>;

struct Checker<'a> {
    original: &'a Function,
    allocated: &'a Function,
    rows: &'static [InstInfo],
    allocatable: RegSet,
    sharing: &'a SlotSharing,
}

/// Checks that `allocated` computes what `original` does, and otherwise says where it does not. Blocks, edges and
/// operands have the same numbers in both.
pub(crate) fn check_allocation(
    original: &Function,
    allocated: &Function,
    target: &dyn Target,
    sharing: &SlotSharing,
) -> Result<(), String> {
    let allocatable = target.registers().allocatable;
    let checker = Checker { original, allocated, rows: target.instructions(), allocatable, sharing };
    checker.check_edges()?;
    let mut entries: Vec<Option<Facts>> = vec![None; allocated.blocks.len()];
    entries[0] = Some(Facts::new());
    // A new block runs just before the old one that it leads to, so that few blocks run twice.
    let key = |block: Block| (checker.old_target(block), block.index() < original.blocks.len(), block);
    let mut pending = BTreeSet::from([key(Block::new(0))]);
    while let Some((.., block)) = pending.pop_first() {
        let mut facts = entries[block.index()].clone().expect("a pending block has facts");
        checker.run_block(block, &mut facts).map_err(|fault| format!("{block}: {fault}"))?;
        for edge in &allocated.edges[allocated.blocks[block].successors.range()] {
            if meet(&mut entries[edge.target.index()], checker.pass(edge, &facts)) {
                pending.insert(key(edge.target));
            }
        }
    }
    Ok(())
}

/// Keeps in `known` what `arriving` says too. Returns whether that changed it.
fn meet(known: &mut Option<Facts>, arriving: Facts) -> bool {
    let Some(known) = known else { return known.replace(arriving).is_none() };
    let mut has_changed = false;
    known.retain(|fact, size| {
        let other = arriving.get(fact);
        has_changed |= other.is_none_or(|other| other < size);
        other.inspect(|&&other| *size = other.min(*size)).is_some()
    });
    has_changed
}

fn contents(facts: &Facts, location: Location) -> Vec<(VReg, u8)> {
    let all = (location, VReg::new(0))..(location, VReg::from_u32(u32::MAX - 1));
    facts.range(all).map(|(&(_, value), &size)| (value, size)).collect()
}

fn overwrite(facts: &mut Facts, location: Location, values: impl IntoIterator<Item = (VReg, u8)>) {
    for (value, _) in contents(facts, location) {
        facts.remove(&(location, value));
    }
    facts.extend(values.into_iter().map(|(value, size)| ((location, value), size)));
}

fn require(holds: bool, fault: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(fault()) }
}

fn physical(reg: Reg) -> Checked<PReg> {
    reg.as_physical().ok_or_else(|| "a register is still virtual".into())
}

/// The registers that one instruction touches.
#[derive(Default)]
struct Touched {
    /// Those that it reads, with the index of the operand.
    reads: Vec<(usize, PReg)>,
    /// Those of the operands that are not fixed.
    chosen: RegSet,
    writes: Vec<(RegOperand, PReg)>,
    clobbered: RegSet,
    truncated: RegSet,
}

impl Checker<'_> {
    /// The block of the original that `block` is or leads to.
    fn old_target(&self, block: Block) -> Block {
        let is_old = block.index() < self.original.blocks.len();
        if is_old { block } else { self.allocated.edges[self.allocated.blocks[block].successors.start as usize].target }
    }

    fn check_edges(&self) -> Checked {
        let labels: BTreeMap<u32, Block> =
            self.allocated.labelled_blocks.iter().map(|&(block, it)| (it, block)).collect();
        let addresses: BTreeMap<Block, Block> =
            self.original.labelled_blocks.iter().map(|it| (it.0, labels[&it.1])).collect();
        for index in self.original.blocks.values().flat_map(|data| data.successors.range()) {
            let (old, new) = (self.original.edges[index], self.allocated.edges[index]);
            require(self.old_target(new.target) == old.target, || {
                format!("an edge no longer leads to {}", old.target)
            })?;
            let is_bypassed =
                old.kind == EdgeKind::Indirect && addresses.get(&old.target).is_some_and(|&it| it != new.target);
            require(!is_bypassed, || format!("an indirect jump to {} misses its moves", old.target))?;
        }
        Ok(())
    }

    /// The facts at the target of `edge`.
    fn pass(&self, edge: &Edge, facts: &Facts) -> Facts {
        let values = &self.allocated.edge_values;
        let parameters = &values[self.allocated.blocks[edge.target].parameters.range()];
        let pairs: BTreeSet<(VReg, VReg)> =
            values[edge.arguments.range()].iter().copied().zip(parameters.iter().copied()).collect();
        let renewed: BTreeSet<VReg> = parameters.iter().copied().collect();
        let mut passed = facts.clone();
        passed.retain(|(_, value), _| !renewed.contains(value));
        for (&(location, value), &size) in facts {
            let receivers = pairs.range((value, VReg::new(0))..).take_while(|pair| pair.0 == value);
            passed.extend(receivers.map(|pair| ((location, pair.1), size)));
        }
        passed
    }

    fn run_block(&self, block: Block, facts: &mut Facts) -> Checked {
        let own = self.original.blocks.get(block).map_or(0..0, |data| data.insts.range());
        let mut expected = self.original.insts[own].iter().peekable();
        let insts = &self.allocated.insts[self.allocated.blocks[block].insts.range()];
        let forks = self.allocated.blocks[block].successors.range().len() > 1;
        for (index, inst) in insts.iter().enumerate() {
            let row = &self.rows[usize::from(inst.opcode.0)];
            let is_inserted = inst.opcode == Opcode::COPY && inst.operand_count == 3;
            let result = if is_inserted {
                let is_reached = expected.peek().is_some() || !(forks || self.ends_early(block));
                require(is_reached, || "it comes after the end of the block".into())
                    .and_then(|()| self.run_copy(*inst, facts))
            } else {
                let is_next =
                    expected.next().is_some_and(|it| (it.opcode, it.operands()) == (inst.opcode, inst.operands()));
                require(is_next, || "it is not the next of the original".into())
                    .and_then(|()| self.run_inst(*inst, row, facts))
            };
            result.map_err(|fault| format!("instruction {index} ({}): {fault}", row.name))?;
        }
        require(expected.next().is_none(), || "an instruction is missing".into())
    }

    fn ends_early(&self, block: Block) -> bool {
        let leaves = Traits::BRANCHES | Traits::JUMPS | Traits::RETURNS;
        self.original.blocks.is_valid(block) && self.original.last_traits(block, self.rows).intersects(leaves)
    }

    fn location(&self, operand: Operand) -> Checked<Location> {
        match operand {
            Operand::Reg(operand) => physical(operand.reg).map(Location::Register),
            Operand::Mem(Address { base, offset: 0, .. }) => match base.kind() {
                AddressPartKind::Slot(slot) => Ok(Location::Slot(self.sharing.storage(slot))),
                _ => Err("memory is no spill slot".into()),
            },
            _ => Err("an operand is neither a register nor a slot".into()),
        }
    }

    fn run_copy(&self, inst: Inst, facts: &mut Facts) -> Checked {
        let [to, from, Operand::Imm(size)] = self.allocated.operands[inst.operands()] else {
            return Err("it has no size".into());
        };
        let (to, size) = (self.location(to)?, size as u8);
        let mut values = match from {
            Operand::Reg(RegOperand { reg, .. }) if reg.as_virtual().is_some() => {
                let constant = reg.as_virtual().filter(|&it| self.original.vregs[it].constant.is_some());
                vec![(constant.ok_or("its source is no constant")?, WHOLE)]
            }
            Operand::Mem(_) if matches!(to, Location::Slot(_)) => return Err("it goes from memory to memory".into()),
            _ => contents(facts, self.location(from)?),
        };
        for (value, valid) in &mut values {
            *valid = size.min(*valid);
            if matches!(to, Location::Register(_)) && *valid >= self.original.vregs[*value].size {
                *valid = WHOLE;
            }
        }
        let fits = !matches!(to, Location::Slot(slot) if self.allocated.slots[slot].size < u64::from(size));
        require(fits, || "it writes past its slot".into())?;
        overwrite(facts, to, values);
        Ok(())
    }

    fn run_inst(&self, inst: Inst, row: &InstInfo, facts: &mut Facts) -> Checked {
        let (before, after) = (&self.original.operands[inst.operands()], &self.allocated.operands[inst.operands()]);
        let touched = self.match_operands(before, after, row, facts).or_else(|fault| {
            let first_use = row.operands.iter().position(|it| it.role == Role::Use);
            let Some(first) = first_use.filter(|_| row.traits.contains(Traits::COMMUTES)) else { return Err(fault) };
            let mut exchanged = before.to_vec();
            exchanged.swap(first, first + 1);
            self.match_operands(&exchanged, after, row, facts).map_err(|_| fault)
        })?;
        let restored =
            if row.traits.contains(Traits::RETURNS) { self.original.frame.callee_saved } else { RegSet::EMPTY };
        require((touched.chosen & (row.clobbers | restored)).is_empty(), || {
            "an operand is in a clobbered register".into()
        })?;
        require(touched.chosen.without(self.allocatable).is_empty(), || "an operand is in a reserved register".into())?;
        for register in touched.clobbered | row.clobbers {
            overwrite(facts, Location::Register(register), []);
        }
        for location in touched.truncated.map(Location::Register) {
            overwrite(facts, location, contents(facts, location).into_iter().map(|(value, size)| (value, size.min(8))));
        }
        let mut written = RegSet::EMPTY;
        for &(def, register) in &touched.writes {
            let tied = def.tied.map(usize::from);
            require(!written.contains(register), || "two definitions share a register".into())?;
            written.insert(register);
            require(tied.is_none_or(|at| touched.reads.contains(&(at, register))), || "a tie is broken".into())?;
            let is_read = touched.reads.iter().any(|&(at, read)| read == register && Some(at) != tied);
            require(def.role != Role::EarlyDef || !is_read, || "an early definition overwrites a use".into())?;
            overwrite(facts, Location::Register(register), def.reg.as_virtual().map(|value| (value, WHOLE)));
        }
        Ok(())
    }

    fn match_operands(&self, before: &[Operand], after: &[Operand], row: &InstInfo, facts: &Facts) -> Checked<Touched> {
        let mut touched = Touched::default();
        for (index, pair) in before.iter().copied().zip(after.iter().copied()).enumerate() {
            match pair {
                (Operand::Reg(old), Operand::Reg(new)) => {
                    self.match_register(index, old, new.reg, facts, &mut touched)?
                }
                (Operand::Reg(old), Operand::Mem(address)) => {
                    let is_alone = after.iter().filter(|it| matches!(it, Operand::Mem(_))).count() == 1;
                    let is_free = old.role == Role::Use && old.fixed.is_none() && !row.traits.contains(Traits::RETURNS);
                    let info =
                        row.operands.get(index).filter(|it| it.forms.contains(Forms::MEM) && is_alone && is_free);
                    let (info, value) = info.zip(old.reg.as_virtual()).ok_or("an operand cannot be memory")?;
                    if self.original.pool_address(value, info.size) != Some(address) {
                        self.expect(facts, self.location(pair.1)?, value, info.size)?;
                    }
                }
                (Operand::Mem(old), Operand::Mem(new)) => {
                    require(Address { base: old.base, index: old.index, ..new } == old, || {
                        "an address has changed".into()
                    })?;
                    for parts in [(old.base.kind(), new.base.kind()), (old.index.kind(), new.index.kind())] {
                        if let (AddressPartKind::Reg(reg), AddressPartKind::Reg(new)) = parts {
                            let old = RegOperand { reg, role: Role::Use, fixed: None, tied: None };
                            self.match_register(index, old, new, facts, &mut touched)?;
                        } else {
                            require(parts.0 == parts.1, || "an address has changed".into())?;
                        }
                    }
                }
                (old, new) if old != new => return Err(format!("operand {index} has changed")),
                (Operand::Clobbers(registers), _) => touched.clobbered = touched.clobbered | registers,
                (Operand::ClobbersUpper(registers), _) => touched.truncated = touched.truncated | registers,
                _ => {}
            }
        }
        Ok(touched)
    }

    fn match_register(&self, index: usize, old: RegOperand, new: Reg, facts: &Facts, touched: &mut Touched) -> Checked {
        let Some(value) = old.reg.as_virtual() else {
            return require(old.reg == new, || "a physical register has changed".into());
        };
        let (register, data) = (physical(new)?, &self.original.vregs[value]);
        let is_fit = register.class() == data.class && old.fixed.is_none_or(|fixed| fixed == register);
        require(is_fit, || format!("{value} is in a register that will not do"))?;
        if old.fixed.is_none() && old.tied.is_none() {
            touched.chosen.insert(register);
        }
        if old.role != Role::Use {
            touched.writes.push((old, register));
            return Ok(());
        }
        touched.reads.push((index, register));
        self.expect(facts, Location::Register(register), value, data.size)
    }

    fn expect(&self, facts: &Facts, location: Location, value: VReg, size: u8) -> Checked {
        let is_there = facts.get(&(location, value)).is_some_and(|&valid| valid >= size);
        require(is_there, || format!("{value} is not where it is read"))
    }
}
