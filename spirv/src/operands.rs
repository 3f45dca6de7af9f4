//! An instruction's operands, as Khronos's grammar shapes them.

use std::sync::LazyLock;

use rspirv::dr::Operand as Enumerant;
use rspirv::grammar::{self, INSTRUCTION_TABLE, LogicalOperand, OperandKind as Kind, OperandQuantifier};
use rspirv::spirv::{self, Op};
use seldag_ir::Result;

use crate::module::{Id, Instruction, Module, string};

type Grammar = &'static grammar::Instruction<'static>;

/// How deep the operands of enumerants and of `OpSpecConstantOp` may nest.
const DEEPEST: u32 = 4;

static BY_OPCODE: LazyLock<Vec<Option<Grammar>>> = LazyLock::new(|| {
    let mut table = vec![None; INSTRUCTION_TABLE.iter().map(|it| it.opcode as usize + 1).max().unwrap_or(0)];
    INSTRUCTION_TABLE.iter().for_each(|it| table[it.opcode as usize] = Some(it));
    table
});

pub(crate) fn grammar_of(opcode: u32) -> Option<Grammar> {
    *BY_OPCODE.get(opcode as usize)?
}

/// Whether an instruction has a result type, and whether it has a result.
pub(crate) fn results(grammar: Grammar) -> (bool, bool) {
    let has = |kind| grammar.operands.iter().take(2).any(|operand| operand.kind == kind);
    (has(Kind::IdResultType), has(Kind::IdResult))
}

impl Instruction<'_> {
    pub fn grammar(self) -> Grammar {
        grammar_of(self.op as u32).expect("an instruction was read by its grammar")
    }
}

pub(crate) enum Operand<'a> {
    Id(Id),
    Literal(u32),
    /// The words of a number, with its `OpTypeInt` or `OpTypeFloat`.
    Number(&'a [u32], Instruction<'a>),
    String(String),
    Enumerant(Enumerant),
    /// The name of an opcode or of an extended instruction.
    Name(&'static str),
    /// A word that has no better spelling.
    Raw(u32),
}

macro_rules! enumerants {
    (masks: $($mask:ident)*; values: $($value:ident)*) => {
        /// `None` for a kind that is not listed, and `Some(None)` for a word that is no member of it.
        fn enumerant(kind: Kind, word: u32) -> Option<Option<Enumerant>> {
            match kind {
                $(Kind::$mask => Some(spirv::$mask::from_bits(word).map(Enumerant::$mask)),)*
                $(Kind::$value => Some(spirv::$value::from_u32(word).map(Enumerant::$value)),)*
                _ => None,
            }
        }

        fn is_mask(kind: Kind) -> bool {
            matches!(kind, $(Kind::$mask)|*)
        }
    };
}

enumerants! {
    masks: ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl MemoryAccess RawAccessChainOperands
        CooperativeMatrixOperands TensorAddressingOperands MatrixMultiplyAccumulateOperands TensorOperands;
    values: SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Dim SamplerAddressingMode
        SamplerFilterMode ImageFormat FPRoundingMode FPDenormMode FPOperationMode LinkageType AccessQualifier
        FunctionParameterAttribute Decoration BuiltIn GroupOperation Capability PackedVectorFormat FPEncoding
}

/// Gives `visit` each operand but the result and its type.
pub(crate) fn decode<'a>(
    module: &'a Module,
    instruction: Instruction<'a>,
    visit: impl FnMut(Operand<'a>),
) -> Result<()> {
    let mut decoder = Decoder { module, instruction, rest: instruction.words, visit };
    match decoder.list(instruction.grammar().operands, 0) {
        Ok(()) if decoder.rest.is_empty() => Ok(()),
        Ok(()) => Err(instruction.error("it has too many operands")),
        Err(problem) => Err(instruction.error(problem)),
    }
}

struct Decoder<'a, F> {
    module: &'a Module,
    instruction: Instruction<'a>,
    rest: &'a [u32],
    visit: F,
}

type Decoded<T = ()> = Result<T, &'static str>;

const TOO_FEW: &str = "it has too few operands";

impl<'a, F: FnMut(Operand<'a>)> Decoder<'a, F> {
    fn list(&mut self, operands: &[LogicalOperand], depth: u32) -> Decoded {
        if depth > DEEPEST {
            return Err("its operands nest too deep");
        }
        for operand in operands.iter().filter(|it| !matches!(it.kind, Kind::IdResult | Kind::IdResultType)) {
            let mut is_due = operand.quantifier == OperandQuantifier::One || !self.rest.is_empty();
            while is_due {
                self.operand(operand.kind, depth)?;
                is_due = operand.quantifier == OperandQuantifier::ZeroOrMore && !self.rest.is_empty();
            }
        }
        Ok(())
    }

    fn word(&mut self) -> Decoded<u32> {
        self.rest.split_off_first().copied().ok_or(TOO_FEW)
    }

    fn simple(&mut self, operand: fn(u32) -> Operand<'a>) -> Decoded {
        self.word().map(|word| (self.visit)(operand(word)))
    }

    fn number(&mut self, ty: Id) -> Decoded {
        let ty =
            self.module.definition(ty).filter(|it| matches!(it.op, Op::TypeInt | Op::TypeFloat) && it.word(0) != 0);
        let ty = ty.ok_or("a number needs an integer or floating-point type")?;
        let words = self.rest.split_off(..ty.word(0).div_ceil(32) as usize).ok_or(TOO_FEW)?;
        (self.visit)(Operand::Number(words, ty));
        Ok(())
    }

    fn operand(&mut self, kind: Kind, depth: u32) -> Decoded {
        match kind {
            Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => self.simple(Operand::Id),
            Kind::LiteralInteger => self.simple(Operand::Literal),
            Kind::LiteralContextDependentNumber => self.number(self.instruction.ty),
            Kind::PairIdRefIdRef => self.simple(Operand::Id).and_then(|()| self.simple(Operand::Id)),
            Kind::PairIdRefLiteralInteger => self.simple(Operand::Id).and_then(|()| self.simple(Operand::Literal)),
            Kind::PairLiteralIntegerIdRef => {
                let selector = self.module.definition(self.instruction.word(0));
                self.number(selector.map_or(0, |it| it.ty)).and_then(|()| self.simple(Operand::Id))
            }
            Kind::LiteralString => {
                let (text, length) = string(self.rest).ok_or("a string must be UTF-8 and end in a zero")?;
                self.rest = &self.rest[length..];
                (self.visit)(Operand::String(text));
                Ok(())
            }
            Kind::LiteralSpecConstantOpInteger => {
                let inner = grammar_of(self.word()?).ok_or("there is no such opcode")?;
                (self.visit)(Operand::Name(inner.opname));
                self.list(inner.operands, depth + 1)
            }
            Kind::LiteralExtInstInteger => self.extended(depth),
            _ => self.enumerant(kind, depth),
        }
    }

    /// The number of an extended instruction, with its operands if its set says what they are.
    fn extended(&mut self, depth: u32) -> Decoded {
        let set = self.module.defined_as(self.instruction.word(0), Op::ExtInstImport).and_then(|it| string(it.words));
        let (set, number) = (set.ok_or("its set is not imported")?.0, self.word()?);
        // The operands of a set without semantics are all ids.
        let Some(table) = grammar::ext_inst_table(&set).filter(|_| !set.starts_with("NonSemantic.")) else {
            (self.visit)(Operand::Literal(number));
            return Ok(());
        };
        let inner = table.lookup_opcode(number).ok_or("its set has no such instruction")?;
        (self.visit)(Operand::Name(inner.opname));
        self.list(inner.operands, depth + 1)?;
        // The debug sets have enumerants of their own that bring literals.
        while set.contains("DebugInfo") && !self.rest.is_empty() {
            self.simple(Operand::Raw)?;
        }
        if self.rest.is_empty() { Ok(()) } else { Err("it has too many operands") }
    }

    fn enumerant(&mut self, kind: Kind, depth: u32) -> Decoded {
        let word = self.word()?;
        let Some(known) = enumerant(kind, word) else {
            (self.visit)(Operand::Raw(word));
            return Ok(());
        };
        (self.visit)(Operand::Enumerant(known.ok_or("an operand is no member of its enumeration")?));
        // Each bit of a mask brings its own operands, the lowest first.
        let bits = (0..32).map(|bit| word & 1 << bit).filter(|&bit| bit != 0 && is_mask(kind));
        for part in bits.chain((!is_mask(kind)).then_some(word)).filter_map(|part| enumerant(kind, part)?) {
            self.list(&part.additional_operands(), depth + 1)?;
        }
        Ok(())
    }
}
