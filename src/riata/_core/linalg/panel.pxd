# Views of a dense matrix that the kernels can read.

from ..runtime.basics cimport isize, round_down
from ..runtime.dispatch cimport DenseKernels, Submatrix, simd
from ..runtime.memory cimport FLOATS_PER_LINE
from ..tuning.machine_values cimport machine
from .blas cimport gemm, syrk


cdef enum:
    MAX_TILE_ROWS = 2048  # BLAS gains nothing from more.


cdef struct Panel:
    # A dense matrix less its centre. It is the caller's array, or packed columns of it.
    const char *data
    isize n_rows, n_columns, stride, row_bytes
    bint by_rows
    const DenseKernels *kernels
    const double *centre


cdef struct Tile:
    # Gathered rows. They are laid out as their source is, so that gathering never transposes.
    double *data
    isize n_rows, n_columns, row_step, column_step


cdef inline Panel panel_of_doubles(const double *data, isize n_rows, isize n_columns,
                                   isize stride, const double *zeros) noexcept nogil:
    """For a matrix in column order that needs no centring."""
    return Panel(<const char *>data, n_rows, n_columns, stride, sizeof(double), False,
                 &simd.dense[0][0], zeros)


cdef inline Submatrix submatrix_of(const Panel *panel, isize first_row, isize n_rows,
                                   const int *columns, isize count) noexcept nogil:
    return Submatrix(panel.data + first_row * panel.row_bytes, panel.stride, n_rows, count, columns,
                     panel.centre)


cdef inline Panel columns_of(const Panel *panel, isize start, isize stop) noexcept nogil:
    cdef Panel part = panel[0]
    if panel.by_rows:
        part.data += start * (panel.row_bytes // panel.stride)
    else:
        part.data += start * panel.row_bytes * panel.stride
    part.centre += start
    part.n_columns = stop - start
    return part


cdef inline isize tile_rows(isize n_columns) noexcept nogil:
    """Few enough rows to stay in the cache, and enough for BLAS to reach its speed."""
    cdef isize fitting = round_down(machine.tile_entries // n_columns, FLOATS_PER_LINE)
    return min(max(machine.min_tile_rows, fitting), <isize>MAX_TILE_ROWS)


cdef inline Tile tile_for(const Panel *panel, double *data, isize n_rows,
                          isize n_columns) noexcept nogil:
    # One column is laid out alike in both orders, and BLAS must be told its whole length.
    if panel.by_rows and n_columns > 1:
        return Tile(data, n_rows, n_columns, n_columns, 1)
    return Tile(data, n_rows, n_columns, 1, n_rows)


cdef inline void add_products(const Tile *tile, isize first, double *out,
                              isize stride) noexcept nogil:
    """out[(a - first) * stride + b] += column a . column b, for a >= first and b <= a."""
    cdef bint by_columns = tile.row_step == 1
    cdef char left = b"T" if by_columns else b"N"
    cdef isize step = tile.column_step if by_columns else tile.row_step
    cdef const double *later = tile.data + first * tile.column_step
    gemm(left, b"N" if by_columns else b"T", first, tile.n_columns - first, tile.n_rows, 1,
         tile.data, step, later, step, out, stride)
    syrk(left, tile.n_columns - first, tile.n_rows, 1, later, step, out + first, stride)


cdef inline double tile_cost(double n_rows, double n_columns, double n_partners) noexcept nogil:
    """The cost of gathering a tile, and of multiplying each of its columns by some others."""
    return n_rows * n_columns * (1 + n_partners * machine.blas_product_cost)
