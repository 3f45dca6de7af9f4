//! The combiner: replaces shapes by cheaper ones, as the `combine` rules say.
//!
//! Rules are matched in the old DAG, whose use counts are exact, and their nodes are made in a copy. A block in which no
//! rule matches is not copied. The DAG's uses are counted before and after.

use crate::lowering::Lowering;
use crate::rewrite::Source;
use crate::table::{Kind, Matcher};
use seldag_dag::SdValue;

/// How often the nodes that rules made are looked at again.
const ROUNDS: usize = 5;

impl Lowering {
    pub fn combine(&mut self) {
        for _ in 0..ROUNDS {
            let matcher = self.matcher();
            let is_candidate =
                |&value: &SdValue| self.is_combined[self.dag[value].op as usize] && self.dag.is_live(value);
            let mut candidates = self.dag.values().filter(is_candidate);
            let Some(first) = candidates.find(|&value| matcher.find_rewrite(Kind::Combine, value).is_some()) else {
                return;
            };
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
