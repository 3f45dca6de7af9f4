; `!nontemporal` gives a streaming access where type and alignment allow, and an ordinary one elsewhere.
; snapshot: x86_64 x86_64/x86-64-v3 aarch64 asm

define void @word(ptr %p, i64 %v) { store i64 %v, ptr %p, !nontemporal !0  ret void }
define void @byte(ptr %p, i8 %v) { store i8 %v, ptr %p, !nontemporal !0  ret void }
define void @vector(ptr %p, <4 x float> %v) { store <4 x float> %v, ptr %p, align 16, !nontemporal !0  ret void }
define void @unaligned(ptr %p, <4 x float> %v) { store <4 x float> %v, ptr %p, align 4, !nontemporal !0  ret void }
define <4 x i32> @load(ptr %p) { %v = load <4 x i32>, ptr %p, align 16, !nontemporal !0  ret <4 x i32> %v }
define void @published(ptr %p, i32 %v) { store i32 %v, ptr %p, !nontemporal !0  fence seq_cst  ret void }

!0 = !{i32 1}
