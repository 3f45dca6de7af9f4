//! From the Kernel execution model to IR.
//!
//! Each kernel becomes `void name(ptr arguments, ptr item)`, which runs one whole work-group on the calling thread.
//! `arguments` is an array with a pointer to each argument's value, and `item` a [`WorkItem`](crate::WorkItem). Every
//! other function that a kernel reaches takes `item` before its own parameters. All storage classes are one address space.

mod arithmetic;
mod atomics;
mod barriers;
mod body;
mod composites;
mod constants;
mod conversions;
mod emit;
mod globals;
mod group;
mod imports;
mod memory;
mod opencl;
mod types;

use rspirv::spirv::{AddressingModel, Decoration, ExecutionMode, ExecutionModel, LinkageType, Op, StorageClass};
use rustc_hash::FxHashMap;
use seldag_ir::{self as ir, Error, GlobalId, Linkage, ModuleBuilder, Result, Type};

use crate::module::{Id, Instruction, Module, string};
use body::Body;
use globals::Place;

/// How many instructions may be translated for each word of the module. Only inlining takes more than one.
const WORK_PER_WORD: usize = 256;

/// What a kernel takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelParameter {
    /// The address of a buffer in global or constant memory.
    Buffer {
        /// Whether the kernel may write to it.
        is_writable: bool,
        /// The alignment of what it points to.
        align: u64,
    },
    /// Local memory, as its offset in the group's.
    Local,
    /// A number, a vector or a struct, of so many bytes.
    Value(u64),
}

/// An entry point.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its name, which is that of its function.
    pub name: String,
    /// Its parameters.
    pub parameters: Vec<KernelParameter>,
    /// The size of work-group that it requires, if any.
    pub local_size: Option<[u64; 3]>,
    /// The bytes at the start of a group's local memory that its variables take.
    pub local_memory: u64,
    /// The bytes that each work-item needs while it waits at a barrier; 0 if the kernel has none.
    pub context_size: u64,
}

/// A module as IR.
#[derive(Debug)]
pub struct Translation {
    /// The functions and variables.
    pub module: ir::Module,
    /// The entry points.
    pub kernels: Vec<Kernel>,
}

/// What all functions of a module share.
struct Translator<'a> {
    module: &'a Module,
    specializations: &'a [(u32, u64)],
    types: FxHashMap<Id, Result<Type>>,
    /// The integer and boolean constants, zero-extended.
    integers: FxHashMap<Id, u64>,
    variables: FxHashMap<Id, Place>,
    local_memory: u64,
    functions: FxHashMap<Id, GlobalId>,
    /// The functions that are declared and have yet to be defined.
    pending: Vec<(Instruction<'a>, GlobalId)>,
    /// The functions that lead to a barrier.
    waiting: rustc_hash::FxHashSet<Id>,
    budget: usize,
}

/// Translates a module's kernels and all that they reach; for a module without any, its exported functions.
/// `specializations` gives bits for the specialisation constants with those ids.
pub fn translate(module: &Module, specializations: &[(u32, u64)]) -> Result<Translation> {
    let mut translator = Translator {
        module,
        specializations,
        types: FxHashMap::default(),
        integers: FxHashMap::default(),
        variables: FxHashMap::default(),
        local_memory: 0,
        functions: FxHashMap::default(),
        pending: Vec::new(),
        waiting: barriers::waiting_functions(module),
        budget: WORK_PER_WORD * module.words.len(),
    };
    let mut builder = ModuleBuilder::new();
    let translation =
        translator.run(&mut builder).and_then(|kernels| Ok(Translation { module: builder.finish()?, kernels }));
    translation.map_err(|error| error.mark().map_or(error.clone(), |offset| module.at(offset).error(error.message())))
}

/// The name under which an id is imported or exported.
fn linkage(module: &Module, id: Id) -> Option<(String, bool)> {
    let words = module.decorations(id, Decoration::LinkageAttributes).next()?;
    Some((string(words)?.0, words.last() == Some(&(LinkageType::Import as u32))))
}

impl<'a> Translator<'a> {
    fn run(&mut self, builder: &mut ModuleBuilder) -> Result<Vec<Kernel>> {
        let module = self.module;
        let entry_points: Vec<_> = module.instructions().filter(|it| it.op == Op::EntryPoint).collect();
        if let Some(shader) = entry_points.iter().find(|it| it.word(0) != ExecutionModel::Kernel as u32) {
            let stage = ExecutionModel::from_u32(shader.word(0)).expect("the operand was checked");
            return Err(shader.error(format_args!("the shader stage {stage:?} is not supported")));
        }
        let model = module.instructions().find(|it| it.op == Op::MemoryModel);
        let model = model.ok_or_else(|| Error::new("the module has no OpMemoryModel"))?;
        if model.word(0) != AddressingModel::Physical64 as u32 {
            return Err(model.error("only the addressing model Physical64 is supported; compile for `spirv64`"));
        }
        for instruction in module.instructions().take_while(|it| it.op != Op::Function) {
            builder.mark(instruction.offset);
            self.declare(instruction, builder)?;
        }
        let mut kernels = entry_points.iter().map(|&entry| self.kernel(entry, builder)).collect::<Result<Vec<_>>>()?;
        for function in module.instructions().filter(|it| it.op == Op::Function && entry_points.is_empty()) {
            if let Some((name, false)) = linkage(module, function.id) {
                self.declare_function(function, Some(&name), builder)?;
            }
        }
        while let Some((function, global)) = self.pending.pop() {
            builder.mark(function.offset);
            Body::define(self, builder, global, function)?;
        }
        kernels.iter_mut().for_each(|kernel| kernel.local_memory = self.local_memory);
        Ok(kernels)
    }

    fn parameters(&self, function: Instruction<'a>) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        self.module.after(function).take_while(|it| it.op == Op::FunctionParameter)
    }

    /// The IR function of one that has a body and takes the work-item first.
    fn declare_function(
        &mut self,
        function: Instruction<'a>,
        export: Option<&str>,
        builder: &mut ModuleBuilder,
    ) -> Result<GlobalId> {
        if let Some(&global) = self.functions.get(&function.id) {
            return Ok(global);
        }
        let parameters = self.parameters(function).map(|parameter| self.ty(parameter.ty, parameter));
        let parameters = [Ok(Type::PTR)].into_iter().chain(parameters).collect::<Result<Vec<_>>>()?;
        let name = export.map_or_else(|| format!("spirv.{}", function.id), str::to_owned);
        let global = builder.declare_function(&name, self.ty(function.ty, function)?, &parameters);
        builder.set_linkage(global, if export.is_some() { Linkage::External } else { Linkage::Internal });
        self.functions.insert(function.id, global);
        self.pending.push((function, global));
        Ok(global)
    }

    fn kernel(&mut self, entry: Instruction<'a>, builder: &mut ModuleBuilder) -> Result<Kernel> {
        let module = self.module;
        builder.mark(entry.offset);
        let function =
            module.defined_as(entry.word(1), Op::Function).ok_or_else(|| entry.error("it names no function"))?;
        let (name, _) = string(entry.from(2)).expect("the operand was checked");
        let parameters =
            self.parameters(function).map(|it| self.kernel_parameter(it, builder)).collect::<Result<Vec<_>>>()?;
        let global = builder.declare_function(&name, Type::VOID, &[Type::PTR, Type::PTR]);
        let context_size = group::define(self, builder, global, function, &parameters)?;
        let mut modes =
            module.instructions().take_while(|it| it.op != Op::Function).filter(|it| it.word(0) == function.id);
        let local_size = modes.find_map(|mode| match (mode.op, ExecutionMode::from_u32(mode.word(1))?) {
            (Op::ExecutionMode, ExecutionMode::LocalSize) => Some([2, 3, 4].map(|at| mode.word(at).into())),
            (Op::ExecutionModeId, ExecutionMode::LocalSizeId) => {
                Some([2, 3, 4].map(|at| self.integer(mode.word(at)).unwrap_or(0)))
            }
            _ => None,
        });
        Ok(Kernel { name, parameters, local_size, local_memory: 0, context_size })
    }

    fn kernel_parameter(&self, parameter: Instruction<'a>, builder: &ModuleBuilder) -> Result<KernelParameter> {
        use rspirv::spirv::FunctionParameterAttribute as Attribute;
        let (ty, types) = (self.ty(parameter.ty, parameter)?, builder.module().types());
        let Some(pointer) = self.module.defined_as(parameter.ty, Op::TypePointer) else {
            return Ok(KernelParameter::Value(types.size(ty)));
        };
        let pointee = self.ty(pointer.word(1), parameter).ok().filter(|&ty| types.is_sized(ty));
        Ok(match StorageClass::from_u32(pointer.word(0)) {
            _ if self.has_attribute(parameter, Attribute::ByVal) => {
                KernelParameter::Value(pointee.map_or(0, |ty| types.size(ty)))
            }
            Some(StorageClass::Workgroup) => KernelParameter::Local,
            class => KernelParameter::Buffer {
                is_writable: class != Some(StorageClass::UniformConstant)
                    && !self.has_attribute(parameter, Attribute::NoWrite),
                align: pointee.map_or(1, |ty| types.align(ty).bytes()),
            },
        })
    }

    fn has_attribute(&self, parameter: Instruction<'_>, attribute: rspirv::spirv::FunctionParameterAttribute) -> bool {
        self.module.decorations(parameter.id, Decoration::FuncParamAttr).any(|words| words == [attribute as u32])
    }
}
