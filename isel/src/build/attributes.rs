//! What a function's attributes ask of its code. Those that would change it and cannot be honoured are refused by name.

use super::Builder;
use crate::Target;
use crate::lowering::Lowering;
use seldag_ir::{AttributeFlags, Attributes, Constant, Opcode, Protection};
use seldag_machine::{BranchTarget, Features, FrameNeeds, RegSet, ReturnSigning};

const UNSUPPORTED_FLAGS: AttributeFlags = AttributeFlags::SAFE_STACK
    .union(AttributeFlags::SHADOW_CALL_STACK)
    .union(AttributeFlags::SPECULATIVE_LOAD_HARDENING)
    .union(AttributeFlags::RETURN_THUNK_EXTERN)
    .union(AttributeFlags::SANITIZE_MEMTAG)
    .union(AttributeFlags::PRESPLIT_COROUTINE);

/// String attributes that are refused unless they have one of `INACTIVE_VALUES`.
const UNSUPPORTED_STRINGS: &[&str] = &[
    "branch-protection-pauth-lr",
    "fentry-call",
    "function-instrument",
    "instrument-function-entry",
    "instrument-function-entry-inlined",
    "instrument-function-exit",
    "instrument-function-exit-inlined",
    "no_callee_saved_registers",
    "no_caller_saved_registers",
    "patchable-function",
    "patchable-function-entry",
    "patchable-function-prefix",
    "ptrauth-calls",
    "ptrauth-returns",
    "sign-return-address-key",
    "split-stack",
    "use-soft-float",
    "zero-call-used-regs",
];

const INACTIVE_VALUES: [&str; 6] = ["a_key", "false", "none", "0", "skip", "xray-never"];

const PAGE_SIZE: u32 = 4096;

/// The features of the last function, which the next is likely to share.
#[derive(Default)]
pub(crate) struct FeatureCache {
    key: (Features, Option<Box<str>>, Option<Box<str>>),
    known: Option<FunctionFeatures>,
}

#[derive(Clone)]
pub(crate) struct FunctionFeatures {
    pub features: Features,
    pub has_wider_vectors: bool,
    /// A request that cannot be honoured.
    pub refused: Option<Box<str>>,
}

impl FeatureCache {
    /// Those of `base` and of the function's CPU, with the changes in its `target-features`.
    pub fn features(&mut self, target: &dyn Target, base: Features, attributes: &Attributes) -> &FunctionFeatures {
        let (cpu, list) = (attributes.string("target-cpu"), attributes.string("target-features"));
        if (self.key.0, self.key.1.as_deref(), self.key.2.as_deref()) != (base, cpu, list) {
            (self.key, self.known) = ((base, cpu.map(Box::from), list.map(Box::from)), None);
        }
        self.known.get_or_insert_with(|| {
            let features = Features(base.0 | cpu.and_then(|cpu| target.cpu(cpu)).map_or(0, |features| features.0));
            let mut known = FunctionFeatures { features, has_wider_vectors: false, refused: None };
            list.into_iter().flat_map(|list| list.split(',')).for_each(|change| known.apply(target, change));
            known
        })
    }
}

impl FunctionFeatures {
    /// A feature that the tables do not know only offers instructions that are not used.
    fn apply(&mut self, target: &dyn Target, change: &str) {
        let known = target.tables().features;
        if let Some(index) = known.iter().position(|feature| Some(feature.0) == change.get(1..)) {
            let implying = (0..).zip(known).filter(|(_, feature)| feature.1.0 >> index & 1 != 0);
            match change.starts_with('+') {
                true => self.features.0 |= known[index].1.0,
                false => implying.for_each(|(bit, _)| self.features.0 &= !(1u64 << bit)),
            }
        }
        self.has_wider_vectors |= change == "+avx512f";
        if target
            .refused_features()
            .iter()
            .any(|refused| refused.strip_suffix('*').map_or(change == *refused, |it| change.starts_with(it)))
        {
            self.refused = Some(change.into());
        }
    }
}

impl Lowering {
    pub(super) fn refuse_attributes(&mut self, flags: AttributeFlags) {
        if !flags.is_empty()
            && let Some((_, keyword)) = AttributeFlags::KEYWORDS.iter().find(|(flag, _)| flags.contains(*flag))
        {
            self.refuse(format!("the attribute `{keyword}` is not supported"));
        }
    }
}

impl Builder<'_> {
    pub(super) fn apply_attributes(&mut self) {
        let (header, attributes) = (self.ir.header, &self.ir.module[self.ir.header.attributes]);
        self.refuse_attributes(attributes.flags & UNSUPPORTED_FLAGS);
        for (is_present, name) in [(header.gc.is_some(), "gc"), (header.prologue.is_some(), "prologue")] {
            if is_present {
                self.refuse(format!("a function with `{name}` is not supported"));
            }
        }
        let protection = self.ir.module.protection();
        let mut frame = FrameNeeds {
            marks_branch_targets: protection.contains(Protection::BRANCH_TARGETS),
            return_signing: match (
                protection.contains(Protection::SIGNED_RETURNS),
                protection.contains(Protection::SIGNED_LEAVES),
            ) {
                (false, _) => ReturnSigning::Never,
                (true, false) => ReturnSigning::IfSaved,
                (true, true) => ReturnSigning::Always,
            },
            callee_saved: self.signature.convention.callee_saved,
            no_red_zone: attributes.has(AttributeFlags::NO_RED_ZONE),
            realign: attributes.stack_align.map_or(0, |align| align.bytes() as u32),
            ..FrameNeeds::default()
        };
        self.allows_tail_calls = true;
        for (key, value) in attributes.strings() {
            match key {
                "frame-pointer" => frame.frame_pointer = value != "none",
                "stackrealign" => frame.realign = frame.realign.max(self.target.registers().stack_align),
                "disable-tail-calls" => self.allows_tail_calls = value != "true",
                "branch-target-enforcement" => frame.marks_branch_targets |= value != "false",
                "sign-return-address" if value == "none" => frame.return_signing = ReturnSigning::Never,
                "sign-return-address" if value == "all" => frame.return_signing = ReturnSigning::Always,
                "sign-return-address" => frame.return_signing = ReturnSigning::IfSaved,
                "probe-stack" => {
                    let interval = attributes.string("stack-probe-size").and_then(|size| size.parse().ok());
                    frame.probe_interval = interval.unwrap_or(PAGE_SIZE).max(16) & !15;
                }
                _ if UNSUPPORTED_STRINGS.contains(&key) && !INACTIVE_VALUES.contains(&value) => {
                    self.refuse(format!("the attribute \"{key}\" is not supported"));
                }
                _ => {}
            }
        }
        if frame.return_signing != ReturnSigning::Never && !self.target.can_sign_returns() {
            self.refuse("this target does not have \"sign-return-address\"");
        }
        if frame.marks_branch_targets && self.target.branch_target_mark(BranchTarget::Call).is_none() {
            self.refuse("this target cannot mark the targets of branches");
        }
        self.function.frame = if attributes.has(AttributeFlags::NAKED) { self.naked_frame(frame) } else { frame };
        self.function.prefers_size = attributes.has(AttributeFlags::MIN_SIZE | AttributeFlags::OPT_SIZE);
    }

    /// A naked function is its assembly and nothing else.
    fn naked_frame(&mut self, asked: FrameNeeds) -> FrameNeeds {
        let ir = self.ir;
        let is_allowed = |local| match ir.instruction(local).opcode {
            Opcode::Call => matches!(ir.constant(ir.body.call(local).callee), Some(Constant::InlineAsm(_))),
            opcode => opcode == Opcode::Unreachable,
        };
        if !ir.blocks().flat_map(|block| ir.instructions(block)).all(is_allowed) {
            self.refuse("a `naked` function with anything but inline assembly is not supported");
        }
        FrameNeeds {
            callee_saved: RegSet::EMPTY,
            marks_branch_targets: asked.marks_branch_targets,
            ..FrameNeeds::default()
        }
    }

    pub(super) fn is_naked(&self) -> bool {
        self.ir.module[self.ir.header.attributes].has(AttributeFlags::NAKED)
    }
}
