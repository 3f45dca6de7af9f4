//! A module's globals: which linkages go with what, the types of functions, and where aliases lead.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::attributes::{function_attributes, header_attributes, parameter_attributes, result_attributes};
use super::{Verdict, require};
use crate::{
    AttributeFlags, CallingConvention, Constant, FunctionHeader, Global, GlobalId, GlobalKind, Linkage, Module, Result,
    Type, Value, Variable, Visibility,
};

/// The attributes that one parameter has at most.
const UNIQUE: AttributeFlags = AttributeFlags::RETURNED.union(AttributeFlags::NEST).union(AttributeFlags::STRUCT_RET);

pub(crate) fn module(module: &Module) -> Result<()> {
    for (id, global) in module.globals() {
        self::global(module, global).map_err(|complaint| module.error(id, complaint))?;
    }
    flags(module)?;
    aliases(module)
}

/// Each flag is a behaviour, a key and a value. Only requirements may share a key.
fn flags(module: &Module) -> Result<()> {
    const REQUIRE: u64 = 3;
    let mut keys = FxHashSet::default();
    for flag in module.named_metadata("llvm.module.flags") {
        let items: Vec<_> = module.metadata_items(flag).map(|(_, item)| item).collect();
        let is_valid = match items[..] {
            [behaviour, key, _] => match (module.metadata_int(behaviour), module.metadata_string(key)) {
                (Some(behaviour @ 1..=8), Some(key)) => behaviour == REQUIRE || keys.insert(key),
                _ => false,
            },
            _ => false,
        };
        if !is_valid {
            return Err(module.metadata_error(flag, "a module flag must be a behaviour, a key of its own and a value"));
        }
    }
    Ok(())
}

fn global(module: &Module, global: &Global) -> Verdict {
    let linkage = global.linkage;
    if global.is_declaration() {
        require(
            matches!(linkage, Linkage::External | Linkage::ExternWeak),
            "a declaration must be `external` or `extern_weak`",
        )?;
        require(global.comdat.is_none(), "a declaration cannot be in a comdat")?;
    } else {
        require(linkage != Linkage::ExternWeak, "a definition cannot be `extern_weak`")?;
    }
    require(
        !linkage.is_local() || global.visibility == Visibility::Default,
        "a local symbol must have default visibility",
    )?;
    let is_for_variables = matches!(linkage, Linkage::Common | Linkage::Appending);
    require(!is_for_variables || global.as_variable().is_some(), "only a variable can be `common` or `appending`")?;
    match &global.kind {
        GlobalKind::Variable(variable) => self::variable(module, global, variable),
        GlobalKind::Function(header) => function(module, global, header),
        GlobalKind::Alias(target) => require(
            module.constants.type_of(*target) == global.pointer_type,
            "an alias must stand for a pointer like itself",
        ),
        GlobalKind::IFunc(resolver) => {
            let is_code = |id: GlobalId| {
                let signature = module.types().signature(module[id].value_type);
                module[id].is_emitted() && signature.is_some_and(|signature| signature.result.is_pointer())
            };
            require(linkage != Linkage::AvailableExternally, "an ifunc cannot be `available_externally`")?;
            require(
                resolver.as_global().is_some_and(is_code),
                "an ifunc's resolver must be a function that is defined here and gives a pointer",
            )
        }
    }
}

fn variable(module: &Module, global: &Global, variable: &Variable) -> Verdict {
    let (types, ty) = (module.types(), global.value_type);
    require(ty != Type::TOKEN, "a variable cannot hold a token")?;
    let Some(initializer) = variable.initializer else { return Ok(()) };
    require(types.is_sized(ty), "a variable that is defined must have a size")?;
    let is_special = initializer.as_global().is_some_and(|other| module[other].name.starts_with("llvm."));
    require(!is_special, "a global whose name starts with `llvm.` has no address")?;
    let element = types.array(ty).map(|(_, element)| element);
    match global.linkage {
        Linkage::Common => require(
            module.constants.is_zero(initializer) && !variable.is_constant && global.comdat.is_none(),
            "a `common` variable must be zero, writable and in no comdat",
        )?,
        Linkage::Appending => require(element.is_some(), "an `appending` variable must be an array")?,
        _ => {}
    }
    let is_list_of =
        |is_element: &dyn Fn(Type) -> bool| global.linkage == Linkage::Appending && element.is_some_and(is_element);
    match &*global.name {
        "llvm.global_ctors" | "llvm.global_dtors" => require(
            is_list_of(&|element| types.fields(element) == [Type::I32, Type::PTR, Type::PTR]),
            "this must be an `appending` array of `{ i32, ptr, ptr }`",
        ),
        "llvm.used" | "llvm.compiler.used" => {
            let is_named = |&member: &Value| module.constants.global_behind(member).is_some();
            let are_named = match module.constants.get(initializer) {
                Some(Constant::Aggregate(members)) => members.iter().all(is_named),
                _ => types.size(ty) == 0,
            };
            require(is_list_of(&Type::is_pointer) && are_named, "this must be an `appending` array of globals")
        }
        _ => Ok(()),
    }
}

fn function(module: &Module, global: &Global, header: &FunctionHeader) -> Verdict {
    let signature = module.types().signature(global.value_type).ok_or("a function must have a function type")?;
    let is_intrinsic = global.intrinsic_name().is_some();
    if global.is_declaration() {
        require(header.personality.is_none(), "a declaration cannot have a personality")?;
    } else {
        require(!is_intrinsic, "names that start with `llvm.` are for intrinsics, which cannot be defined")?;
    }
    require(
        !signature.variadic || !matches!(header.convention, CallingConvention::FAST | CallingConvention::COLD),
        "a `fastcc` or `coldcc` function cannot be variadic",
    )?;
    result_attributes(module, header.result_attributes, signature.result)?;
    function_attributes(module, header.attributes)?;
    header_attributes(&module[header.attributes], signature.parameters.len())?;
    let mut seen = AttributeFlags::empty();
    for (index, (&ty, &set)) in signature.parameters.iter().zip(&header.parameter_attributes).enumerate() {
        parameter_attributes(module, set, ty)?;
        let flags = module[set].flags;
        require(!flags.intersects(seen & UNIQUE), "only one parameter can have this attribute")?;
        require(!flags.contains(AttributeFlags::ELEMENT_TYPE), "only an argument of a call takes `elementtype`")?;
        require(is_intrinsic || !flags.contains(AttributeFlags::IMM_ARG), "only an intrinsic takes `immarg`")?;
        let is_returnable = ty == signature.result || ty.lanes().is_some() && signature.result.lanes().is_some();
        require(
            is_returnable || !flags.contains(AttributeFlags::RETURNED),
            "a `returned` parameter must have the result's type",
        )?;
        seen |= flags;
        if module[set].has(AttributeFlags::STRUCT_RET) {
            require(
                index < 2 && signature.result == Type::VOID,
                "`sret` must be on the first or second parameter of a `void` function",
            )?;
        }
    }
    let mut types = signature.parameters.iter().chain([&signature.result]);
    require(
        is_intrinsic || !types.any(|&ty| matches!(ty, Type::METADATA | Type::TOKEN)),
        "only an intrinsic can take or return metadata or a token",
    )
}

/// Appends the globals that a constant address is computed from.
fn globals_in(module: &Module, value: Value, globals: &mut Vec<GlobalId>) {
    match module.constants.get(value) {
        Some(Constant::Global(global) | Constant::LocalEquivalent(global)) => globals.push(global),
        Some(Constant::Expression(operation)) => {
            operation.operands.iter().for_each(|&operand| globals_in(module, operand, globals))
        }
        _ => {}
    }
}

/// Checks that aliases lead to definitions, by a depth-first search that visits each once.
fn aliases(module: &Module) -> Result<()> {
    #[derive(Clone, Copy, Default, PartialEq)]
    enum State {
        #[default]
        New,
        OnPath,
        Done,
    }
    let mut states = SecondaryMap::<GlobalId, State>::new();
    let is_alias = |global: &Global| matches!(global.kind, GlobalKind::Alias(_));
    let mut stack: Vec<_> = module.globals().filter(|(_, global)| is_alias(global)).map(|(id, _)| id).collect();
    while let Some(&id) = stack.last() {
        let (GlobalKind::Alias(target), State::New) = (&module[id].kind, states[id]) else {
            states[id] = State::Done;
            stack.pop();
            continue;
        };
        states[id] = State::OnPath;
        let first = stack.len();
        globals_in(module, *target, &mut stack);
        let is_expression = matches!(module.constants.get(*target), Some(Constant::Expression(_)));
        if stack.len() == first && !is_expression
            || stack[first..].iter().any(|&target| module[target].is_declaration())
        {
            return Err(module.error(id, "an alias must stand for something that is defined here"));
        }
        let may_change = |linkage| matches!(linkage, Linkage::Weak | Linkage::LinkOnce);
        let is_elsewhere = |id: GlobalId| module[id].linkage == Linkage::AvailableExternally;
        let is_unfit = |&target: &GlobalId| {
            is_alias(&module[target]) && may_change(module[target].linkage) || is_elsewhere(target) != is_elsewhere(id)
        };
        if stack[first..].iter().any(is_unfit) {
            return Err(module.error(id, "an alias cannot stand for a definition that another object may give"));
        }
        if stack[first..].iter().any(|&target| states[target] == State::OnPath) {
            return Err(module.error(id, "this alias stands for itself, through a cycle of aliases"));
        }
    }
    Ok(())
}
