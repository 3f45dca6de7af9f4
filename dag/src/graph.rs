//! The array of nodes: making, merging, reading and counting them.
//!
//! Memory is one chain. An effect takes the state of memory that the last effect left and starts the next; a load takes
//! the state that it reads. A state ends at the next effect, so the loads of one state all come before that effect.

use crate::cse::CseTable;
use crate::{Head, IndexedMode, MemoryFlags, Op, OpTraits, SdNode, SdValue, SimpleType, SimpleTypes, ValueType};
use std::hint::select_unpredictable;
use std::ops::Index;

/// The DAG of one basic block.
#[derive(Debug)]
pub struct Dag {
    nodes: Vec<Entry>,
    /// The operands of nodes that have more than three.
    pool: Vec<SdValue>,
    masks: Vec<i32>,
    cse: CseTable,
    root: SdValue,
    live_types: SimpleTypes,
    has_expected_uses: bool,
    /// The origin of the nodes that are made next: what the front end knows their instruction by.
    pub origin: u32,
}

/// A node, with what is noted of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub node: SdNode,
    origin: u32,
    /// Twice the number of uses, plus one if the node is kept for another reason.
    demand: u32,
    simple_type: SimpleType,
}

impl Default for Dag {
    fn default() -> Self {
        let (nodes, pool, masks, cse) = Default::default();
        let mut dag = Self {
            nodes,
            pool,
            masks,
            cse,
            root: Self::ENTRY,
            live_types: SimpleTypes::default(),
            has_expected_uses: false,
            origin: u32::MAX,
        };
        dag.push(SdNode::new(Head::new(Op::EntryToken, ValueType::CHAIN), 0, [Self::ENTRY; 3]), false);
        dag
    }
}

impl Index<SdValue> for Dag {
    type Output = SdNode;

    #[inline]
    fn index(&self, value: SdValue) -> &SdNode {
        &self.nodes[value.0 as usize].node
    }
}

impl Dag {
    /// The `EntryToken`.
    pub const ENTRY: SdValue = SdValue(0);

    /// Starts a new block.
    pub fn clear(&mut self) {
        self.nodes.truncate(1);
        self.pool.clear();
        self.masks.clear();
        self.cse.clear();
        self.root = Self::ENTRY;
    }

    /// The number of nodes, dead ones included.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Every value but the `EntryToken`, operands before users.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = SdValue> + use<> {
        (1..self.nodes.len() as u32).map(SdValue)
    }

    /// For each 64 values in turn, a bit for those that are live and pass `test`. Visiting just those spares a branch for
    /// each of the others.
    #[inline]
    pub fn live_where(&self, test: impl Fn(&SdNode) -> bool) -> impl Iterator<Item = u64> {
        let bit = move |entry: &Entry| u64::from((entry.demand != 0) & test(&entry.node));
        self.nodes.chunks(64).map(move |chunk| chunk.iter().rev().fold(0, |bits, entry| bits << 1 | bit(entry)))
    }

    /// The last effect.
    pub fn root(&self) -> SdValue {
        self.root
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: SdValue) -> ValueType {
        self[value].ty
    }

    /// The index of the type of `value` among those that a register could hold.
    #[inline]
    pub fn simple_type(&self, value: SdValue) -> SimpleType {
        self.nodes[value.0 as usize].simple_type
    }

    /// The operands of a node, its chain first if it has one.
    #[inline]
    pub fn operands(&self, value: SdValue) -> &[SdValue] {
        operands_in(&self[value], &self.pool)
    }

    /// The operands of a node without its chain.
    #[inline]
    pub fn inputs(&self, value: SdValue) -> &[SdValue] {
        let node = &self[value];
        let first = usize::from(node.op.is(OpTraits::CHAINED));
        node.operands.get(first..usize::from(node.count)).unwrap_or_else(|| &operands_in(node, &self.pool)[first..])
    }

    /// The inputs of `value`, if it is an `op` with `N` of them.
    #[inline]
    pub fn inputs_of<const N: usize>(&self, op: Op, value: SdValue) -> Option<[SdValue; N]> {
        if self[value].op == op { self.inputs(value).try_into().ok() } else { None }
    }

    /// The state of memory that a chained node starts from.
    #[inline]
    pub fn chain(&self, value: SdValue) -> SdValue {
        self.operands(value)[0]
    }

    /// The immediate of `value`, if it is a constant.
    #[inline]
    pub fn as_constant(&self, value: SdValue) -> Option<i64> {
        let node = &self[value];
        (node.op == Op::Constant).then(|| node.immediate())
    }

    /// The mask of a shuffle: for each lane, its number among the lanes of both operands, or `UNDEFINED_LANE`.
    pub fn mask(&self, shuffle: SdValue) -> &[i32] {
        self.mask_of(self[shuffle].head())
    }

    /// The mask that a shuffle's head refers to.
    pub fn mask_of(&self, head: Head) -> &[i32] {
        &self.masks[head.payload as usize..][..head.ty.lanes() as usize]
    }

    /// The head of a shuffle with this mask.
    pub fn shuffle_head(&mut self, ty: ValueType, mask: &[i32]) -> Head {
        let start = self.masks.len() as u32;
        self.masks.extend_from_slice(mask);
        Head::new(Op::Shuffle, ty).with_payload(start)
    }

    /// The results of the node `value`, itself first.
    #[inline]
    pub fn results(&self, value: SdValue) -> impl ExactSizeIterator<Item = SdValue> + Clone + use<> {
        let further = self.nodes[value.0 as usize + 1..].iter().take_while(|it| it.node.op == Op::Result).count();
        (value.0..value.0 + 1 + further as u32).map(SdValue)
    }

    /// The origin of a node.
    pub fn origin_of(&self, value: SdValue) -> u32 {
        self.nodes[value.0 as usize].origin
    }

    /// How many live nodes use `value`, as of the last [`Self::count_uses`].
    #[inline]
    pub fn uses(&self, value: SdValue) -> u32 {
        self.nodes[value.0 as usize].demand / 2
    }

    /// Whether the node was needed at the last [`Self::count_uses`].
    #[inline]
    pub fn is_live(&self, value: SdValue) -> bool {
        self.nodes[value.0 as usize].demand != 0
    }

    /// The simple types of the live values, as of the last [`Self::count_uses`].
    pub fn live_types(&self) -> SimpleTypes {
        self.live_types
    }

    /// Announces uses of `value` by nodes that are yet to be made.
    pub fn expect_uses(&mut self, value: SdValue, uses: u32) {
        self.has_expected_uses = true;
        let demand = &mut self.nodes[value.0 as usize].demand;
        *demand = demand.saturating_add(uses.saturating_mul(2));
    }

    /// Marks `value` as named by a debug record.
    pub fn set_debug_value(&mut self, value: SdValue) {
        self.nodes[value.0 as usize].node.word |= SdNode::HAS_DEBUG_VALUE;
    }

    /// Finds the live nodes and how often each is used, in one backward sweep. It is done once, when the DAG is whole.
    pub fn count_uses(&mut self) {
        if std::mem::take(&mut self.has_expected_uses) {
            self.nodes.iter_mut().for_each(|entry| entry.demand &= 1);
        }
        let (mut live_types, entries) = (SimpleTypes::default(), &mut self.nodes[..]);
        for index in (1..entries.len()).rev() {
            let Entry { node, demand, simple_type, .. } = entries[index];
            if demand == 0 {
                continue;
            }
            live_types.insert(simple_type);
            let [first, second, third] = node.operands.map(|operand| operand.0 as usize);
            let is_chained = node.op.is(OpTraits::CHAINED);
            if node.op == Op::Result {
                entries[first].demand |= 1;
            } else if node.count == SdNode::POOLED {
                self.pool[first + usize::from(is_chained)..second]
                    .iter()
                    .for_each(|it| entries[it.0 as usize].demand += 2);
            } else {
                // What is no input counts for the node itself, which is then put right. That takes no branch.
                let are_inputs = [node.count > 0 && !is_chained, node.count > 1, node.count > 2];
                for (operand, is_input) in [first, second, third].into_iter().zip(are_inputs) {
                    entries[select_unpredictable(is_input, operand, index)].demand += 2;
                }
                entries[index].demand = demand;
            }
        }
        entries[0].demand = 0;
        self.live_types = live_types;
    }

    /// Takes the newest effect out of the chain, so that others can stand in its place. It must then be erased.
    pub fn unchain(&mut self, effect: SdValue) {
        assert_eq!(self.root, effect, "only the newest effect can be taken back");
        self.root = self.chain(effect);
    }

    /// Leaves a dead `undef` in place of an effect that is out of the chain.
    pub fn erase(&mut self, effect: SdValue) {
        self.nodes[effect.0 as usize].demand = 0;
        self.nodes[effect.0 as usize].node = SdNode::new(Head::new(Op::Undef, ValueType::CHAIN), 0, [Self::ENTRY; 3]);
    }

    /// A node without operands.
    #[inline(never)]
    pub fn leaf(&mut self, head: Head, immediate: i64) -> SdValue {
        let halves = [SdValue(immediate as u32), SdValue((immediate >> 32) as u32), Self::ENTRY];
        self.merge_or_push(SdNode::new(head, 0, halves), false)
    }

    /// A leaf that is known to be new, so that the search for its twin is spared.
    #[inline]
    pub fn new_leaf(&mut self, head: Head) -> SdValue {
        self.push(SdNode::new(head, 0, [Self::ENTRY; 3]), head.is_effect())
    }

    /// A node just as described, without folding. Its chain and its further results follow from `head`.
    #[inline(never)]
    pub fn insert(&mut self, head: Head, inputs: &[SdValue]) -> SdValue {
        let traits = head.op.traits();
        if !traits.intersects(OpTraits::CHAINED | OpTraits::PAIR | OpTraits::FLAG) {
            let node = self.assemble(head, None, inputs);
            return self.merge_or_push(node, traits.contains(OpTraits::EFFECT));
        }
        let steps = traits.contains(OpTraits::MEMORY) && head.data.indexed() != IndexedMode::Unindexed;
        let further: &[ValueType] = match (traits.contains(OpTraits::PAIR), traits.contains(OpTraits::FLAG)) {
            (true, true) => &[head.ty, ValueType::I1],
            (true, false) => &[head.ty],
            (false, true) => &[ValueType::I1],
            (false, false) if steps && head.op == Op::Load => &[ValueType::POINTER],
            (false, false) => &[],
        };
        self.insert_with_results(head, further, inputs)
    }

    /// A node with further results of the types `further`.
    #[inline(never)]
    pub fn insert_with_results(&mut self, head: Head, further: &[ValueType], inputs: &[SdValue]) -> SdValue {
        let is_effect = head.is_effect();
        let is_free = !is_effect && head.data.memory().contains(MemoryFlags::INVARIANT);
        let chain = head.op.is(OpTraits::CHAINED).then_some(if is_free { Self::ENTRY } else { self.root });
        let node = self.assemble(head, chain, inputs);
        let fresh = SdValue(self.nodes.len() as u32);
        let value = self.merge_or_push(node, is_effect);
        if is_effect && chain.is_some() {
            self.root = value;
        }
        if value == fresh {
            for (number, &ty) in (1..).zip(further) {
                let head = Head::new(Op::Result, ty).with_payload(number);
                self.push(SdNode::new(head, 1, [value, Self::ENTRY, Self::ENTRY]), false);
            }
        }
        value
    }

    #[inline(always)]
    fn assemble(&mut self, head: Head, chain: Option<SdValue>, inputs: &[SdValue]) -> SdNode {
        let none = Self::ENTRY;
        match (chain, inputs) {
            (None, []) => SdNode::new(head, 0, [none; 3]),
            (None, &[a]) | (Some(a), []) => SdNode::new(head, 1, [a, none, none]),
            (None, &[a, b]) | (Some(a), &[b]) => SdNode::new(head, 2, [a, b, none]),
            (None, &[a, b, c]) | (Some(a), &[b, c]) => SdNode::new(head, 3, [a, b, c]),
            _ => {
                let start = self.pool.len() as u32;
                self.pool.extend(chain);
                self.pool.extend_from_slice(inputs);
                SdNode::new(head, SdNode::POOLED, [SdValue(start), SdValue(self.pool.len() as u32), none])
            }
        }
    }

    /// An effect is never merged.
    #[inline(always)]
    fn merge_or_push(&mut self, node: SdNode, is_effect: bool) -> SdValue {
        if !is_effect && let Some(twin) = self.cse.find_or_enter(&self.nodes, &node, SdValue(self.nodes.len() as u32)) {
            self.nodes[twin.0 as usize].node.word &= node.word | SdNode::HAS_DEBUG_VALUE;
            return twin;
        }
        self.push(node, is_effect)
    }

    #[inline(always)]
    fn push(&mut self, node: SdNode, is_effect: bool) -> SdValue {
        self.nodes.push(Entry { node, origin: self.origin, demand: is_effect.into(), simple_type: node.ty.simple() });
        SdValue(self.nodes.len() as u32 - 1)
    }
}

#[inline]
fn operands_in<'a>(node: &'a SdNode, pool: &'a [SdValue]) -> &'a [SdValue] {
    match node.operands.get(..usize::from(node.count)) {
        Some(operands) => operands,
        None => &pool[node.operands[0].0 as usize..node.operands[1].0 as usize],
    }
}
