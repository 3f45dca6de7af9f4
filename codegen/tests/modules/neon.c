// Prints a checksum of each intrinsic over the same random vectors, whichever compiler builds it.
#include <arm_acle.h>
#include <arm_neon.h>
#include <stdio.h>

static _Alignas(16) union { uint8_t u8[64]; int8_t s8[64]; uint16_t u16[32]; int16_t s16[32]; uint32_t u32[16]; int32_t s32[16]; } in, out;
static float floats[8];

#define CHECK(...) { \
    uint64_t sum = 0; \
    for (int round = 0; round < 20; round++) { \
        refill(round); \
        __auto_type result = (__VA_ARGS__); \
        sum = mix(mix(sum, &result, sizeof result), &out, sizeof out); \
    } \
    printf("%s %lx\n", #__VA_ARGS__, sum); }

__attribute__((noinline)) static void refill(uint64_t state) {
    for (int i = 0; i < 64; i++) in.u8[i] = (state = state * 6364136223846793005 + 1442695040888963407) >> 56;
    for (int i = 0; i < 8; i++) floats[i] = in.s16[i] / 7.0f;
}

__attribute__((noinline)) static uint64_t mix(uint64_t sum, const void *bytes, size_t count) {
    while (count--) sum = sum * 1000003 + ((const uint8_t *)bytes)[count];
    return sum;
}

#define A(t) vld1q_##t(in.t)
#define B(t) vld1q_##t(in.t + 16 / sizeof *in.t)
#define a(t) vld1_##t(in.t)
#define b(t) vld1_##t(in.t + 16 / sizeof *in.t)
#define BOTH(op, t) CHECK(op##q_##t(A(t), B(t))) CHECK(op##_##t(a(t), b(t)))
#define EACH(op) BOTH(op, u8) BOTH(op, s8) BOTH(op, u16) BOTH(op, s32)
#define UNARY(op) CHECK(op##q_u8(A(u8))) CHECK(op##_s16(a(s16))) CHECK(op##q_s32(A(s32)))
#define FLOAT(op) CHECK(op##q_f32(vld1q_f32(floats), vld1q_f32(floats + 4))) CHECK(op##_f32(vld1_f32(floats), vld1_f32(floats + 4)))
#define WOVEN(n) CHECK(vld##n##q_u8(in.u8)) CHECK(vld##n##_u16(in.u16)) \
    CHECK(vst##n##q_u16(out.u16, *(uint16x8x##n##_t *)&in), 0) CHECK(vst##n##_u8(out.u8, vld##n##_u8(in.u8)), 0)

int main(void) {
    EACH(vmax) EACH(vmin) EACH(vqadd) EACH(vqsub) EACH(vabd) EACH(vhadd) EACH(vrhadd) EACH(vpadd) EACH(vpmax) EACH(vpmin)
    EACH(vzip1) EACH(vzip2) EACH(vuzp1) EACH(vuzp2) EACH(vtrn1) EACH(vtrn2) EACH(vmul) EACH(vcgt) EACH(vtst)
    BOTH(vshl, s8) BOTH(vshl, s32)
    UNARY(vaddv) UNARY(vaddlv) UNARY(vmaxv) UNARY(vminv) UNARY(vpaddl) UNARY(vrev64) UNARY(vclz)
    FLOAT(vpadd) FLOAT(vmax) FLOAT(vminnm) FLOAT(vabd) FLOAT(vpmin)
    CHECK(vaddvq_f32(vld1q_f32(floats))) CHECK(vmaxvq_f32(vld1q_f32(floats))) CHECK(vcvtq_u32_f32(vld1q_f32(floats)))
    CHECK(vmull_u8(a(u8), b(u8))) CHECK(vmull_s32(a(s32), b(s32))) CHECK(vabsq_s8(A(s8)))
    CHECK(vqmovn_s16(A(s16))) CHECK(vqmovn_u32(A(u32))) CHECK(vqmovun_s16(A(s16))) CHECK(vrshrn_n_u16(A(u16), 8))
    CHECK(vsli_n_u8(a(u8), b(u8), 3)) CHECK(vsriq_n_u16(A(u16), B(u16), 16)) CHECK(vsriq_n_u8(A(u8), B(u8), 1))
    CHECK(vextq_u8(A(u8), B(u8), 5)) CHECK(vqtbl1_u8(A(u8), b(u8) >> 3)) CHECK(vqtbx1q_u8(B(u8), A(u8), B(u8) >> 3))
    CHECK(vqtbl2q_u8(vld2q_u8(in.u8), B(u8) >> 2)) CHECK(vqtbl3q_u8(vld3q_u8(in.u8), B(u8) >> 2))
    CHECK(vqtbl4q_u8(vld4q_u8(in.u8), B(u8) >> 1))
    WOVEN(2) WOVEN(3) WOVEN(4)
    CHECK(vaesmcq_u8(vaeseq_u8(A(u8), B(u8)))) CHECK(vmull_p64(in.u32[0], in.u32[1]))
    CHECK(__crc32b(in.u32[0], in.u8[9])) CHECK(__crc32cd(in.u32[0], (uint64_t)in.u32[1] << 9))
}
