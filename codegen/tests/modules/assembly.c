// Assembly outside functions, naked functions, symbols in templates, `asm goto` with outputs and the x87 stack.
#include <setjmp.h>
#include <stdio.h>
#include <unwind.h>

int counter = 40;
static int hidden __attribute__((used)) = 7;
_Thread_local int own = 11;
int twice(int x) { return 2 * x; }

extern const char message[];
extern const int length, offsets[2];
extern int room[16], (*const entries[2])(int), plus_counter(int), same_function(int), call_back(int (*)(int));

__asm__(".section .rodata\n"
        ".globl message, length, offsets, entries, room; .type message, @object\n"
        "message: .ascii \"a;b#c\\n\" /* \" */; .asciz \"\\101\\x42\"\n"
        ".size message, . - message\n"
        "size = . - message\n"
        ".balign 4; length: .long size\n"
        "offsets: .long message - ., plus_counter - .\n"
        ".pushsection .data.rel.ro, \"aw\"\n"
        ".p2align 3; entries: .quad twice, plus_counter\n"
        ".popsection\n"
        ".bss; .balign 16; room:; .rept 2\n .zero 32\n .endr\n"
        ".weak same_function; .set same_function, plus_counter\n"
        ".text\n"
        ".globl plus_counter; .hidden plus_counter; .type plus_counter, @function\n"
#ifdef __x86_64__
        "plus_counter: endbr64; movq counter@GOTPCREL(%rip), %rax; addl (%rax), %edi; js twice@PLT; jmp twice@PLT\n"
        ".size plus_counter, . - plus_counter\n"
        ".intel_syntax noprefix\n"
        "call_back: .cfi_startproc; push rbx; .cfi_adjust_cfa_offset 8; .cfi_rel_offset rbx, 0\n"
        "mov rax, rdi; mov edi, dword ptr [rip + hidden]; call rax; pop rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc\n"
        ".att_syntax\n"
#else
        "plus_counter: bti c; adrp x1, :got:counter; ldr x1, [x1, :got_lo12:counter]; ldr w1, [x1]; add w0, w0, w1; b twice\n"
        ".size plus_counter, . - plus_counter\n"
        "call_back: .cfi_startproc; sub sp, sp, #16; .cfi_adjust_cfa_offset 16; str x30, [sp]; .cfi_rel_offset x30, 0\n"
        "mov x1, x0; adrp x0, hidden; add x0, x0, :lo12:hidden; ldr w0, [x0]; blr x1\n"
        "ldr x30, [sp]; add sp, sp, #16; .cfi_def_cfa_offset 0; ret; .cfi_endproc\n"
#endif
);

#ifdef __x86_64__
#define ON(x86, arm) x86
#else
#define ON(x86, arm) arm
#endif

__attribute__((naked)) int difference(int a, int b) { __asm__(ON("movl %edi, %eax; subl %esi, %eax; ret", "sub w0, w0, w1; ret")); }

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *context, void *found) {
    extern int main(void);
    *(int *)found |= _Unwind_GetRegionStart(context) == (_Unwind_Ptr)main;
    return _URC_NO_REASON;
}

static int reaches_main(int x) {
    int found = 0;
    _Unwind_Backtrace(note_frame, &found);
    return found * x;
}

static int from_side_section(void) {
    const int *table;
    __asm__(".pushsection .rodata; .balign 4; 1: .long 2f - ., 5; .popsection; 2:" ON("leaq 1b(%%rip), %0", "adrp %0, 1b; add %0, %0, :lo12:1b")
            : "=r"(table));
    return table[1];
}

__attribute__((noinline)) static int classify(int x) {
    int y;
    __asm__ goto(ON("leal 1(%1), %0; cmpl $5, %0; jl %l[small]; je %l[five]", "add %w0, %w1, 1; cmp %w0, 5; b.lt %l[small]; b.eq %l[five]")
                 : "=&r"(y) : "r"(x) : "cc" : small, five);
    return y;
small:
    return -y;
five:
    return 100 * y + x;
}

static jmp_buf again;

__attribute__((noinline)) static int dispatch(int x) {
    static void *const labels[] = {&&even, &&odd};
    goto *labels[x & 1];
even:
    switch (x) {
    case 0: return puts("zero");
    case 2: return twice(counter);
    case 4: longjmp(again, 3);
    case 6: return printf("six\n");
    case 8: return classify(x);
    }
odd:
    return __builtin_return_address(0) < (void *)(1ul << 48);
}

int main(void) {
    __asm__ volatile("" : "+m,r"(counter));
    printf("%s %d %d\n", message, length, (const char *)offsets + offsets[0] == message);
    printf("%d %d %d %d\n", entries[0](4), entries[1](1), same_function(-50), room[15]);
    printf("%d %d %d\n", difference(9, 4), call_back(reaches_main), from_side_section());
    for (int x = 2; x < 7; x++) printf("%d\n", classify(x));
    if (!setjmp(again))
        for (int x = 8; x >= 0; x--) printf("%d\n", dispatch(x));
#ifdef __x86_64__
    volatile long double a = 3, b = 0.5;
    long double angle, sine, rest;
    double cosine;
    int whole, local;
    __asm__("fpatan" : "=t"(angle) : "0"(a), "u"(b) : "st(1)");
    __asm__("fsincos" : "=t"(cosine), "=u"(sine) : "0"((double)b));
    __asm__("fprem" : "=t"(rest) : "0"(a + 0.25), "u"(b));
    __asm__("fistpl %0" : "=m"(whole) : "t"(a) : "st");
    __asm__("fsub %2, %0" : "=&t"(rest) : "0"(rest), "f"(a));
    __asm__(".intel_syntax noprefix; fsubp st(1), st; .att_syntax" : "=t"(a) : "0"(a), "u"(b) : "st(1)");
    __asm__("movq own@gottpoff(%%rip), %q0; movl %%fs:(%q0), %0" : "=r"(local));
    printf("%Lf %Lf %f %Lf %d %Lf %d\n", angle, sine, cosine, rest, whole, a, local);
#endif
}
