; Shapes whose constants or lanes must agree with each other.

@numbers = internal global [8 x i32] [i32 100, i32 45, i32 7, i32 4, i32 -1, i32 5, i32 6, i32 9]

define internal i1 @field_masked_then_shifted() noinline {
  %a = load volatile i32, ptr getelementptr (i32, ptr @numbers, i64 1), align 4
  %b = load volatile i32, ptr getelementptr (i32, ptr @numbers, i64 4), align 4
  %kept = and i32 %b, -3841
  %field = and i32 %a, 15
  %placed = shl i32 %field, 8
  %both = or i32 %kept, %placed
  %ok = icmp eq i32 %both, -513
  ret i1 %ok
}

define internal i1 @field_shifted_then_masked() noinline {
  %a = load volatile i32, ptr getelementptr (i32, ptr @numbers, i64 1), align 4
  %b = load volatile i32, ptr getelementptr (i32, ptr @numbers, i64 4), align 4
  %kept = and i32 %b, -3841
  %placed = shl i32 %a, 8
  %field = and i32 %placed, 3840
  %both = or i32 %kept, %field
  %ok = icmp eq i32 %both, -513
  ret i1 %ok
}

define internal i1 @two_integer_lanes() noinline {
  %a = load volatile <2 x i32>, ptr getelementptr (i32, ptr @numbers, i64 0), align 4
  %b = load volatile <2 x i32>, ptr getelementptr (i32, ptr @numbers, i64 2), align 4
  %q = udiv <2 x i32> %a, %b
  %r = add <2 x i32> %q, %b
  %bits = bitcast <2 x i32> %r to i64
  %ok = icmp eq i64 %bits, bitcast (<2 x i32> <i32 21, i32 15> to i64)
  ret i1 %ok
}

define internal i1 @two_float_lanes() noinline {
  %a = load volatile <2 x i32>, ptr getelementptr (i32, ptr @numbers, i64 0), align 4
  %x = sitofp <2 x i32> %a to <2 x float>
  %r = frem <2 x float> %x, splat (float 8.0)
  %s = fadd <2 x float> %r, %r
  %bits = bitcast <2 x float> %s to i64
  %ok = icmp eq i64 %bits, bitcast (<2 x float> <float 8.0, float 10.0> to i64)
  ret i1 %ok
}

define internal i1 @more_lanes_than_operands() noinline {
  %a = load volatile <4 x i32>, ptr getelementptr (i32, ptr @numbers, i64 0), align 4
  %r = shufflevector <4 x i32> %a, <4 x i32> poison, <8 x i32> <i32 3, i32 2, i32 1, i32 0, i32 0, i32 1, i32 2, i32 2>
  %bits = bitcast <8 x i32> %r to i256
  %ok = icmp eq i256 %bits, bitcast (<8 x i32> <i32 4, i32 7, i32 45, i32 100, i32 100, i32 45, i32 7, i32 7> to i256)
  ret i1 %ok
}

define internal i1 @doubled_lanes() noinline {
  %a = load volatile <16 x i8>, ptr getelementptr (i32, ptr @numbers, i64 2), align 4
  %r = shufflevector <16 x i8> %a, <16 x i8> poison, <16 x i32> <i32 0, i32 0, i32 1, i32 1, i32 2, i32 2, i32 3, i32 3, i32 4, i32 4, i32 5, i32 5, i32 6, i32 6, i32 7, i32 7>
  %bits = bitcast <16 x i8> %r to i128
  %ok = icmp eq i128 %bits, bitcast (<16 x i8> <i8 7, i8 7, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0, i8 4, i8 4, i8 0, i8 0, i8 0, i8 0, i8 0, i8 0> to i128)
  ret i1 %ok
}

define internal i1 @constant_truth_value() noinline {
entry:
  %a = load volatile i32, ptr getelementptr (i32, ptr @numbers, i64 0), align 4
  %is_small = icmp ult i32 %a, 50
  br i1 %is_small, label %small, label %done
small:
  br label %done
done:
  %ok = phi i1 [true, %entry], [false, %small]
  ret i1 %ok
}

define i32 @main() {
  %ok1 = call i1 @field_masked_then_shifted()
  %ok2 = call i1 @field_shifted_then_masked()
  %ok3 = call i1 @two_integer_lanes()
  %ok4 = call i1 @two_float_lanes()
  %ok5 = call i1 @more_lanes_than_operands()
  %ok6 = call i1 @doubled_lanes()
  %ok7 = call i1 @constant_truth_value()
  %status7 = select i1 %ok7, i32 0, i32 7
  %status6 = select i1 %ok6, i32 %status7, i32 6
  %status5 = select i1 %ok5, i32 %status6, i32 5
  %status4 = select i1 %ok4, i32 %status5, i32 4
  %status3 = select i1 %ok3, i32 %status4, i32 3
  %status2 = select i1 %ok2, i32 %status3, i32 2
  %status1 = select i1 %ok1, i32 %status2, i32 1
  ret i32 %status1
}
