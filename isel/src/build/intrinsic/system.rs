//! Intrinsics about the stack, the thread and exceptions.

use crate::build::{Builder, NOTHING};
use seldag_dag::{Head, MemoryInfo, NodeMaker, Op, SdValue, ValueType};
use seldag_ir::{Call, Constant, Type};

/// How many frames up `llvm.frameaddress` and `llvm.returnaddress` may look.
const DEEPEST_FRAME: i64 = 1 << 10;

impl Builder<'_> {
    /// The string in the node that is a call's first argument.
    fn metadata_argument_name(&self, call: &Call) -> Option<String> {
        let (module, Constant::Metadata(node)) = (self.ir.module, self.ir.constant(*call.arguments.first()?)?) else {
            return None;
        };
        String::from_utf8(module.metadata_string(module.metadata_items(node).next()?.1)?.into()).ok()
    }

    pub(super) fn system_intrinsic(&mut self, name: &str, call: &Call, arguments: &[SdValue]) -> Option<SdValue> {
        let word = MemoryInfo::aligned(8);
        Some(match (name, arguments) {
            ("trap" | "ubsantrap" | "debugtrap", _) => {
                if self.ir.module[call.attributes].string("trap-func-name").is_some() {
                    self.refuse("the attribute \"trap-func-name\" is not supported");
                }
                self.effect(if name == "debugtrap" { Op::DebugTrap } else { Op::Trap }, &[]);
                NOTHING
            }
            ("read_register" | "read_volatile_register", _) => {
                let name = self.metadata_argument_name(call)?;
                let is_known = self.target.register_by_name(&name) == Some(self.target.registers().stack_pointer);
                (is_known && call.result == Type::I64)
                    .then(|| self.make(Head::new(Op::StackPointer, ValueType::POINTER), &[]))?
            }
            ("eh.dwarf.cfa" | "sponentry", _) if call.result.is_pointer() => {
                self.lowering.incoming_address(self.signature, 0)
            }
            ("eh.unwind.init", []) if call.result == Type::VOID => {
                self.save_all_registers();
                NOTHING
            }
            ("stacksave" | "stackaddress", _) => self.make(Head::new(Op::StackPointer, ValueType::POINTER), &[]),
            ("stackrestore", &[address]) => {
                self.set_stack_pointer(address);
                NOTHING
            }
            ("stackguard", _) => self.stack_secret(),
            ("thread.pointer", _) => self.dag.leaf(Head::new(Op::ThreadPointer, ValueType::POINTER), 0),
            ("frameaddress" | "returnaddress" | "addressofreturnaddress", _) => {
                let depth = arguments.first().map_or(Some(0), |&depth| self.dag.as_constant(depth));
                let depth = depth.filter(|depth| (0..DEEPEST_FRAME).contains(depth))?;
                self.function.frame.frame_pointer = true;
                let own = self.dag.leaf(Head::new(Op::FrameAddress, ValueType::POINTER), 0);
                let frame = (0..depth).fold(own, |frame, _| self.lowering.load(ValueType::POINTER, frame, 0, word));
                match name {
                    "frameaddress" => frame,
                    "returnaddress" => {
                        let (address, key) =
                            (self.lowering.load(ValueType::POINTER, frame, 8, word), self.constant(ValueType::I32, 0));
                        // This function or any caller may have signed it.
                        self.target_intrinsic("ptrauth.strip", call, &[address, key]).unwrap_or(address)
                    }
                    _ => self.binary_with(Op::Add, frame, 8),
                }
            }
            ("clear_cache", _) => self.call_library("__clear_cache", ValueType::CHAIN, arguments),
            ("eh.typeid.for", _) => {
                let ir = self.ir;
                let selector = self.catch_types.get_or_insert_with(|| ir.catch_types()).selector(call.arguments[0]);
                self.constant(ValueType::I32, selector.into())
            }
            _ => return None,
        })
    }
}
