; Address arithmetic folds into accesses, from other blocks too.
; snapshot: x86_64 aarch64 asm

@table = internal global [16 x i32] zeroinitializer
@foreign = external global i32

define i32 @field(ptr %p) { %q = getelementptr i8, ptr %p, i64 24  %v = load i32, ptr %q  ret i32 %v }
define i32 @element(ptr %p, i64 %i) { %q = getelementptr i32, ptr %p, i64 %i  %v = load i32, ptr %q  ret i32 %v }
define i64 @narrow_index(ptr %p, i32 %i) { %q = getelementptr i64, ptr %p, i32 %i  %v = load i64, ptr %q  ret i64 %v }
define i32 @near_symbol() { %v = load i32, ptr getelementptr (i8, ptr @table, i64 8)  ret i32 %v }
define i32 @far_symbol() { %v = load i32, ptr @foreign  ret i32 %v }
define i64 @extended(ptr %p) { %v = load i16, ptr %p  %w = sext i16 %v to i64  ret i64 %w }
define void @other_block(ptr %p, i1 %c) {
  %q = getelementptr i8, ptr %p, i64 40
  br i1 %c, label %yes, label %no
yes:
  store i32 7, ptr %q
  br label %no
no:
  ret void
}
