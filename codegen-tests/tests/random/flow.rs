//! The blocks of a random function, and its calls and accesses.
//!
//! Every block has a phi for each variable, so any graph of edges is valid. A count of steps ends every loop.

use crate::types::{Type, Value};
use fastrand::Rng;
use seldag_tests::{Case, Input};
use std::fmt::Display;

/// How many blocks a run may pass.
const STEPS: u32 = 12;

pub struct Writer {
    pub random: Rng,
    pub has_extended: bool,
    /// The values that the next instruction may use.
    pub values: Vec<Value>,
    text: String,
    helpers: String,
    names: usize,
}

pub fn function(seed: u64, features: &str, has_extended: bool) -> Case {
    let (text, helpers) = Default::default();
    let mut writer = Writer { random: Rng::with_seed(seed), has_extended, values: Vec::new(), text, helpers, names: 0 };
    let scale = 1 << writer.random.u32(..5);
    let inputs = (0..writer.random.usize(2..=10)).map(|index| writer.input(index)).collect();
    let variables: Vec<_> = (0..writer.random.usize(1..=2 * scale)).map(|_| writer.any_type()).collect();
    let blocks = writer.random.usize(1..=1 + scale / 2);
    let body = writer.blocks(&variables, blocks, scale, features);
    Case {
        name: format!("seed {seed}"),
        body,
        helpers: writer.helpers,
        features: features.into(),
        inputs,
        ..Case::default()
    }
}

impl Writer {
    pub fn any_type(&mut self) -> Type {
        match self.random.choice(&self.values) {
            Some(value) if self.random.u8(..3) > 0 => value.ty,
            _ => Type::draw(&mut self.random, self.has_extended),
        }
    }

    /// An instruction whose result is not offered to later ones.
    pub fn name(&mut self, text: impl Display) -> String {
        self.names += 1;
        self.text += &format!("  %v{} = {text}\n", self.names);
        format!("%v{}", self.names)
    }

    pub fn emit(&mut self, ty: Type, text: impl Display) -> Value {
        Value { ty, name: self.name(text) }
    }

    fn input(&mut self, index: usize) -> Input {
        let ty = Type::draw(&mut self.random, self.has_extended);
        let stored = if ty.is_float { ty } else { ty.with_integers(ty.bits.next_power_of_two().max(8)) };
        let stored = if stored.size() > 512 { stored.with_lanes(2) } else { stored };
        let address = self.name(format_args!("getelementptr i8, ptr %in, i64 {}", 64 * index));
        let value = self.emit(stored, format_args!("load {stored}, ptr {address}"));
        let value = self.convert(&value, ty.with_lanes(stored.lanes));
        self.values.push(value);
        if ty.is_float { Input::Floats(ty.bits / 8) } else { Input::Integers((stored.bits / 8).min(16)) }
    }

    /// The text of the entry block, of `count` others, and of the one that stores the variables.
    fn blocks(&mut self, variables: &[Type], count: usize, scale: usize, features: &str) -> String {
        // For each block: where it is entered from, with the count of steps and the variables.
        let mut incoming = vec![Vec::<(String, Vec<Value>)>::new(); count + 1];
        let first: Vec<_> = variables.iter().map(|&ty| self.operand(ty)).collect();
        incoming[0].push(("%entry".into(), [vec![Type::integer(32).number(STEPS)], first].concat()));
        let mut bodies = vec![format!("entry:\n{}  br label %b0\n", std::mem::take(&mut self.text))];
        let invariants = self.values.clone();
        let phis = |block: usize| {
            variables.iter().zip(1..).map(move |(&ty, index)| Value { ty, name: format!("%p{block}.{index}") })
        };
        for block in 0..count {
            self.values = invariants.iter().cloned().chain(phis(block)).collect();
            (0..self.random.usize(1..=3 * scale)).for_each(|_| self.statement(features));
            let steps = self.emit(Type::integer(32), format_args!("add i32 %p{block}.0, -1"));
            let next = phis(block).map(|old| if self.random.u8(..3) == 0 { old } else { self.operand(old.ty) });
            let next: Vec<_> = [steps.clone()].into_iter().chain(next).collect();
            let is_spent = self.name(format_args!("icmp eq {steps}, 0"));
            self.text += &format!("  br i1 {is_spent}, label %b{count}, label %c{block}\nc{block}:\n");
            incoming[count].push((format!("%b{block}"), next.clone()));
            self.terminator(block + 1, count)
                .into_iter()
                .for_each(|target| incoming[target].push((format!("%c{block}"), next.clone())));
            bodies.push(std::mem::take(&mut self.text));
        }
        phis(count).enumerate().for_each(|(index, value)| self.mix_into_output(&value, 64 * (index % 16)));
        bodies.push(std::mem::take(&mut self.text));
        let header = |(block, edges): (usize, &Vec<(String, Vec<Value>)>)| {
            let phi = |index: usize| {
                let entries: Vec<_> =
                    edges.iter().map(|(from, values)| format!("[{}, {from}]", values[index].name)).collect();
                format!("  %p{block}.{index} = phi {} {}\n", edges[0].1[index].ty, entries.join(", "))
            };
            format!("b{block}:\n{}{}", (0..=variables.len()).map(phi).collect::<String>(), bodies[block + 1])
        };
        bodies[0].clone() + &incoming.iter().enumerate().map(header).collect::<String>()
    }

    /// A branch or a switch, which gives its targets. One is `next`, so that every block is reached.
    fn terminator(&mut self, next: usize, last: usize) -> Vec<usize> {
        let mut targets = vec![next];
        if self.random.bool() {
            targets.insert(self.random.usize(..2), self.random.usize(..=last));
            let condition = self.condition();
            self.text += &format!("  br {condition}, label %b{}, label %b{}\n", targets[0], targets[1]);
            return targets;
        }
        let ty = Type::integer([8, 12, 32, 64][self.random.usize(..4)]);
        let (subject, mut label) = (self.operand(ty), self.random.i64(-4..2));
        let subject = if self.random.bool() { self.emit(ty, format_args!("and {subject}, 15")) } else { subject };
        self.text += &format!("  switch {subject}, label %b{next} [");
        for _ in 0..self.random.usize(..12) {
            label += [1, 1, 1, 2, 9][self.random.usize(..5)];
            targets.push(self.random.usize(..=last));
            self.text += &format!(" {ty} {label}, label %b{}", targets[targets.len() - 1]);
        }
        self.text += " ]\n";
        targets
    }

    fn statement(&mut self, features: &str) {
        let ty = self.any_type();
        let value = match self.random.u8(..16) {
            0 => self.call(features),
            1 | 2 if ty.bits.is_multiple_of(8) => self.access(ty),
            _ => self.operation(ty),
        };
        self.values.push(value);
    }

    /// A load, a store or both, at a computed place in the output. Floats go as integers, which can be any bits.
    fn access(&mut self, ty: Type) -> Value {
        let (ty, index) = (ty.with_integers(ty.bits), self.operand(Type::integer(32)));
        let index = self.name(format_args!("and {index}, 63"));
        let stride = 8 << self.random.u32(..4);
        let address = self.name(format_args!("getelementptr [2 x i{stride}], ptr %out, i32 1, i32 {index}"));
        let volatile = if self.random.u8(..6) == 0 { "volatile " } else { "" };
        let old = self.emit(ty, format_args!("load {volatile}{ty}, ptr {address}, align 1"));
        if self.random.bool() {
            let (other, opcode) = (self.operand(ty), ["add", "sub", "xor", "and", "or"][self.random.usize(..5)]);
            let new = if self.random.bool() {
                self.emit(ty, format_args!("{opcode} {old}, {}", other.name))
            } else {
                other.clone()
            };
            self.text += &format!("  store {volatile}{new}, ptr {address}, align 1\n");
            return if self.random.bool() { old } else { other };
        }
        old
    }

    /// A call with many arguments, of a function that gives some of them back in a struct.
    fn call(&mut self, features: &str) -> Value {
        let types: Vec<_> = (0..self.random.usize(1..20)).map(|_| self.any_type()).collect();
        let arguments: Vec<_> = types.iter().map(|&ty| self.operand(ty).to_string()).collect();
        let chosen: Vec<_> = (0..self.random.usize(1..6)).map(|_| self.random.usize(..types.len())).collect();
        let list = |items: Vec<String>| items.join(", ");
        let (result, callee) = (
            format!("{{{}}}", list(chosen.iter().map(|&it| types[it].to_string()).collect())),
            format!("@$.{}", self.names),
        );
        let parameters = list(types.iter().enumerate().map(|(index, ty)| format!("{ty} %a{index}")).collect());
        self.helpers += &format!(
            "define internal {result} {callee}({parameters}) \"target-features\"=\"{features}\" {{\n  %r0 = freeze {result} zeroinitializer\n"
        );
        for (field, &index) in chosen.iter().enumerate() {
            self.helpers +=
                &format!("  %r{} = insertvalue {result} %r{field}, {} %a{index}, {field}\n", field + 1, types[index]);
        }
        self.helpers += &format!("  ret {result} %r{}\n}}\n", chosen.len());
        let (all, field) =
            (self.name(format_args!("call {result} {callee}({})", list(arguments))), self.random.usize(..chosen.len()));
        self.emit(types[chosen[field]], format_args!("extractvalue {result} {all}, {field}"))
    }

    fn mix_into_output(&mut self, value: &Value, offset: usize) {
        let bits = self.bits_of(value);
        let whole = Type::integer(bits.ty.size());
        let bits = self.emit(whole, format_args!("bitcast {bits} to {whole}"));
        let bits = self.convert(&bits, Type::integer(whole.bits.next_multiple_of(8)));
        let address = self.name(format_args!("getelementptr i8, ptr %out, i64 {offset}"));
        let old = self.emit(bits.ty, format_args!("load {}, ptr {address}", bits.ty));
        let mixed = self.emit(bits.ty, format_args!("xor {old}, {}", bits.name));
        self.text += &format!("  store {mixed}, ptr {address}\n");
    }
}
