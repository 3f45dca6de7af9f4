//! Finds the first rule that matches at a node.

use super::{Candidate, Check, Match, Number, Row, Slots, Tables};
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use seldag_dag::{Dag, Field, Op, SdValue, SimpleType, UNDEFINED_LANE};
use seldag_machine::{Features, InstInfo, VReg};

/// The kinds of rules, in the order of [`Tables::index`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Select,
    Flags,
    Combine,
    Expand,
}

#[derive(Clone, Copy)]
pub(crate) struct Matcher<'a> {
    pub dag: &'a Dag,
    pub tables: &'static Tables,
    pub instructions: &'static [InstInfo],
    pub features: Features,
    /// The last effect before the root, if loads may move to the root. Only those after it can.
    pub last_effect: Option<SdValue>,
    /// The values that are already wanted in a register.
    pub demanded: &'a [PackedOption<VReg>],
}

/// A rule that has matched.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub tables: &'static Tables,
    pub row: &'static Row,
    pub slots: Slots,
    /// Whether the shape has a node with other users, which may emit it too.
    pub is_shared: bool,
}

impl Found {
    pub fn value(&self, slot: u8) -> SdValue {
        self.slots[usize::from(slot)]
    }

    #[inline]
    pub fn number(&self, dag: &Dag, number: Number) -> i64 {
        self.number_at_lane(dag, number, 0)
    }

    #[inline]
    pub fn number_at_lane(&self, dag: &Dag, number: Number, lane: usize) -> i64 {
        self.tables.evaluate(number, &Match { dag, slots: &self.slots }, lane)
    }
}

impl Tables {
    /// A number of a rule that has matched. `lane` is for a shuffle's mask.
    #[inline]
    pub fn evaluate(&self, number: Number, found: &Match, lane: usize) -> i64 {
        match number {
            Number::Literal(value) => value.into(),
            Number::Constant(slot) => found.constant(slot),
            Number::Code(code) => (self.number)(code, found, lane),
        }
    }
}

impl Candidate {
    #[inline]
    pub(crate) fn admits(&self, (variant, input_ops): (u32, u16)) -> bool {
        (self.variants & variant != 0) & (input_ops & self.input_mask == self.input_ops)
    }
}

impl<'a> Matcher<'a> {
    #[inline]
    pub fn new(dag: &'a Dag, tables: &'static Tables, instructions: &'static [InstInfo], features: Features) -> Self {
        Self { dag, tables, instructions, features, last_effect: None, demanded: &[] }
    }

    #[inline]
    pub fn find(&self, kind: Kind, root: SdValue) -> Option<Found> {
        self.find_as(kind, self.dag[root].op, root)
    }

    /// A rule for `root`, were it an `op`.
    #[inline]
    pub fn find_as(&self, kind: Kind, op: Op, root: SdValue) -> Option<Found> {
        self.first_match(self.candidates(kind, op, root)?, root, false)
    }

    /// A `combine` or `expand` rule of the target, or else a common one.
    #[inline]
    pub fn find_rewrite(&self, kind: Kind, root: SdValue) -> Option<Found> {
        self.find(kind, root).or_else(|| self.common().find(kind, root))
    }

    #[inline]
    pub fn common(&self) -> Self {
        Self { tables: super::COMMON, ..*self }
    }

    /// Whether a `select` rule covers the node by itself.
    pub fn is_covered(&self, root: SdValue) -> bool {
        self.candidates(Kind::Select, self.dag[root].op, root)
            .is_some_and(|list| self.first_match(list, root, true).is_some())
    }

    /// The rows for an opcode and the root's type, up to [`Candidate::END`]; none if there are no such rows.
    #[inline]
    pub fn candidates(&self, kind: Kind, op: Op, root: SdValue) -> Option<&'static [Candidate]> {
        let key = self.dag.simple_type(if op.is_known_by_input() { self.dag.inputs(root)[0] } else { root });
        let start =
            self.tables.index[(kind as usize * Op::ALL.len() + op as usize) * SimpleType::COUNT + usize::from(key.0)];
        (start != 0).then(|| &self.tables.candidates[usize::from(start)..])
    }

    /// What a candidate is compared with: the root's variant as a bit, and the opcodes of its first two inputs.
    #[inline]
    pub fn outline(&self, root: SdValue) -> (u32, u16) {
        let input_ops = match *self.dag.inputs(root) {
            [] => 0,
            [a] => self.dag[a].op as u16,
            [a, b, ..] => self.dag[a].op as u16 | (self.dag[b].op as u16) << 8,
        };
        (1 << self.dag[root].data().get(Field::VARIANT), input_ops)
    }

    /// The root, and its first inputs. Rules bind those themselves only where their number varies.
    #[inline]
    pub fn root_slots(&self, root: SdValue) -> Slots {
        let mut slots = [root; _];
        bind(&mut slots, 1, self.dag.inputs(root));
        slots
    }

    #[inline]
    fn first_match(&self, candidates: &[Candidate], root: SdValue, only_covering: bool) -> Option<Found> {
        let (outline, mut slots) = (self.outline(root), self.root_slots(root));
        for candidate in candidates.iter().filter(|candidate| candidate.admits(outline)) {
            let row = self.tables.rows.get(usize::from(candidate.row))?;
            if (row.is_covering || !only_covering)
                && let Some(is_shared) = self.try_row(row, &mut slots)
            {
                return Some(Found { tables: self.tables, row, slots, is_shared });
            }
        }
        None
    }

    /// If the row matches: binds the slots after the root's, and says whether the shape is shared.
    fn try_row(&self, row: &Row, slots: &mut Slots) -> Option<bool> {
        let (mut checks, mut is_shared) = (row.checks.of(self.tables.checks).iter(), false);
        let has_features = self.features.contains(row.needs) && self.features.0 & row.unless.0 == 0;
        (has_features && checks.all(|check| self.passes(check, slots, &mut is_shared))).then_some(is_shared)
    }

    #[inline(always)]
    pub fn passes(&self, check: &Check, slots: &mut Slots, is_shared: &mut bool) -> bool {
        let (dag, value) = (self.dag, |slot: u8| slots[usize::from(slot) % slots.len()]);
        let evaluate = |number: Number, lane| self.tables.evaluate(number, &Match { dag, slots }, lane);
        match *check {
            Check::Node(slot, op, first, count) => {
                if dag[value(slot)].op != op {
                    return false;
                }
                dag.inputs(value(slot)).get(..count.into()).map(|inputs| bind(slots, first.into(), inputs)).is_some()
            }
            Check::Type(slot, ty) => dag.ty(value(slot)) == ty,
            Check::Class(slot, class) => class.contains(dag.ty(value(slot))),
            Check::Field(slot, field, set) => set >> dag[value(slot)].data().get(field) & 1 != 0,
            Check::Narrow(slot, bytes) => {
                dag[value(slot)].head().memory().narrow_type().is_some_and(|ty| ty.bytes() == bytes.into())
            }
            Check::Payload(slot, number) => i64::from(dag[value(slot)].payload) == evaluate(number, 0),
            Check::Mask(slot, number) => dag
                .mask(value(slot))
                .iter()
                .enumerate()
                .all(|(lane, &source)| source == UNDEFINED_LANE || i64::from(source) == evaluate(number, lane)),
            Check::Constant(slot, number) => {
                let node = &dag[value(slot)];
                node.immediate() == node.ty.wrap(evaluate(number, 0))
            }
            Check::Same(a, b) => value(a) == value(b),
            Check::OneUse(slot) => dag.uses(value(slot)) == 1,
            Check::Shared(slot) => {
                *is_shared |= dag.uses(value(slot)) > 1 || dag.results(value(slot)).len() > 1;
                true
            }
            Check::Foldable(slot) => !*is_shared && self.can_move(value(slot)),
            Check::Guard(number, _) => evaluate(number, 0) != 0,
            Check::Fits(number, opcode, operand) => {
                (self.instructions[usize::from(opcode.0)].operands[usize::from(operand)].fits)(evaluate(number, 0))
            }
            Check::IsOffset(number) => i32::try_from(evaluate(number, 0)).is_ok(),
        }
    }

    /// Whether a load can be done by the root's instruction, and by no other.
    #[inline]
    pub fn can_move(&self, load: SdValue) -> bool {
        self.last_effect.is_some_and(|effect| load > effect)
            && self.dag.uses(load) == 1
            && self.demanded[load.index()].is_none()
    }
}

#[inline(always)]
fn bind(slots: &mut Slots, first: usize, inputs: &[SdValue]) {
    match *inputs {
        [] => {}
        [a] => slots[first] = a,
        [a, b] => (slots[first], slots[first + 1]) = (a, b),
        _ => slots[first..].iter_mut().zip(inputs).for_each(|(slot, &input)| *slot = input),
    }
}
