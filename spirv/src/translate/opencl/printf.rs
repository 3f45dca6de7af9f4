//! `printf`, as one call of C's. What OpenCL adds is vectors, so each conversion of one is spelled out for its lanes.

use rspirv::spirv::Op;
use seldag_ir::{IntPredicate, Linkage, MAX_NESTING, Opcode, Result, Signature, Type, Value};

use crate::module::Id;
use crate::translate::body::Body;

/// The format for C, given how many lanes each argument has, unless the two disagree.
fn spell_out(mut format: &str, mut lanes: impl Iterator<Item = Option<u32>>) -> Option<String> {
    let mut spelled = String::new();
    while let Some((text, rest)) = format.split_once('%') {
        let conversion;
        (conversion, format) = rest.split_at(rest.find(|it| "%diouxXfFeEgGaAcsp".contains(it))? + 1);
        spelled += text;
        let (options, vector) = conversion.split_once('v').unwrap_or((conversion, ""));
        let rest = vector.trim_start_matches(|it: char| it.is_ascii_digit());
        let count = vector[..vector.len() - rest.len()].parse().ok();
        if conversion != "%" && lanes.next()? != count {
            return None;
        }
        // Lanes are widened as C's arguments are, and `hl` says only that they have 32 bits.
        let is_float = rest.ends_with(|it| "fFeEgGaA".contains(it));
        let rest = if is_float { rest.trim_start_matches(['h', 'l']) } else { rest.trim_start_matches("hl") };
        spelled += &vec![format!("%{options}{rest}"); count.unwrap_or(1) as usize].join(",");
    }
    Some(spelled + format)
}

impl Body<'_, '_> {
    /// The text of the constant string that a pointer is to the start of.
    fn string(&self, mut id: Id) -> Option<String> {
        for _ in 0..MAX_NESTING {
            let it = self.shared.module.definition(id)?;
            let (op, operands) =
                if it.op == Op::SpecConstantOp { (Op::from_u32(it.word(0))?, it.from(1)) } else { (it.op, it.words) };
            id = match (op, operands) {
                (Op::Variable, &[_, initializer]) => initializer,
                (Op::Bitcast | Op::PtrCastToGeneric | Op::CopyObject, &[pointer]) => pointer,
                (
                    Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain,
                    &[base, ref indices @ ..],
                ) if indices.iter().all(|&index| self.shared.integer(index) == Some(0)) => base,
                (Op::ConstantComposite, bytes) => {
                    let bytes = bytes.iter().map(|&byte| self.shared.integer(byte).map(|it| it as u8));
                    return String::from_utf8(bytes.take_while(|&it| it != Some(0)).collect::<Option<_>>()?).ok();
                }
                _ => return None,
            };
        }
        None
    }

    /// `operands` are the format and the values.
    pub(in crate::translate) fn printf(&mut self, operands: &[Id]) -> Result<Value> {
        let (it, values) = (self.it, self.values(operands)?);
        let (&format, values) = values.split_first().ok_or_else(|| it.error("`printf` needs a format"))?;
        let lanes: Vec<_> = values.iter().map(|&value| self.ir.type_of(value).lanes()).collect();
        let mut arguments = vec![format];
        if lanes.iter().any(Option::is_some) {
            let format = self.string(operands[0]).ok_or_else(|| it.error("a format for vectors must be constant"))?;
            let format = spell_out(&format, lanes.into_iter());
            arguments[0] = self.define_string(format.ok_or_else(|| it.error("the format does not fit the values"))?);
        }
        for lane in values.iter().flat_map(|&value| self.lanes(value)).collect::<Vec<_>>() {
            arguments.push(match self.ir.type_of(lane) {
                ty if ty.has_floats() => self.resize_float(lane, Type::F64),
                ty if ty.int_bits().is_some_and(|bits| bits < 32) => self.resize(lane, 32, true),
                _ => lane,
            });
        }
        let signature = Signature { result: Type::I32, parameters: [Type::PTR].into(), variadic: true };
        let known = self.ir.module().module().find_global("printf");
        let function = known.unwrap_or_else(|| self.ir.module().declare_with_signature("printf", signature));
        let count = self.ir.call(function, &arguments);
        // OpenCL gives 0 for success and -1 for failure.
        let has_failed = self.compare_with(IntPredicate::Slt, count, 0);
        Ok(self.ir.cast(Opcode::SExt, has_failed, Type::I32))
    }

    fn define_string(&mut self, text: String) -> Value {
        let (module, text) = (self.ir.module(), text + "\0");
        let (ty, value) = (module.array_type(text.len() as u64, Type::I8), module.constants().bytes(text.as_bytes()));
        let global = module.declare_variable(&format!("spirv.format.{}", module.module().global_count()), ty, true);
        module.set_linkage(global, Linkage::Private);
        module.initialize(global, value);
        global.into()
    }
}
