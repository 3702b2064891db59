# A pivot below this share of its diagonal entry may be only rounding error.
cdef double DOUBTFUL = 1e-7


@cython.final
cdef class Cholesky(Owner):
    """L L' = H[members, members] + diag(ridge), as members come and go in O(k^2) each."""

    cdef Square lower
    cdef Scratch scratch
    cdef isize size, capacity
    cdef int *member
    cdef int *position  # By slot, or -1.
    cdef double *ridge

    def __init__(self, isize capacity):
        self.lower, self.scratch, self.capacity = Square(), Scratch(), capacity
        self.member, self.position = self.ints(capacity), self.ints(capacity)
        self.ridge = self.doubles(capacity)
        memset(self.position, -1, capacity * sizeof(int))

    cdef void clear(self) noexcept nogil:
        cdef isize i
        for i in range(self.size):
            self.position[self.member[i]] = -1
        self.size = 0

    cdef void solve(self, double *vector) noexcept nogil:
        simd.solve_factored(self.lower.data, self.lower.stride, self.size, vector)

    cdef int append(self, const double *hessian, isize stride, const Term *term, const int *slots,
                    isize count, double least, Team team) except -1 nogil:
        """Add these slots, but for any whose pivot is below the share `least`."""
        cdef isize width
        self.lower.reserve(self.size + count, self.size, self.capacity)
        while count > 0:
            width = min(count, max(32, min(self.size // 4, 128)))
            self.append_block(hessian, stride, term, slots, width, least)
            team.tick(width * (self.size + width) ** 2 / 8)
            slots += width
            count -= width
        return 0

    cdef int append_block(self, const double *hessian, isize stride, const Term *term,
                          const int *slots, isize count, double least) except -1 nogil:
        cdef isize a, b, i, old = self.size, step = self.lower.stride
        cdef double *border = self.scratch.of((old + count + 1) * count)
        cdef double *corner = border + old * count
        cdef int *taken = <int *>(corner + count * count)
        cdef const double *column
        cdef double *row
        cdef double pivot
        for a in range(count):
            column = hessian + slots[a] * stride
            for i in range(old):
                border[a * old + i] = column[self.member[i]]
            for b in range(a + 1):
                corner[a * count + b] = column[slots[b]]
            corner[a * count + a] += term[slots[a]].l2
        solve_lower_columns(old, count, self.lower.data, step, border)
        syrk(b"T", count, old, -1, border, old, corner, count)
        mirror(corner, count, 0, count)
        for a in range(count):
            row, pivot = corner + a * count, corner[a * count + a]
            if not pivot > least * (hessian[slots[a] * (stride + 1)] + term[slots[a]].l2):
                continue
            pivot = 1 / sqrt(pivot)
            for b in range(a, count):
                row[b] *= pivot
            for b in range(a + 1, count):
                simd.axpy(-row[b], row + b, corner + b * count + b, count - b)
            taken[self.size - old] = a
            self.member[self.size], self.ridge[self.size] = slots[a], term[slots[a]].l2
            self.position[slots[a]] = self.size
            self.size += 1
        for i in range(old):
            row = self.lower.data + i * step + old
            for a in range(self.size - old):
                row[a] = border[taken[a] * old + i]
        for a in range(self.size - old):
            row = self.lower.data + (old + a) * step + old
            for b in range(a, self.size - old):
                row[b] = corner[taken[a] * count + taken[b]]
        return 0

    cdef void append_row(self, int slot, const double *row) noexcept nogil:
        """Add a slot whose row of L is known. `lower` must have room for it."""
        cdef isize i
        for i in range(self.size + 1):
            self.lower.data[i * self.lower.stride + self.size] = row[i]
        self.member[self.size], self.ridge[self.size] = slot, 0
        self.position[slot] = self.size
        self.size += 1

    cdef int remove(self, isize index) except -1 nogil:
        """Delete a member's row, and rotate its column into the columns after it."""
        cdef isize j, step = self.lower.stride, size = self.size - 1
        cdef double *data = self.lower.data
        cdef double *spill = self.scratch.of(self.size)
        cdef double diagonal, norm
        copy(data + index * step + index + 1, spill + index, size - index)
        for j in range(index):
            memmove(data + j * step + index, data + j * step + index + 1,
                    (size - index) * sizeof(double))
        self.position[self.member[index]] = -1
        for j in range(index, size):
            diagonal = data[(j + 1) * (step + 1)]
            norm = sqrt(diagonal * diagonal + spill[j] * spill[j])
            simd.rotate(diagonal / norm, spill[j] / norm, data + (j + 1) * (step + 1), spill + j,
                        data + j * (step + 1), size - j)
            self.member[j], self.ridge[j] = self.member[j + 1], self.ridge[j + 1]
            self.position[self.member[j]] = j
        self.size = size
        return 0

    cdef int retain(self, const int *kept, isize count, isize old_count) except -1 nogil:
        """Follow the working set as it closes up."""
        cdef isize s, found = 0
        for s in range(old_count):
            if found < count and kept[found] == s:
                found += 1
            elif self.position[s] >= 0:
                self.remove(self.position[s])
        for s in range(count):
            self.position[s] = self.position[kept[s]]
            if self.position[s] >= 0:
                self.member[self.position[s]] = s
        memset(self.position + count, -1, (old_count - count) * sizeof(int))
        return 0
