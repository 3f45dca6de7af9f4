//! Finds the first rule that matches at a node.

use super::{Candidate, Check, Match, Number, Row, Slots, Tables, TypeClass};
use cranelift_entity::EntityRef;
use cranelift_entity::packed_option::PackedOption;
use seldag_dag::{Dag, Field, Op, SdValue, SimpleType, UNDEFINED_LANE, ValueType};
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
    instructions: &'static [InstInfo],
    features: Features,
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
        match number {
            Number::Literal(value) => value.into(),
            Number::Constant(slot) => dag[self.value(slot)].immediate(),
            Number::Code(code) => (self.tables.number)(code, &Match { dag, slots: &self.slots }, lane),
        }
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
        self.rows(kind, op, root).find_map(|row| self.try_row(row, root).ok())
    }

    /// A `combine` or `expand` rule of the target, or else a common one.
    #[inline]
    pub fn find_rewrite(&self, kind: Kind, root: SdValue) -> Option<Found> {
        self.find(kind, root).or_else(|| Self { tables: &super::common::TABLES, ..*self }.find(kind, root))
    }

    /// Whether a `select` rule covers the node by itself.
    pub fn is_covered(&self, root: SdValue) -> bool {
        self.rows(Kind::Select, self.dag[root].op, root).any(|row| row.is_covering && self.try_row(row, root).is_ok())
    }

    /// The rows for the root's opcode, type and variant, and the opcodes of its first inputs.
    #[inline]
    fn rows(&self, kind: Kind, op: Op, root: SdValue) -> impl Iterator<Item = &'static Row> {
        let (dag, tables, node) = (self.dag, self.tables, &self.dag[root]);
        let key = if op.is_known_by_input() { dag.ty(dag.inputs(root)[0]) } else { node.ty };
        let list = (kind as usize * Op::ALL.len() + op as usize) * SimpleType::COUNT + usize::from(key.simple().0);
        let variant = 1 << node.data().get(Field::VARIANT);
        let input_is =
            move |index: usize, op: Option<Op>| op.is_none() || dag.inputs(root).get(index).map(|&it| dag[it].op) == op;
        tables.candidates[usize::from(tables.index[list])..]
            .iter()
            .take_while(|candidate| candidate.row != Candidate::END.row)
            .filter(move |it| it.variants & variant != 0 && input_is(0, it.inputs[0]) && input_is(1, it.inputs[1]))
            .map(move |candidate| &tables.rows[usize::from(candidate.row)])
    }

    /// The match, or the check that failed; none if the features are wrong.
    #[inline]
    fn try_row(&self, row: &'static Row, root: SdValue) -> Result<Found, Option<&'static Check>> {
        if !self.features.contains(row.needs) || self.features.0 & row.unless.0 != 0 {
            return Err(None);
        }
        let mut found = Found { tables: self.tables, row, slots: [root; _], is_shared: false };
        match row.checks.of(self.tables.checks).iter().find(|&check| !self.passes(check, &mut found)) {
            Some(failed) => Err(Some(failed)),
            None => Ok(found),
        }
    }

    #[inline]
    fn passes(&self, check: &Check, found: &mut Found) -> bool {
        let dag = self.dag;
        match *check {
            Check::Node(slot, op, first, count) => {
                let value = found.value(slot);
                if dag[value].op != op {
                    return false;
                }
                let inputs = dag.inputs(value);
                found.slots[usize::from(first)..]
                    .iter_mut()
                    .zip(inputs)
                    .take(count.into())
                    .for_each(|(slot, &input)| *slot = input);
                inputs.len() >= count.into()
            }
            Check::Type(slot, ty) => dag.ty(found.value(slot)) == ty,
            Check::Class(slot, class) => class.contains(dag.ty(found.value(slot))),
            Check::Field(slot, field, set) => set >> dag[found.value(slot)].data().get(field) & 1 != 0,
            Check::Narrow(slot, bytes) => {
                dag[found.value(slot)].head().memory().narrow_type().is_some_and(|ty| ty.bytes() == bytes.into())
            }
            Check::Payload(slot, number) => i64::from(dag[found.value(slot)].payload) == found.number(dag, number),
            Check::Mask(slot, number) => dag.mask(found.value(slot)).iter().enumerate().all(|(lane, &source)| {
                source == UNDEFINED_LANE || i64::from(source) == found.number_at_lane(dag, number, lane)
            }),
            Check::Constant(slot, number) => {
                let node = &dag[found.value(slot)];
                node.immediate() == node.ty.wrap(found.number(dag, number))
            }
            Check::Same(a, b) => found.value(a) == found.value(b),
            Check::OneUse(slot) => dag.uses(found.value(slot)) == 1,
            Check::Shared(slot) => {
                let value = found.value(slot);
                found.is_shared |= dag.uses(value) > 1 || dag.results(value).len() > 1;
                true
            }
            Check::Foldable(slot) => !found.is_shared && self.can_move(found.value(slot)),
            Check::Guard(number, _) => found.number(dag, number) != 0,
            Check::Fits(number, opcode, operand) => (self.instructions[usize::from(opcode.0)].operands
                [usize::from(operand)]
            .fits)(found.number(dag, number)),
            Check::IsOffset(number) => i32::try_from(found.number(dag, number)).is_ok(),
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

impl TypeClass {
    fn contains(self, ty: ValueType) -> bool {
        match self {
            Self::Integer => ty.is_integer(),
            Self::Float => ty.is_float(),
            Self::Scalar => !ty.is_vector(),
            Self::ScalarInteger => ty.is_scalar_integer(),
            Self::Vector => ty.is_vector(),
        }
    }
}
