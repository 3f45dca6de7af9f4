//! The compiled tables, and what their rows' code names.
#![allow(missing_docs, unused, clippy::all, reason = "generated code")]

use seldag_isel::table::prelude::*;

include!(concat!(env!("OUT_DIR"), "/x86_64.rs"));
