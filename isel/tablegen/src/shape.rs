//! The left side of a rule: a shape of nodes, its commuted variants, and the checks that find it in a DAG.

use crate::Result;
use crate::qualifier::Qualifiers;
use crate::token::Cursor;
use seldag_dag::{Field, Op, OpTraits, TypeClass, ValueType};

/// How many values a rule can hold on to. The engine has as many slots.
const MAX_SLOTS: usize = 16;

const CLASSES: [(&str, TypeClass); 5] = [
    ("int", TypeClass::Integer),
    ("float", TypeClass::Float),
    ("scalar", TypeClass::Scalar),
    ("scalar_int", TypeClass::ScalarInteger),
    ("vector", TypeClass::Vector),
];

#[derive(Clone, Default)]
pub(crate) struct Shape<'a> {
    pub name: Option<&'a str>,
    /// Whether Rust code sees the name as a number.
    pub is_number: bool,
    pub op: Option<Op>,
    pub ty: Option<ValueType>,
    pub class: Option<TypeClass>,
    pub literal: Option<i64>,
    pub qualifiers: Qualifiers<'a>,
    /// Whether an inner node may have other users too.
    pub may_be_shared: bool,
    pub inputs: Vec<Shape<'a>>,
}

/// One value of a flattened shape. Its index is its slot, and the root has slot 0.
pub(crate) struct Slot<'a> {
    pub shape: Shape<'a>,
    /// The operand numbers that lead to it from the root.
    pub path: Vec<usize>,
    pub parent: usize,
    pub first_input: usize,
    /// Its type, where the row says it or implies it.
    pub ty: Option<ValueType>,
}

impl<'a> Shape<'a> {
    /// `name`, `#name`, a number, or `[name@][!](op.qualifiers inputs)`, each with an optional `:type`.
    pub fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        let mut shape = Self { is_number: cursor.eat("#"), literal: cursor.integer(), ..Self::default() };
        if shape.is_number || shape.literal.is_some() {
            shape.op = Some(Op::Constant);
        }
        if shape.literal.is_none() && cursor.at_word() {
            shape.name = Some(cursor.word()?).filter(|&name| name != "_");
            if !cursor.eat("@") {
                return shape.with_type(cursor);
            }
        }
        if shape.literal.is_some() {
            return shape.with_type(cursor);
        }
        shape.may_be_shared = cursor.eat("!");
        let mut inside = cursor.group("(")?.ok_or_else(|| cursor.expected("a name, a number or a node"))?;
        let op = read_op(&mut inside)?;
        (shape.op, shape.qualifiers) = (Some(op), Qualifiers::read(op, &mut inside)?);
        shape = shape.with_type(&mut inside)?;
        while !inside.rest.is_empty() {
            shape.inputs.push(Self::read(&mut inside)?);
        }
        check_input_count(op, &shape.qualifiers, shape.inputs.len(), cursor).map(|()| shape)
    }

    fn with_type(mut self, cursor: &mut Cursor) -> Result<Self> {
        if cursor.eat_attached(":") {
            match CLASSES.iter().find(|class| cursor.eat(class.0)) {
                Some(class) => self.class = Some(class.1),
                None => self.ty = Some(cursor.value_type()?),
            }
        }
        Ok(self)
    }

    /// Whether it is an operation, and no leaf.
    pub fn is_operation(&self) -> bool {
        self.op.is_some_and(|op| !op.is(OpTraits::LEAF))
    }

    /// The shape as written, then with the operands of symmetric nodes exchanged. Constants stay on the right.
    pub fn variants(&self) -> Vec<Self> {
        let mut variants = vec![self.clone()];
        for (index, input) in self.inputs.iter().enumerate() {
            let choices = input.variants();
            let with = |variant: &Self, choice: &Self| {
                let mut variant = variant.clone();
                variant.inputs[index] = choice.clone();
                variant
            };
            variants = variants.iter().flat_map(|variant| choices.iter().map(move |it| with(variant, it))).collect();
        }
        if self.op.is_some_and(|op| op.is(OpTraits::COMMUTES)) && self.inputs[1].op != Some(Op::Constant) {
            let mut exchanged = variants.clone();
            exchanged.iter_mut().for_each(|variant| variant.inputs.swap(0, 1));
            variants.extend(exchanged);
        }
        variants
    }

    /// The values of the shape, breadth first, so that the inputs of a node have consecutive slots.
    pub fn flatten(self, cursor: &Cursor) -> Result<Vec<Slot<'a>>> {
        let mut slots = vec![Slot { ty: self.ty, shape: self, path: Vec::new(), parent: 0, first_input: 0 }];
        let mut parent = 0;
        while parent < slots.len() {
            slots[parent].first_input = slots.len();
            for (index, shape) in slots[parent].shape.inputs.clone().into_iter().enumerate() {
                let path = [&slots[parent].path[..], &[index]].concat();
                slots.push(Slot { ty: shape.ty, shape, path, parent, first_input: 0 });
            }
            parent += 1;
        }
        if slots.len() > MAX_SLOTS {
            return Err(cursor.error(format!("a shape has {MAX_SLOTS} values at most")));
        }
        infer_types(&mut slots, cursor).map(|()| slots)
    }
}

impl Slot<'_> {
    /// The values of the subclass data's lowest five bits that the slot's node may have, as a bit set.
    pub fn variants(&self) -> u32 {
        let low = self.shape.qualifiers.fields.iter().filter(|(field, _)| field.shift < Field::VARIANT.width);
        let allows = |variant: u32| {
            low.clone().all(|(field, set)| set >> (variant >> field.shift & ((1 << field.width) - 1)) & 1 != 0)
        };
        (0..32).filter(|&variant| allows(variant)).map(|variant| 1 << variant).sum()
    }
}

pub(crate) fn read_op(cursor: &mut Cursor) -> Result<Op> {
    let name = cursor.word()?;
    Op::from_name(name).ok_or_else(|| cursor.error(format!("no node is named `{name}`")))
}

pub(crate) fn check_input_count(op: Op, qualifiers: &Qualifiers, count: usize, cursor: &Cursor) -> Result<()> {
    match op.input_count().map(|inputs| inputs + usize::from(qualifiers.is_indexed)) {
        Some(inputs) if inputs != count => Err(cursor.error(format!("`{}` has {inputs} operands", op.name()))),
        _ => Ok(()),
    }
}

/// Spreads types among the values that must have one and the same.
fn infer_types(slots: &mut [Slot], cursor: &Cursor) -> Result<()> {
    let mut equal = Vec::new();
    for (index, slot) in slots.iter().enumerate() {
        let inputs = slot.first_input..slot.first_input + slot.shape.inputs.len();
        match slot.shape.op {
            Some(Op::SetCc) => equal.push((inputs.start, inputs.start + 1)),
            Some(Op::Select) => equal.extend(inputs.skip(1).map(|input| (index, input))),
            Some(op) if op.is(OpTraits::UNIFORM) => equal.extend(inputs.map(|input| (index, input))),
            _ => {}
        }
        let twin = slots[..index].iter().position(|it| it.shape.name.is_some() && it.shape.name == slot.shape.name);
        equal.extend(twin.map(|twin| (twin, index)));
    }
    for &(a, b) in equal.iter().cycle().take(equal.len() * equal.len()) {
        match (slots[a].ty, slots[b].ty) {
            (Some(x), Some(y)) if x != y => return Err(cursor.error(format!("a value cannot be both {x} and {y}"))),
            (x, y) => (slots[a].ty, slots[b].ty) = (x.or(y), x.or(y)),
        }
    }
    Ok(())
}
