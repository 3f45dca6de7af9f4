//! A function's blocks and instructions.

use std::fmt::{self, Display, Formatter, from_fn};

use cranelift_entity::EntityRef;

use super::constant::head;
use super::{address_space, commas, optional, parameter_list, quoted, verbatim, when};
use crate::body::Name;
use crate::instruction::Detail;
use crate::metadata::{next_attachment, skip_item};
use crate::{
    Block, CallingConvention, DebugRecord, Flags, Function, Local, Opcode, Operation, Ordering, Position, TailKind,
    Type, Value,
};

impl<'a> Function<'a> {
    fn name(self, name: Name) -> impl Display + 'a {
        from_fn(move |f| match name {
            Name::Number(number) => number.fmt(f),
            Name::Spelled(position) => self.module.display_spelling(position).fmt(f),
        })
    }

    /// The name of an argument, or of an instruction that has a result, with its `%`.
    pub fn local_name(self, local: Local) -> impl Display + 'a {
        from_fn(move |f| write!(f, "%{}", self.name(self.origin(local).name)))
    }

    /// A block's name as its label has it, without `%`.
    pub fn block_name(self, block: Block) -> impl Display + 'a {
        self.name(self.body.blocks[block.index()].name)
    }

    /// Any value, without its type.
    pub fn display_value(self, value: Value) -> impl Display + 'a {
        from_fn(move |f| match value.as_local() {
            Some(local) => self.local_name(local).fmt(f),
            None => self.module.display_constant(self.constants(), value).fmt(f),
        })
    }

    /// One instruction, without its metadata.
    pub fn display_instruction(self, local: Local) -> impl Display + 'a {
        from_fn(move |f| self.write_instruction(local, f))
    }

    fn ty(self, ty: Type) -> impl Display + 'a {
        self.module.types.display(ty)
    }

    fn typed(self, value: Value) -> impl Display + 'a {
        from_fn(move |f| write!(f, "{} {}", self.ty(self.type_of(value)), self.display_value(value)))
    }

    fn labels(self, blocks: &'a [Block]) -> impl Display + 'a {
        commas(blocks.iter().map(move |&block| from_fn(move |f| write!(f, "label %{}", self.block_name(block)))))
    }

    fn write_instruction(self, local: Local, f: &mut Formatter<'_>) -> fmt::Result {
        let operation = self.body.operation(local);
        let (opcode, operands) = (operation.opcode, operation.operands);
        if opcode == Opcode::Argument {
            return self.typed(local.into()).fmt(f);
        }
        optional("", (operation.ty != Type::VOID).then(|| self.local_name(local)), " = ").fmt(f)?;
        optional("", opcode.is_call().then(|| self.call(local).tail).flatten(), " ").fmt(f)?;
        head(&operation).fmt(f)?;
        match opcode {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.write_call(local, f),
            Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw | Opcode::Fence => {
                self.write_access(operation, f)
            }
            _ if opcode.is_terminator() => self.write_terminator(local, f),
            _ if opcode.is_binary() || operation.detail != Detail::None => {
                write!(f, " {}, {}", self.typed(operands[0]), self.display_value(operands[1]))
            }
            Opcode::Alloca => {
                let is_single = self.type_of(operands[0]) == Type::I32 && self.constants().int(operands[0]) == Some(1);
                let count = optional(", ", (!is_single).then(|| self.typed(operands[0])), "");
                let (ty, space) = (self.ty(operation.element_type()), address_space(", ", operation.ty));
                write!(f, " {ty}{count}, align {}{space}", operation.align.bytes())
            }
            Opcode::Phi => {
                let incoming = self.body.incoming(local).map(|(value, block)| {
                    from_fn(move |f| write!(f, "[ {}, %{} ]", self.display_value(value), self.block_name(block)))
                });
                write!(f, " {} {}", self.ty(operation.ty), commas(incoming))
            }
            Opcode::VaArg => write!(f, " {}, {}", self.typed(operands[0]), self.ty(operation.ty)),
            Opcode::LandingPad => {
                write!(f, " {}{}", self.ty(operation.ty), when(operation.flags.contains(Flags::CLEANUP), " cleanup"))?;
                operands.iter().try_for_each(|&clause| {
                    write!(
                        f,
                        " {} {}",
                        if self.type_of(clause).is_aggregate() { "filter" } else { "catch" },
                        self.typed(clause)
                    )
                })
            }
            _ => {
                f.write_str(" ")?;
                self.module.write_operands(self.constants(), operation, |value| self.typed(value), f)
            }
        }
    }

    fn write_terminator(self, local: Local, f: &mut Formatter<'_>) -> fmt::Result {
        let (operation, successors) = (self.operation(local), self.body.successors(self.block_of(local)));
        let operand = optional(" ", operation.operands.first().map(|&operand| self.typed(operand)), "");
        match operation.opcode {
            Opcode::Ret if operation.operands.is_empty() => f.write_str(" void"),
            Opcode::Br => write!(f, "{operand}{} {}", when(successors.len() > 1, ","), self.labels(successors)),
            Opcode::IndirectBr => write!(f, "{operand}, [{}]", self.labels(successors)),
            Opcode::Switch => {
                write!(f, "{operand}, {} [", self.labels(&successors[..1]))?;
                for (value, block) in self.switch_cases(local) {
                    write!(f, " {}, label %{}", self.typed(value), self.block_name(block))?;
                }
                f.write_str(" ]")
            }
            _ => operand.fmt(f),
        }
    }

    fn write_access(self, operation: Operation<'_>, f: &mut Formatter<'_>) -> fmt::Result {
        let is_atomic = operation.ordering != Ordering::NotAtomic;
        let flag = |flag, text| when(operation.flags.contains(flag), text);
        f.write_str(when(is_atomic && matches!(operation.opcode, Opcode::Load | Opcode::Store), " atomic"))?;
        write!(f, "{}{}", flag(Flags::WEAK, " weak"), flag(Flags::VOLATILE, " volatile"))?;
        match operation.opcode {
            Opcode::Load => write!(f, " {},", self.ty(operation.ty))?,
            Opcode::AtomicRmw => write!(f, " {}", operation.atomic_operation())?,
            _ => {}
        }
        let is_fence = operation.opcode == Opcode::Fence;
        write!(f, "{}{}", when(!is_fence, " "), commas(operation.operands.iter().map(|&operand| self.typed(operand))))?;
        f.write_str(flag(Flags::SINGLE_THREAD, " syncscope(\"singlethread\")"))?;
        optional(" ", is_atomic.then_some(operation.ordering), "").fmt(f)?;
        optional(" ", (operation.opcode == Opcode::CmpXchg).then(|| operation.failure_ordering()), "").fmt(f)?;
        optional(", align ", (!is_fence).then(|| operation.align.bytes()), "").fmt(f)
    }

    fn write_call(self, local: Local, f: &mut Formatter<'_>) -> fmt::Result {
        let (module, call) = (self.module, self.body.call(local));
        optional(" ", Some(call.convention).filter(|&convention| convention != CallingConvention::C), "").fmt(f)?;
        let space = address_space(" ", self.type_of(call.callee));
        write!(f, "{}{space} {}", module.display_attributes(call.result_attributes), self.ty(call.result))?;
        let fixed = call.arguments[..call.fixed_arguments].iter().map(|&argument| self.ty(self.type_of(argument)));
        optional(" ", call.variadic.then(|| parameter_list(fixed, true)), "").fmt(f)?;
        let arguments = call.arguments.iter().zip(call.argument_attributes).map(|(&argument, &attributes)| {
            let (ty, attributes) = (self.type_of(argument), module.display_attributes(attributes));
            from_fn(move |f| write!(f, "{}{attributes} {}", self.ty(ty), self.display_value(argument)))
        });
        let arguments = parameter_list(arguments, call.variadic && call.tail == Some(TailKind::MustTail));
        write!(f, " {}{arguments}{}", self.display_value(call.callee), module.display_attributes(call.attributes))?;
        let bundles = call.bundles.iter().map(|bundle| {
            let operands = commas(self.body.bundle_operands(bundle).iter().map(move |&operand| self.typed(operand)));
            from_fn(move |f| write!(f, "{}({operands})", quoted(bundle.tag.as_bytes())))
        });
        optional(" [ ", (bundles.len() > 0).then(|| commas(bundles)), " ]").fmt(f)?;
        let successors = self.body.successors(self.block_of(local));
        match self.instruction(local).opcode {
            Opcode::Invoke => {
                write!(f, " to {} unwind {}", self.labels(&successors[..1]), self.labels(&successors[1..]))
            }
            Opcode::CallBr => write!(f, " to {} [{}]", self.labels(&successors[..1]), self.labels(&successors[1..])),
            _ => Ok(()),
        }
    }

    fn write_debug_record(self, record: &DebugRecord, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "    #dbg_{}(", record.kind)?;
        let mut scanner = self.module.scanner(record.arguments);
        loop {
            scanner.eat_word(b"metadata");
            let start = scanner.position();
            skip_item(&mut scanner).ok_or(fmt::Error)?;
            verbatim(scanner.since(start)).fmt(f)?;
            if !scanner.eat(b',') {
                break;
            }
            f.write_str(", ")?;
        }
        let location =
            (record.call_location != Position::NONE).then(|| self.module.display_metadata(record.call_location));
        writeln!(f, "{})", optional(", ", location, ""))
    }
}

/// The whole definition.
impl Display for Function<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.module.write_function_header(self.id, Some(*self), f)?;
        f.write_str(" {")?;
        let mut records = self.debug_records().iter().peekable();
        for block in self.blocks() {
            writeln!(f, "\n{}:", self.block_name(block))?;
            for local in self.instructions(block) {
                while let Some(record) = records.next_if(|record| record.before == local) {
                    self.write_debug_record(record, f)?;
                }
                write!(f, "  {}", self.display_instruction(local))?;
                let mut scanner = self.module.scanner(self.origin(local).attachments);
                while scanner.eat(b',') {
                    write!(f, ", {}", self.module.display_attachment(scanner.position()))?;
                    next_attachment(&mut scanner);
                }
                writeln!(f)?;
            }
        }
        f.write_str("}\n")
    }
}
