; Each thread has its own variables, in every model.

@general = thread_local global i64 1
@initial = thread_local(initialexec) global i64 20
@local = internal thread_local(localexec) global [2 x i64] [i64 0, i64 300]

declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)

; Gives the sum of the three, and doubles each.
define internal ptr @double(ptr %unused) {
  %second = getelementptr i64, ptr @local, i64 1
  %a = load i64, ptr @general
  %b = load i64, ptr @initial
  %c = load i64, ptr %second
  %a2 = shl i64 %a, 1
  %b2 = shl i64 %b, 1
  %c2 = shl i64 %c, 1
  store i64 %a2, ptr @general
  store i64 %b2, ptr @initial
  store i64 %c2, ptr %second
  %ab = add i64 %a, %b
  %sum = add i64 %ab, %c
  %result = inttoptr i64 %sum to ptr
  ret ptr %result
}

define i32 @main() {
  %thread = alloca i64
  %answer = alloca ptr
  %first = call ptr @double(ptr null)
  call i32 @pthread_create(ptr %thread, ptr null, ptr @double, ptr null)
  %id = load i64, ptr %thread
  call i32 @pthread_join(i64 %id, ptr %answer)
  %other = load ptr, ptr %answer
  %again = call ptr @double(ptr null)
  %base = call ptr @llvm.thread.pointer()
  %from = ptrtoint ptr %base to i64
  %variable = ptrtoint ptr @local to i64
  %offset = sub i64 %variable, %from
  %distance = call i64 @llvm.abs(i64 %offset, i1 false)
  %ok1 = icmp eq ptr %first, inttoptr (i64 321 to ptr)
  %ok2 = icmp eq ptr %other, inttoptr (i64 321 to ptr)
  %ok3 = icmp eq ptr %again, inttoptr (i64 642 to ptr)
  %ok4 = icmp ult i64 %distance, 4096
  %status4 = select i1 %ok4, i32 0, i32 4
  %status3 = select i1 %ok3, i32 %status4, i32 3
  %status2 = select i1 %ok2, i32 %status3, i32 2
  %status1 = select i1 %ok1, i32 %status2, i32 1
  ret i32 %status1
}
