// Runs both forms of each case on the same inputs, and prints the cases in which they differ.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef void Operation(const void *a, const void *b, const void *c, void *result);
enum Inputs { BITS, FLOATS, ODD_FLOATS };
extern const struct Case { const char *name; Operation *vector, *scalar; int inputs, lane_size; } cases[];

enum { BYTES = 256, ROUNDS = 40 };

static uint64_t next(void) {
    static uint64_t state = 1;
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return state;
}

static void fill_lane(unsigned char *lane, const struct Case *it) {
    uint64_t top = 1ull << (8 * it->lane_size - 1);
    uint64_t bits = (uint64_t[]){0, 1, -1, top, top - 1, next() >> 33, next(), next(), next(), next()}[next() % 10];
    double usual = ((int64_t)(next() % 0xfdffff) - 0x7effff + 0.5) / 0x10000;
    double wide = (double[]){usual, usual, usual, 2.5, -1.5, NAN, INFINITY, -INFINITY}[next() % (it->inputs == FLOATS ? 5 : 8)];
    float narrow = wide;
    memcpy(lane, it->inputs == BITS ? (void *)&bits : it->lane_size == 4 ? (void *)&narrow : &wide, it->lane_size);
}

// Which NaN an operation gives is open.
static void unify_nans(void *lanes, const struct Case *it) {
    for (int at = 0; it->inputs == ODD_FLOATS && at < BYTES / it->lane_size; at++) {
        if (it->lane_size == 4 && isnan(((float *)lanes)[at])) ((float *)lanes)[at] = NAN;
        if (it->lane_size == 8 && isnan(((double *)lanes)[at])) ((double *)lanes)[at] = NAN;
    }
}

static int agrees(const struct Case *it) {
    _Alignas(64) unsigned char inputs[3][BYTES], results[2][BYTES] = {0};
    for (int input = 0; input < 3; input++)
        for (int at = 0; at < BYTES; at += it->lane_size) fill_lane(&inputs[input][at], it);
    it->vector(inputs[0], inputs[1], inputs[2], results[0]);
    it->scalar(inputs[0], inputs[1], inputs[2], results[1]);
    unify_nans(results[0], it);
    unify_nans(results[1], it);
    return !memcmp(results[0], results[1], BYTES);
}

int main(void) {
    int failures = 0;
    for (const struct Case *it = cases; it->name; it++) {
        int round = 0;
        while (round < ROUNDS && agrees(it)) round++;
        if (round < ROUNDS) failures++, printf("%d: %s\n", (int)(it - cases), it->name);
    }
    return failures != 0;
}
