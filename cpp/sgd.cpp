// One epoch of stochastic gradient descent, on a grid of blocks. The blocks of a diagonal share no
// row and no column, so they run side by side and the result does not depend on the threads.
#include "kernels.hpp"
#include "row_targets.hpp"

namespace rankfill {
namespace {

// What an update needs to know of a row or a column, in one place.
template <class T>
struct Line {
  T step, shrink, size, bias;
};

template <class T>
struct Side {
  Table<T> factors, gains;
  Buffer<Line<T>> lines;
  T bias_gain;

  explicit Side(const SgdSide<T>& given, const SgdSide<T>& other)
      : factors(Table<T>::of(given.factors)),
        gains(Table<T>::copy_of(View<const double>{given.gains, 1, given.factors.cols, 0})),
        lines(factors.rows),
        bias_gain(T(given.gains[factors.cols])) {
    const auto other_gains = Table<T>::copy_of(View<const double>{other.gains, 1, factors.cols, 0});
    parallel_ranges(factors.rows, row_grain(factors.cols), [&](Size begin, Size end) {
      for (Size i = begin; i < end; ++i) {
        Packet<T> size = splat<T>(0);
        for (Size k = 0; k < factors.stride; k += kLanes<T>) {
          const Packet<T> x = load(factors.row(i) + k);
          size = pmadd(pmul(x, x), load(other_gains.data + k), size);
        }
        lines[i] = {T(given.steps[i]), T(given.shrinks[i]),
                    Eigen::internal::predux(size) + T(other.gains[factors.cols]), given.bias[i]};
      }
    });
  }

  void write(const SgdSide<T>& given) const {
    if (factors.data != given.factors.data) copy<T, T>(factors, given.factors);
    for (Size i = 0; i < factors.rows; ++i) given.bias[i] = lines[i].bias;
  }
};

// A row's entries are taken four at a time, since each step would otherwise wait for the last.
constexpr int kBatch = 4;

template <class T, int P>
void descend_block(const Index& index, const std::int64_t* begins, const std::int64_t* ends,
                   Size first_row, Size last_row, const Side<T>& rows, const Side<T>& cols,
                   const Table<T>& centres) {
  constexpr int L = kLanes<T>, G = kGroup<T>;
  constexpr Size kAhead = 4;
  const Size packets = P ? P : rows.factors.stride / L, stride = rows.factors.stride;
  const T *const row_gains = rows.gains.data, *const col_gains = cols.gains.data;
  const T row_bias_gain = rows.bias_gain, col_bias_gain = cols.bias_gain;
  T* const right = cols.factors.data;
  Line<T>* const lines = cols.lines.data();
  const std::int32_t* const ids = index.columns;
  // A short batch is filled up with entries of weight zero in a column of zeros.
  const Buffer<T> idle_factors(stride + L);
  set_all<T>(0, idle_factors.data(), stride);
  Line<T> idle{0, 0, 0, 0};
  RowTargets<T> run(index, nullptr, nullptr, 0);
  for (Size i = first_row; i < last_row; ++i) {
    if (const Size next = i + kAhead; next < last_row) {
      index.fetch(begins[next], std::min<Size>(ends[next] - begins[next], 128) + 16);
    }
    const Size first = begins[i], count = ends[i] - first;
    run.read(first, count);
    const T *const y = run.targets(), *const w = run.weights();
    T* const u = rows.factors.row(i);
    const T* const centre = centres.row(centres.rows > 1 ? i : 0);
    Line<T> row = rows.lines[i];
    for (Size e = 0; e < count; e += kBatch) {
      T* v[kBatch];
      Line<T>* column[kBatch];
      Packet<T> products[kBatch / G][G];
      const T taken = T(std::min<Size>(kBatch, count - e));
      RANKFILL_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        const Size j = ids[first + std::min(e + b, count - 1)];
        v[b] = e + b < count ? right + j * stride : idle_factors.data();
        column[b] = e + b < count ? lines + j : &idle;
        Packet<T> product = splat<T>(0);
        for (Size p = 0; p < packets; ++p)
          product = pmadd(load(u + p * L), load(v[b] + p * L), product);
        products[b / G][b % G] = product;
      }
      T r[kBatch], steps[kBatch], keeps[kBatch], total = 0;
      for (int b = 0; b < kBatch; b += G)
        Eigen::internal::pstoreu(r + b, sum_each<T>(products[b / G]));
      RANKFILL_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        Line<T>& line = *column[b];
        // The update moves the entry's own prediction by about `reach` times its residual.
        const T weight = e + b < count ? w[e + b] : 0;
        const T reach = weight * (row.step * line.size + line.step * row.size);
        r[b] = (y[e + b] - line.bias - row.bias - r[b]) *
               (EIGEN_PREDICT_FALSE(reach > 1) ? weight / reach : weight);
        total += r[b];
        steps[b] = line.step * r[b];
        keeps[b] = line.step * line.shrink;
        line.bias += col_bias_gain * (steps[b] - keeps[b] * line.bias);
      }
      const T shrink = taken * row.shrink;
      row.bias += row.step * row_bias_gain * (total - shrink * row.bias);
      // u += step gain (sum r v - shrink (u - centre)), and likewise for each v.
      for (Size p = 0; p < packets; ++p) {
        const Packet<T> x = load(u + p * L), gain = load(col_gains + p * L);
        Packet<T> descent = pmul(splat(shrink), Eigen::internal::psub(load(centre + p * L), x));
        RANKFILL_UNROLL
        for (int b = 0; b < kBatch; ++b) {
          const Packet<T> z = load(v[b] + p * L);
          descent = pmadd(splat(r[b]), z, descent);
          store(v[b] + p * L, pmadd(gain, pnmadd(splat(keeps[b]), z, pmul(splat(steps[b]), x)), z));
        }
        store(u + p * L, pmadd(pmul(splat(row.step), load(row_gains + p * L)), descent, x));
      }
    }
    rows.lines[i].bias = row.bias;
  }
}

}  // namespace

void split_rows(const Index& index, const std::int64_t* edges, View<std::int64_t> out) {
  sum_over_rows<false>(
      index, 0, 8 * out.rows, [] { return 0; },
      [&](Size i, int) {
        const std::int32_t *at = index.columns + index.offsets[i],
                           *end = index.columns + index.offsets[i + 1];
        for (Size block = 0; block < out.rows; ++block) {
          while (at < end && *at < edges[block]) ++at;
          out(block, i) = at - index.columns;
        }
        return 0;
      });
}

template <class T>
void sgd_epoch(const Index& index, const SgdGrid& grid, const SgdSide<T>& row_side,
               const SgdSide<T>& col_side, View<T> centres) {
  const Side<T> rows(row_side, col_side), cols(col_side, row_side);
  const auto centre = centres.data ? Table<T>::of(centres) : Table<T>::zeros(1, rows.factors.cols);
  const Size blocks = grid.splits.rows - 1;
  for (Size turn = 0; turn < blocks; ++turn) {
    parallel_for(blocks, [&](Size row_block) {
      const Size block = (row_block + grid.diagonals[turn]) % blocks;
      with_packets<T, 4>(rows.factors.stride, [&](auto packets) {
        descend_block<T, packets>(index, grid.splits.row(block), grid.splits.row(block + 1),
                                  grid.row_edges[row_block], grid.row_edges[row_block + 1], rows,
                                  cols, centre);
      });
    });
  }
  rows.write(row_side);
  cols.write(col_side);
}

#define INSTANTIATE(T)                                                                        \
  template void sgd_epoch(const Index&, const SgdGrid&, const SgdSide<T>&, const SgdSide<T>&, \
                          View<T>);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace rankfill
