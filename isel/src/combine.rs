//! The combiner: replaces shapes by cheaper ones, as the `combine` rules say.
//!
//! Rules are matched in the old DAG, whose use counts are exact, and their nodes are made in a copy. A block in which no
//! rule matches is not copied. The DAG's uses are counted before and after.

use crate::lowering::Lowering;
use crate::rewrite::Source;
use crate::table::{Kind, Matcher};
use cranelift_entity::EntityRef;
use seldag_dag::SdValue;

/// How often the nodes that rules made are looked at again.
const ROUNDS: usize = 5;

/// The numbers of the bits that are set, from the lowest up.
fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

impl Lowering {
    pub fn combine(&mut self) {
        for _ in 0..ROUNDS {
            let matcher = self.matcher();
            let words = (0..).step_by(64).zip(self.dag.live_where(|node| self.is_combined[node.op as usize]));
            let mut candidates = words.flat_map(|(start, bits)| ones(bits).map(move |bit| SdValue::new(start + bit)));
            let Some(first) = candidates.find(|&value| matcher.find_rewrite(Kind::Combine, value).is_some()) else {
                return;
            };
            drop(candidates);
            self.copy_dag(|this, value| {
                let matcher = Matcher::new(&this.previous, this.tables, this.instructions, this.features);
                let found = (value >= first && this.is_combined[this.previous[value].op as usize])
                    .then(|| matcher.find_rewrite(Kind::Combine, value))??;
                Some(this.rewrite(&found, Source::Previous))
            });
            self.dag.count_uses();
        }
    }
}
