//! The unwind table and the line table, which an assembler would make from `.cfi_*` and `.loc`.

use gimli::write::{
    Address, AttributeValue, CallFrameInstruction, CommonInformationEntry, DwarfUnit, EhFrame, EndianVec,
    FrameDescriptionEntry, FrameTable, LineProgram, LineString, Range, RangeList, RelocateWriter, Relocation,
    RelocationTarget, Result, Sections,
};
use gimli::{DW_EH_PE_pcrel, DW_EH_PE_sdata4, DwEhPe, Encoding, LineEncoding, LittleEndian, Register};
use rustc_hash::FxHashMap;
use seldag_machine::{CodePlace, UnwindStep};

use crate::format::Format;
use crate::image::{Content, Data, Field, INDIRECT_POINTER, Image, Piece, Point, SectionClass, SymbolId};

const RELATIVE_POINTER: DwEhPe = DwEhPe(DW_EH_PE_pcrel.0 | DW_EH_PE_sdata4.0);

/// A section as `gimli` writes it.
#[derive(Clone)]
struct Table {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Table {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

impl Table {
    fn new() -> Self {
        Self { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() }
    }

    /// The table as the piece that `symbol` labels. `point` says what a relocation refers to.
    fn take_piece(&mut self, symbol: SymbolId, align: u64, mut point: impl FnMut(RelocationTarget) -> Point) -> Piece {
        self.relocations.sort_by_key(|relocation| relocation.offset);
        let fields = self.relocations.iter().map(|&Relocation { offset, size, target, addend, eh_pe }| {
            let base = eh_pe.map(|_| Point::Start(symbol));
            let addend = addend - base.map_or(0, |_| offset as i64);
            Field { offset: offset as u64, size, target: point(target), base, addend, allows_stub: false }
        });
        Piece { symbol, align, content: Content::Data(Data { fields: fields.collect(), bytes: self.bytes.take() }) }
    }
}

/// The points that tables refer to, under the numbers that `gimli` knows them by.
#[derive(Default)]
struct Points(Vec<Point>);

impl Points {
    fn address(&mut self, point: Point) -> Address {
        self.0.push(point);
        Address::Symbol { symbol: self.0.len() - 1, addend: 0 }
    }
}

/// An entry for `steps`, which hold in the `range` of some code that begins at `start`.
fn frame_entry(
    start: Address,
    range: std::ops::Range<u32>,
    steps: &[(u32, UnwindStep)],
    format: &Format,
) -> FrameDescriptionEntry {
    let mut entry = FrameDescriptionEntry::new(start, range.end - range.start);
    let (mut depth, mut remembered) = (format.pushed_by_call, Vec::new());
    for &(offset, step) in steps {
        match step {
            UnwindStep::FrameAddress(_, offset) | UnwindStep::FrameOffset(offset) => depth = offset,
            UnwindStep::AddToFrameOffset(bytes) => depth = depth.wrapping_add(bytes),
            UnwindStep::Remember => remembered.push(depth),
            UnwindStep::Recall => depth = remembered.pop().unwrap_or(depth),
            _ => {}
        }
        let instruction = match step {
            UnwindStep::FrameAddress(register, _) => CallFrameInstruction::Cfa(Register(register), depth),
            UnwindStep::FrameRegister(register) => CallFrameInstruction::CfaRegister(Register(register)),
            UnwindStep::FrameOffset(_) | UnwindStep::AddToFrameOffset(_) => CallFrameInstruction::CfaOffset(depth),
            UnwindStep::Saved(register, offset) => CallFrameInstruction::Offset(Register(register), offset),
            UnwindStep::SavedFromRegister(register, offset) => {
                CallFrameInstruction::Offset(Register(register), offset.wrapping_sub(depth))
            }
            UnwindStep::Restored(register) => CallFrameInstruction::Restore(Register(register)),
            UnwindStep::Lost(register) => CallFrameInstruction::Undefined(Register(register)),
            UnwindStep::Remember => CallFrameInstruction::RememberState,
            UnwindStep::Recall => CallFrameInstruction::RestoreState,
            UnwindStep::ToggleSignedReturn => CallFrameInstruction::NegateRaState,
            UnwindStep::Open | UnwindStep::Close => continue,
        };
        entry.add_instruction(offset - range.start, instruction);
    }
    entry
}

/// The rules that hold on entry to any function.
fn common_entry(format: &Format, personality: Option<Address>) -> CommonInformationEntry {
    let encoding = Encoding { format: gimli::Format::Dwarf32, version: 1, address_size: 8 };
    let mut entry = CommonInformationEntry::new(encoding, 1, -8, format.return_address);
    entry.fde_address_encoding = RELATIVE_POINTER;
    entry.personality = personality.map(|word| (DwEhPe(INDIRECT_POINTER), word));
    entry.lsda_encoding = personality.map(|_| RELATIVE_POINTER);
    entry.add_instruction(CallFrameInstruction::Cfa(format.stack_pointer, format.pushed_by_call));
    if format.pushed_by_call != 0 {
        entry.add_instruction(CallFrameInstruction::Offset(format.return_address, -format.pushed_by_call));
    }
    entry
}

/// Adds `.eh_frame`.
pub fn add_unwind_table(image: &mut Image<'_>, format: &Format) -> Result<()> {
    let (mut frames, mut points, mut common) = (FrameTable::default(), Points::default(), FxHashMap::default());
    for (symbol, function) in image.functions().filter(|(_, function)| function.can_unwind()) {
        let personality = function.handlers.map(|(personality, _)| personality);
        let common = *common.entry(personality).or_insert_with(|| {
            frames.add_cie(common_entry(format, personality.map(|word| points.address(Point::Symbol(word)))))
        });
        if function.has_unwind_entry {
            let (start, size) = (points.address(Point::Start(symbol)), function.code.code.len() as u32);
            let mut entry = frame_entry(start, 0..size, &function.code.unwind, format);
            entry.lsda = function.handlers.map(|(_, table)| points.address(Point::Start(table)));
            frames.add_fde(common, entry);
            continue;
        }
        for steps in function.code.unwind.split_inclusive(|step| step.1 == UnwindStep::Close) {
            let range = steps[0].0..steps[steps.len() - 1].0;
            let start = points.address(Point::Code(symbol, CodePlace(range.start)));
            frames.add_fde(common, frame_entry(start, range, steps, format));
        }
    }
    if frames.fde_count() > 0 {
        let mut table = EhFrame(Table::new());
        frames.write_eh_frame(&mut table)?;
        let piece = table.0.take_piece(image.label(), 8, |target| match target {
            RelocationTarget::Symbol(index) => points.0[index],
            RelocationTarget::Section(_) => unreachable!("an unwind table refers to no other table"),
        });
        image.add_section(SectionClass::Unwind(format.unwind_section), piece);
    }
    Ok(())
}

/// Adds `.debug_line`, and the compile unit through which debuggers find it.
pub fn add_line_table(image: &mut Image<'_>) -> Result<()> {
    let Some(main) = image.files.first() else { return Ok(()) };
    let encoding = Encoding { format: gimli::Format::Dwarf32, version: 5, address_size: 8 };
    let string = |bytes: &[u8]| LineString::String(if bytes.is_empty() { b".".to_vec() } else { bytes.to_vec() });
    let mut program =
        LineProgram::new(encoding, LineEncoding::default(), string(&main.directory), None, string(&main.name), None);
    let files = image.files.iter().map(|file| {
        let directory = program.add_directory(string(&file.directory));
        program.add_file(string(&file.name), directory, None)
    });
    let files: Vec<_> = files.collect();
    let (mut points, mut ranges) = (Points::default(), Vec::new());
    for (symbol, function) in image.functions().filter(|(_, function)| !function.lines.is_empty()) {
        let (begin, length) = (points.address(Point::Start(symbol)), function.code.code.len() as u64);
        program.begin_sequence(Some(begin));
        let offsets = [0].into_iter().chain(function.code.origins.iter().map(|&(offset, _)| offset));
        for (offset, line) in offsets.zip(&function.lines).filter_map(|(offset, line)| Some((offset, (*line)?))) {
            let row = program.row();
            (row.address_offset, row.file) = (offset.into(), files[line.file]);
            (row.line, row.column) = (line.line.into(), line.column.into());
            program.generate_row();
        }
        program.end_sequence(length);
        ranges.push(Range::StartLength { begin, length });
    }
    let mut dwarf = DwarfUnit::new(encoding);
    dwarf.unit.line_program = program;
    let ranges = dwarf.unit.ranges.add(RangeList(ranges));
    let unit = dwarf.unit.get_mut(dwarf.unit.root());
    unit.set(gimli::DW_AT_producer, AttributeValue::String(b"seldag".to_vec()));
    unit.set(gimli::DW_AT_name, AttributeValue::String(main.name.to_vec()));
    unit.set(gimli::DW_AT_comp_dir, AttributeValue::String(main.directory.to_vec()));
    unit.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
    unit.set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));
    add_debug_sections(image, dwarf, &points)
}

fn add_debug_sections(image: &mut Image<'_>, mut dwarf: DwarfUnit, points: &Points) -> Result<()> {
    let (mut sections, mut starts) = (Sections::new(Table::new()), FxHashMap::default());
    dwarf.write(&mut sections)?;
    sections.for_each(|id, table| -> Result<()> {
        starts.extend((!table.bytes.slice().is_empty()).then(|| (id, image.label())));
        Ok(())
    })?;
    sections.for_each_mut(|id, table| {
        if let Some(&start) = starts.get(&id) {
            let piece = table.take_piece(start, 1, |target| match target {
                RelocationTarget::Symbol(index) => points.0[index],
                RelocationTarget::Section(other) => Point::Start(starts[&other]),
            });
            image.add_section(SectionClass::Unloaded(id.name()), piece);
        }
        Ok(())
    })
}
