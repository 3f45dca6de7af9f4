; Comparisons fuse with the branches and choices that read them.
; snapshot: x86_64 aarch64 asm

declare void @effect()

define i32 @choice(i32 %a, i32 %b, i32 %x, i32 %y) { %c = icmp slt i32 %a, %b  %r = select i1 %c, i32 %x, i32 %y  ret i32 %r }
define double @least(double %a, double %b) { %c = fcmp olt double %a, %b  %r = select i1 %c, double %a, double %b  ret double %r }
define void @bit_test(i64 %a) {
  %bit = and i64 %a, 16  %clear = icmp eq i64 %bit, 0  br i1 %clear, label %no, label %yes
yes:
  tail call void @effect()  ret void
no:
  ret void
}
define i32 @checked_sum(i32 %a, i32 %b) {
  %both = call {i32, i1} @llvm.sadd.with.overflow(i32 %a, i32 %b)
  %sum = extractvalue {i32, i1} %both, 0  %overflows = extractvalue {i32, i1} %both, 1
  br i1 %overflows, label %fail, label %done
fail:
  call void @llvm.trap()  unreachable
done:
  ret i32 %sum
}
