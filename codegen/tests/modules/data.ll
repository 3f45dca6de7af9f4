; Every sort of variable. data.c checks what the linker made of them.
$shared = comdat any
$unnamed.group = comdat any

@number = protected global i32 42
@zeros = global [1073741824 x i8] zeroinitializer
@text = private unnamed_addr constant [6 x i8] c"hello\00"
@same_text = private unnamed_addr constant [6 x i8] c"hello\00"
@wide = private unnamed_addr constant i64 7
@0 = private constant { i8, i64 } { i8 1, i64 -2 }
@pointers = constant [4 x ptr] [ptr getelementptr (i8, ptr @text, i64 1), ptr @same_text, ptr @wide, ptr @0]
@distances = constant [2 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @text to i64), i64 ptrtoint (ptr @distances to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @number to i64), i64 ptrtoint (ptr @distances to i64)) to i32)]
@absent = extern_weak global i32
@optional = global ptr @absent
@overridden = weak global i32 1
@tentative = common global i64 0, align 64
@shared = linkonce_odr global i32 5, comdat
@member = linkonce_odr hidden constant ptr @shared, comdat($unnamed.group)
@per_thread = thread_local global i32 9
@per_thread_zero = thread_local global i64 0
@first = internal constant i32 10, section "registry"
@second = internal constant i32 20, section "registry"
@llvm.used = appending global [2 x ptr] [ptr @first, ptr @second], section "llvm.metadata"
@pair = internal global [2 x i32] [i32 3, i32 4]
@middle = internal alias i32, getelementptr (i8, ptr @pair, i64 4)
@last = alias i32, ptr @middle
@"odd \22name\5C" = global i8 11
@"\01verbatim" = global ptr @"odd \22name\5C"
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @late, ptr null },
  { i32, ptr, ptr } { i32 200, ptr @early, ptr @shared }]

declare void @early()
declare void @late()
