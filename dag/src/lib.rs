//! The SelectionDAG.
