//! The stages after instruction selection, in order.

use crate::branch_targets::mark_branch_targets;
use crate::cfg::Cfg;
use crate::emit::{Assembler, write_text};
use crate::frame::{FrameLayout, SlotSharing};
use crate::inline_assembly::Assembly;
use crate::layout::Layout;
use crate::linearize::linearize;
use crate::regalloc::{Allocator, check_allocation};
use crate::{Code, CodePlace, CompiledFunction, Definitions, Function, Target};

/// Why a function cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// One instruction has more operands than there are registers.
    #[error("an instruction needs more registers than the target has")]
    TooFewRegisters {
        /// The origin of the instruction.
        origin: u32,
    },
    /// An instruction destroys a register that the frame cannot do without.
    #[error("an instruction clobbers the frame pointer, which this function needs")]
    FrameRegisterClobbered,
    /// The slots do not fit in 32-bit offsets.
    #[error("the stack frame is larger than 2 GiB")]
    FrameTooLarge,
    /// A jump cannot reach its label.
    #[error("the function is too large for the target's jumps")]
    FunctionTooLarge,
    /// Machine code is asked of a target that has no [`crate::Encoding`].
    #[error("this target gives assembly text alone")]
    NoEncoding,
    /// Inline assembly cannot be assembled.
    #[error("in inline assembly, {cause}")]
    InlineAssembly {
        /// The origin of its instruction.
        origin: u32,
        /// What is wrong.
        cause: String,
    },
    /// Assembly outside any function cannot be assembled.
    #[error("in `module asm`, {0}")]
    ModuleAssembly(String),
    /// The checker rejects the register allocation, which is a bug in the allocator.
    #[error("the register allocation is wrong: {0}")]
    WrongAllocation(String),
}

/// What to make of a function.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Assembly text in place of machine code.
    pub assembly: bool,
    /// Record which code has which origin.
    pub keep_origins: bool,
    /// Prove the register allocation right, which takes several times as long as finding it.
    pub check: bool,
}

/// The buffers of all stages. One serves a thread for any number of functions.
#[derive(Default)]
pub struct Backend {
    cfg: Cfg,
    sharing: SlotSharing,
    allocator: Allocator,
    frame: FrameLayout,
    layout: Layout,
    code: Code,
    assembler: Assembler,
}

impl Backend {
    /// Runs [`Self::allocate`] and [`Self::emit`].
    pub fn compile(
        &mut self,
        function: &mut Function,
        target: &dyn Target,
        options: Options,
    ) -> Result<CompiledFunction, Error> {
        self.allocate(function, target, options)?;
        self.emit(function, target, options)
    }

    /// Orders the blocks of `function`, and replaces its virtual registers by physical ones and slots.
    pub fn allocate(&mut self, function: &mut Function, target: &dyn Target, options: Options) -> Result<(), Error> {
        self.cfg.compute(function, target.instructions());
        self.sharing.read_markers(function, &self.cfg);
        let original = options.check.then(|| function.clone());
        self.allocator.run(function, target, &self.cfg, &mut self.sharing)?;
        self.sharing.share(function);
        original.map_or(Ok(()), |original| {
            check_allocation(&original, function, target, &self.sharing).map_err(Error::WrongAllocation)
        })
    }

    /// Turns the function that was allocated last into code. Afterwards it is good only for [`Function::clear`].
    pub fn emit(
        &mut self,
        function: &mut Function,
        target: &dyn Target,
        options: Options,
    ) -> Result<CompiledFunction, Error> {
        let (registers, split_edges) = (self.allocator.frame_registers(), self.allocator.split_edges());
        self.layout.compute(function, target.instructions(), &self.cfg, split_edges, registers.all(target.registers()));
        self.frame.compute(function, target, registers, &self.sharing)?;
        let (mut compiled, assembly) = linearize(function, target, &self.frame, &self.layout, &mut self.code)?;
        self.code.passes_wide_vectors = self.allocator.has_fixed_wide_use();
        target.improve(&mut self.code);
        if function.frame.marks_branch_targets {
            mark_branch_targets(&mut self.code, &compiled, function.frame.returns_twice, target);
        }
        write(&mut self.assembler, &mut self.code, target, options, &mut compiled)?;
        if let Some(mut assembly) = assembly {
            place_labels(&mut assembly.definitions, &assembly.own_labels, &self.assembler, target, options);
            compiled.definitions = Some(Box::new(write_sections(*assembly, target, options)?));
        }
        Ok(compiled)
    }
}

/// Assembles text that stands outside any function.
pub fn assemble(text: &str, target: &dyn Target, options: Options) -> Result<Definitions, Error> {
    let assembly = Assembly::of_module(text, target).map_err(Error::ModuleAssembly)?;
    write_sections(assembly, target, options)
}

/// Gives `compiled` the bytes or the text of `code`.
fn write(
    assembler: &mut Assembler,
    code: &mut Code,
    target: &dyn Target,
    options: Options,
    compiled: &mut CompiledFunction,
) -> Result<(), Error> {
    (compiled.symbols, compiled.fields) = (std::mem::take(&mut code.symbols), code.fields.clone());
    let Some(encoding) = target.encoding() else {
        compiled.assembly = write_text(code, target, None, options);
        return if options.assembly { Ok(()) } else { Err(Error::NoEncoding) };
    };
    assembler.measure(code, target, encoding, options)?;
    compiled.align = compiled.align.max(assembler.alignment());
    if options.assembly {
        compiled.assembly = write_text(code, target, Some(assembler), options);
    } else {
        assembler.finish(code, target, encoding, compiled);
    }
    Ok(())
}

/// Data becomes bytes even where code becomes text.
fn write_sections(assembly: Assembly, target: &dyn Target, options: Options) -> Result<Definitions, Error> {
    let (mut definitions, mut assembler) = (assembly.definitions, Assembler::default());
    for mut section in assembly.sections {
        let is_code = section.request.is_code();
        let options = Options { assembly: options.assembly && is_code, ..Options::default() };
        let align = if is_code { target.registers().least_code_align } else { 1 };
        let mut compiled = CompiledFunction { align, ..CompiledFunction::default() };
        write(&mut assembler, &mut section.code, target, options, &mut compiled)?;
        place_labels(&mut definitions, &section.labels, &assembler, target, options);
        definitions.sections.push((section.request, compiled));
    }
    Ok(definitions)
}

/// Gives their offsets to some labels, of the code that was written last.
fn place_labels(
    definitions: &mut Definitions,
    labels: &[usize],
    assembler: &Assembler,
    target: &dyn Target,
    options: Options,
) {
    for &index in labels.iter().filter(|_| target.encoding().is_some()) {
        let label = &mut definitions.labels[index];
        let offset = assembler.label_offset(label.place.0);
        (label.place, label.offset) = (if options.assembly { label.place } else { CodePlace(offset) }, Some(offset));
    }
}
