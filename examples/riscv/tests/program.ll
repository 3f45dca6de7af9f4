; `main` gives 0 if all of its checks hold.

define internal i32 @greatest_divisor(i32 %a, i32 %b) {
  %is_done = icmp eq i32 %b, 0
  br i1 %is_done, label %done, label %more
done:
  ret i32 %a
more:
  %rest = urem i32 %a, %b
  %result = tail call i32 @greatest_divisor(i32 %b, i32 %rest)
  ret i32 %result
}

define internal i64 @high_product(i128 %a, i128 %b) {
  %product = mul i128 %a, %b
  %high = lshr i128 %product, 64
  %word = trunc i128 %high to i64
  ret i64 %word
}

define internal i8 @days(i16 %month) {
  switch i16 %month, label %long [i16 2, label %short  i16 4, label %even  i16 6, label %even  i16 7, label %none  i16 9, label %even]
short:
  ret i8 28
even:
  ret i8 30
none:
  ret i8 0
long:
  ret i8 31
}

define i32 @main() {
  %buffer = alloca [5000 x i8]
  %last = getelementptr i8, ptr %buffer, i64 4999
  %divisor = call i32 @greatest_divisor(i32 1071, i32 462)
  %high = call i64 @high_product(i128 55340232221128654849, i128 -9223372036854775808)
  %days = call i8 @days(i16 6)
  %negated = sub i8 0, %days
  store volatile i8 %negated, ptr %last
  %read = load volatile i8, ptr %last
  %wide = sext i8 %read to i32
  %ones = call i32 @llvm.ctpop(i32 %wide)
  %ok1 = icmp eq i32 %divisor, 21
  %ok2 = icmp eq i64 %high, 9223372036854775807
  %ok3 = icmp eq i32 %ones, 28
  %status3 = select i1 %ok3, i32 0, i32 3
  %status2 = select i1 %ok2, i32 %status3, i32 2
  %status1 = select i1 %ok1, i32 %status2, i32 1
  ret i32 %status1
}
