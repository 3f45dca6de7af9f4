; Vectors are widened, split and promoted to fit the registers that the CPU has.
; snapshot: x86_64 x86_64/x86-64-v3 aarch64 asm

define <8 x i32> @split(<8 x i32> %a, <8 x i32> %b) { %s = add <8 x i32> %a, %b  ret <8 x i32> %s }
define <4 x i32> @widened(ptr %p) { %v = load <4 x i8>, ptr %p  %w = zext <4 x i8> %v to <4 x i32>  ret <4 x i32> %w }
define i16 @mask(<16 x i8> %a, <16 x i8> %b) { %c = icmp eq <16 x i8> %a, %b  %m = bitcast <16 x i1> %c to i16  ret i16 %m }
define i32 @reduction(<4 x i32> %a) { %s = call i32 @llvm.vector.reduce.add(<4 x i32> %a)  ret i32 %s }
define <4 x float> @fused(<4 x float> %a, <4 x float> %b, <4 x float> %c) {
  %r = call <4 x float> @llvm.fmuladd(<4 x float> %a, <4 x float> %b, <4 x float> %c)  ret <4 x float> %r
}
