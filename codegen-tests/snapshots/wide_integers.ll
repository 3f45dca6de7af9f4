; Odd widths are promoted, and wide ones split.
; snapshot: x86_64 legal
; snapshot: x86_64 aarch64 asm

define i128 @sum(i128 %a, i128 %b) { %s = add i128 %a, %b  ret i128 %s }
define i128 @full_product(i64 %a, i64 %b) { %x = zext i64 %a to i128  %y = zext i64 %b to i128  %p = mul i128 %x, %y  ret i128 %p }
define void @odd(ptr %p) { %v = load i24, ptr %p  %h = lshr i24 %v, 1  store i24 %h, ptr %p  ret void }
