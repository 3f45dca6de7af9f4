//! Operations that move lanes, and the intrinsics of targets.

use super::{Value, Writer, constant, spell};
use crate::constants;
use seldag_dag::{Op, ValueType};

impl Writer<'_> {
    fn shuffle(&mut self, a: &Value, b: &Value, mask: impl Iterator<Item = i64>) -> Value {
        let mask: Vec<_> =
            mask.map(|source| if source < 0 { "i32 poison".into() } else { format!("i32 {source}") }).collect();
        self.emit(
            a.ty.with_lanes(mask.len() as u32),
            format_args!("shufflevector {a}, {b}, <{} x i32> <{}>", mask.len(), mask.join(", ")),
        )
    }

    fn lane(&mut self, index: usize, ty: ValueType) -> i64 {
        self.rule.slots[index]
            .number
            .map_or(self.random.i64(0..ty.lanes().into()), |number| self.rule.evaluate(number, ty))
    }

    pub(super) fn splat(&mut self, value: &Value, ty: ValueType) -> Value {
        let first = self.emit(ty, format_args!("insertelement {} poison, {value}, i32 0", spell(ty)));
        self.shuffle(&first, &first, (0..ty.lanes()).map(|_| 0))
    }

    /// With zero in the lanes that are not defined, so that it can be compared.
    fn without_poison(&mut self, vector: &Value, is_defined: impl Iterator<Item = bool>) -> Value {
        let (frozen, lanes) = (self.emit(vector.ty, format_args!("freeze {vector}")), i64::from(vector.ty.lanes()));
        self.shuffle(
            &frozen,
            &constant(vector.ty, 0),
            (0..).zip(is_defined).map(|(lane, is_defined)| if is_defined { lane } else { lanes + lane }),
        )
    }

    pub(super) fn lane_operation(&mut self, index: usize, op: Op, ty: ValueType) -> Option<Value> {
        let (slot, lanes, poison) =
            (&self.rule.slots[index], i64::from(ty.lanes()), Value { ty, name: "poison".into() });
        let with_lane_bits =
            |bits: u32| ValueType::from_name(&format!("{}{bits}", if ty.is_float() { 'f' } else { 'i' }));
        Some(match op {
            Op::Intrinsic if ty != ValueType::CHAIN => self.intrinsic(index, ty)?,
            _ if !ty.is_vector() => return None,
            Op::Splat => {
                let [value] = self.inputs(index, [ty.lane()])?;
                self.splat(&value, ty)
            }
            Op::BuildVector if !slot.inputs.is_empty() => {
                let values =
                    slot.inputs.iter().map(|&input| self.value(input, ty.lane())).collect::<Option<Vec<_>>>()?;
                let insert = |vector, (lane, value): (_, &Value)| {
                    self.emit(ty, format_args!("insertelement {vector}, {value}, i32 {lane}"))
                };
                let built = values.iter().enumerate().filter(|(_, value)| value.name != "poison").fold(poison, insert);
                self.without_poison(&built, values.iter().map(|value| value.name != "poison"))
            }
            Op::BuildVector => {
                let draw = |random: &mut _| {
                    if ty.is_float() { constants::float(ty, random) } else { constants::integer(ty, random) }
                };
                let lanes: Vec<_> = (0..lanes).map(|_| constant(ty.lane(), draw(self.random)).to_string()).collect();
                Value { ty, name: format!("<{}>", lanes.join(", ")) }
            }
            Op::InsertLane => {
                let ([vector, value], lane) = (self.inputs(index, [ty, ty.lane()])?, self.lane(index, ty));
                let inserted = self.emit(ty, format_args!("insertelement {vector}, {value}, i32 {lane}"));
                self.without_poison(&inserted, (0..lanes).map(|other| other == lane || vector.name != "poison"))
            }
            Op::Shuffle if ty.lanes().is_power_of_two() => {
                let [a, b] = self.inputs(index, [ty; 2])?;
                let has_second = b.name != "poison" && self.random.u8(..3) > 0;
                let drawn = constants::mask(ty, has_second, self.random);
                let source = |lane: usize| {
                    slot.number.map_or(drawn[lane], |number| self.rule.source_of_lane(number, ty, &drawn, lane))
                };
                let mask: Vec<_> = (0..drawn.len()).map(source).collect();
                let (sources, has_gaps) =
                    (if b.name == "poison" { 0..lanes } else { 0..2 * lanes }, self.random.u8(..3) == 0);
                let mask: Vec<_> = mask
                    .into_iter()
                    .map(
                        |source| {
                            if sources.contains(&source) && !(has_gaps && self.random.bool()) { source } else { -1 }
                        },
                    )
                    .collect();
                let shuffled = self.shuffle(&a, &b, mask.iter().copied());
                if index == 0 {
                    self.without_poison(&shuffled, mask.iter().map(|&source| source >= 0))
                } else {
                    mask.iter().all(|&source| source >= 0).then_some(shuffled)?
                }
            }
            Op::Concat if lanes % 2 == 0 => {
                let [low, high] = self.inputs(index, [ty.half(); 2])?;
                let whole = self.shuffle(&low, &high, 0..lanes);
                self.without_poison(&whole, (0..lanes).map(|lane| lane < lanes / 2 || high.name != "poison"))
            }
            Op::Subvector => {
                let ([whole], first) = (self.inputs(index, [ty.with_lanes(2 * ty.lanes())])?, self.lane(index, ty));
                self.shuffle(&whole, &whole, first..first + lanes)
            }
            Op::ZExtLow | Op::SExtLow | Op::FpExtLow => {
                let drawn = with_lane_bits(ty.lane_bits() >> self.random.u32(1..4))
                    .filter(|lane| lane.bits() >= if ty.is_float() { 32 } else { 8 });
                let from = self.rule.slots[slot.inputs[0]]
                    .ty
                    .or(drawn.filter(|it| it.bits() <= 32).map(|lane| lane.with_lanes(128 / lane.bits())))?;
                let [source] = self
                    .inputs(index, [from])
                    .filter(|_| from.lanes() >= ty.lanes() && ty.is_float() == (op == Op::FpExtLow))?;
                let low = self.shuffle(&source, &source, 0..lanes);
                self.cast(op.name().trim_end_matches("_low"), &low, ty)
            }
            Op::Narrow | Op::FpNarrow if lanes % 2 == 0 && ty.is_float() == (op == Op::FpNarrow) => {
                let [low, high] =
                    self.inputs(index, [with_lane_bits(2 * ty.lane_bits())?.with_lanes(ty.lanes() / 2); 2])?;
                let is_half = high.name == "poison";
                let whole = if is_half { low } else { self.shuffle(&low, &high, 0..lanes) };
                let narrow = self.cast(if ty.is_float() { "fptrunc" } else { "trunc" }, &whole, whole.ty.with_lane(ty));
                self.keep(&narrow);
                if is_half { constant(ty, 0) } else { narrow }
            }
            _ => return None,
        })
    }

    pub(super) fn scalar_of_lanes(&mut self, index: usize, op: Op, ty: ValueType) -> Option<Value> {
        let [vector] = self.inputs(index, [ty]).filter(|_| ty.is_vector())?;
        Some(match op {
            Op::ExtractLane => {
                let lane = self.lane(index, ty);
                self.emit(ty.lane(), format_args!("extractelement {vector}, i32 {lane}"))
            }
            Op::SignBits if ty.is_integer() && ty.lanes() < 32 || ty.lanes() == 32 && ty.lane_bits() == 8 => {
                let signs = self.emit(ty.with_lane_bits(1), format_args!("icmp slt {vector}, zeroinitializer"));
                self.cast("bitcast", &signs, ValueType::integer(ty.lanes()))
            }
            Op::Reduce => match Op::ALL[self.lane(index, ty) as usize] {
                // Only two lanes have one order.
                op @ (Op::FAdd | Op::FMul) => {
                    let start = constant(ty.lane(), if ty.lane_bits() == 32 { 1 << 31 } else { i64::MIN });
                    let doubled = self.probe(ty, format_args!("fadd {vector}, {}", vector.name));
                    let whole = self.probe(ty, format_args!("call {} @llvm.trunc({doubled})", spell(ty)));
                    self.require(&vector, format_args!("fcmp oeq {doubled}, {}", whole.name));
                    let size = self.probe(ty, format_args!("call {} @llvm.fabs({vector})", spell(ty)));
                    let limit =
                        self.probe(ty, format_args!("sitofp {} to {}", constant(ty.to_integer(), 1000), spell(ty)));
                    self.require(&vector, format_args!("fcmp olt {size}, {}", limit.name));
                    self.emit(
                        ty.lane(),
                        format_args!(
                            "call reassoc {} @llvm.vector.reduce.{}({start}, {vector})",
                            spell(ty.lane()),
                            op.name()
                        ),
                    )
                }
                op if op.name().starts_with('f') != ty.is_float() => return None,
                op => {
                    if ty.is_float() {
                        self.require(&vector, format_args!("fcmp une {vector}, zeroinitializer"));
                    }
                    let name = if matches!(op, Op::FMinNum | Op::FMaxNum) { &op.name()[..4] } else { op.name() };
                    self.call(&format!("vector.reduce.{name}"), ty.lane(), &[vector])
                }
            },
            _ => return None,
        })
    }

    /// Where the row leaves the types of operands open, its guard decides whether the draw is right.
    fn intrinsic(&mut self, index: usize, ty: ValueType) -> Option<Value> {
        let (rule, number) = (self.rule, self.lane(index, ty));
        let (bits, lane) = (ty.lane_bits(), ty.lane());
        let float = if bits == 32 { ValueType::F32 } else { ValueType::F64 };
        let small = ValueType::integer(8 << self.random.u32(..4));
        let drawn = match self.random.u8(..9) {
            0 => ty.with_lane_bits(2 * bits),
            1 => ty.with_lane_bits(bits.div_ceil(2)),
            2 => ty.with_lane_bits(bits.div_ceil(2)).with_lanes(2 * ty.lanes()),
            3 => ty.with_lane(float),
            4 => lane.with_lanes(self.random.u32(1..3) * 64u32.div_ceil(bits)),
            5 => small.with_lanes(self.random.u32(1..3) * 64 / small.bits()),
            _ => ty,
        };
        let operand = |&input: &usize| self.value(input, rule.slots[input].ty.unwrap_or(drawn));
        let operands: Vec<_> = rule.slots[index].inputs.iter().map(operand).collect::<Option<_>>()?;
        let name = rule.intrinsics[number as usize].0.strip_prefix("llvm.")?;
        let result = self.call(name, ty, &operands);
        // A reduction of narrow lanes promises nothing of its result's upper bits.
        let kept = operands.first()?.ty.lane_bits() << u32::from(name.ends_with("addlv"));
        let is_partial = name.contains("neon") && name.ends_with('v') && kept < bits && ty.is_scalar_integer();
        Some(if is_partial {
            self.emit(ty, format_args!("and {result}, {}", u64::MAX >> 64u32.saturating_sub(kept)))
        } else {
            result
        })
    }
}
