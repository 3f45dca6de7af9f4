// What the generated calls share. Each `CHECK` adds a function to a table, which `main` runs on the same inputs.
#include <stdio.h>
#include <string.h>

_Alignas(64) unsigned char integers[1024], written[1024];
_Alignas(64) float floats[256];
_Alignas(64) double doubles[128];
static unsigned long sum;

struct check { const char *text; void (*call)(void); };
extern const struct check __start_checks[], __stop_checks[];

__attribute__((noinline)) static void mix(const void *bytes, size_t count) {
    while (count--) sum = sum * 1000003 + ((const unsigned char *)bytes)[count];
}

#define CHECK(...) NUMBERED(__COUNTER__, #__VA_ARGS__, __VA_ARGS__)
#define NUMBERED(...) DEFINED(__VA_ARGS__)
#define DEFINED(number, text, ...) \
    static void call##number(void) { __auto_type result = (__VA_ARGS__); mix(&result, sizeof result); } \
    __attribute__((used, section("checks"))) static const struct check check##number = {text, call##number};

// Rounds take turns at any bytes, at small numbers, and at the ends of ranges.
static void refill(int round) {
    static const unsigned char ends[] = {0, 0, 0x7f, 0x80, 0x80, 0xff, 0xff, 1};
    unsigned long state = round;
    for (int at = 0; at < 1024; at++) {
        unsigned char byte = (state = state * 6364136223846793005 + 1442695040888963407) >> 56;
        integers[at] = round % 3 == 0 ? byte : round % 3 == 1 ? (at % 8 == 0 ? byte % 24 - 8 : 0) : ends[byte % 8];
        written[at] = state >> 48;
        doubles[at % 128] = floats[at % 256] = (short)(state >> 32) / (round % 2 ? 4.0f : 777.0f);
    }
}

int main(void) {
    for (const struct check *check = __start_checks; check < __stop_checks; check++) {
        for (int round = sum = 0; round < 9; round++) {
            refill(round);
            check->call();
            mix(written, 256);
        }
        printf("%s %lx\n", check->text, sum);
    }
}
