//! The text of a DAG: a line for each live node, with its subclass data decoded.
//!
//! Lines are numbered anew from `t0`, so dead nodes leave no trace, and constants and addresses stand in their users.

use crate::{Dag, Extension, IndexedMode, MemoryFlags, Op, OpTraits, Ordering, Reach, Scope, SdValue, ValueType};
use std::fmt::{self, Write};

/// The names of what a DAG knows by number alone.
pub trait Names {
    /// The symbol of a `global` node.
    fn symbol(&self, payload: u32) -> String;
    /// The intrinsic of an `intrinsic` or `effect` node.
    fn intrinsic(&self, payload: u32) -> String;
    /// The source variable that the value with this origin holds.
    fn variable(&self, origin: u32) -> Option<String>;
}

impl Dag {
    /// Writes the live nodes, as of the last [`Self::count_uses`].
    pub fn print(&self, names: &dyn Names, out: &mut String) -> fmt::Result {
        let mut labels = vec![String::from("t0")];
        out.push_str("  t0: ch = EntryToken\n");
        let mut lines = 1..;
        for value in self.values() {
            let node = &self[value];
            let label = match node.op {
                Op::Result => format!("{}:{}", labels[self.inputs(value)[0].0 as usize], node.payload),
                _ if !self.is_live(value) => String::new(),
                Op::Constant | Op::Undef | Op::Global | Op::FrameIndex => self.describe(value, names),
                _ => {
                    let label = format!("t{}", lines.next().unwrap_or_default());
                    self.print_line(value, &label, &labels, names, out)?;
                    label
                }
            };
            labels.push(label);
        }
        Ok(())
    }

    fn print_line(
        &self,
        value: SdValue,
        label: &str,
        labels: &[String],
        names: &dyn Names,
        out: &mut String,
    ) -> fmt::Result {
        let node = &self[value];
        let mut types: Vec<_> = self.results(value).map(|result| self.ty(result).to_string()).collect();
        let is_chained = node.op.is(OpTraits::CHAINED);
        if is_chained && node.head().is_effect() && node.ty != ValueType::CHAIN {
            types.push(ValueType::CHAIN.to_string());
        }
        write!(out, "  {label}: {} = {}", types.join(","), self.describe(value, names))?;
        for (index, &operand) in self.operands(value).iter().enumerate() {
            let names_chain = is_chained && index == 0 && self.ty(operand) != ValueType::CHAIN;
            let (separator, suffix) = (if index == 0 { "" } else { "," }, if names_chain { ":ch" } else { "" });
            write!(out, "{separator} {}{suffix}", labels[operand.0 as usize])?;
        }
        if node.has_debug_value() {
            let variable = names.variable(self.origin_of(value)).unwrap_or_default();
            write!(out, "  ; debug value {}", variable.escape_debug())?;
        }
        writeln!(out)
    }

    /// A node without its operands: its name, and in angle brackets its subclass data and payload.
    pub fn describe(&self, value: SdValue, names: &dyn Names) -> String {
        let node = &self[value];
        let offset = if node.immediate() == 0 { String::new() } else { format!("{:+}", node.immediate()) };
        let mut details = match node.op {
            Op::Constant => return format!("{}:{}", constant_text(node.ty, node.immediate()), node.ty),
            Op::Undef => return format!("undef:{}", node.ty),
            Op::FrameIndex => return format!("slot{}{offset}", node.payload),
            Op::Global if node.data().reach() == Reach::Local => return names.symbol(node.payload) + &offset,
            Op::Global => return format!("{}<{}>{offset}", names.symbol(node.payload), node.data().reach().name()),
            Op::CopyFromReg | Op::CopyToReg => vec![format!("%{}", node.payload)],
            Op::SetCc => vec![node.data().condition().name().to_owned()],
            Op::ExtractLane | Op::InsertLane | Op::Subvector => vec![node.payload.to_string()],
            Op::Shuffle => {
                self.mask(value).iter().map(|&lane| if lane < 0 { "u".into() } else { lane.to_string() }).collect()
            }
            Op::Reduce => vec![Op::ALL[node.payload as usize].name().to_owned()],
            Op::Intrinsic | Op::Effect => vec![names.intrinsic(node.payload)],
            _ => Vec::new(),
        };
        if node.op.is(OpTraits::MEMORY) {
            self.describe_access(value, &mut details);
        } else {
            details.extend(node.data().promises().iter_names().map(|(name, _)| name.to_lowercase()));
        }
        let separator = if node.op == Op::Shuffle { "," } else { ", " };
        if details.is_empty() {
            node.op.name().to_owned()
        } else {
            format!("{}<{}>", node.op.name(), details.join(separator))
        }
    }

    fn describe_access(&self, value: SdValue, details: &mut Vec<String>) {
        let head = self[value].head();
        let (data, info, has_address) = (head.data, head.memory(), !matches!(head.op, Op::Fence | Op::Effect));
        let flags = data.memory().difference(MemoryFlags::INTRINSIC);
        details.extend(flags.iter_names().map(|(name, _)| name.to_lowercase()));
        if data.memory().contains(MemoryFlags::INTRINSIC) {
            details.push("memory".into());
        }
        if let Some(narrow) = info.narrow_type().filter(|_| data.extension() != Extension::None) {
            details.push(format!("{} {narrow}", if head.op == Op::Store { "trunc" } else { data.extension().name() }));
        }
        if data.indexed() != IndexedMode::Unindexed {
            details.push(data.indexed().name().into());
        }
        if head.op.has_ordering_pair() {
            details.push(format!("{} {}", data.ordering_pair().0.name(), data.ordering_pair().1.name()));
        } else if data.ordering() != Ordering::NotAtomic {
            details.push(data.ordering().name().into());
        }
        if data.scope() != Scope::System {
            details.push(data.scope().name().into());
        }
        if has_address {
            details.push(format!("align {}", info.align()));
            details.extend((info.space() != 0).then(|| format!("addrspace {}", info.space())));
        }
    }
}

fn constant_text(ty: ValueType, bits: i64) -> String {
    match ty.lane() {
        ValueType::I1 => (bits != 0).to_string(),
        ValueType::F32 if !f32::from_bits(bits as u32).is_nan() => format!("{:?}", f32::from_bits(bits as u32)),
        ValueType::F64 if !f64::from_bits(bits as u64).is_nan() => format!("{:?}", f64::from_bits(bits as u64)),
        _ if ty.is_float() => format!("{:#x}", bits as u64 & ty.lane_mask()),
        _ => bits.to_string(),
    }
}
