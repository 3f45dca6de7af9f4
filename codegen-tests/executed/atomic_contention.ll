; Two threads update the same counters, and no update is lost.

@halves = internal global [2 x i16] zeroinitializer
@real = internal global double 0.0
@wide = internal global i128 0, align 16
@lock = internal global i8 0
@guarded = internal global i32 0

declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)

define internal ptr @count(ptr %unused) {
entry:
  br label %round
round:
  %i = phi i32 [0, %entry], [%next, %locked]
  atomicrmw add ptr @halves, i16 1 monotonic
  atomicrmw sub ptr getelementptr (i16, ptr @halves, i64 1), i16 1 acq_rel
  atomicrmw fadd ptr @real, double 1.0 monotonic
  atomicrmw add ptr @wide, i128 u0x10000000000000001 seq_cst
  br label %wait
wait:
  %attempt = cmpxchg weak ptr @lock, i8 0, i8 1 acquire monotonic
  %is_taken = extractvalue { i8, i1 } %attempt, 1
  br i1 %is_taken, label %locked, label %wait
locked:
  %old = load i32, ptr @guarded
  %new = add i32 %old, 1
  store i32 %new, ptr @guarded
  store atomic i8 0, ptr @lock release, align 1
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 30000
  br i1 %again, label %round, label %done
done:
  ret ptr null
}

define i32 @main() {
  %slot = alloca i64
  call i32 @pthread_create(ptr %slot, ptr null, ptr @count, ptr null)
  call ptr @count(ptr null)
  %thread = load i64, ptr %slot
  call i32 @pthread_join(i64 %thread, ptr null)

  %halves = load i32, ptr @halves, align 2
  %ok1 = icmp eq i32 %halves, u0x15A0EA60 ; -60000 and 60000
  %real = load double, ptr @real
  %ok2 = fcmp oeq double %real, 60000.0
  %wide = load i128, ptr @wide
  %ok3 = icmp eq i128 %wide, u0xEA60000000000000EA60
  %guarded = load i32, ptr @guarded
  %ok4 = icmp eq i32 %guarded, 60000

  %status4 = select i1 %ok4, i32 0, i32 4
  %status3 = select i1 %ok3, i32 %status4, i32 3
  %status2 = select i1 %ok2, i32 %status3, i32 2
  %status1 = select i1 %ok1, i32 %status2, i32 1
  ret i32 %status1
}
