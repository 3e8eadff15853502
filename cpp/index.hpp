// Observed entries in compressed rows, and the parallel pass over them.
#pragma once

#include <vector>

#include "matrix.hpp"

namespace rankfill {

// An array of float or double. Entries keep the precision they came in and are converted as they
// are read, so one index serves arithmetic in either.
struct Reals {
  void* data = nullptr;
  bool wide = false;  // double

  explicit operator bool() const { return data != nullptr; }
  template <class Body>
  auto visit(Body body) const {
    return wide ? body(static_cast<double*>(data)) : body(static_cast<float*>(data));
  }
};

struct Index {
  Size rows = 0, cols = 0;
  std::int64_t* offsets = nullptr;  // row i holds the entries offsets[i] to offsets[i + 1]
  std::int32_t* columns = nullptr;  // ascending within a row
  Reals values, weights;            // no weights: all are 1
  double shift = 0, scale = 1;      // kernels see (value - shift) / scale

  Size size() const { return offsets[rows]; }

  // The values themselves where they need no conversion, and otherwise a copy in `spare`.
  template <class T>
  const T* values_at(Size first, Size count, T* spare) const {
    if (shift == 0 && scale == 1 && values.wide == std::is_same_v<T, double>) {
      return static_cast<const T*>(values.data) + first;
    }
    read_values(first, count, spare);
    return spare;
  }

  template <class T>
  void read_values(Size first, Size count, T* out) const {
    values.visit([&](const auto* from) {
      const double by = shift, factor = 1 / scale;
      for (Size e = 0; e < count; ++e) out[e] = T((from[first + e] - by) * factor);
    });
  }

  template <class T>
  void read_weights(Size first, Size count, T* out) const {
    weights.visit([&](const auto* from) {
      for (Size e = 0; e < count; ++e) out[e] = T(from[first + e]);
    });
  }
};

// Sums body(row, scratch) over all rows, in tasks of about equal work. `entry_cost` and `row_cost`
// are rough counts of multiply-adds.
template <class MakeScratch, class Body>
auto sum_over_rows(const Index& index, Size entry_cost, Size row_cost, MakeScratch make_scratch,
                   Body body) {
  const auto work_before = [&](Size row) {
    return double(index.offsets[row]) * (entry_cost + 8) + double(row) * (row_cost + 64);
  };
  const double total = work_before(index.rows);
  const Size tasks = Size(std::clamp(total / 5e5, 1.0, 512.0) + total / 1e9);
  const auto first_row = [&](Size task) {
    Size low = 0, high = index.rows;
    while (task < tasks && low < high) {
      const Size middle = (low + high) / 2;
      work_before(middle) < total* task / tasks ? low = middle + 1 : high = middle;
    }
    return high;
  };
  using Sum = decltype(body(0, std::declval<decltype(make_scratch())&>()));
  std::vector<Sum> sums(tasks);
  parallel_for(tasks, make_scratch, [&](Size task, auto& scratch) {
    Sum sum{};
    for (Size row = first_row(task), end = first_row(task + 1); row < end; ++row) {
      sum += body(row, scratch);
    }
    sums[task] = sum;
  });
  for (Size task = 1; task < tasks; ++task) sums[0] += sums[task];
  return sums[0];
}

}  // namespace rankfill
