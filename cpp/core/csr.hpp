// Observed entries in compressed rows, and the parallel pass over them.
#pragma once

#include <mutex>
#include <numeric>
#include <vector>

#include "core/matrix.hpp"

namespace rankfill {

// An array of float or double. Entries keep the precision they came in and are converted as they
// are read, so one CSR serves arithmetic in either.
struct Reals {
  void* data = nullptr;
  bool wide = false;  // double

  explicit operator bool() const { return data != nullptr; }
  template <class Body>
  auto visit(Body body) const {
    return wide ? body(static_cast<double*>(data)) : body(static_cast<float*>(data));
  }
};

struct Csr {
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

  // Asks for entries that are read soon. The processor does not see a stream that comes in bursts.
  EIGEN_ALWAYS_INLINE void fetch(Size first, Size count) const {
    const Size last = std::min(first + count, size());
    for (Size e = first; e < last; e += 16) RANKFILL_PREFETCH(columns + e);
    for (const Reals& reals : {values, weights}) {
      const Size bytes = reals.wide ? 8 : 4;
      for (Size at = first * bytes; reals && at < last * bytes; at += kCacheLine) {
        RANKFILL_PREFETCH(static_cast<const char*>(reals.data) + at);
      }
    }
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

// A longer row is worked on in pieces. They depend on its length alone, and so do its bits.
inline constexpr Size kLongRow = 1 << 14;

inline Size piece_length(Size count) {
  return count <= kLongRow ? kLongRow : ceil_div(std::max<Size>(count / 128, 2048), 1024) * 1024;
}

// Runs body(begin, end) over the entries of a row.
template <class Body>
EIGEN_ALWAYS_INLINE void for_pieces(Size count, Body&& body) {
  count <= kLongRow ? body(0, count) : parallel_ranges(count, piece_length(count), body);
}

// Sums body(begin, end, into) over the entries of a row. It adds to the `length` numbers at `into`.
template <class T, class Body>
EIGEN_ALWAYS_INLINE double sum_over_pieces(Size count, T* sum, Size length, Body&& body) {
  if (count <= kLongRow) return body(0, count, sum);
  const Size piece = piece_length(count), pieces = ceil_div(count, piece);
  const Table<T> parts(pieces, length + kCacheLine);  // no two share a cache line
  std::vector<double> totals(pieces);
  parallel_ranges(count, piece, [&](Size begin, Size end) {
    std::fill_n(parts.row(begin / piece), length, T(0));
    totals[begin / piece] = body(begin, end, parts.row(begin / piece));
  });
  for (Size i = 0; i < pieces; ++i) Vector<T>(sum, length) += ConstVector<T>(parts.row(i), length);
  return std::accumulate(totals.begin(), totals.end(), 0.0);
}

// Sums body(row, scratch) over all rows, in tasks of about equal work. `entry_cost` and `row_cost`
// are rough counts of multiply-adds. With Pieces, the body splits a long row itself; so a row that
// would hold up the other threads runs after the rest, when they can all help.
template <bool Pieces = true, class MakeScratch, class Body>
auto sum_over_rows(const Csr& csr, Size entry_cost, Size row_cost, MakeScratch make_scratch,
                   Body body) {
  const auto work_before = [&](Size row) {
    return double(csr.offsets[row] - csr.offsets[0]) * (entry_cost + 8) +
           double(row) * (row_cost + 64);
  };
  const double total = work_before(csr.rows);
  const Size tasks = Size(std::clamp(total / 5e5, 1.0, 512.0) + total / 1e9);
  const auto first_row = [&](Size task) {
    Size low = 0, high = csr.rows;
    while (task < tasks && low < high) {
      const Size middle = (low + high) / 2;
      work_before(middle) < total* task / tasks ? low = middle + 1 : high = middle;
    }
    return high;
  };
  using Sum = decltype(body(0, std::declval<decltype(make_scratch())&>()));
  std::vector<Sum> sums(tasks);
  std::vector<Size> huge;
  std::mutex lock;
  const Size most = Pieces ? std::max(kLongRow, csr.size() / 64) : csr.size();
  parallel_for(tasks, make_scratch, [&](Size task, auto& scratch) {
    Sum sum{};
    for (Size row = first_row(task), end = first_row(task + 1); row < end; ++row) {
      if (csr.offsets[row + 1] - csr.offsets[row] <= most) {
        sum += body(row, scratch);
      } else {
        const std::lock_guard<std::mutex> guard(lock);
        huge.push_back(row);
      }
    }
    sums[task] = sum;
  });
  for (Size task = 1; task < tasks; ++task) sums[0] += sums[task];
  if (!huge.empty()) {
    std::sort(huge.begin(), huge.end());
    auto scratch = make_scratch();
    for (const Size row : huge) sums[0] += body(row, scratch);
  }
  return sums[0];
}

}  // namespace rankfill
