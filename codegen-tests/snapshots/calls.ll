; Arguments, results and tail calls, as each target's convention has them.
; snapshot: x86_64 aarch64 asm

declare i32 @printf(ptr, ...)
declare void @takes_copy(ptr byval({i64, i64, i64}))
declare void @takes_byte(i8 signext)
declare i64 @takes_pair(i64, i128)

define void @variadic(ptr %format, double %x) { call i32 (ptr, ...) @printf(ptr %format, i32 1, double %x)  ret void }
define void @copied(ptr %p) { call void @takes_copy(ptr byval({i64, i64, i64}) %p)  ret void }
define void @extended(i8 %x) { tail call void @takes_byte(i8 signext %x)  ret void }
define i64 @pair(i128 %x) { %r = tail call i64 @takes_pair(i64 0, i128 %x)  ret i64 %r }
define void @in_memory(ptr sret(i64) %result) { store i64 1, ptr %result  ret void }
