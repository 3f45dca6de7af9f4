; Vectors whose lanes are wider than the runtime library's integers are divided and converted a lane at a time.

define <2 x i256> @quotient(<2 x i256> %a, <2 x i256> %b) noinline {
  %sum = add <2 x i256> %a, %b
  %quotient = sdiv <2 x i256> %a, %b
  %result = add <2 x i256> %quotient, %sum
  ret <2 x i256> %result
}

define <2 x i256> @through_floats(<2 x i256> %a) noinline {
  %floats = sitofp <2 x i256> %a to <2 x double>
  %result = fptosi <2 x double> %floats to <2 x i256>
  ret <2 x i256> %result
}

define i32 @main() {
  %result = call <2 x i256> @quotient(<2 x i256> <i256 -91, i256 u0x300000000000000000000000000000000000>, <2 x i256> <i256 7, i256 u0x100000000000000000000000000000000000>)
  %rounded = call <2 x i256> @through_floats(<2 x i256> %result)
  %exact = icmp ne <2 x i256> %result, <i256 -97, i256 u0x400000000000000000000000000000000003>
  %near = icmp ne <2 x i256> %rounded, <i256 -97, i256 u0x400000000000000000000000000000000000>
  %failed = shufflevector <2 x i1> %exact, <2 x i1> %near, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %bits = bitcast <4 x i1> %failed to i4
  %status = zext i4 %bits to i32
  ret i32 %status
}
