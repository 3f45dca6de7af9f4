; `cmpxchg`: all 15 pairs of orderings, every width, strong and weak.
; snapshot: x86_64/x86-64-v2 aarch64 aarch64/armv8.3-a asm

define i1 @monotonic_monotonic_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b monotonic monotonic  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @monotonic_acquire_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b monotonic acquire  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @monotonic_seq_cst_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b monotonic seq_cst  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @acquire_monotonic_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b acquire monotonic  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @acquire_acquire_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b acquire acquire  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @acquire_seq_cst_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b acquire seq_cst  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @release_monotonic_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b release monotonic  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @release_acquire_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b release acquire  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @release_seq_cst_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b release seq_cst  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @acq_rel_monotonic_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b acq_rel monotonic  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @acq_rel_acquire_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b acq_rel acquire  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @acq_rel_seq_cst_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b acq_rel seq_cst  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @seq_cst_monotonic_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b seq_cst monotonic  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @seq_cst_acquire_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b seq_cst acquire  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @seq_cst_seq_cst_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b seq_cst seq_cst  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @seq_cst_seq_cst_i8(i8 %a, i8 %b, ptr %p) {
  %r = cmpxchg ptr %p, i8 %a, i8 %b seq_cst seq_cst  %ok = extractvalue {i8, i1} %r, 1  ret i1 %ok
}
define i1 @monotonic_monotonic_i8(i8 %a, i8 %b, ptr %p) {
  %r = cmpxchg ptr %p, i8 %a, i8 %b monotonic monotonic  %ok = extractvalue {i8, i1} %r, 1  ret i1 %ok
}
define i1 @weak_acquire_monotonic_i8(i8 %a, i8 %b, ptr %p) {
  %r = cmpxchg weak ptr %p, i8 %a, i8 %b acquire monotonic  %ok = extractvalue {i8, i1} %r, 1  ret i1 %ok
}
define i1 @seq_cst_seq_cst_i16(i16 %a, i16 %b, ptr %p) {
  %r = cmpxchg ptr %p, i16 %a, i16 %b seq_cst seq_cst  %ok = extractvalue {i16, i1} %r, 1  ret i1 %ok
}
define i1 @monotonic_monotonic_i16(i16 %a, i16 %b, ptr %p) {
  %r = cmpxchg ptr %p, i16 %a, i16 %b monotonic monotonic  %ok = extractvalue {i16, i1} %r, 1  ret i1 %ok
}
define i1 @weak_acquire_monotonic_i16(i16 %a, i16 %b, ptr %p) {
  %r = cmpxchg weak ptr %p, i16 %a, i16 %b acquire monotonic  %ok = extractvalue {i16, i1} %r, 1  ret i1 %ok
}
define i1 @weak_acquire_monotonic_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg weak ptr %p, i32 %a, i32 %b acquire monotonic  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
define i1 @seq_cst_seq_cst_i64(i64 %a, i64 %b, ptr %p) {
  %r = cmpxchg ptr %p, i64 %a, i64 %b seq_cst seq_cst  %ok = extractvalue {i64, i1} %r, 1  ret i1 %ok
}
define i1 @monotonic_monotonic_i64(i64 %a, i64 %b, ptr %p) {
  %r = cmpxchg ptr %p, i64 %a, i64 %b monotonic monotonic  %ok = extractvalue {i64, i1} %r, 1  ret i1 %ok
}
define i1 @weak_acquire_monotonic_i64(i64 %a, i64 %b, ptr %p) {
  %r = cmpxchg weak ptr %p, i64 %a, i64 %b acquire monotonic  %ok = extractvalue {i64, i1} %r, 1  ret i1 %ok
}
define i1 @seq_cst_seq_cst_i128(i128 %a, i128 %b, ptr %p) {
  %r = cmpxchg ptr %p, i128 %a, i128 %b seq_cst seq_cst  %ok = extractvalue {i128, i1} %r, 1  ret i1 %ok
}
define i1 @monotonic_monotonic_i128(i128 %a, i128 %b, ptr %p) {
  %r = cmpxchg ptr %p, i128 %a, i128 %b monotonic monotonic  %ok = extractvalue {i128, i1} %r, 1  ret i1 %ok
}
define i1 @weak_acquire_monotonic_i128(i128 %a, i128 %b, ptr %p) {
  %r = cmpxchg weak ptr %p, i128 %a, i128 %b acquire monotonic  %ok = extractvalue {i128, i1} %r, 1  ret i1 %ok
}
define i1 @seq_cst_seq_cst_singlethread_i32(i32 %a, i32 %b, ptr %p) {
  %r = cmpxchg ptr %p, i32 %a, i32 %b syncscope("singlethread") seq_cst seq_cst  %ok = extractvalue {i32, i1} %r, 1  ret i1 %ok
}
