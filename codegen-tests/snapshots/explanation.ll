; Each choice is explained, with what was nearly chosen.
; snapshot: x86_64 explain dot

define i32 @choices(ptr %p, i32 %a) {
  %shared = load i32, ptr %p
  %pinned = load volatile i32, ptr %p
  %mixed = xor i32 %a, %shared
  %masked = and i32 %mixed, %pinned
  %zeros = call i32 @llvm.ctlz(i32 %masked, i1 true)
  %is_few = icmp ult i32 %zeros, %shared
  %count = select i1 %is_few, i32 1, i32 0
  %low = trunc i32 %count to i24
  %half = lshr i24 %low, 1
  %result = zext i24 %half to i32
  ret i32 %result
}
