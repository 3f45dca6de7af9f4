#define A(type) (*(type *)integers)
#define B(type) (*(type *)(integers + 64))
#define F(type) (*(type *)floats)
#define D(type) (*(type *)doubles)

#define STRINGS(end) \
    CHECK(_mm_cmpistr##end(A(__m128i), B(__m128i), 0x44)) \
    CHECK(_mm_cmpestr##end(A(__m128i), integers[128] % 20, B(__m128i), integers[136] % 20, 0x18))
STRINGS(i) STRINGS(m) STRINGS(a) STRINGS(c) STRINGS(o) STRINGS(s) STRINGS(z)

#define GATHER(function, type, indices) CHECK(function(A(type), (void *)written, B(indices) & 0x1f, *(type *)(integers + 128), 8))
#define GATHERS(lanes32, lanes64, short32, long32, short64, long64) \
    GATHER(_mm_mask_i32gather_##lanes32, short32, __m128i) GATHER(_mm256_mask_i32gather_##lanes32, long32, __m256i) \
    GATHER(_mm_mask_i64gather_##lanes32, short32, __m128i) GATHER(_mm256_mask_i64gather_##lanes32, short32, __m256i) \
    GATHER(_mm_mask_i32gather_##lanes64, short64, __m128i) GATHER(_mm256_mask_i32gather_##lanes64, long64, __m128i) \
    GATHER(_mm_mask_i64gather_##lanes64, short64, __m128i) GATHER(_mm256_mask_i64gather_##lanes64, long64, __m256i)
GATHERS(ps, pd, __m128, __m256, __m128d, __m256d)
GATHERS(epi32, epi64, __m128i, __m256i, __m128i, __m256i)
CHECK(_mm256_i32gather_epi32((void *)written, A(__m256i) & 0x3f0000001f, 4))

CHECK(_mm_dp_pd(D(__m128d), D(__m128d), 0x31)) CHECK(_mm_dp_ps(F(__m128), F(__m128), 0x7d)) CHECK(_mm256_dp_ps(F(__m256), F(__m256), 0xf3))
CHECK(_mm_sha1rnds4_epu32(A(__m128i), B(__m128i), 2)) CHECK(_mm_clmulepi64_si128(A(__m128i), B(__m128i), 0x10))
CHECK(_mm_aeskeygenassist_si128(A(__m128i), 27)) CHECK(_mm256_mpsadbw_epu8(A(__m256i), B(__m256i), 13))
CHECK(_mm256_round_pd(D(__m256d), 9)) CHECK(_mm_round_ss(F(__m128), -F(__m128), 10)) CHECK(_mm_insert_ps(F(__m128), -F(__m128), 0x94))
CHECK(_mm256_cvtps_ph(F(__m256), 0)) CHECK(_cvtss_sh(floats[0], 3)) CHECK(_mm256_cmp_ps(F(__m256), -F(__m256), _CMP_NGT_UQ))
CHECK(_mm_cmp_sd(D(__m128d), -D(__m128d), _CMP_GE_OQ)) CHECK(_mm_cmp_ss(F(__m128), -F(__m128), _CMP_LT_OQ))
CHECK(_mm256_alignr_epi8(A(__m256i), B(__m256i), 5)) CHECK(_mm256_permute2x128_si256(A(__m256i), B(__m256i), 0x21))
CHECK(__builtin_ia32_rdtscp((unsigned *)integers) != 0)
__attribute__((target("rdrnd"))) static int draws(void) { unsigned number; return _rdrand32_step(&number) | _rdrand32_step(&number); }
CHECK(draws())
