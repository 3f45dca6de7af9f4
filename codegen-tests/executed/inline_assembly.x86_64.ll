; Each kind of constraint gives the assembly the operand that it asks for.
target triple = "x86_64-unknown-linux-gnu"

@word = internal global i64 40

define internal i32 @jumps_if_zero(i32 %x) {
  callbr void asm "testl $0, $0; jz ${1:l}", "r,!i,~{flags}"(i32 %x) to label %other [label %zero]
other:
  ret i32 0
zero:
  ret i32 1
}

define i32 @main(i32 %one) {
  ; A tie, an immediate, and a value that outlives a clobber.
  %sum = call i32 asm "movl $$99, %ecx; addl $2, $0", "=r,0,i,~{cx},~{flags}"(i32 %one, i32 1000)
  %ok1 = icmp eq i32 %sum, 1001

  ; Fixed registers, and two results.
  %product = call { i64, i64 } asm "mulq $3", "={ax},={dx},0,r,~{flags}"(i64 -1, i64 3)
  %high = extractvalue { i64, i64 } %product, 1
  %ok2 = icmp eq i64 %high, 2

  ; An early result is written before the input is read.
  %early = call i32 asm "movl $$5, $0; addl $1, $0", "=&r,r,~{flags}"(i32 %sum)
  %ok3 = icmp eq i32 %early, 1006

  ; Memory, and a result in the flags.
  %is_zero = call i8 asm sideeffect "lock subq $2, $0", "=*m,={@ccz},er,*m,~{memory},~{flags}"(
      ptr elementtype(i64) @word, i64 40, ptr elementtype(i64) @word)
  %ok4 = icmp eq i8 %is_zero, 1

  ; Intel syntax, a size modifier and a local label.
  %count = call i64 asm inteldialect "xor ${0:k}, ${0:k}\0A2: add $0, 3\0Acmp ${0:b}, 12\0Ajb 2b", "=r,~{flags}"()
  %ok5 = icmp eq i64 %count, 12

  %twice = call double asm "addsd $0, $0", "=x,0"(double 1.5)
  %ok6 = fcmp oeq double %twice, 3.0

  %taken = call i32 @jumps_if_zero(i32 0)
  %not_taken = call i32 @jumps_if_zero(i32 %one)
  %ok7 = icmp ugt i32 %taken, %not_taken

  ; An input that is tied to an output in memory or a register.
  call void asm "incq $0", "=*rm,0,~{flags}"(ptr elementtype(i64) @word, i64 6)
  %stored = load i64, ptr @word
  %ok8 = icmp eq i64 %stored, 7

  %status8 = select i1 %ok8, i32 0, i32 8
  %status7 = select i1 %ok7, i32 %status8, i32 7
  %status6 = select i1 %ok6, i32 %status7, i32 6
  %status5 = select i1 %ok5, i32 %status6, i32 5
  %status4 = select i1 %ok4, i32 %status5, i32 4
  %status3 = select i1 %ok3, i32 %status4, i32 3
  %status2 = select i1 %ok2, i32 %status3, i32 2
  %status1 = select i1 %ok1, i32 %status2, i32 1
  ret i32 %status1
}
