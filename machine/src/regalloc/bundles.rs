//! Joins values into bundles that share a register and a spill slot, so that the copies between them vanish.
//!
//! Copies are tried hottest first. No two values of a bundle are live at the same position.

use super::liveness::{Goal, Liveness, Scope, Segment};
use crate::{Function, VReg};
use cranelift_entity::EntityRef;

const NONE: u32 = u32::MAX;
/// No bundle grows past this many segments, which bounds the cost of joining two.
const MOST_SEGMENTS: usize = 4096;

#[derive(Clone, Copy)]
struct Member {
    /// Towards the value that names the bundle.
    leader: VReg,
    /// For a leader of several values: the index in `lists` of their segments.
    list: u32,
    /// For a leader: the head of its list of hints.
    first_hint: u32,
    /// For a leader: what keeping its bundle in memory costs.
    weight: f32,
}

/// A copy that is saved if a bundle gets the register of `goal`, which names a bundle by its leader.
#[derive(Clone, Copy)]
pub(super) struct Hint {
    pub goal: Goal,
    pub frequency: f32,
    next: u32,
}

#[derive(Default)]
pub(super) struct Bundles {
    members: Vec<Member>,
    lists: Vec<Vec<Segment>>,
    lists_in_use: usize,
    hints: Vec<Hint>,
    copies: Vec<u64>,
}

impl Bundles {
    pub fn coalesce(&mut self, function: &Function, liveness: &Liveness) {
        self.members.clear();
        self.members.extend(function.vregs.keys().map(|leader| Member {
            leader,
            list: NONE,
            first_hint: NONE,
            weight: 0.0,
        }));
        self.lists_in_use = 0;
        self.copies.clear();
        let is_planned = |value| liveness.value(value).scope == Scope::Planned;
        for (index, affinity) in liveness.affinities.iter().enumerate() {
            if matches!(affinity.goal, Goal::Value(other) if is_planned(other) && is_planned(affinity.value)) {
                self.copies.push(u64::from(!affinity.frequency.to_bits()) << 32 | index as u64);
            }
        }
        self.copies.sort_unstable();
        for index in 0..self.copies.len() {
            let affinity = liveness.affinities[self.copies[index] as u32 as usize];
            if let Goal::Value(other) = affinity.goal
                && function.vregs[other].class == function.vregs[affinity.value].class
            {
                self.join(affinity.value, other, liveness);
            }
        }
        for &value in &liveness.traced {
            let leader = self.find(value);
            self.members[value.index()].leader = leader;
            self.members[leader.index()].weight += liveness.weight(value);
        }
        self.collect_hints(liveness);
    }

    /// The value that names the bundle of `value`.
    pub fn leader(&self, value: VReg) -> VReg {
        self.members[value.index()].leader
    }

    pub fn weight(&self, leader: VReg) -> f32 {
        self.members[leader.index()].weight
    }

    /// The segments of a bundle, in order.
    pub fn segments<'a>(&'a self, leader: VReg, liveness: &'a Liveness) -> &'a [Segment] {
        self.lists.get(self.members[leader.index()].list as usize).map_or(liveness.segments(leader), Vec::as_slice)
    }

    pub fn hints(&self, leader: VReg) -> impl Iterator<Item = &Hint> {
        let first = self.hints.get(self.members[leader.index()].first_hint as usize);
        std::iter::successors(first, |hint| self.hints.get(hint.next as usize))
    }

    fn find(&mut self, mut value: VReg) -> VReg {
        while self.leader(value) != value {
            let above = self.leader(value);
            self.members[value.index()].leader = self.leader(above);
            value = above;
        }
        value
    }

    fn join(&mut self, first: VReg, second: VReg, liveness: &Liveness) {
        let (mut large, mut small) = (self.find(first), self.find(second));
        if self.segments(large, liveness).len() < self.segments(small, liveness).len() {
            (large, small) = (small, large);
        }
        let (many, few) = (self.segments(large, liveness), self.segments(small, liveness));
        let overlaps = |segment: &Segment| {
            many.get(many.partition_point(|it| it.end <= segment.start)).is_some_and(|it| it.start < segment.end)
        };
        if large == small || many.len() + few.len() > MOST_SEGMENTS || few.iter().any(overlaps) {
            return;
        }
        let list = self.list_of(large, liveness);
        let mut merged = std::mem::take(&mut self.lists[list]);
        merge(&mut merged, self.segments(small, liveness));
        self.lists[list] = merged;
        self.members[small.index()].leader = large;
    }

    /// The index of a list that holds the segments of a bundle and may grow.
    fn list_of(&mut self, leader: VReg, liveness: &Liveness) -> usize {
        let member = &mut self.members[leader.index()];
        if member.list == NONE {
            member.list = self.lists_in_use as u32;
            self.lists_in_use += 1;
            if self.lists.len() < self.lists_in_use {
                self.lists.push(Vec::new());
            }
            liveness.segments(leader).clone_into(&mut self.lists[member.list as usize]);
        }
        member.list as usize
    }

    fn collect_hints(&mut self, liveness: &Liveness) {
        self.hints.clear();
        for affinity in liveness.affinities.iter().filter(|it| liveness.value(it.value).scope == Scope::Planned) {
            let leader = self.leader(affinity.value);
            match affinity.goal {
                Goal::Value(other) if self.leader(other) == leader => {}
                Goal::Value(other) => {
                    self.add_hint(leader, Goal::Value(self.leader(other)), affinity.frequency);
                    self.add_hint(self.leader(other), Goal::Value(leader), affinity.frequency);
                }
                goal => self.add_hint(leader, goal, affinity.frequency),
            }
        }
    }

    fn add_hint(&mut self, leader: VReg, goal: Goal, frequency: f32) {
        let head = &mut self.members[leader.index()].first_hint;
        match self.hints.get_mut(*head as usize) {
            Some(latest) if latest.goal == goal => latest.frequency += frequency,
            _ => {
                let next = std::mem::replace(head, self.hints.len() as u32);
                self.hints.push(Hint { goal, frequency, next });
            }
        }
    }
}

/// Adds `more` to `segments`, both in order, moving each old segment at most once.
fn merge(segments: &mut Vec<Segment>, more: &[Segment]) {
    let mut old_end = segments.len();
    segments.extend_from_slice(more);
    for (before, segment) in more.iter().enumerate().rev() {
        let place = segments[..old_end].partition_point(|it| it.start < segment.start);
        segments.copy_within(place..old_end, place + before + 1);
        segments[place + before] = *segment;
        old_end = place;
    }
}
