//! Building vectors, arrays and structs, and taking them apart.

use rspirv::spirv::Op;
use seldag_ir::{Result, Value};

use super::body::Body;

impl Body<'_, '_> {
    pub(super) fn composite(&mut self) -> Result<Option<Value>> {
        let it = self.it;
        Ok(Some(match it.op {
            Op::VectorExtractDynamic => {
                self.operands().map(|[vector, index]| self.ir.extract_element(vector, index))?
            }
            Op::VectorInsertDynamic => {
                self.operands().map(|[vector, lane, index]| self.ir.insert_element(vector, lane, index))?
            }
            Op::VectorShuffle => self.vector_shuffle()?,
            Op::CompositeConstruct => self.construct()?,
            Op::CompositeExtract => {
                let whole = self.operand(0)?;
                let (_, inner, lane) = self.follow(whole, it.from(1))?;
                lane.map_or(inner, |lane| self.ir.extract_element(inner, lane))
            }
            Op::CompositeInsert => {
                let [member, whole] = self.operands()?;
                let (path, inner, lane) = self.follow(whole, it.from(2))?;
                let member = lane.map_or(member, |lane| self.ir.insert_element(inner, member, lane));
                if path.is_empty() { member } else { self.ir.insert_value(whole, member, path) }
            }
            _ => return Ok(None),
        }))
    }

    /// The part of a path that goes through arrays and structs, the member there, and the lane of it that the rest names.
    fn follow<'p>(&mut self, whole: Value, path: &'p [u32]) -> Result<(&'p [u32], Value, Option<Value>)> {
        let mut ty = self.ir.type_of(whole);
        let types = self.ir.module().module().types();
        let steps = path
            .iter()
            .take_while(|&&index| ty.is_aggregate() && types.member(ty, index.into()).map(|it| ty = it).is_some());
        let (outer, rest) = path.split_at(steps.count());
        let lane = match *rest {
            [] => None,
            [lane] if ty.lanes().is_some_and(|lanes| lane < lanes) => Some(self.ir.int(seldag_ir::Type::I32, lane)),
            _ => return Err(self.it.error("there is no such member")),
        };
        Ok((outer, if outer.is_empty() { whole } else { self.ir.extract_value(whole, outer) }, lane))
    }

    fn construct(&mut self) -> Result<Value> {
        let (ty, members) = (self.ty(self.it.ty)?, self.values(self.it.words)?);
        let members =
            if ty.is_aggregate() { members } else { members.into_iter().flat_map(|it| self.lanes(it)).collect() };
        if ty.is_scalar() || members.len() as u64 != self.ir.module().module().types().member_count(ty) {
            return Err(self.it.error("its type has another number of members"));
        }
        Ok(match ty.is_aggregate() {
            true => (0..).zip(members).fold(self.ir.constants().poison(ty), |whole, (index, member)| {
                self.ir.insert_value(whole, member, &[index])
            }),
            false => self.build(ty, |_, lane| members[lane as usize]),
        })
    }

    /// The two vectors may differ in length, so the shorter is widened first.
    fn vector_shuffle(&mut self) -> Result<Value> {
        let vectors: [Value; 2] = self.operands()?;
        let [first, second] = vectors.map(|vector| self.ir.type_of(vector).lanes().unwrap_or(0));
        let longer = first.max(second);
        let sources = self.it.from(2).iter().map(|&source| match source {
            u32::MAX => Some(0),
            _ if source < first => Some(source),
            _ => (source < first + second).then(|| source - first + longer),
        });
        let sources = sources.collect::<Option<Vec<_>>>().filter(|it| first.min(second) > 0 && !it.is_empty());
        let sources = sources.ok_or_else(|| self.it.error("it needs two vectors, and lanes that they have"))?;
        let [a, b] = [(vectors[0], first), (vectors[1], second)].map(|(vector, lanes)| match lanes == longer {
            true => vector,
            false => self.ir.shuffle(vector, vector, &(0..longer).map(|lane| lane % lanes).collect::<Vec<_>>()),
        });
        Ok(self.ir.shuffle(a, b, &sources))
    }
}
