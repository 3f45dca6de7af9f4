; One loop through every stage.
; snapshot: x86_64 dag isel regalloc
; snapshot: x86_64 aarch64 asm

define i32 @sum(ptr %values, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %total = phi i32 [0, %entry], [%more, %loop]
  %address = getelementptr i32, ptr %values, i64 %i
  %value = load i32, ptr %address
  %more = add i32 %total, %value
  %next = add i64 %i, 1
  %again = icmp ult i64 %next, %count
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}
