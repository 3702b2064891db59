/* Loops over a sparse column in single precision, padded to a multiple of four entries. They are
 * too short to call through a table, and are bound by loads, not by the width of the registers. */
#include <stddef.h>

typedef struct {
    int row[4];
    float value[4];
} Quad;

static inline float quads_dot(const Quad *quad, const Quad *stop, const float *v)
{
#ifdef __GNUC__
    typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
    four sum = {0};
    for (; quad < stop; quad++)
        sum += *(const four *)quad->value
               * (four){v[quad->row[0]], v[quad->row[1]], v[quad->row[2]], v[quad->row[3]]};
#else
    float sum[4] = {0};
    for (; quad < stop; quad++)
        for (int i = 0; i < 4; i++)
            sum[i] += quad->value[i] * v[quad->row[i]];
#endif
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

static inline void quads_add(const Quad *quad, const Quad *stop, float factor, float *v)
{
    for (; quad < stop; quad++) {
        float change[4];
        for (int i = 0; i < 4; i++)
            change[i] = factor * quad->value[i];
        for (int i = 0; i < 4; i++)
            v[quad->row[i]] += change[i];
    }
}
