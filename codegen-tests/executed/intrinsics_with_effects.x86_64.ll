; Masked and unaligned accesses, fences, and the registers of the processor.

@numbers = internal global [16 x i32] [i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15]
@room = internal global [16 x i32] zeroinitializer

define internal i1 @masked_load() noinline "target-features"="+avx2,+xsave" {
  %v = call <4 x i32> @llvm.x86.avx2.maskload.d(ptr getelementptr (i32, ptr @numbers, i64 4), <4 x i32> <i32 -1, i32 0, i32 0, i32 -1>)
  %bits = bitcast <4 x i32> %v to i128
  %ok = icmp eq i128 %bits, bitcast (<4 x i32> <i32 4, i32 0, i32 0, i32 7> to i128)
  ret i1 %ok
}

define internal i1 @masked_store() noinline "target-features"="+avx2,+xsave" {
  call void @llvm.x86.avx2.maskstore.d(ptr @room, <4 x i32> <i32 -1, i32 0, i32 0, i32 -1>, <4 x i32> <i32 1, i32 2, i32 3, i32 4>)
  %v = load <4 x i32>, ptr @room, align 4
  %bits = bitcast <4 x i32> %v to i128
  %ok = icmp eq i128 %bits, bitcast (<4 x i32> <i32 1, i32 0, i32 0, i32 4> to i128)
  ret i1 %ok
}

define internal i1 @unaligned_loads() noinline "target-features"="+avx2,+xsave" {
  %narrow = call <16 x i8> @llvm.x86.sse3.ldu.dq(ptr getelementptr (i8, ptr @numbers, i64 3))
  %wide = call <32 x i8> @llvm.x86.avx.ldu.dq.256(ptr getelementptr (i8, ptr @numbers, i64 3))
  %one = extractelement <16 x i8> %narrow, i32 1
  %eight = extractelement <32 x i8> %wide, i32 29
  %sum = add i8 %one, %eight
  %ok = icmp eq i8 %sum, 9
  ret i1 %ok
}

define internal i1 @fences_keep_values() noinline "target-features"="+avx2,+xsave" {
  store i32 7, ptr @room, !nontemporal !{i32 1}
  call void @llvm.x86.sse.sfence()
  call void @llvm.x86.sse2.clflush(ptr @room)
  call void @llvm.x86.sse2.pause()
  fence acquire
  %read = load i32, ptr @room
  %ok = icmp eq i32 %read, 7
  ret i1 %ok
}

define internal i1 @exceptions_are_masked() noinline "target-features"="+avx2,+xsave" {
  call void @llvm.x86.sse.stmxcsr(ptr @room)
  %status = load i32, ptr @room
  %masks = and i32 %status, 8064
  %ok = icmp eq i32 %masks, 8064
  ret i1 %ok
}

define internal i1 @time_passes() noinline "target-features"="+avx2,+xsave" {
  %before = call i64 @llvm.x86.rdtsc()
  call void @llvm.x86.sse2.lfence()
  %after = call i64 @llvm.x86.rdtsc()
  %ok = icmp ugt i64 %after, %before
  ret i1 %ok
}

define internal i1 @vector_state_is_on() noinline "target-features"="+avx2,+xsave" {
  %state = call i64 @llvm.x86.xgetbv(i32 0)
  %low = and i64 %state, 7
  %ok = icmp eq i64 %low, 7
  ret i1 %ok
}

define i32 @main() {
  %ok1 = call i1 @masked_load()
  %ok2 = call i1 @masked_store()
  %ok3 = call i1 @unaligned_loads()
  %ok4 = call i1 @fences_keep_values()
  %ok5 = call i1 @exceptions_are_masked()
  %ok6 = call i1 @time_passes()
  %ok7 = call i1 @vector_state_is_on()
  %status7 = select i1 %ok7, i32 0, i32 7
  %status6 = select i1 %ok6, i32 %status7, i32 6
  %status5 = select i1 %ok5, i32 %status6, i32 5
  %status4 = select i1 %ok4, i32 %status5, i32 4
  %status3 = select i1 %ok3, i32 %status4, i32 3
  %status2 = select i1 %ok2, i32 %status3, i32 2
  %status1 = select i1 %ok1, i32 %status2, i32 1
  ret i32 %status1
}
