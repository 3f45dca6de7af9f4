; Interleaved accesses take lanes apart and put them back, and barriers run.

@numbers = internal global [16 x i32] [i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15]
@room = internal global [16 x i32] zeroinitializer

declare i32 @memcmp(ptr, ptr, i64)

define internal i1 @interleaving_by_2() noinline {
  %all = call {<4 x i32>, <4 x i32>} @llvm.aarch64.neon.ld2.v4i32.p0(ptr @numbers)
  %v0 = extractvalue {<4 x i32>, <4 x i32>} %all, 0
  %v1 = extractvalue {<4 x i32>, <4 x i32>} %all, 1
  call void @llvm.aarch64.neon.st2.v4i32.p0(<4 x i32> %v0, <4 x i32> %v1, ptr @room)
  %difference = call i32 @memcmp(ptr @numbers, ptr @room, i64 32)
  %is_restored = icmp eq i32 %difference, 0
  %bits = bitcast <4 x i32> %v1 to i128
  %is_taken_apart = icmp eq i128 %bits, bitcast (<4 x i32> <i32 1, i32 3, i32 5, i32 7> to i128)
  %ok = and i1 %is_restored, %is_taken_apart
  ret i1 %ok
}

define internal i1 @interleaving_by_3() noinline {
  %all = call {<4 x i32>, <4 x i32>, <4 x i32>} @llvm.aarch64.neon.ld3.v4i32.p0(ptr @numbers)
  %v0 = extractvalue {<4 x i32>, <4 x i32>, <4 x i32>} %all, 0
  %v1 = extractvalue {<4 x i32>, <4 x i32>, <4 x i32>} %all, 1
  %v2 = extractvalue {<4 x i32>, <4 x i32>, <4 x i32>} %all, 2
  call void @llvm.aarch64.neon.st3.v4i32.p0(<4 x i32> %v0, <4 x i32> %v1, <4 x i32> %v2, ptr @room)
  %difference = call i32 @memcmp(ptr @numbers, ptr @room, i64 48)
  %is_restored = icmp eq i32 %difference, 0
  %bits = bitcast <4 x i32> %v2 to i128
  %is_taken_apart = icmp eq i128 %bits, bitcast (<4 x i32> <i32 2, i32 5, i32 8, i32 11> to i128)
  %ok = and i1 %is_restored, %is_taken_apart
  ret i1 %ok
}

define internal i1 @interleaving_by_4() noinline {
  %all = call {<4 x i32>, <4 x i32>, <4 x i32>, <4 x i32>} @llvm.aarch64.neon.ld4.v4i32.p0(ptr @numbers)
  %v0 = extractvalue {<4 x i32>, <4 x i32>, <4 x i32>, <4 x i32>} %all, 0
  %v1 = extractvalue {<4 x i32>, <4 x i32>, <4 x i32>, <4 x i32>} %all, 1
  %v2 = extractvalue {<4 x i32>, <4 x i32>, <4 x i32>, <4 x i32>} %all, 2
  %v3 = extractvalue {<4 x i32>, <4 x i32>, <4 x i32>, <4 x i32>} %all, 3
  call void @llvm.aarch64.neon.st4.v4i32.p0(<4 x i32> %v0, <4 x i32> %v1, <4 x i32> %v2, <4 x i32> %v3, ptr @room)
  %difference = call i32 @memcmp(ptr @numbers, ptr @room, i64 64)
  %is_restored = icmp eq i32 %difference, 0
  %bits = bitcast <4 x i32> %v3 to i128
  %is_taken_apart = icmp eq i128 %bits, bitcast (<4 x i32> <i32 3, i32 7, i32 11, i32 15> to i128)
  %ok = and i1 %is_restored, %is_taken_apart
  ret i1 %ok
}

define internal i1 @barriers_keep_values() noinline {
  store volatile i32 7, ptr @room
  call void @llvm.aarch64.dmb(i32 11)
  call void @llvm.aarch64.dsb(i32 15)
  call void @llvm.aarch64.isb(i32 15)
  call void @llvm.aarch64.hint(i32 1)
  %read = load i32, ptr @room
  %ok = icmp eq i32 %read, 7
  ret i1 %ok
}

define i32 @main() {
  %ok1 = call i1 @interleaving_by_2()
  %ok2 = call i1 @interleaving_by_3()
  %ok3 = call i1 @interleaving_by_4()
  %ok4 = call i1 @barriers_keep_values()
  %status4 = select i1 %ok4, i32 0, i32 4
  %status3 = select i1 %ok3, i32 %status4, i32 3
  %status2 = select i1 %ok2, i32 %status3, i32 2
  %status1 = select i1 %ok1, i32 %status2, i32 1
  ret i32 %status1
}
