; Integer arithmetic takes the cheapest form that the target has.
; snapshot: x86_64 aarch64 asm

define i64 @scaled_sum(i64 %a, i64 %b) { %s = shl i64 %b, 3  %t = add i64 %a, %s  %u = add i64 %t, 12  ret i64 %u }
define i32 @times_ten(i32 %a) { %m = mul i32 %a, 10  ret i32 %m }
define i64 @product_and_sum(i64 %a, i64 %b, i64 %c) { %m = mul i64 %a, %b  %s = add i64 %m, %c  ret i64 %s }
define i32 @bit_field(i32 %a) { %s = lshr i32 %a, 5  %f = and i32 %s, 127  ret i32 %f }
define i32 @masked_count(i32 %a, i32 %n) { %m = and i32 %n, 31  %s = shl i32 %a, %m  ret i32 %s }
define i64 @rotation(i64 %a) { %r = call i64 @llvm.fshl(i64 %a, i64 %a, i64 13)  ret i64 %r }
define i64 @free_extension(i32 %a, i32 %b) { %x = xor i32 %a, %b  %w = zext i32 %x to i64  ret i64 %w }
