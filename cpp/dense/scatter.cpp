// First and second moments of a dense matrix. Cells are centred in double as they are read, so a
// large mean costs neither precision nor a copy.
#include <cstdlib>

#include "dense/tile.hpp"
#include "kernels.hpp"

namespace rankfill {
namespace {

constexpr Size kRun = 96, kBlock = 192;  // the rows and the columns that are converted at a time

// The cells from (row, col) on, less their centres. The rest of `out` is left alone.
template <class T>
void load_centred(const View<T>& a, const Centres& centres, Size row, Size col,
                  const View<double>& out) {
  const Size cols = out.cols, step = a.step;
  if (a.stride == 1 && step != 1 && !centres.groups) {  // down the columns, as they lie in memory
    for (Size j = 0; j < cols; ++j) {
      const T* from = &a(row, col + j);
      for (Size i = 0; j + 4 < cols && i < out.rows; i += kCacheLine / sizeof(T))
        RANKFILL_PREFETCH(from + 4 * step + i);
      const double mean = centres.means(0, col + j);
      for (Size i = 0; i < out.rows; ++i) out.row(i)[j] = from[i] - mean;
    }
    return;
  }
  for (Size i = 0; i < out.rows; ++i) {
    const T* __restrict from = &a(row + i, col);
    const double* __restrict mean =
        centres.means.row(centres.groups ? centres.groups[row + i] : 0) + col;
    double* __restrict to = out.row(i);
    if (step == 1) {
      for (Size j = 0; j < cols; ++j) to[j] = from[j] - mean[j];
    } else {
      for (Size j = 0; j < cols; ++j) to[j] = from[j * step] - mean[j];
    }
  }
}

}  // namespace

template <class T>
void column_moments(View<T> a, View<double> out) {
  // Sums are about the first row, which is as near to the mean as the data's own spread.
  const Table<double> origin = Table<double>::copy_of(a.row_range(0, std::min<Size>(a.rows, 1)));
  const bool by_rows = std::abs(a.step) <= std::abs(a.stride);
  const Size width = by_rows ? 4096 : 16, blocks = ceil_div(a.cols, width);
  const Size slabs = std::clamp<Size>(std::min(a.rows * a.cols >> 17, a.rows / 64), 1, 64);
  const Table<double> sums = Table<double>::zeros(2 * slabs, a.cols);
  parallel_for(slabs * blocks, [&](Size task) {
    const Size slab = task / blocks, col = task % blocks * width;
    const Size cols = std::min(width, a.cols - col), step = a.step;
    const double* __restrict centre = origin.data + col;
    double* __restrict first = sums.row(2 * slab) + col;
    double* __restrict second = sums.row(2 * slab + 1) + col;
    for (Size i = a.rows * slab / slabs; i < a.rows * (slab + 1) / slabs; ++i) {
      const T* __restrict from = &a(i, col);
      const auto add = [&](Size j, double value) RANKFILL_INLINE {
        first[j] += value - centre[j];
        second[j] += (value - centre[j]) * (value - centre[j]);
      };
      if (step == 1) {
        for (Size j = 0; j < cols; ++j) add(j, from[j]);
      } else {
        for (Size j = 0; j < cols; ++j) add(j, from[j * step]);
      }
    }
  });
  for (Size j = 0; j < a.cols; ++j) {
    double first = 0, second = 0;
    for (Size slab = 0; slab < slabs; ++slab) {
      first += sums(2 * slab, j);
      second += sums(2 * slab + 1, j);
    }
    out(0, j) = a.rows ? origin(0, j) + first / a.rows : 0;
    out(1, j) = a.rows ? std::max(second - first / a.rows * first, 0.0) : 0;
  }
}

template <class T>
void scatter(View<T> a, const Centres& centres, View<double> out) {
  // A task sums one block on or above the diagonal, over one slab of the rows.
  const Size n = a.cols, side = std::min(n, kBlock), blocks = ceil_div(n, kBlock);
  std::vector<std::pair<Size, Size>> corners;
  for (Size i = 0; i < blocks; ++i) {
    for (Size j = i; j < blocks; ++j) corners.emplace_back(i * kBlock, j * kBlock);
  }
  const Size count = corners.size();
  const Size worth = std::min(a.rows / (4 * kRun), a.rows * side * side >> 20);
  const Size slabs = std::clamp<Size>(worth, 1, std::max<Size>(1, 64 / std::max<Size>(count, 1)));
  const Table<double> sums(count * slabs * side, side);
  parallel_for(
      count * slabs, [&] { return Table<double>::zeros(2 * kRun, side); },
      [&](Size task, const Table<double>& scratch) {
        const auto [top, left] = corners[task / slabs];
        const Size slab = task % slabs, end = a.rows * (slab + 1) / slabs;
        const Size rows = std::min(side, n - top), cols = std::min(side, n - left);
        const View<double> sum = sums.row_range(task * side, rows);
        std::fill_n(sum.data, rows * sum.stride, 0.0);
        for (Size at = a.rows * slab / slabs; at < end; at += kRun) {
          const Size run = std::min(kRun, end - at);
          const View<double> x = scratch.row_range(0, run).columns(0, rows);
          const View<double> y = top == left ? x : scratch.row_range(kRun, run).columns(0, cols);
          load_centred(a, centres, at, top, x);
          if (top != left) load_centred(a, centres, at, left, y);
          for (Size j = 0; j < cols; j += 24) {
            const Size panel = std::min<Size>(24, cols - j),
                       height = top == left ? j + panel : rows;
            multiply_block(x.columns(0, height).transposed(), y.columns(j, panel),
                           sum.columns(j, panel), 1.0, true);
          }
          if (at / kRun % 256 == 0) poll_if_due();
        }
      });
  parallel_ranges(count * side, row_grain(side * slabs), [&](Size begin, Size end) {
    for (Size line = begin; line < end; ++line) {
      const Size block = line / side, i = line % side;
      const auto [top, left] = corners[block];
      for (Size j = top == left ? i : 0; top + i < n && j < std::min(side, n - left); ++j) {
        double total = 0;
        for (Size slab = 0; slab < slabs; ++slab)
          total += sums((block * slabs + slab) * side + i, j);
        out(top + i, left + j) = out(left + j, top + i) = total;
      }
    }
  });
}

template void column_moments(View<float>, View<double>);
template void column_moments(View<double>, View<double>);
template void scatter(View<float>, const Centres&, View<double>);
template void scatter(View<double>, const Centres&, View<double>);

}  // namespace rankfill
