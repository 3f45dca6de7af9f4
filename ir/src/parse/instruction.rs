//! Instructions other than calls. Each rule appends its operands and targets to the body, and fills in the rest.

use super::bytes;
use super::words::WordTable;
use super::{BodyScope, Parser, Scope};
use crate::body::Origin;
use crate::instruction::Detail;
use crate::types::Shape;
use crate::{Align, AtomicOperation, Flags, Instruction, Opcode, Ordering, Result, StructType, TailKind, Type};

/// The flags that follow an opcode, in the order in which they are printed.
pub(crate) const FLAG_KEYWORDS: [(Flags, &[u8]); 16] = [
    (Flags::INBOUNDS, b"inbounds"),
    (Flags::NUSW, b"nusw"),
    (Flags::NUW, b"nuw"),
    (Flags::NSW, b"nsw"),
    (Flags::EXACT, b"exact"),
    (Flags::DISJOINT, b"disjoint"),
    (Flags::NNEG, b"nneg"),
    (Flags::SAME_SIGN, b"samesign"),
    (Flags::FAST, b"fast"),
    (Flags::REASSOC, b"reassoc"),
    (Flags::NNAN, b"nnan"),
    (Flags::NINF, b"ninf"),
    (Flags::NSZ, b"nsz"),
    (Flags::ARCP, b"arcp"),
    (Flags::CONTRACT, b"contract"),
    (Flags::AFN, b"afn"),
];

static FLAGS: WordTable<Flags, { FLAG_KEYWORDS.len() }> = WordTable::new(&FLAG_KEYWORDS);
static OPCODES: WordTable<Opcode, { Opcode::KEYWORDS.len() }> = WordTable::new(Opcode::KEYWORDS);

impl<S: Scope> Parser<'_, S> {
    #[inline(always)]
    pub(super) fn flags(&mut self, opcode: Opcode) -> Result<Flags> {
        if self.is_past_flags() { Ok(Flags::empty()) } else { self.flag_run(opcode) }
    }

    /// Whether what is next is plainly a type, as it mostly is.
    #[inline(always)]
    fn is_past_flags(&self) -> bool {
        matches!(bytes::window(self.text, self.at), [b'i', b'0'..=b'9'] | [b'p' | b'v' | b'%' | b'[' | b'<', _])
    }

    #[inline(never)]
    fn flag_run(&mut self, opcode: Opcode) -> Result<Flags> {
        let mut flags = Flags::empty();
        while let Some((flag, end)) = FLAGS.find(self.text, self.at) {
            if !opcode.allowed_flags().contains(flag) {
                return Err(self.error(format!("`{opcode}` cannot be `{}`", self.peek_word().escape_ascii())));
            }
            flags |= flag;
            self.move_to(end);
            if self.is_past_flags() {
                break;
            }
        }
        Ok(flags)
    }
}

impl<'a> Parser<'a, BodyScope<'a>> {
    /// Reads an instruction from its opcode on. It is none if it is a call that stands for a debug record.
    #[inline(always)]
    pub(super) fn instruction(&mut self, instruction: &mut Instruction) -> Result<bool> {
        let Some(opcode) = self.word_in(&OPCODES) else { return self.marked_call(instruction) };
        instruction.opcode = opcode;
        match opcode {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => return self.call(instruction, None),
            Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw => self.access(instruction)?,
            Opcode::Alloca => self.alloca(instruction)?,
            Opcode::Fence => self.atomic_ordering(instruction)?,
            Opcode::LandingPad => self.landing_pad(instruction)?,
            _ if opcode.is_terminator() => self.terminator(opcode)?,
            _ => {
                instruction.flags = self.flags(opcode)?;
                instruction.ty = self.computation(instruction)?;
            }
        }
        Ok(true)
    }

    fn marked_call(&mut self, instruction: &mut Instruction) -> Result<bool> {
        if let Some(tail) = self.keyword(TailKind::from_keyword) {
            self.expect_word(b"call")?;
            instruction.opcode = Opcode::Call;
            return self.call(instruction, Some(tail));
        }
        Err(match self.peek_word() {
            word @ (b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret") => self
                .unsupported(self.position(), &format!("`{}`, of Windows exception handling, is", word.escape_ascii())),
            _ if self.peek() == b'}' || self.is_at_label() => {
                self.error("the block before this does not end in a terminator such as `ret` or `br`")
            }
            _ => self.expected("an instruction"),
        })
    }

    /// Takes a comma that an operand follows, rather than an attachment.
    #[inline(always)]
    fn eat_operand_comma(&mut self) -> bool {
        let before = self.at;
        let found = self.eat(b',') && self.peek() != b'!';
        if !found {
            self.at = before;
        }
        found
    }

    #[inline(always)]
    fn next_operand(&mut self) -> Result<Type> {
        self.expect(b',')?;
        self.typed_operand()
    }

    /// Reads the operands of an instruction without effects, and returns its type.
    #[inline(always)]
    fn computation(&mut self, instruction: &mut Instruction) -> Result<Type> {
        let opcode = instruction.opcode;
        match opcode {
            Opcode::GetElementPtr => return self.element_pointer(instruction),
            Opcode::Phi => return self.phi(instruction),
            _ => instruction.detail = self.predicate(opcode)?,
        }
        let first = self.typed_operand()?;
        match opcode {
            _ if opcode.is_binary() || instruction.detail != Detail::None => {
                self.expect(b',')?;
                self.operand(first)?;
                Ok(if opcode.is_binary() { first } else { first.with_scalar(Type::I1) })
            }
            _ if opcode.is_cast() => self.expect_word(b"to").and_then(|()| self.value_type()),
            Opcode::VaArg => self.expect(b',').and_then(|()| self.value_type()),
            Opcode::Select => self.next_operand().and_then(|_| self.next_operand()),
            Opcode::ExtractElement => self.next_operand().map(|_| first.scalar()),
            Opcode::InsertElement => self.next_operand().and_then(|_| self.next_operand()).map(|_| first),
            Opcode::ShuffleVector => {
                let mask = self.next_operand().and_then(|_| self.next_operand())?;
                Ok(if first.lanes().is_some() { mask.with_scalar(first.scalar()) } else { first })
            }
            Opcode::ExtractValue => self.member_path(first),
            Opcode::InsertValue => self.next_operand().and_then(|_| self.member_path(first)).map(|_| first),
            _ => Ok(first),
        }
    }

    #[inline(always)]
    fn element_pointer(&mut self, instruction: &mut Instruction) -> Result<Type> {
        instruction.extra = self.ty()?.0;
        let mut ty = self.next_operand()?;
        while self.eat_operand_comma() {
            let index = self.typed_operand()?;
            if index.lanes().is_some() && ty.is_pointer() {
                ty = index.with_scalar(ty);
            }
        }
        Ok(ty)
    }

    fn phi(&mut self, instruction: &mut Instruction) -> Result<Type> {
        instruction.extra = self.scope.body.targets.len() as u32;
        let ty = self.value_type()?;
        let mut more = self.peek() == b'[';
        while more {
            self.expect(b'[')?;
            self.operand(ty)?;
            self.expect(b',')?;
            self.target()?;
            self.expect(b']')?;
            more = self.eat_operand_comma();
        }
        Ok(ty)
    }

    /// Reads the indices that lead into an aggregate, and returns the type that they reach.
    fn member_path(&mut self, mut ty: Type) -> Result<Type> {
        self.expect(b',')?;
        loop {
            let position = self.position();
            let index = self.member_index()?;
            let body = &mut self.scope.body;
            body.operands.push(index);
            let member = body.constants.int(index).and_then(|index| self.scope.module.types.member(ty, index));
            ty = member
                .filter(|_| ty.is_aggregate())
                .ok_or_else(|| self.error_at(position, "there is no such member"))?;
            if !self.eat_operand_comma() {
                return Ok(ty);
            }
        }
    }

    #[inline(always)]
    fn terminator(&mut self, opcode: Opcode) -> Result<()> {
        if opcode == Opcode::Br && self.eat_word(b"label") {
            return self.target();
        }
        if opcode == Opcode::Unreachable || (opcode == Opcode::Ret && self.eat_void()) {
            return Ok(());
        }
        self.typed_operand()?;
        if matches!(opcode, Opcode::Ret | Opcode::Resume) {
            return Ok(());
        }
        self.expect(b',')?;
        if opcode == Opcode::IndirectBr {
            self.expect(b'[')?;
            return self.list(b']', Self::label);
        }
        self.label()?;
        if opcode == Opcode::Br {
            self.expect(b',')?;
            return self.label();
        }
        self.expect(b'[')?;
        while !self.eat(b']') {
            self.typed_operand()?;
            self.expect(b',')?;
            self.label()?;
        }
        Ok(())
    }

    /// Takes `void`, unless it starts the type of a pointer to a function.
    fn eat_void(&mut self) -> bool {
        let mut ahead = self.scanner;
        let found = ahead.eat_word(b"void") && ahead.peek() != b'(';
        if found {
            self.scanner = ahead;
        }
        found
    }

    /// `load`, `store`, `cmpxchg` and `atomicrmw`.
    #[inline(always)]
    fn access(&mut self, instruction: &mut Instruction) -> Result<()> {
        let opcode = instruction.opcode;
        let is_atomic = !matches!(opcode, Opcode::Load | Opcode::Store) || self.eat_word(b"atomic");
        instruction.flags.set(Flags::WEAK, opcode == Opcode::CmpXchg && self.eat_word(b"weak"));
        instruction.flags.set(Flags::VOLATILE, self.eat_word(b"volatile"));
        let accessed = match opcode {
            Opcode::Load => self.value_type()?,
            Opcode::Store => self.typed_operand()?,
            _ => self.update_operands(instruction)?,
        };
        if matches!(opcode, Opcode::Load | Opcode::Store) {
            self.next_operand()?;
            instruction.ty = if opcode == Opcode::Load { accessed } else { Type::VOID };
        }
        if is_atomic {
            self.atomic_ordering(instruction)?;
        }
        let types = &self.scope.module.types;
        instruction.align = if self.eat_operand_comma() {
            self.expect_word(b"align")?;
            self.alignment()?
        } else if !is_atomic {
            types.align(accessed)
        } else if matches!(opcode, Opcode::Load | Opcode::Store) {
            return Err(self.expected("the alignment that an atomic load or store must state"));
        } else {
            Align::natural(types.store_size(accessed))
        };
        Ok(())
    }

    /// Reads the operands of `cmpxchg` or `atomicrmw`, and returns the type in memory.
    fn update_operands(&mut self, instruction: &mut Instruction) -> Result<Type> {
        let position = self.position();
        if instruction.opcode == Opcode::AtomicRmw {
            let operation = self.expect_keyword("an atomic operation", AtomicOperation::from_keyword)?;
            instruction.detail = Detail::AtomicOperation(operation);
        }
        self.typed_operand()?;
        let ty = self.next_operand()?;
        instruction.ty = ty;
        if instruction.opcode == Opcode::CmpXchg {
            self.next_operand()?;
            instruction.ty = match self.scope.exchange_results.get(&ty) {
                Some(&pair) => pair,
                None => {
                    self.new_type(Shape::Struct(StructType { fields: [ty, Type::I1].into(), packed: false }), position)?
                }
            };
            self.scope.exchange_results.insert(ty, instruction.ty);
        }
        Ok(ty)
    }

    fn atomic_ordering(&mut self, instruction: &mut Instruction) -> Result<()> {
        if self.eat_word(b"syncscope") {
            self.expect(b'(')?;
            instruction.flags.set(Flags::SINGLE_THREAD, &*self.string()? == b"singlethread");
            self.expect(b')')?;
        }
        instruction.ordering = self.expect_keyword("an atomic ordering", Ordering::from_keyword)?;
        if instruction.opcode == Opcode::CmpXchg {
            let on_failure = self.expect_keyword("the ordering on failure", Ordering::from_keyword)?;
            instruction.detail = Detail::FailureOrdering(on_failure);
        }
        Ok(())
    }

    fn alloca(&mut self, instruction: &mut Instruction) -> Result<()> {
        if self.is_at_word(b"inalloca") || self.is_at_word(b"swifterror") {
            return Err(self.unsupported(self.position(), &format!("`{}` is", self.peek_word().escape_ascii())));
        }
        let element = self.ty()?;
        (instruction.extra, instruction.ty) = (element.0, Type::PTR);
        let mut more = self.eat_operand_comma();
        if more && !self.is_at_word(b"align") && !self.is_at_word(b"addrspace") {
            self.typed_operand()?;
            more = self.eat_operand_comma();
        } else {
            let one = self.scope.constants().intern_int(Type::I32, 32, 1);
            self.scope.body.operands.push(one);
        }
        if more && self.eat_word(b"align") {
            instruction.align = self.alignment()?;
            more = self.eat_operand_comma();
        } else {
            instruction.align = self.scope.module.types.align(element);
        }
        if more {
            if !self.is_at_word(b"addrspace") {
                return Err(self.expected("`align` or `addrspace`"));
            }
            instruction.ty = self.address_space()?;
        }
        Ok(())
    }

    fn landing_pad(&mut self, instruction: &mut Instruction) -> Result<()> {
        instruction.ty = self.value_type()?;
        instruction.flags.set(Flags::CLEANUP, self.eat_word(b"cleanup"));
        loop {
            let is_filter = self.eat_word(b"filter");
            if !is_filter && !self.eat_word(b"catch") {
                return Ok(());
            }
            let position = self.position();
            let clause = self.typed_constant()?;
            if self.scope.module.types.array(self.scope.body.type_of(clause)).is_some() != is_filter {
                return Err(self.error_at(position, "`filter` takes an array, and `catch` does not"));
            }
            self.scope.body.operands.push(clause);
        }
    }

    /// The `, !name !node` that end an instruction.
    #[inline(always)]
    pub(super) fn attachments(&mut self, flags: &mut Flags, origin: &mut Origin) -> Result<()> {
        if self.peek() == b',' {
            origin.attachments = self.position();
        }
        while self.eat(b',') {
            match self.metadata_name()? {
                b"dbg" => origin.debug_location = self.position(),
                name => *flags |= Flags::of_attachment(name),
            }
            self.metadata()?;
        }
        Ok(())
    }
}
