//! Writes IR that is likely to become a rule's shape. What the shape leaves open is drawn at random.
//!
//! Each leaf is loaded and frozen, so that nothing is known of it and it folds into nothing.

mod accesses;
mod lanes;
mod scalars;

use crate::constants;
use crate::shape::{Rule, Slot};
use fastrand::Rng;
use seldag_dag::{Field, Op, SubclassData, ValueType};
use seldag_tests::{Case, Input};
use std::fmt::{self, Display};

/// Where results go in `%out`, after the inputs.
const RESULTS: usize = 768;

const SCALARS: [&str; 12] = ["i1", "i8", "i16", "i32", "i64", "i128", "f16", "bf16", "f32", "f64", "f80", "f128"];

/// An IR value. It displays with its type.
#[derive(Clone)]
pub struct Value {
    ty: ValueType,
    name: String,
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", spell(self.ty), self.name)
    }
}

fn spell(ty: ValueType) -> String {
    let lane = match ty.lane() {
        ValueType::F16 => "half".into(),
        ValueType::BF16 => "bfloat".into(),
        ValueType::F32 => "float".into(),
        ValueType::F64 => "double".into(),
        ValueType::F80 => "x86_fp80".into(),
        ValueType::F128 => "fp128".into(),
        ValueType::CHAIN => "void".into(),
        integer => integer.to_string(),
    };
    if ty.is_vector() { format!("<{} x {lane}>", ty.lanes()) } else { lane }
}

fn constant(ty: ValueType, bits: i64) -> Value {
    let lane = ty.lane();
    let number = lane.wrap(bits).to_string();
    let name = match lane {
        ValueType::F80 if bits != 0 => format!("0xK4000{:016X}", bits | i64::MIN),
        _ if ty.is_float() => format!("bitcast ({} {number} to {})", lane.to_integer(), spell(lane)),
        _ => number,
    };
    Value { ty, name: if ty.is_vector() { format!("splat ({} {name})", spell(lane)) } else { name } }
}

struct Writer<'a> {
    rule: &'a Rule,
    random: &'a mut Rng,
    case: Case,
    /// The value of each slot that has been written.
    values: Vec<Option<Value>>,
    names: usize,
    /// The name of the truth value that says whether all so far is defined.
    is_defined: String,
    results: usize,
    /// Whether every operand is a leaf.
    is_plain: bool,
}

/// A case for a rule whose root is known by the type `key`, unless the draw was impossible.
pub fn write(rule: &Rule, key: ValueType, random: &mut Rng) -> Option<Case> {
    let is_plain = random.bool();
    let mut writer = Writer {
        rule,
        random,
        case: Case::default(),
        values: vec![None; 16],
        names: 0,
        is_defined: "true".into(),
        results: 0,
        is_plain,
    };
    let op = rule.slots[0].op?;
    let root = if op.is_known_by_input() { writer.keyed_by_input(0, key)? } else { writer.value(0, key)? };
    if rule.sets_flags && root.ty == ValueType::I1 && writer.random.bool() {
        let [a, b] = [(); 2].map(|()| writer.leaf(ValueType::I64));
        let chosen = writer.emit(ValueType::I64, format_args!("select {root}, {a}, {b}"));
        writer.keep(&chosen);
    } else if rule.sets_flags || op == Op::BrCond {
        let branch = format!(
            "  br {root}, label %taken, label %done\ntaken:\n  store i8 1, ptr %out\n  br label %done\ndone:\n"
        );
        writer.case.body += (root.ty == ValueType::I1).then_some(&branch)?;
    } else if root.ty != ValueType::CHAIN {
        writer.keep(&root);
    }
    writer.case.precondition += &format!("  %is_defined = freeze i1 {}\n", writer.is_defined);
    (writer.case.inputs.len() * 64 <= RESULTS).then_some(writer.case)
}

impl Writer<'_> {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    /// An instruction of both the case and its precondition.
    fn emit(&mut self, ty: ValueType, text: impl Display) -> Value {
        let name = self.name();
        self.emit_as(&name, ty, &text, &text)
    }

    /// The precondition has `harmless` in place of `text`.
    fn emit_as(&mut self, name: &str, ty: ValueType, text: &dyn Display, harmless: &dyn Display) -> Value {
        let start = if ty == ValueType::CHAIN { String::new() } else { format!("{name} = ") };
        self.case.body += &format!("  {start}{text}\n");
        self.case.precondition += &format!("  {start}{harmless}\n");
        Value { ty, name: name.into() }
    }

    /// An instruction of the precondition alone.
    fn probe(&mut self, ty: ValueType, text: impl Display) -> Value {
        let name = self.name();
        self.case.precondition += &format!("  {name} = {text}\n");
        Value { ty, name }
    }

    /// The case is defined only where the comparison `text` holds in all lanes of a value like `like`.
    fn require(&mut self, like: &Value, text: impl Display) {
        let mut holds = self.probe(like.ty.with_lane_bits(1), text);
        if like.ty.is_vector() {
            holds = self.probe(ValueType::I1, format_args!("call i1 @llvm.vector.reduce.and({holds})"));
        }
        let so_far = self.is_defined.clone();
        self.is_defined = self.probe(ValueType::I1, format_args!("select i1 {so_far}, {holds}, i1 false")).name;
    }

    /// Stores a result. Builds may differ in the bits of a NaN.
    fn keep(&mut self, value: &Value) {
        let (mut name, ty, number) = (format!("%kept{}", self.results), spell(value.ty), self.results);
        self.case.body += &format!("  {name} = freeze {value}\n");
        if value.ty.is_float() {
            let truth = spell(value.ty.with_lane_bits(1));
            self.case.body += &format!(
                "  %nan{number} = fcmp uno {ty} {name}, {name}\n  %plain{number} = select {truth} %nan{number}, {}, {ty} {name}\n",
                constant(value.ty, 1)
            );
            name = format!("%plain{number}");
        }
        let wide = if value.ty.is_integer() { value.ty.with_lane_bits(8 * value.ty.lane().bytes()) } else { value.ty };
        let widen = if wide == value.ty { "bitcast" } else { "zext" };
        self.case.body += &format!("  %wide{number} = {widen} {ty} {name} to {}\n", spell(wide));
        self.case.body += &format!(
            "  %at{number} = getelementptr i8, ptr %out, i64 {}\n  store {} %wide{number}, ptr %at{number}\n",
            RESULTS + 64 * number,
            spell(wide)
        );
        self.results += 1;
    }

    /// The address of a new input of type `ty` in `area`.
    fn input(&mut self, ty: ValueType, area: &str) -> String {
        let (offset, bytes) = (64 * self.case.inputs.len(), ty.lane().bytes());
        self.case.inputs.push(if ty.lane() == ValueType::BF16 {
            Input::BrainFloats
        } else if ty.is_float() {
            Input::Floats(bytes)
        } else {
            Input::Integers(bytes.next_power_of_two().min(16))
        });
        let address = self.emit(ValueType::POINTER, format_args!("getelementptr i8, ptr {area}, i64 {offset}"));
        self.emit(ValueType::POINTER, format_args!("freeze ptr {}", address.name)).name
    }

    fn leaf(&mut self, ty: ValueType) -> Value {
        let stored = if ty.is_integer() { ty.with_lane_bits(ty.lane_bits().next_power_of_two().max(8)) } else { ty };
        let address = self.input(stored, "%in");
        let loaded = self.emit(stored, format_args!("load {}, ptr {address}", spell(stored)));
        let value = if stored == ty { loaded } else { self.cast("trunc", &loaded, ty) };
        self.emit(ty, format_args!("freeze {value}"))
    }

    /// Mostly a leaf, and sometimes a value of which guards can learn something.
    fn operand(&mut self, ty: ValueType) -> Value {
        let (leaf, bits) = (self.leaf(ty), i64::from(ty.lane_bits()));
        let half = ty.with_lane_bits(ty.lane_bits().div_ceil(2));
        match self.random.u8(..if self.is_plain { 1 } else { 7 }) {
            1 if ty.is_integer() => self.emit(ty, format_args!("lshr {leaf}, {}", constant(ty, bits * 5 / 8).name)),
            2 if ty.is_integer() => self.emit(ty, format_args!("ashr {leaf}, {}", constant(ty, bits - 1).name)),
            3 if ty.is_integer() && half != ty => {
                self.emit(ty, format_args!("ashr {leaf}, {}", constant(ty, bits / 2).name))
            }
            4 if ty.is_vector() => {
                let lane = self.leaf(ty.lane());
                self.splat(&lane, ty)
            }
            5 if ty.is_vector() && ty.is_integer() => {
                let lanes: Vec<_> =
                    (0..ty.lanes()).map(|_| constant(ty.lane(), self.random.i64(0..bits)).to_string()).collect();
                Value { ty, name: format!("<{}>", lanes.join(", ")) }
            }
            _ => leaf,
        }
    }

    fn cast(&mut self, opcode: &str, value: &Value, ty: ValueType) -> Value {
        self.emit(ty, format_args!("{opcode} {value} to {}", spell(ty)))
    }

    fn call(&mut self, name: &str, ty: ValueType, arguments: &[Value]) -> Value {
        let arguments: Vec<_> = arguments.iter().map(Value::to_string).collect();
        self.emit(ty, format_args!("call {} @llvm.{name}({})", spell(ty), arguments.join(", ")))
    }

    /// Subclass data that a slot allows. What it leaves open is mostly plain.
    fn data(&mut self, slot: &Slot) -> SubclassData {
        slot.fields.iter().fold(SubclassData::NONE, |data, &(field, set)| {
            let allowed: Vec<_> = (0..32).filter(|value| set >> value & 1 != 0).collect();
            let is_open = field == Field::VARIANT && slot.op != Some(Op::SetCc);
            data.with(field, allowed[if is_open { 0 } else { self.random.usize(..allowed.len()) }]).unwrap_or(data)
        })
    }

    /// A type for an input that has lanes like `shape`, where its node does not imply one.
    fn choose_type(&mut self, index: usize, shape: ValueType, is_fit: impl Fn(ValueType) -> bool) -> Option<ValueType> {
        let slot = &self.rule.slots[index];
        let known = slot.twin.and_then(|twin| Some(self.values[twin].as_ref()?.ty)).or(slot.ty);
        let lanes = SCALARS
            .iter()
            .filter_map(|name| ValueType::from_name(name))
            .filter(|lane| !shape.is_vector() || matches!(lane.bits(), 1 | 8 | 32 | 64) || *lane == ValueType::I16);
        let fitting: Vec<_> = lanes
            .map(|lane| shape.with_lane(lane))
            .filter(|&ty| slot.admits(ty) && is_fit(ty) && ty.bits() <= 512)
            .collect();
        known.filter(|&ty| is_fit(ty)).or_else(|| self.random.choice(fitting))
    }

    fn inputs<const N: usize>(&mut self, index: usize, types: [ValueType; N]) -> Option<[Value; N]> {
        let inputs = self.rule.slots[index].inputs.clone();
        let values = inputs.into_iter().zip(types).map(|(input, ty)| self.value(input, ty));
        values.collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    fn value(&mut self, index: usize, ty: ValueType) -> Option<Value> {
        let slot = &self.rule.slots[index];
        let shared = slot.twin.unwrap_or(index);
        if let Some(known) = &self.values[shared] {
            return Some(known.clone()).filter(|known| known.ty == ty);
        }
        let value = match slot.op {
            _ if !slot.admits(ty) => return None,
            Some(Op::CopyFromReg) => {
                let (leaf, label) = (self.leaf(ty), self.name());
                self.case.body += &format!("  br label {label}\n{}:\n", &label[1..]);
                leaf
            }
            None => (ty != ValueType::CHAIN).then(|| self.operand(ty))?,
            Some(Op::Undef) => Value { ty, name: "poison".into() },
            Some(Op::Constant) => {
                let drawn =
                    if ty.is_float() { constants::float(ty, self.random) } else { constants::integer(ty, self.random) };
                constant(ty, slot.number.map_or(drawn, |number| self.rule.evaluate(number, ty)))
            }
            Some(op) if op.is_known_by_input() => {
                let key = self.key_for(index, op, ty)?;
                self.keyed_by_input(index, key).filter(|value| value.ty == ty)?
            }
            Some(op) => self
                .scalar_operation(index, op, ty)
                .or_else(|| self.lane_operation(index, op, ty))
                .or_else(|| self.access(index, op, ty))?,
        };
        self.values[shared] = Some(value.clone());
        Some(value)
    }

    /// The type of the first input of a node that gives a `ty`.
    fn key_for(&mut self, index: usize, op: Op, ty: ValueType) -> Option<ValueType> {
        let input = *self.rule.slots[index].inputs.first()?;
        match op {
            Op::SetCc => self.choose_type(input, ty, |operand| operand.boolean() == ty && operand.lane_bits() > 1),
            _ => self.rule.slots[input]
                .ty
                .or((ty.bits() >= 8 && ty.bits() <= 64).then(|| ty.with_lanes(128 / ty.bits()))),
        }
    }

    fn keyed_by_input(&mut self, index: usize, key: ValueType) -> Option<Value> {
        match self.rule.slots[index].op? {
            _ if key == ValueType::CHAIN => None,
            Op::SetCc => self.comparison(index, key),
            op @ (Op::Store | Op::AtomicStore) => self.access(index, op, key),
            op => self.scalar_of_lanes(index, op, key),
        }
    }
}
