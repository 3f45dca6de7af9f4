// Calls both builds of each case on the same inputs. It prints a line for each: the number of agreements, or the first
// inputs on which the builds differ.

#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { TRIALS = 160, INPUT_SIZE = 64, AREA = 1024 };
typedef unsigned __int128 bits_t;

extern const struct {
    void (*ours)(const void *, void *), (*theirs)(const void *, void *);
    bool (*admits)(const void *, void *);
    const char *inputs;
} cases[];

static _Alignas(64) unsigned char in[AREA], ours[AREA], theirs[AREA];
static uint64_t state;
static sigjmp_buf crashed;

static uint64_t next(void) {
    uint64_t mixed = state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

static bits_t any_bits(void) { return (bits_t)next() << 64 | next(); }

static bits_t integer(int bytes, int style) {
    switch (style) {
    case 0: return next() % 3;
    case 1: return next() % (8 * bytes);
    case 2: return (bits_t)(int64_t)(next() % 600) - 300;
    case 3: return ((bits_t)1 << next() % (8 * bytes)) - next() % 2;
    case 4: return ((bits_t)(next() % 2) << (8 * bytes - 1)) - next() % 2;
    default: return any_bits();
    }
}

// Every NaN is quiet.
static bits_t real(int bytes, bool is_brain, int style) {
    int fraction = is_brain ? 7 : bytes == 2 ? 10 : bytes == 4 ? 23 : bytes == 8 ? 52 : bytes == 10 ? 63 : 112;
    int explicit = bytes == 10, bias = (1 << (8 * bytes - 2 - fraction - explicit)) - 1, highest = 2 * bias + 1;
    int exponents[] = {bias + next() % 3, bias - 2 + next() % 9, bias + next() % 7, bias + next() % 66, next() % 2 * highest, next() % highest};
    int exponent = exponents[style] > highest ? highest : exponents[style];
    bits_t digits = any_bits() & (((bits_t)1 << fraction) - 1);
    if (style == 0 || style == 4) digits &= (bits_t)(style == 0 ? 3 : 2) << (fraction - 2);
    if (exponent == highest && digits) digits |= (bits_t)1 << (fraction - 1);
    bits_t sign = style == 2 ? 0 : next() % 2, leading = explicit && exponent;
    return sign << (8 * bytes - 1) | (bits_t)exponent << (fraction + explicit) | leading << fraction | digits;
}

static void fill(const char *inputs) {
    int shared_style = next() % 12;
    for (int index = 0; inputs[index]; index++) {
        bool is_float = inputs[index] < 'a', is_brain = inputs[index] == 'A';
        int bytes = is_brain ? 2 : inputs[index] - (is_float ? 'A' : 'a'), style = shared_style < 6 ? shared_style : next() % 6;
        for (int at = 0; at + bytes <= INPUT_SIZE; at += bytes) {
            bits_t lane = is_float ? real(bytes, is_brain, style) : integer(bytes, style);
            memcpy(in + index * INPUT_SIZE + at, &lane, bytes);
        }
    }
}

static void show(const char *name, const unsigned char *bytes) {
    printf(";%-7s", name);
    for (int at = 31; at >= 0; at--) printf(at % 8 == 7 ? " %02x" : "%02x", bytes[at]);
}

static void run(int number) {
    int agreements = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        fill(cases[number].inputs);
        if (!cases[number].admits(in, memcpy(theirs, in, AREA))) continue;
        cases[number].theirs(in, memcpy(theirs, in, AREA));
        cases[number].ours(in, memcpy(ours, in, AREA));
        if (memcmp(ours, theirs, AREA)) {
            int at = 0;
            while (!memcmp(ours + at, theirs + at, 32)) at += 32;
            printf("differs at %d", at);
            for (int index = 0; cases[number].inputs[index]; index++) show("input", in + index * INPUT_SIZE);
            show("ours", ours + at);
            show("theirs", theirs + at);
            return;
        }
        agreements++;
    }
    printf("%d", agreements);
}

// llc's code calls these, which older runtime libraries lack. Of the two `bfloat`s around a value, the nearer one wins.
static _Float16 to_bfloat(_Float128 value) {
    union { float number; uint32_t bits; } low = {value < 0 ? -value : value}, high;
    _Float128 size = value < 0 ? -value : value;
    if (low.number > size) low.bits--;
    low.bits &= 0x7fff0000, high.bits = low.bits + 0x10000;
    _Float128 middle = ((_Float128)low.number + (high.bits == 0x7f800000 ? 0x1p128f128 : high.number)) / 2;
    bool rounds_up = size > middle || (size == middle && low.bits & 0x10000);
    union { uint16_t bits; _Float16 number; } result = {(rounds_up ? high.bits : low.bits) >> 16 | (__builtin_signbit(value) ? 0x8000 : 0)};
    if (value != value) result.bits = 0x7fc0;
    return result.number;
}
_Float16 __truncsfbf2(float value) { return to_bfloat(value); }
_Float16 __truncdfbf2(double value) { return to_bfloat(value); }
_Float16 __truncxfbf2(long double value) { return to_bfloat(value); }
_Float16 __trunctfbf2(_Float128 value) { return to_bfloat(value); }

static void recover(int signal) { siglongjmp(crashed, signal); }

int main(void) {
    int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (int index = 0; index < 4; index++) signal(faults[index], recover);
    for (volatile int number = 0; cases[number].ours; number++) {
        state = 0;
        int fault = sigsetjmp(crashed, 1);
        if (fault) printf("signal %d", fault);
        else run(number);
        putchar('\n');
    }
}
