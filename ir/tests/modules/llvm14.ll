; What only older IR has: typed pointers, more constant expressions, and debug intrinsics.
%node = type { %node*, i32 (i8*, ...)* }

@head = global %node* bitcast (i8** @bytes to %node*)
@bytes = global i8* getelementptr inbounds ([2 x i8], [2 x i8]* @text, i64 0, i64 1)
@text = constant [2 x i8] c"a\00"
@folded = global i64 select (i1 icmp ult (i32 1, i32 2), i64 zext (i8 mul (i8 -1, i8 2) to i64), i64 0)

define void ()* @walk(%node* nocapture readonly %n, i8 addrspace(1)* %far) argmemonly {
  call void @llvm.dbg.value(metadata %node* %n, metadata !0, metadata !DIExpression()), !dbg !1
  %raw = bitcast %node* %n to i8*
  call void bitcast (void (i8*)* @take to void (%node*)*)(%node* %n)
  call void @llvm.lifetime.end.p0i8(i64 16, i8* %raw)
  ret void ()* null
}

declare void @take(i8*)
declare void @llvm.dbg.value(metadata, metadata, metadata)
declare void @llvm.lifetime.end.p0i8(i64 immarg, i8* nocapture)

!0 = !DILocalVariable(name: "n", scope: !2)
!1 = !DILocation(line: 1, scope: !2)
!2 = distinct !DISubprogram(name: "walk")
