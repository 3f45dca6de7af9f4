; A load folds into its one user unless a store or a call lies between.
; snapshot: x86_64 asm

define i32 @folded(ptr %p, i32 %a) { %v = load i32, ptr %p  %s = add i32 %v, %a  ret i32 %s }
define i32 @across_store(ptr %p, ptr %q, i32 %a) { %v = load i32, ptr %p  store i32 0, ptr %q  %s = xor i32 %a, %v  ret i32 %s }
define i32 @two_users(ptr %p, i32 %a) { %v = load i32, ptr %p  %s = xor i32 %a, %v  %t = mul i32 %s, %v  ret i32 %t }
define void @in_place(ptr %p, i32 %a) { %v = load i32, ptr %p  %s = sub i32 %v, %a  store i32 %s, ptr %p  ret void }
define <4 x i32> @unaligned(ptr %p, <4 x i32> %a) { %v = load <4 x i32>, ptr %p, align 4  %s = add <4 x i32> %a, %v  ret <4 x i32> %s }
