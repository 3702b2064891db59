/* `vec` holds as many doubles as the instruction set's registers do, and takes C's arithmetic
 * operators. A compiler without vector types gets one lane. */
#include <float.h>
#include <math.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX2__)
#define LANES 4
#elif defined(__GNUC__)
#define LANES 2
#else
#define LANES 1
#endif

#if LANES > 2
#include <immintrin.h> /* Compilers widen 16-bit integers in halves when left to themselves. */
#endif

#if LANES > 1
typedef double vec __attribute__((vector_size(8 * LANES)));
typedef float floats __attribute__((vector_size(8 * LANES)));
#define INLINE static inline __attribute__((always_inline))
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)
/* It stops the compiler from turning scalar loads into a gather, which is slower. */
#define KEEP_SCALAR() __asm__("")
#else
typedef double vec;
typedef float floats;
#define INLINE static inline
#define PREFETCH(address) ((void)0)
#define KEEP_SCALAR() ((void)0)
#endif

#define EACH(i, count) for (ptrdiff_t i = 0; i < (count); i++)

typedef union {
    vec whole;
    double lane[LANES];
} Lanes;

INLINE vec load_double(const double *x)
{
    vec v;
    memcpy(&v, x, sizeof v);
    return v;
}

INLINE vec load_float(const float *x)
{
    Lanes v;
    EACH(i, LANES) v.lane[i] = x[i];
    return v.whole;
}

INLINE floats load_floats(const float *x)
{
    floats v;
    memcpy(&v, x, sizeof v);
    return v;
}

enum { FLOATS = sizeof(floats) / sizeof(float) };

typedef union {
    floats whole;
    float lane[FLOATS];
} SingleLanes;

INLINE floats load_shorts(const int16_t *x)
{
#if LANES == 8
    return _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)x)));
#elif LANES == 4
    return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128((const __m128i *)x)));
#else
    SingleLanes v;
    EACH(i, FLOATS) v.lane[i] = x[i];
    return v.whole;
#endif
}

INLINE float sum_floats(floats x)
{
#if LANES == 8
    return _mm512_reduce_add_ps(x);
#else
    SingleLanes v = {x};
    EACH(i, FLOATS / 2) v.lane[i] += v.lane[i + FLOATS / 2];
    EACH(i, FLOATS / 4) v.lane[i] += v.lane[i + FLOATS / 4];
    return LANES == 4 ? v.lane[0] + v.lane[1] : v.lane[0];
#endif
}

INLINE void store(double *x, vec v) { memcpy(x, &v, sizeof v); }

/* 1 in the last `count` lanes, and 0 before: lets a loop's last load overlap the one before. */
INLINE vec last_lanes(ptrdiff_t count)
{
    static const double step[16] = {0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    return load_double(step + 8 - LANES + count);
}

INLINE vec magnitude(vec x)
{
    Lanes v = {x};
    EACH(i, LANES) v.lane[i] = fabs(v.lane[i]);
    return v.whole;
}

INLINE double sum_lanes(vec x)
{
    Lanes v = {x};
    EACH(i, LANES / 2) v.lane[i] += v.lane[i + LANES / 2];
    EACH(i, LANES / 4) v.lane[i] += v.lane[i + LANES / 4];
    return LANES == 8 ? v.lane[0] + v.lane[1] : v.lane[0];
}
