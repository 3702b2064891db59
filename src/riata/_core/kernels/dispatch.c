/* Compiled for the baseline, so that it is safe to run before the processor is known. */
#include "kernels.h"

extern const Kernels riata_kernels_baseline, riata_kernels_avx2, riata_kernels_avx512;

const Kernels *riata_supported_kernels(int index)
{
    if (index == 0)
        return &riata_kernels_baseline;
#ifdef RIATA_X86_TABLES
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return NULL;
    if (index == 1)
        return &riata_kernels_avx2;
    if (index == 2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")
        && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return &riata_kernels_avx512;
#endif
    return NULL;
}
