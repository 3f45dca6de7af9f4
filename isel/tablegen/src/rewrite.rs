//! The right side of a `combine` or `expand` row: the nodes that take the place of the shape.

use crate::Result;
use crate::declarations::type_code;
use crate::qualifier::Qualifiers;
use crate::recipe::bound_names;
use crate::rule::Context;
use crate::shape::{Shape, check_input_count, read_op};
use crate::token::Cursor;
use seldag_dag::{Op, OpTraits, ValueType};

const TYPE_CHANGES: [(&str, &str); 6] = [
    ("int", "Integer"),
    ("boolean", "Boolean"),
    ("lane", "Lane"),
    ("int_lane", "IntegerLane"),
    ("double", "DoubleLanes"),
    ("half", "Half"),
];

/// A value, or a number that has yet to learn its type from its neighbours.
enum Term {
    Value(String),
    Untyped(String),
}

struct Rewrite<'r, 'a, 'p> {
    context: &'r mut Context<'a, 'p>,
    names: Vec<(&'r str, String)>,
    temporaries: usize,
}

/// `[names = term;]... terms`, with one term for each result of the root.
pub(crate) fn compile<'r>(context: &'r mut Context, cursor: &mut Cursor<'r>) -> Result<()> {
    let mut rewrite = Rewrite { context, names: Vec::new(), temporaries: 0 };
    let root_type = type_of("Argument::Value(0)", "Same");
    let mut results = Vec::new();
    loop {
        let names = bound_names(cursor)?;
        let first = rewrite.term(cursor, names.is_empty().then_some(&root_type))?;
        let first = rewrite.typed(first, &root_type);
        let further = (rewrite.last_start(&first) + 1..rewrite.temporaries).map(temporary);
        let values: Vec<_> = std::iter::once(first).chain(further).collect();
        if !names.is_empty() {
            cursor.expect(";")?;
            rewrite.names.extend(names.into_iter().zip(values));
        } else if !cursor.eat(";") {
            let is_whole = results.is_empty() && cursor.peek() != ",";
            results.extend(values.into_iter().take(if is_whole { usize::MAX } else { 1 }));
            if !cursor.eat(",") {
                break;
            }
        }
    }
    // An intrinsic has as many results as its row gives.
    let op = rewrite.context.rule.op;
    let wanted = if op == Op::Effect { results.len() } else { op.result_count() };
    if results.len() < wanted {
        return Err(cursor.error(format!("the row must end in {wanted} values")));
    }
    results.truncate(wanted);
    rewrite.context.rule.results = results;
    Ok(())
}

fn temporary(number: usize) -> String {
    format!("Argument::Temporary({number})")
}

fn type_of(value: &str, change: &str) -> String {
    format!("TypeOf::Value({value}, TypeChange::{change})")
}

impl<'r> Rewrite<'r, '_, '_> {
    /// The number of `value`, if it is among the results of the newest step; else one that no result follows.
    fn last_start(&self, value: &str) -> usize {
        let is_named = self.names.iter().any(|known| known.1 == value);
        (0..self.temporaries).find(|&number| !is_named && temporary(number) == value).unwrap_or(self.temporaries)
    }

    fn step(&mut self, step: String, results: usize) -> String {
        self.context.rule.steps.push(step);
        self.temporaries += results;
        temporary(self.temporaries - results)
    }

    fn typed(&mut self, term: Term, ty: &str) -> String {
        match term {
            Term::Value(value) => value,
            Term::Untyped(number) => self.step(format!("Step::Constant({ty}, {number})"), 1),
        }
    }

    fn name(&self, cursor: &mut Cursor) -> Result<String> {
        let name = cursor.word()?;
        let known = self.names.iter().rfind(|known| known.0 == name).map(|known| known.1.clone());
        let value = known.or_else(|| self.context.slot_of(name).map(|slot| format!("Argument::Value({slot})")));
        value.ok_or_else(|| cursor.error(format!("nothing is named `{name}`")))
    }

    /// `:type`, or `:name` with an optional change, if that is next.
    fn annotation(&self, cursor: &mut Cursor) -> Result<Option<String>> {
        if !cursor.eat_attached(":") {
            return Ok(None);
        }
        if ValueType::from_name(cursor.peek()).is_some() {
            return Ok(Some(format!("TypeOf::Fixed({})", type_code(cursor.value_type()?))));
        }
        let value = self.name(cursor)?;
        let change = match cursor.eat_attached(".") {
            true => {
                TYPE_CHANGES.iter().find(|it| cursor.eat(it.0)).ok_or_else(|| cursor.expected("a change of type"))?.1
            }
            false => "Same",
        };
        Ok(Some(type_of(&value, change)))
    }

    /// A name, a number, `{code}` or a node. `fallback` is the type of a node that neither states nor implies one.
    fn term(&mut self, cursor: &mut Cursor<'r>, fallback: Option<&String>) -> Result<Term> {
        if let Some(mut inside) = cursor.group("(")? {
            return self.node(&mut inside, fallback).map(Term::Value);
        }
        let number = match cursor.integer() {
            Some(value) => self.context.literal(value),
            None => match cursor.group("{")? {
                Some(code) => self.context.number(code),
                None => return self.name(cursor).map(Term::Value),
            },
        };
        Ok(match self.annotation(cursor)? {
            Some(ty) => Term::Value(self.typed(Term::Untyped(number), &ty)),
            None => Term::Untyped(number),
        })
    }

    /// `op.qualifiers[@like][:type] terms`. With `@like`, it takes the subclass data and payload of that matched node.
    fn node(&mut self, cursor: &mut Cursor<'r>, fallback: Option<&String>) -> Result<String> {
        let op = read_op(cursor)?;
        let qualifiers = Qualifiers::read(op, cursor)?;
        let like = match cursor.eat_attached("@") {
            true => Some(
                self.context.slot_of(cursor.word()?).ok_or_else(|| cursor.error("`@` names no node of the shape"))?,
            ),
            false => None,
        };
        let stated = self.annotation(cursor)?;
        let mut terms = Vec::new();
        while !cursor.rest.is_empty() {
            terms.push(self.term(cursor, None)?);
        }
        check_input_count(op, &qualifiers, terms.len(), cursor)?;
        let peers = &terms[usize::from(op == Op::Select).min(terms.len())..];
        let peer = peers.iter().find_map(|term| if let Term::Value(value) = term { Some(value.clone()) } else { None });
        let implied = match op {
            Op::SetCc => peer.as_ref().map(|peer| type_of(peer, "Boolean")),
            _ if op == Op::Select || op.is(OpTraits::UNIFORM) => peer.as_ref().map(|peer| type_of(peer, "Same")),
            _ => None,
        };
        let ty = stated.or(implied).or(fallback.cloned());
        let ty = ty.ok_or_else(|| cursor.error(format!("this `{}` needs a type", op.name())))?;
        let number_type = peer.map_or(ty.clone(), |peer| type_of(&peer, "Same"));
        let inputs = terms.into_iter().map(|term| self.typed(term, &number_type)).collect();
        let inputs = self.context.pools.arguments.span(inputs);
        let step = match (op, qualifiers.name, like) {
            (Op::Call, Some(name), _) => format!("Step::Call({}, {ty}, {inputs})", self.context.pools.string(name)),
            (.., Some(like)) => format!("Step::Like(Op::{op:?}, {like}, {ty}, {inputs})"),
            _ => {
                let data = qualifiers.data();
                let payload = self.context.payload(op, &Shape { qualifiers, ..Shape::default() })?;
                let payload = payload.unwrap_or_else(|| self.context.literal(0));
                format!("Step::Node(Op::{op:?}, {data}, {payload}, {ty}, {inputs})")
            }
        };
        Ok(self.step(step, op.result_count()))
    }
}
