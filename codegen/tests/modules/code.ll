; Functions that need more of an object file than their code. code.cpp calls them.
$twice = comdat any

@_ZTIi = external constant ptr
@_ZTIl = external constant ptr
@cleanups = global i32 0
@labels = internal constant [2 x i32] [
  i32 0,
  i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@computed, %far) to i64),
                      i64 ptrtoint (ptr blockaddress(@computed, %near) to i64)) to i32)]
@chosen = ifunc i32 (i32), ptr @choose

declare void @raise_kind(i32)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()

define linkonce_odr i32 @twice(i32 %x) comdat !dbg !3 {
  %y = shl i32 %x, 1, !dbg !4
  ret i32 %y, !dbg !4
}

define internal ptr @choose() {
  ret ptr @twice
}

define i32 @computed(i64 %which) {
  %slot = getelementptr i32, ptr @labels, i64 %which
  %distance = load i32, ptr %slot
  %target = getelementptr i8, ptr blockaddress(@computed, %near), i32 %distance
  indirectbr ptr %target, [label %near, label %far]
near:
  ret i32 1
far:
  ret i32 2
}

; 0 if nothing is thrown, 1 for an int and 2 for a long. Anything else goes on, as does all that `outside` throws.
define i32 @classify(i32 %outside, i32 %inside) personality ptr @__gxx_personality_v0 {
  call void @raise_kind(i32 %outside)
  invoke void @raise_kind(i32 %inside) to label %quiet unwind label %pad
quiet:
  ret i32 0
pad:
  %thrown = landingpad { ptr, i32 } cleanup catch ptr @_ZTIi catch ptr @_ZTIl
  %selector = extractvalue { ptr, i32 } %thrown, 1
  %int = call i32 @llvm.eh.typeid.for(ptr @_ZTIi)
  %long = call i32 @llvm.eh.typeid.for(ptr @_ZTIl)
  %is_int = icmp eq i32 %selector, %int
  %is_long = icmp eq i32 %selector, %long
  %is_known = or i1 %is_int, %is_long
  br i1 %is_known, label %caught, label %other
caught:
  %exception = extractvalue { ptr, i32 } %thrown, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  %kind = select i1 %is_int, i32 1, i32 2
  ret i32 %kind
other:
  store i32 1, ptr @cleanups
  resume { ptr, i32 } %thrown
}

; Lets an int through, and returns the selector for anything else.
define i32 @filtered(i32 %kind) personality ptr @__gxx_personality_v0 {
  invoke void @raise_kind(i32 %kind) to label %quiet unwind label %pad
quiet:
  ret i32 0
pad:
  %thrown = landingpad { ptr, i32 } filter [1 x ptr] [ptr @_ZTIi]
  %exception = extractvalue { ptr, i32 } %thrown, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  %selector = extractvalue { ptr, i32 } %thrown, 1
  ret i32 %selector
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "twice.c", directory: "/source")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "twice", file: !1, line: 7, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 8, column: 3, scope: !3)
!5 = !DISubroutineType(types: !{})
