; Traps raise signals, frame and return addresses are those of the callers, and prefetches do nothing.

@escape = internal global [64 x i64] zeroinitializer, align 16

declare ptr @signal(i32, ptr)
declare i32 @__sigsetjmp(ptr, i32) returns_twice
declare void @siglongjmp(ptr, i32) noreturn

define internal void @on_signal(i32 %number) {
  call void @siglongjmp(ptr @escape, i32 %number)
  unreachable
}

define internal void @trap() noinline {
  call void @llvm.trap()
  ret void
}

define internal void @debug_trap() noinline {
  call void @llvm.debugtrap()
  ret void
}

define internal i1 @raises(ptr %action) {
  %signal = call i32 @__sigsetjmp(ptr @escape, i32 1)
  %is_back = icmp ne i32 %signal, 0
  br i1 %is_back, label %done, label %act
act:
  call void %action()
  br label %done
done:
  ret i1 %is_back
}

define internal ptr @callers_frame() noinline {
  %frame = call ptr @llvm.frameaddress(i32 1)
  ret ptr %frame
}

define internal i1 @returns_into_main() noinline {
  %address = call ptr @llvm.returnaddress(i32 0)
  %at = ptrtoint ptr %address to i64
  %distance = sub i64 %at, ptrtoint (ptr @main to i64)
  %is_near = icmp ult i64 %distance, 400
  ret i1 %is_near
}

define i32 @main() {
  call ptr @signal(i32 4, ptr @on_signal)
  call ptr @signal(i32 5, ptr @on_signal)
  call void @llvm.prefetch(ptr null, i32 0, i32 0, i32 1)
  call void @llvm.prefetch(ptr @escape, i32 1, i32 3, i32 1)
  call void @llvm.prefetch(ptr @main, i32 0, i32 3, i32 0)
  %ok1 = call i1 @raises(ptr @trap)
  %ok2 = call i1 @raises(ptr @debug_trap)
  %own = call ptr @llvm.frameaddress(i32 0)
  %seen = call ptr @callers_frame()
  %ok3 = icmp eq ptr %own, %seen
  %ok4 = call i1 @returns_into_main()
  %status4 = select i1 %ok4, i32 0, i32 4
  %status3 = select i1 %ok3, i32 %status4, i32 3
  %status2 = select i1 %ok2, i32 %status3, i32 2
  %status1 = select i1 %ok1, i32 %status2, i32 1
  ret i32 %status1
}
