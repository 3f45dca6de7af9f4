; A switch becomes a jump table, a test of bits or a few comparisons.
; snapshot: x86_64 aarch64 asm

define i32 @dense(i32 %x) {
  switch i32 %x, label %other [i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 5, label %d]
a: ret i32 10
b: ret i32 20
c: ret i32 30
d: ret i32 50
other: ret i32 0
}

define i1 @is_space(i8 %x) {
  switch i8 %x, label %no [i8 9, label %yes  i8 10, label %yes  i8 13, label %yes  i8 32, label %yes]
yes: ret i1 true
no: ret i1 false
}
