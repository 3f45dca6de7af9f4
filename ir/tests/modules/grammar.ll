; Each part of the grammar, with every kind of name used before it is defined.
source_filename = "grammar.c"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
module asm ".globl \22marker\22"

%outer = type { %inner, [2 x %"a b"], <{ i8, i32 }>, {} }
%inner = type { i8, x86_fp80 }
%"a b" = type { ptr }
%hidden = type opaque

$group = comdat any
$"other group" = comdat nodeduplicate

@0 = private unnamed_addr constant [5 x i8] c"a\22\\\FF\00", align 1
@"0" = internal global ptr @0, section ".data.x", comdat($"other group"), align 8, !type !2
@group = linkonce_odr hidden thread_local(initialexec) global %outer zeroinitializer, comdat
@"naïve name" = weak protected local_unnamed_addr global { i1, i65, i200 } { i1 true, i65 -3, i200 u0x1000000000000000000000000000000000f }
@floats = constant { half, bfloat, float, float, double, x86_fp80, fp128 } { half 1.5, bfloat 0xR3F80, float 0x7FF4000000000000, float -0.0, double 1.0e-300, x86_fp80 0xK3FFF8000000000000001, fp128 0xL00000000000000013FFF000000000000 }
@lanes = global [3 x <2 x i16>] [<2 x i16> splat (i16 7), <2 x i16> <i16 1, i16 poison>, <2 x i16> undef]
@distance = constant i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @control to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@labels = constant [2 x ptr] [ptr blockaddress(@control, %"far away"), ptr getelementptr inbounds (i8, ptr @far, i64 4)]
@segment = global ptr addrspace(256) @based
@based = external addrspace(256) global i32
@far = extern_weak global %hidden
@shared = common global i32 0, align 4
@name = weak_odr alias i32, getelementptr (i8, ptr @lanes, i64 4)
@chosen = ifunc void (), ptr @resolve

define internal ptr @resolve() align 32 prefix i32 7 { ret ptr null } ; a brace in a comment: }

define fastcc noundef zeroext i8 @compute(i32 signext %a, i32, <4 x float> %v, ptr byval(%inner) align 16 %p) #0 section ".text.hot" {
  /* a block comment, with } and " in it */
  %sum = add nuw nsw i32 %a, %0
  %2 = or disjoint i32 %sum, 2147483647
  lshr exact i32 %2, 1
  %10 = icmp samesign ult i32 %3, -1
  %wide = zext nneg i32 %3 to i64
  %product = fmul nnan contract <4 x float> %v, <float 1.0, float 2.0, float 3.0, float 4.0>
  %negated = fneg fast <4 x float> %product
  %mask = fcmp nsz une <4 x float> %negated, zeroinitializer
  %picked = select <4 x i1> %mask, <4 x float> %v, <4 x float> %negated
  %half = shufflevector <4 x float> %picked, <4 x float> poison, <2 x i32> <i32 7, i32 poison>
  %lane = extractelement <2 x float> %half, i64 %wide
  %again = insertelement <2 x float> %half, float %lane, i8 1
  %pointers = getelementptr nusw nuw %inner, ptr %p, <2 x i64> <i64 0, i64 1>, i32 1
  %pair = insertvalue { i8, [2 x i32] } poison, i32 %a, 1, 1
  %byte = extractvalue { i8, [2 x i32] } %pair, 0
  %frozen = freeze i8 %byte
  %most = call i8 @llvm.umax.i8(i8 %frozen, i8 3)
  ret i8 %most
}

define void @memory(ptr %p, i64 %n) !dbg !4 {
  %slot = alloca %outer, i64 %n, align 64
  %plain = alloca i16
    #dbg_value(!DIArgList(i32 %late, i64 %n), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !7)
  %late = load atomic volatile i32, ptr %p syncscope("singlethread") acquire, align 4, !dbg !7
  store i32 %late, ptr %slot, !nontemporal !{i32 1}
  %old = cmpxchg weak volatile ptr %p, i32 %late, i32 1 acq_rel monotonic
  %previous = atomicrmw fadd ptr %p, double 0.5 seq_cst, align 16
  fence release
  %next = va_arg ptr %p, i64
  %out = tail call { i32, i32 } asm sideeffect inteldialect "{ }", "=r,=r,=*m,r,~{memory}"(ptr elementtype(i32) %p, i64 %next) nounwind
  call void (ptr, ...) @report(ptr nonnull @0, double 2.0) [ "tag"(i32 %late) ]
  ret void
}

define i32 @control(i32 %x, ptr %target) personality ptr @personality {
entry:
  switch i32 %x, label %join [ i32 1, label %join
                               i32 -2, label %try ], !prof !3
try:
  %result = invoke i32 @control(i32 0, ptr blockaddress(@control, %join)) to label %join unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup catch ptr null filter [1 x ptr] [ptr @far]
  resume { ptr, i32 } %exception
join:
  %merged = phi i32 [ 0, %entry ], [ %result, %try ], [ 0, %entry ]
  callbr void asm "", "!i"() to label %jump [label %"far away"]
jump:
  indirectbr ptr %target, [label %"far away"]
"far away":
  %same = musttail call i32 @control(i32 %merged, ptr %target)
  ret i32 %same
dead:
  %cycle = add i32 %cycle, 1
  unreachable
}

declare !type !2 i32 @personality(...)
declare cc 10 void @report(ptr captures(none) dereferenceable(4), ...) #0

attributes #0 = { cold nounwind memory(argmem: readwrite) alignstack=32 "target-features"="+avx2" "bare" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!8}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a (1).c", directory: "/src")
!2 = !{i64 0, !"name"}
!3 = !{!"branch_weights", !"expected", i32 1, i32 -1, i32 20}
!4 = distinct !DISubprogram(name: "memory", scope: !1, file: !1, line: 3, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DISubroutineType(types: !{null})
!6 = !DILocalVariable(name: "count", scope: !4, file: !1, line: 4)
!7 = !DILocation(line: 5, column: 9, scope: !4)
!8 = !{i32 2, !"Debug Info Version", i32 3}
