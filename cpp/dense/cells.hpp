// Passes over every cell of x - left right', which is formed a tile at a time and never stored.
// kernels/dense/cells.py defines them. A cell of x that is NaN is a hole.
#pragma once

#include "core/csr.hpp"

namespace rankfill {

template <class T>
struct Difference {
  View<T> x, left, right;  // the rows of x are contiguous
};

// The limit of cell (i, j) is the larger of rows[i] and cols[j].
template <class T>
struct LineLimits {
  const T *rows, *cols;
};

struct alignas(kCacheLine) Pursued {
  double loss = 0, violation = 0, worst = 0, movement = 0, dual = 0;
};

template <class T>
Pursued pursuit_step(const Difference<T>& d, View<T> dual, View<T> target, double limit,
                     double slack, double carry);

// `rows` and `cols` get the sizes and the energies of the lines. Returns the number of cells kept.
template <class T>
double trim_residuals(const Difference<T>& d, LineLimits<T> limits, double share, View<float> out,
                      View<double> rows, View<double> cols);

// The first fills `offsets`, by which the second places the cells.
template <class T>
void count_large_residuals(const Difference<T>& d, LineLimits<T> limits, std::int64_t* offsets);
template <class T>
void copy_large_residuals(const Difference<T>& d, LineLimits<T> limits, const Csr& out);

struct Largest {
  std::vector<std::int64_t> places;
  double rest = 0;
};

template <class T>
Largest largest_residuals(const Difference<T>& d, Size count, bool symmetric, const Csr* less);

}  // namespace rankfill
