; Rounding modes, counters, the ends of the frame, and conversions that give `half` as an integer.

@three = global float 3.0
@stack = global ptr null

define float @third(i32 %mode) noinline strictfp {
  call void @llvm.set.rounding(i32 %mode)
  %three = load volatile float, ptr @three
  %third = call float @llvm.experimental.constrained.fdiv.f32(float 1.0, float %three, metadata !"round.dynamic", metadata !"fpexcept.strict")
  store volatile float %third, ptr @stack
  ret float %third
}

define i1 @is_above_its_frame() noinline {
  call void @llvm.eh.unwind.init()
  %top = call ptr @llvm.eh.dwarf.cfa(i32 0)
  %bottom = call ptr @llvm.stacksave()
  %holds = icmp ugt ptr %top, %bottom
  ret i1 %holds
}

define i32 @main() {
  %start = call i64 @llvm.readcyclecounter()
  %up = call float @third(i32 2)
  %upward = call i32 @llvm.get.rounding()
  %down = call float @third(i32 3)
  %downward = call i32 @llvm.get.rounding()
  call void @llvm.set.rounding(i32 1)
  %bits = call i16 @llvm.convert.to.fp16.f32(float 1.5)
  %back = call double @llvm.convert.from.fp16.f64(i16 %bits)
  %end = call i64 @llvm.readcyclecounter()
  %c1 = fcmp ogt float %up, %down
  %c2 = icmp eq i32 %upward, 2
  %c3 = icmp eq i32 %downward, 3
  %c4 = fcmp oeq double %back, 1.5
  %c5 = call i1 @is_above_its_frame()
  %c6 = icmp uge i64 %end, %start
  %s6 = select i1 %c6, i32 0, i32 6
  %s5 = select i1 %c5, i32 %s6, i32 5
  %s4 = select i1 %c4, i32 %s5, i32 4
  %s3 = select i1 %c3, i32 %s4, i32 3
  %s2 = select i1 %c2, i32 %s3, i32 2
  %s1 = select i1 %c1, i32 %s2, i32 1
  ret i32 %s1
}
