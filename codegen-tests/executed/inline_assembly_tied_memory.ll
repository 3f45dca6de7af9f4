; An output that may be in memory still receives the input that is tied to it. This is C's "+g" on a variable.

define i32 @main(i32 %one) {
  %slot = alloca i32
  store i32 7, ptr %slot
  call void asm sideeffect "", "=*imr,0"(ptr elementtype(i32) %slot, i32 %one)
  %value = load i32, ptr %slot
  %wrong = icmp ne i32 %value, 1
  %status = zext i1 %wrong to i32
  ret i32 %status
}
