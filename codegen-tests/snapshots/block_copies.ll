; Short copies and fills are a few wide accesses, of which the last may overlap.
; snapshot: x86_64 aarch64 asm

define void @short(ptr %to, ptr %from) { call void @llvm.memcpy(ptr %to, ptr %from, i64 23, i1 false)  ret void }
define void @exactly_once(ptr %to, ptr %from) { call void @llvm.memcpy(ptr %to, ptr %from, i64 7, i1 true)  ret void }
define void @cleared(ptr %to) { call void @llvm.memset(ptr %to, i8 0, i64 32, i1 false)  ret void }
define void @long(ptr %to, ptr %from) { call void @llvm.memmove(ptr %to, ptr %from, i64 4096, i1 false)  ret void }
