#include "tasks/rows/csv/byte_finder.h"

#include "base/macros.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#define HAVE_NEON
#include <arm_neon.h>
#endif

static uint64_t find_scalar(const char block[FINDER_BLOCK], const char wanted[FINDER_BYTES])
{
    uint64_t matches = 0;

    for (int i = 0; i < FINDER_BLOCK; i++)
        for (int k = 0; k < FINDER_BYTES; k++)
            matches |= (uint64_t)(block[i] == wanted[k]) << i;
    return matches;
}

#if defined(__x86_64__)

static uint64_t find_sse2(const char block[FINDER_BLOCK], const char wanted[FINDER_BYTES])
{
    uint64_t matches = 0;

#pragma GCC unroll 4
    for (size_t i = 0; i < FINDER_BLOCK; i += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(block + i));
        __m128i hits = _mm_setzero_si128();

#pragma GCC unroll 5
        for (int k = 0; k < FINDER_BYTES; k++)
            hits = _mm_or_si128(hits, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted[k])));
        matches |= (uint64_t)_mm_movemask_epi8(hits) << i;
    }
    return matches;
}

__attribute__((target("avx2"))) static uint64_t find_avx2(const char block[FINDER_BLOCK],
                                                          const char wanted[FINDER_BYTES])
{
    uint64_t matches = 0;

#pragma GCC unroll 2
    for (size_t i = 0; i < FINDER_BLOCK; i += sizeof(__m256i)) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(block + i));
        __m256i hits = _mm256_setzero_si256();

#pragma GCC unroll 5
        for (int k = 0; k < FINDER_BYTES; k++)
            hits = _mm256_or_si256(hits, _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(wanted[k])));
        matches |= (uint64_t)(uint32_t)_mm256_movemask_epi8(hits) << i;
    }
    return matches;
}

static ByteFinder *const finders[] = {find_scalar, find_sse2, find_avx2};

#elif defined(HAVE_NEON)

/* NEON has no movemask: each hit keeps one bit of its byte, and pairwise sums gather them. */
static uint64_t find_neon(const char block[FINDER_BLOCK], const char wanted[FINDER_BYTES])
{
    const uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    uint8x16_t bits[FINDER_BLOCK / sizeof(uint8x16_t)];

    for (size_t i = 0; i < COUNT_OF(bits); i++) {
        uint8x16_t bytes = vld1q_u8((const uint8_t *)block + i * sizeof bytes);
        uint8x16_t hits = vdupq_n_u8(0);

        for (int k = 0; k < FINDER_BYTES; k++)
            hits = vorrq_u8(hits, vceqq_u8(bytes, vdupq_n_u8((uint8_t)wanted[k])));
        bits[i] = vandq_u8(hits, weights);
    }

    uint8x16_t sums = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

static ByteFinder *const finders[] = {find_scalar, find_neon};

#else

static ByteFinder *const finders[] = {find_scalar};

#endif

ByteFinder *const *byte_finders(size_t *count)
{
    *count = COUNT_OF(finders);
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2"))
        --*count;
#endif
    return finders;
}

ByteFinder *byte_finder_fastest(void)
{
    size_t count;

    byte_finders(&count);
    return finders[count - 1];
}
