; A volatile access is never dropped, merged, narrowed or folded.
; snapshot: x86_64 aarch64 asm

define void @unused(ptr %p) { %v = load volatile i32, ptr %p  ret void }
define i32 @twice(ptr %p) { %a = load volatile i32, ptr %p  %b = load volatile i32, ptr %p  %s = add i32 %a, %b  ret i32 %s }
define i1 @not_narrowed(ptr %p) { %v = load volatile i32, ptr %p  %bit = and i32 %v, 1  %set = icmp ne i32 %bit, 0  ret i1 %set }
define void @not_in_place(ptr %p) { %v = load volatile i32, ptr %p  %n = add i32 %v, 1  store volatile i32 %n, ptr %p  ret void }
define void @not_paired(ptr %p, i64 %a) {
  %q = getelementptr i64, ptr %p, i64 1  store volatile i64 %a, ptr %p  store volatile i64 %a, ptr %q  ret void
}
