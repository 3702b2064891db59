/* Loops over a sparse column in single precision, padded to a multiple of four entries. They are
 * too short to call through a table, and are bound by loads, not by the width of the registers. */
#ifndef RIATA_PACKED_H
#define RIATA_PACKED_H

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

static inline double quads_dot_mixed(const Quad *quad, const Quad *stop, const double *v)
{
#ifdef __GNUC__
    typedef double two __attribute__((vector_size(16)));
    two low = {0}, high = {0};
    for (; quad < stop; quad++) {
        low += (two){quad->value[0], quad->value[1]} * (two){v[quad->row[0]], v[quad->row[1]]};
        high += (two){quad->value[2], quad->value[3]} * (two){v[quad->row[2]], v[quad->row[3]]};
    }
    low += high;
    return low[0] + low[1];
#else
    double sum[4] = {0};
    for (; quad < stop; quad++)
        for (int i = 0; i < 4; i++)
            sum[i] += quad->value[i] * v[quad->row[i]];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
#endif
}

static inline void quads_add_mixed(const Quad *quad, const Quad *stop, double factor, double *v)
{
    for (; quad < stop; quad++) {
        double change[4];
        for (int i = 0; i < 4; i++)
            change[i] = factor * quad->value[i];
        for (int i = 0; i < 4; i++)
            v[quad->row[i]] += change[i];
    }
}

#endif
