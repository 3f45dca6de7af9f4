; Addresses in the frame, of fixed and of dynamic allocations.

@three = internal global i64 3

define internal i64 @distance(ptr %from, ptr %to) noinline {
  %start = ptrtoint ptr %from to i64
  %end = ptrtoint ptr %to to i64
  %bytes = sub i64 %end, %start
  ret i64 %bytes
}

define internal i1 @element_of_a_slot() noinline {
  %array = alloca [8 x i64]
  %index = load volatile i64, ptr @three
  %element = getelementptr i64, ptr %array, i64 %index
  %bytes = call i64 @distance(ptr %array, ptr %element)
  %ok = icmp eq i64 %bytes, 24
  ret i1 %ok
}

define internal i1 @dynamic_allocations_do_not_overlap() noinline {
  %count = load volatile i64, ptr @three
  %first = alloca i64, i64 %count, align 32
  %second = alloca i64, i64 %count, align 32
  %bytes = call i64 @distance(ptr %second, ptr %first)
  %ok = icmp sge i64 %bytes, 32
  ret i1 %ok
}

define i32 @main() {
  %ok1 = call i1 @element_of_a_slot()
  %ok2 = call i1 @dynamic_allocations_do_not_overlap()
  %status2 = select i1 %ok2, i32 0, i32 2
  %status1 = select i1 %ok1, i32 %status2, i32 1
  ret i32 %status1
}
