; Dumps decode a node's subclass data.
; snapshot: x86_64 dag

define i64 @accesses(ptr %p, ptr addrspace(257) %thread, i32 %v) {
  %plain = load i32, ptr %p, align 2
  %byte = load volatile i8, ptr %p
  %wide = sext i8 %byte to i64
  %fixed = load i64, ptr addrspace(257) %thread, !invariant.load !{}
  store i32 %plain, ptr %p, !nontemporal !{i32 1}
  store atomic volatile i32 %v, ptr %p syncscope("singlethread") release, align 4
  %pair = cmpxchg weak ptr %p, i32 %v, i32 0 acq_rel acquire
  fence seq_cst
  %sum = add nuw nsw i64 %wide, %fixed
  ret i64 %sum
}

; Equal nodes merge and keep the promises that both make. Volatile ones never merge.
define i32 @merging(ptr %p, i32 %a, i32 %b) {
  %x = add nuw nsw i32 %a, %b
  %y = add nsw i32 %a, %b
  %first = load volatile i32, ptr %p
  %second = load volatile i32, ptr %p
  %product = mul i32 %x, %y
  ret i32 %product
}
