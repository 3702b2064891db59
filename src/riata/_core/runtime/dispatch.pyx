"""Chooses the table of kernels, which is the fastest that this processor can run."""

import os


cdef extern from "kernels.h" nogil:
    const Kernels *riata_supported_kernels(int index)


def kernel_tables():
    """Name the kernel tables that this processor can run, slowest first."""
    names = []
    while riata_supported_kernels(len(names)) != NULL:
        names.append(riata_supported_kernels(len(names)).name.decode())
    return names


def current_kernels():
    return simd.name.decode()


def use_kernels(name):
    global simd
    names = kernel_tables()
    if name not in names:
        raise ValueError(f"RIATA_KERNELS must be one of {names} on this processor, not {name!r}")
    simd = riata_supported_kernels(names.index(name))


use_kernels(os.environ.get("RIATA_KERNELS") or kernel_tables().pop())
