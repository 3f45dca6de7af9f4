; The bits of an `x86_fp80` constant, and of one that was just made from bits, can be read.

define i32 @main(i32 %one) {
  %negative = sub i32 0, %one
  %sign = sitofp i32 %negative to x86_fp80
  %minus_three = call x86_fp80 @llvm.copysign.f80(x86_fp80 0xK4000C000000000000000, x86_fp80 %sign)
  %bits = bitcast x86_fp80 %minus_three to i80
  %ok1 = icmp eq i80 %bits, u0xC000C000000000000000

  %plus = fneg x86_fp80 %sign
  %three = call x86_fp80 @llvm.copysign.f80(x86_fp80 %minus_three, x86_fp80 %plus)
  %ok2 = fcmp oeq x86_fp80 %three, 0xK4000C000000000000000

  %status2 = select i1 %ok2, i32 0, i32 2
  %status1 = select i1 %ok1, i32 %status2, i32 1
  ret i32 %status1
}
