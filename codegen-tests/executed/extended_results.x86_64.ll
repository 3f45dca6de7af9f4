; `x86_fp80` is returned on the x87 stack, which stays balanced when a result is dropped.

define internal { x86_fp80, x86_fp80 } @pair(i32 %n) noinline {
  %first = sitofp i32 %n to x86_fp80
  %both = insertvalue { x86_fp80, x86_fp80 } { x86_fp80 poison, x86_fp80 0xK3FFFC000000000000000 }, x86_fp80 %first, 0
  ret { x86_fp80, x86_fp80 } %both
}

define internal i1 @results_keep_their_order() noinline {
  call { x86_fp80, x86_fp80 } @pair(i32 1)
  call { x86_fp80, x86_fp80 } @pair(i32 1)
  call { x86_fp80, x86_fp80 } @pair(i32 1)
  call { x86_fp80, x86_fp80 } @pair(i32 1)
  %both = call { x86_fp80, x86_fp80 } @pair(i32 6)
  %first = extractvalue { x86_fp80, x86_fp80 } %both, 0
  %second = extractvalue { x86_fp80, x86_fp80 } %both, 1
  %quotient = fdiv x86_fp80 %first, %second
  %whole = fptosi x86_fp80 %quotient to i32
  %ok = icmp eq i32 %whole, 4
  ret i1 %ok
}

define i32 @main() {
  %ok1 = call i1 @results_keep_their_order()
  %status1 = select i1 %ok1, i32 0, i32 1
  ret i32 %status1
}
