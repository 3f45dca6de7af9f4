; Atomic loads, stores and fences, at every width, ordering and scope.
; snapshot: x86_64/x86-64-v2 aarch64 aarch64/armv8.3-a asm

define i8 @load_unordered_i8(ptr %p) { %v = load atomic i8, ptr %p unordered, align 1  ret i8 %v }
define i16 @load_unordered_i16(ptr %p) { %v = load atomic i16, ptr %p unordered, align 2  ret i16 %v }
define i32 @load_unordered_i32(ptr %p) { %v = load atomic i32, ptr %p unordered, align 4  ret i32 %v }
define i64 @load_unordered_i64(ptr %p) { %v = load atomic i64, ptr %p unordered, align 8  ret i64 %v }
define i128 @load_unordered_i128(ptr %p) { %v = load atomic i128, ptr %p unordered, align 16  ret i128 %v }
define i8 @load_monotonic_i8(ptr %p) { %v = load atomic i8, ptr %p monotonic, align 1  ret i8 %v }
define i16 @load_monotonic_i16(ptr %p) { %v = load atomic i16, ptr %p monotonic, align 2  ret i16 %v }
define i32 @load_monotonic_i32(ptr %p) { %v = load atomic i32, ptr %p monotonic, align 4  ret i32 %v }
define i64 @load_monotonic_i64(ptr %p) { %v = load atomic i64, ptr %p monotonic, align 8  ret i64 %v }
define i128 @load_monotonic_i128(ptr %p) { %v = load atomic i128, ptr %p monotonic, align 16  ret i128 %v }
define i8 @load_acquire_i8(ptr %p) { %v = load atomic i8, ptr %p acquire, align 1  ret i8 %v }
define i16 @load_acquire_i16(ptr %p) { %v = load atomic i16, ptr %p acquire, align 2  ret i16 %v }
define i32 @load_acquire_i32(ptr %p) { %v = load atomic i32, ptr %p acquire, align 4  ret i32 %v }
define i64 @load_acquire_i64(ptr %p) { %v = load atomic i64, ptr %p acquire, align 8  ret i64 %v }
define i128 @load_acquire_i128(ptr %p) { %v = load atomic i128, ptr %p acquire, align 16  ret i128 %v }
define i8 @load_seq_cst_i8(ptr %p) { %v = load atomic i8, ptr %p seq_cst, align 1  ret i8 %v }
define i16 @load_seq_cst_i16(ptr %p) { %v = load atomic i16, ptr %p seq_cst, align 2  ret i16 %v }
define i32 @load_seq_cst_i32(ptr %p) { %v = load atomic i32, ptr %p seq_cst, align 4  ret i32 %v }
define i64 @load_seq_cst_i64(ptr %p) { %v = load atomic i64, ptr %p seq_cst, align 8  ret i64 %v }
define i128 @load_seq_cst_i128(ptr %p) { %v = load atomic i128, ptr %p seq_cst, align 16  ret i128 %v }
define void @store_unordered_i8(i8 %v, ptr %p) { store atomic i8 %v, ptr %p unordered, align 1  ret void }
define void @store_unordered_i16(i16 %v, ptr %p) { store atomic i16 %v, ptr %p unordered, align 2  ret void }
define void @store_unordered_i32(i32 %v, ptr %p) { store atomic i32 %v, ptr %p unordered, align 4  ret void }
define void @store_unordered_i64(i64 %v, ptr %p) { store atomic i64 %v, ptr %p unordered, align 8  ret void }
define void @store_unordered_i128(i128 %v, ptr %p) { store atomic i128 %v, ptr %p unordered, align 16  ret void }
define void @store_monotonic_i8(i8 %v, ptr %p) { store atomic i8 %v, ptr %p monotonic, align 1  ret void }
define void @store_monotonic_i16(i16 %v, ptr %p) { store atomic i16 %v, ptr %p monotonic, align 2  ret void }
define void @store_monotonic_i32(i32 %v, ptr %p) { store atomic i32 %v, ptr %p monotonic, align 4  ret void }
define void @store_monotonic_i64(i64 %v, ptr %p) { store atomic i64 %v, ptr %p monotonic, align 8  ret void }
define void @store_monotonic_i128(i128 %v, ptr %p) { store atomic i128 %v, ptr %p monotonic, align 16  ret void }
define void @store_release_i8(i8 %v, ptr %p) { store atomic i8 %v, ptr %p release, align 1  ret void }
define void @store_release_i16(i16 %v, ptr %p) { store atomic i16 %v, ptr %p release, align 2  ret void }
define void @store_release_i32(i32 %v, ptr %p) { store atomic i32 %v, ptr %p release, align 4  ret void }
define void @store_release_i64(i64 %v, ptr %p) { store atomic i64 %v, ptr %p release, align 8  ret void }
define void @store_release_i128(i128 %v, ptr %p) { store atomic i128 %v, ptr %p release, align 16  ret void }
define void @store_seq_cst_i8(i8 %v, ptr %p) { store atomic i8 %v, ptr %p seq_cst, align 1  ret void }
define void @store_seq_cst_i16(i16 %v, ptr %p) { store atomic i16 %v, ptr %p seq_cst, align 2  ret void }
define void @store_seq_cst_i32(i32 %v, ptr %p) { store atomic i32 %v, ptr %p seq_cst, align 4  ret void }
define void @store_seq_cst_i64(i64 %v, ptr %p) { store atomic i64 %v, ptr %p seq_cst, align 8  ret void }
define void @store_seq_cst_i128(i128 %v, ptr %p) { store atomic i128 %v, ptr %p seq_cst, align 16  ret void }
define void @fence_acquire() { fence acquire  ret void }
define void @fence_release() { fence release  ret void }
define void @fence_acq_rel() { fence acq_rel  ret void }
define void @fence_seq_cst() { fence seq_cst  ret void }
define i8 @load_unordered_singlethread_i8(ptr %p) { %v = load atomic i8, ptr %p syncscope("singlethread") unordered, align 1  ret i8 %v }
define i16 @load_unordered_singlethread_i16(ptr %p) { %v = load atomic i16, ptr %p syncscope("singlethread") unordered, align 2  ret i16 %v }
define i32 @load_unordered_singlethread_i32(ptr %p) { %v = load atomic i32, ptr %p syncscope("singlethread") unordered, align 4  ret i32 %v }
define i64 @load_unordered_singlethread_i64(ptr %p) { %v = load atomic i64, ptr %p syncscope("singlethread") unordered, align 8  ret i64 %v }
define i128 @load_unordered_singlethread_i128(ptr %p) { %v = load atomic i128, ptr %p syncscope("singlethread") unordered, align 16  ret i128 %v }
define i8 @load_monotonic_singlethread_i8(ptr %p) { %v = load atomic i8, ptr %p syncscope("singlethread") monotonic, align 1  ret i8 %v }
define i16 @load_monotonic_singlethread_i16(ptr %p) { %v = load atomic i16, ptr %p syncscope("singlethread") monotonic, align 2  ret i16 %v }
define i32 @load_monotonic_singlethread_i32(ptr %p) { %v = load atomic i32, ptr %p syncscope("singlethread") monotonic, align 4  ret i32 %v }
define i64 @load_monotonic_singlethread_i64(ptr %p) { %v = load atomic i64, ptr %p syncscope("singlethread") monotonic, align 8  ret i64 %v }
define i128 @load_monotonic_singlethread_i128(ptr %p) { %v = load atomic i128, ptr %p syncscope("singlethread") monotonic, align 16  ret i128 %v }
define i8 @load_acquire_singlethread_i8(ptr %p) { %v = load atomic i8, ptr %p syncscope("singlethread") acquire, align 1  ret i8 %v }
define i16 @load_acquire_singlethread_i16(ptr %p) { %v = load atomic i16, ptr %p syncscope("singlethread") acquire, align 2  ret i16 %v }
define i32 @load_acquire_singlethread_i32(ptr %p) { %v = load atomic i32, ptr %p syncscope("singlethread") acquire, align 4  ret i32 %v }
define i64 @load_acquire_singlethread_i64(ptr %p) { %v = load atomic i64, ptr %p syncscope("singlethread") acquire, align 8  ret i64 %v }
define i128 @load_acquire_singlethread_i128(ptr %p) { %v = load atomic i128, ptr %p syncscope("singlethread") acquire, align 16  ret i128 %v }
define i8 @load_seq_cst_singlethread_i8(ptr %p) { %v = load atomic i8, ptr %p syncscope("singlethread") seq_cst, align 1  ret i8 %v }
define i16 @load_seq_cst_singlethread_i16(ptr %p) { %v = load atomic i16, ptr %p syncscope("singlethread") seq_cst, align 2  ret i16 %v }
define i32 @load_seq_cst_singlethread_i32(ptr %p) { %v = load atomic i32, ptr %p syncscope("singlethread") seq_cst, align 4  ret i32 %v }
define i64 @load_seq_cst_singlethread_i64(ptr %p) { %v = load atomic i64, ptr %p syncscope("singlethread") seq_cst, align 8  ret i64 %v }
define i128 @load_seq_cst_singlethread_i128(ptr %p) { %v = load atomic i128, ptr %p syncscope("singlethread") seq_cst, align 16  ret i128 %v }
define void @store_unordered_singlethread_i8(i8 %v, ptr %p) { store atomic i8 %v, ptr %p syncscope("singlethread") unordered, align 1  ret void }
define void @store_unordered_singlethread_i16(i16 %v, ptr %p) { store atomic i16 %v, ptr %p syncscope("singlethread") unordered, align 2  ret void }
define void @store_unordered_singlethread_i32(i32 %v, ptr %p) { store atomic i32 %v, ptr %p syncscope("singlethread") unordered, align 4  ret void }
define void @store_unordered_singlethread_i64(i64 %v, ptr %p) { store atomic i64 %v, ptr %p syncscope("singlethread") unordered, align 8  ret void }
define void @store_unordered_singlethread_i128(i128 %v, ptr %p) { store atomic i128 %v, ptr %p syncscope("singlethread") unordered, align 16  ret void }
define void @store_monotonic_singlethread_i8(i8 %v, ptr %p) { store atomic i8 %v, ptr %p syncscope("singlethread") monotonic, align 1  ret void }
define void @store_monotonic_singlethread_i16(i16 %v, ptr %p) { store atomic i16 %v, ptr %p syncscope("singlethread") monotonic, align 2  ret void }
define void @store_monotonic_singlethread_i32(i32 %v, ptr %p) { store atomic i32 %v, ptr %p syncscope("singlethread") monotonic, align 4  ret void }
define void @store_monotonic_singlethread_i64(i64 %v, ptr %p) { store atomic i64 %v, ptr %p syncscope("singlethread") monotonic, align 8  ret void }
define void @store_monotonic_singlethread_i128(i128 %v, ptr %p) { store atomic i128 %v, ptr %p syncscope("singlethread") monotonic, align 16  ret void }
define void @store_release_singlethread_i8(i8 %v, ptr %p) { store atomic i8 %v, ptr %p syncscope("singlethread") release, align 1  ret void }
define void @store_release_singlethread_i16(i16 %v, ptr %p) { store atomic i16 %v, ptr %p syncscope("singlethread") release, align 2  ret void }
define void @store_release_singlethread_i32(i32 %v, ptr %p) { store atomic i32 %v, ptr %p syncscope("singlethread") release, align 4  ret void }
define void @store_release_singlethread_i64(i64 %v, ptr %p) { store atomic i64 %v, ptr %p syncscope("singlethread") release, align 8  ret void }
define void @store_release_singlethread_i128(i128 %v, ptr %p) { store atomic i128 %v, ptr %p syncscope("singlethread") release, align 16  ret void }
define void @store_seq_cst_singlethread_i8(i8 %v, ptr %p) { store atomic i8 %v, ptr %p syncscope("singlethread") seq_cst, align 1  ret void }
define void @store_seq_cst_singlethread_i16(i16 %v, ptr %p) { store atomic i16 %v, ptr %p syncscope("singlethread") seq_cst, align 2  ret void }
define void @store_seq_cst_singlethread_i32(i32 %v, ptr %p) { store atomic i32 %v, ptr %p syncscope("singlethread") seq_cst, align 4  ret void }
define void @store_seq_cst_singlethread_i64(i64 %v, ptr %p) { store atomic i64 %v, ptr %p syncscope("singlethread") seq_cst, align 8  ret void }
define void @store_seq_cst_singlethread_i128(i128 %v, ptr %p) { store atomic i128 %v, ptr %p syncscope("singlethread") seq_cst, align 16  ret void }
define void @fence_acquire_singlethread() { fence syncscope("singlethread") acquire  ret void }
define void @fence_release_singlethread() { fence syncscope("singlethread") release  ret void }
define void @fence_acq_rel_singlethread() { fence syncscope("singlethread") acq_rel  ret void }
define void @fence_seq_cst_singlethread() { fence syncscope("singlethread") seq_cst  ret void }
