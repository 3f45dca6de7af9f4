; The order of blocks, shared tails, and where the frame is built.
; snapshot: x86_64 aarch64 asm

declare void @work(i64)
declare void @fail(i64, ptr, i32) cold noreturn

; The early return runs without a frame, though %n must outlive a call.
define i64 @early_return(i64 %n) {
  %is_small = icmp ult i64 %n, 2
  br i1 %is_small, label %done, label %slow
slow:
  call void @work(i64 %n)
  call void @work(i64 %n)
  br label %done
done:
  ret i64 %n
}

; The failures go last, and share all but their first instruction.
define i64 @cold_tails(ptr %p, i64 %n) {
  %is_null = icmp eq ptr %p, null
  br i1 %is_null, label %first, label %next
first:
  call void @fail(i64 1, ptr null, i32 7)
  unreachable
next:
  %is_large = icmp ugt i64 %n, 9
  br i1 %is_large, label %second, label %done
second:
  call void @fail(i64 2, ptr null, i32 7)
  unreachable
done:
  %x = load i64, ptr %p
  ret i64 %x
}

; A loop that tests at its top takes one branch each time round.
define ptr @last(ptr %list) {
entry:
  br label %test
test:
  %node = phi ptr [ %list, %entry ], [ %next, %step ]
  %next = load ptr, ptr %node
  %is_last = icmp eq ptr %next, null
  br i1 %is_last, label %done, label %step
step:
  br label %test
done:
  ret ptr %node
}

; %a and %b are never in use together, though a late exit of %a stands after all of %b.
define void @shared_slots(i1 %fails) {
  %a = alloca [200 x i8]
  %b = alloca [100 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @fill(ptr %a)
  br i1 %fails, label %late, label %second, !prof !{!"branch_weights", i32 1, i32 9}
second:
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @fill(ptr %b)
  ret void
late:
  call void @fill(ptr %a)
  ret void
}

declare void @fill(ptr)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
