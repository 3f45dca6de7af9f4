; A `musttail` call from a variadic function passes on its unnamed arguments, in registers and on the stack.

@format = private constant [32 x i8] c"%d %d %d %d %d %d %d %.1f %.1f\0A\00"
@expected = private constant [23 x i8] c"1 2 3 4 5 6 7 0.5 1.5\0A\00"

declare i32 @sprintf(ptr, ptr, ...)
declare i32 @strcmp(ptr, ptr)

define i32 @thunk(ptr %buffer, ptr %format, ...) noinline {
  call i32 (ptr, ptr, ...) @sprintf(ptr %buffer, ptr @format, i32 9, i32 9, i32 9, i32 9, i32 9, i32 9, i32 9, double 9.0, double 9.0)
  %length = musttail call i32 (ptr, ptr, ...) @sprintf(ptr %buffer, ptr %format, ...)
  ret i32 %length
}

define i32 @main() {
  %buffer = alloca [64 x i8]
  call i32 (ptr, ptr, ...) @thunk(ptr %buffer, ptr @format, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, double 0.5, double 1.5)
  %order = call i32 @strcmp(ptr %buffer, ptr @expected)
  %differs = icmp ne i32 %order, 0
  %status = zext i1 %differs to i32
  ret i32 %status
}
