//! The 15 bits of subclass data hold every combination of their fields, and take part in merging as they should.

use seldag_dag::{CondCode, Scope, SdValue, SubclassData, ValueType};
use seldag_dag::{
    Dag, Extension, Field, Head, IndexedMode, MemoryFlags, MemoryInfo, NodeMaker, Op, Ordering, Promises,
};
use std::collections::HashSet;

/// Every combination of a memory node's fields but its ordering.
fn accesses() -> impl Iterator<Item = (Extension, IndexedMode, MemoryFlags, Scope)> {
    let flags = || (0..1 << 15).filter_map(MemoryFlags::from_bits);
    let modes =
        || Extension::ALL.iter().flat_map(|&extension| IndexedMode::ALL.iter().map(move |&mode| (extension, mode)));
    modes().flat_map(move |(extension, mode)| {
        flags().flat_map(move |flags| Scope::ALL.iter().map(move |&scope| (extension, mode, flags, scope)))
    })
}

#[test]
fn every_combination_of_a_memory_node_packs_and_unpacks() {
    let (mut single, mut paired) = (HashSet::new(), HashSet::new());
    for fields @ (extension, mode, flags, scope) in accesses() {
        let data = SubclassData::NONE.with_extension(extension).with_indexed(mode).with_memory(flags).with_scope(scope);
        let others = |data: SubclassData| (data.extension(), data.indexed(), data.memory(), data.scope());
        for &success in Ordering::ALL {
            let ordered = data.with_ordering(success);
            assert_eq!((others(ordered), ordered.ordering()), (fields, success));
            single.insert(ordered.bits());
            for (failure, both) in
                Ordering::ALL.iter().filter_map(|&it| Some((it, data.with_ordering_pair(success, it)?)))
            {
                assert_eq!((others(both), both.ordering_pair()), (fields, (success, failure)));
                paired.insert(both.bits());
            }
        }
    }
    assert_eq!((single.len(), paired.len()), (4 * 5 * 32 * 2 * 7, 4 * 5 * 32 * 2 * 15));
    assert!(single.union(&paired).all(|bits| bits >> 15 == 0));
}

#[test]
fn every_condition_packs_beside_every_set_of_promises() {
    for (&(condition, _), promises) in CondCode::NAMED
        .iter()
        .flat_map(|it| (0..1 << 15).filter_map(Promises::from_bits).map(move |promises| (it, promises)))
    {
        let data = SubclassData::NONE.with_promises(promises).with_condition(condition);
        assert_eq!((data.condition(), data.promises()), (condition, promises));
    }
}

#[test]
fn a_value_too_large_for_its_field_is_an_error() {
    assert_eq!(SubclassData::NONE.with(Field::EXTENSION, 4), None);
    assert_eq!(SubclassData::NONE.with_ordering_pair(Ordering::Acquire, Ordering::Release), None);
    assert_eq!(SubclassData::from_bits(1 << 15), None);
}

fn load(dag: &mut Dag, flags: MemoryFlags) -> SdValue {
    let (address, data) = (dag.constant(ValueType::POINTER, 64), SubclassData::NONE.with_memory(flags));
    dag.make(Head::access(Op::Load, ValueType::I32, data, MemoryInfo::aligned(4)), &[address])
}

#[test]
fn loads_merge_only_within_one_state_of_memory_and_with_the_same_flags() {
    let dag = &mut Dag::default();
    let (plain, invariant) = (load(dag, MemoryFlags::empty()), load(dag, MemoryFlags::INVARIANT));
    assert_eq!(load(dag, MemoryFlags::empty()), plain);
    assert_ne!(load(dag, MemoryFlags::NONTEMPORAL), plain);
    assert_ne!(load(dag, MemoryFlags::VOLATILE), load(dag, MemoryFlags::VOLATILE));
    assert_ne!(load(dag, MemoryFlags::empty()), plain);
    assert_eq!(load(dag, MemoryFlags::INVARIANT), invariant);
}
