//! Choosing lanes and bits, and loading and storing vectors and halves.

use rspirv::spirv::{FPRoundingMode, OpenclStd100Op as Cl};
use seldag_ir::{Access, FloatFormat, IntPredicate, Opcode, Result, Type, Value};

use crate::translate::body::Body;

const HALF: Type = Type::float(FloatFormat::Half);

impl Body<'_, '_> {
    pub(super) fn lane_function(&mut self, name: &str, ty: Type, arguments: &[Value]) -> Option<Value> {
        Some(match (name, arguments) {
            ("select", &[a, b, chooser]) => {
                let predicate = if ty.lanes().is_some() { IntPredicate::Slt } else { IntPredicate::Ne };
                let takes_b = self.compare_with(predicate, chooser, 0);
                self.ir.select(takes_b, b, a)
            }
            ("bitselect", &[a, b, chooser]) => {
                let [a, b, chooser] = [a, b, chooser].map(|value| self.as_int(value));
                let differing = self.op(Opcode::Xor, a, b);
                let changed = self.op(Opcode::And, differing, chooser);
                let bits = self.op(Opcode::Xor, a, changed);
                self.bitcast(bits, ty)
            }
            ("shuffle", &[a, sources]) => self.pick(ty, a, sources),
            ("shuffle2", &[a, b, sources]) => {
                let both: Vec<u32> = (0..2 * self.ir.type_of(a).lanes()?).collect();
                let both = self.ir.shuffle(a, b, &both);
                self.pick(ty, both, sources)
            }
            _ => return None,
        })
    }

    /// Only as many bits of each source count as it takes to name a lane.
    fn pick(&mut self, ty: Type, vector: Value, sources: Value) -> Value {
        let lanes = self.ir.type_of(vector).lanes().unwrap_or(1);
        let sources = self.op_with(Opcode::And, sources, lanes.next_power_of_two() - 1);
        self.build(ty, |this, lane| {
            let source = this.lane(sources, lane);
            this.ir.extract_element(vector, source)
        })
    }

    /// `vloadn`, `vstoren` and their kin for halves. The offset counts whole vectors, and the address is aligned for a lane.
    pub(super) fn vector_access(&mut self, op: Cl) -> Result<Option<Value>> {
        let (it, name) = (self.it, format!("{op:?}"));
        let stored = name.starts_with("vstore").then(|| self.operand(2)).transpose()?;
        let first = 2 + usize::from(stored.is_some());
        let (offset, base) = (self.operand(first)?, self.operand(first + 1)?);
        let ty = stored.map_or_else(|| self.shared.ty(it.ty, it), |value| Ok(self.ir.type_of(value)))?;
        if !ty.is_scalar_or_vector() {
            return Err(it.error("it takes a scalar or a vector"));
        }
        let (lane, lanes) = (if name.contains("half") { HALF } else { ty.scalar() }, ty.lanes().unwrap_or(1));
        let index =
            self.op_with(Opcode::Mul, offset, if name.contains("a_half") { lanes.next_power_of_two() } else { lanes });
        let address = self.ir.element_pointer(lane, base, &[index]);
        let access = Access { align: Some(self.ir.module().module().types().align(lane)), ..Access::default() };
        let Some(value) = stored else {
            let value = self.ir.load_with(ty.with_scalar(lane), address, access);
            return Ok(Some(self.resize_float(value, ty.scalar())));
        };
        let rounding = FPRoundingMode::from_u32(it.word(first + 2)).filter(|_| name.ends_with("_r"));
        let value = self.convert_float(value, lane, rounding);
        self.ir.store_with(value, address, access);
        Ok(None)
    }
}
