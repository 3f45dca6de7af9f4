; A locked update gives a condition on its result, and `rsp` can be read by name.

define i32 @main() {
  %count = alloca i64
  store i64 2, ptr %count
  %first = call i8 @llvm.x86.atomic.sub.cc.i64(ptr %count, i64 1, i32 4)
  %second = call i8 @llvm.x86.atomic.sub.cc.i64(ptr %count, i64 1, i32 5)
  %stack = call i64 @llvm.read_register.i64(metadata !0)
  %is_null = icmp eq i64 %stack, 0
  %either = or i8 %first, %second
  %failed = zext i8 %either to i32
  %status = select i1 %is_null, i32 2, i32 %failed
  ret i32 %status
}

!0 = !{!"rsp"}
