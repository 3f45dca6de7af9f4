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
