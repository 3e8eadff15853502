// One epoch of stochastic gradient descent, on a grid of blocks. The blocks of a diagonal share no
// row and no column, so they run side by side and the result does not depend on the threads.
#include "kernels.hpp"
#include "rows/row_targets.hpp"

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
void descend_block(const Csr& csr, const std::int64_t* begins, const std::int64_t* ends,
                   Size first_row, Size last_row, const Side<T>& rows, const Side<T>& cols,
                   const Table<T>& centres) {
  constexpr int L = kLanes<T>, G = kGroup<T>;
  constexpr Size kAhead = 4;
  const Size packets = P ? P : rows.factors.stride / L, stride = rows.factors.stride;
  const T *const row_gains = rows.gains.data, *const col_gains = cols.gains.data;
  const T row_bias_gain = rows.bias_gain, col_bias_gain = cols.bias_gain;
  T* const right = cols.factors.data;
  Line<T>* const lines = cols.lines.data();
  const std::int32_t* const ids = csr.columns;
  // A short batch is filled up with entries of weight zero in a column of zeros.
  const Buffer<T> idle_factors(stride + L);
  set_all<T>(0, idle_factors.data(), stride);
  Line<T> idle{0, 0, 0, 0};
  RowTargets<T> run(csr, nullptr, nullptr, 0);
  for (Size i = first_row; i < last_row; ++i) {
    if (const Size next = i + kAhead; next < last_row) {
      csr.fetch(begins[next], std::min<Size>(ends[next] - begins[next], 128) + 16);
    }
    rows.factors.fetch_after(i);
    const Size first = begins[i], count = ends[i] - first;
    run.read(first, count);
    const T *const y = run.targets(), *const w = run.weights();
    T* const u = rows.factors.row(i);
    const T* const centre = centres.row(centres.rows > 1 ? i : 0);
    Line<T> row = rows.lines[i];
    // Up to four packets, the row's factors stay in registers.
    Packet<T> own[P + 1];
    for (int p = 0; p < P; ++p) own[p] = load(u + p * L);
    const auto take = [&](Size e, auto last) RANKFILL_INLINE {
      using Four = Eigen::Array<T, kBatch, 1>;
      T* v[kBatch];
      Line<T>* column[kBatch];
      Packet<T> products[kBatch / G][G];
      RANKFILL_UNROLL
      for (int b = 0; b < kBatch; ++b) {
        const bool real = !last || e + b < count;
        const Size j = ids[first + (real ? e + b : e)];
        v[b] = real ? right + j * stride : idle_factors.data();
        column[b] = real ? lines + j : &idle;
        Packet<T> product = splat<T>(0);
        for (Size p = 0; p < packets; ++p) {
          product = pmadd(P ? own[p] : load(u + p * L), load(v[b] + p * L), product);
        }
        products[b / G][b % G] = product;
      }
      const auto theirs = [&](T Line<T>::* field) RANKFILL_INLINE {
        return Four(column[0]->*field, column[1]->*field, column[2]->*field, column[3]->*field);
      };
      const Four step = theirs(&Line<T>::step), bias = theirs(&Line<T>::bias);
      const T taken = last ? T(count - e) : T(kBatch);
      Four r, weights = Eigen::Map<const Four>(w + e);
      if (last) weights *= (taken - Four(0, 1, 2, 3)).min(T(1)).max(T(0));
      for (int b = 0; b < kBatch; b += G) {
        Eigen::internal::pstoreu(r.data() + b, sum_each<T>(products[b / G]));
      }
      // The update moves the entry's own prediction by about `reach` times its residual.
      const Four reach = weights * (row.step * theirs(&Line<T>::size) + step * row.size);
      r = (Eigen::Map<const Four>(y + e) - bias - row.bias - r) * (weights / reach.max(T(1)));
      const Four steps = step * r, keeps = step * theirs(&Line<T>::shrink);
      const Four moved = bias + col_bias_gain * (steps - keeps * bias);
      for (int b = 0; b < kBatch; ++b) column[b]->bias = moved[b];
      const T shrink = taken * row.shrink;
      row.bias += row.step * row_bias_gain * (r.sum() - shrink * row.bias);
      // u += step gain (sum r v - shrink (u - centre)), and likewise for each v.
      for (Size p = 0; p < packets; ++p) {
        const Packet<T> x = P ? own[p] : load(u + p * L), gain = load(col_gains + p * L);
        Packet<T> descent = pmul(splat(shrink), Eigen::internal::psub(load(centre + p * L), x));
        RANKFILL_UNROLL
        for (int b = 0; b < kBatch; ++b) {
          const Packet<T> z = load(v[b] + p * L);
          descent = pmadd(splat(r[b]), z, descent);
          store(v[b] + p * L, pmadd(gain, pnmadd(splat(keeps[b]), z, pmul(splat(steps[b]), x)), z));
        }
        const Packet<T> next = pmadd(pmul(splat(row.step), load(row_gains + p * L)), descent, x);
        P ? void(own[p] = next) : store(u + p * L, next);
      }
    };
    Size e = 0;
    for (; e + kBatch < count; e += kBatch) take(e, std::false_type());
    if (count > 0) take(e, std::true_type());
    for (int p = 0; p < P; ++p) store(u + p * L, own[p]);
    rows.lines[i].bias = row.bias;
  }
}

}  // namespace

void split_rows(const Csr& csr, const std::int64_t* edges, View<std::int64_t> out) {
  sum_over_rows<false>(
      csr, 0, 8 * out.rows, [] { return 0; },
      [&](Size i, int) {
        const std::int32_t *at = csr.columns + csr.offsets[i],
                           *end = csr.columns + csr.offsets[i + 1];
        for (Size block = 0; block < out.rows; ++block) {
          while (at < end && *at < edges[block]) ++at;
          out(block, i) = at - csr.columns;
        }
        return 0;
      });
}

template <class T>
void sgd_epoch(const Csr& csr, const SgdGrid& grid, const SgdSide<T>& row_side,
               const SgdSide<T>& col_side, View<T> centres) {
  const Side<T> rows(row_side, col_side), cols(col_side, row_side);
  const auto centre = centres.data ? Table<T>::of(centres) : Table<T>::zeros(1, rows.factors.cols);
  const Size blocks = grid.splits.rows - 1;
  for (Size turn = 0; turn < blocks; ++turn) {
    parallel_for(blocks, [&](Size row_block) {
      const Size block = (row_block + grid.diagonals[turn]) % blocks;
      with_packets<T, 4>(rows.factors.stride, [&](auto packets) {
        descend_block<T, packets>(csr, grid.splits.row(block), grid.splits.row(block + 1),
                                  grid.row_edges[row_block], grid.row_edges[row_block + 1], rows,
                                  cols, centre);
      });
    });
  }
  rows.write(row_side);
  cols.write(col_side);
}

#define INSTANTIATE(T)                                                                      \
  template void sgd_epoch(const Csr&, const SgdGrid&, const SgdSide<T>&, const SgdSide<T>&, \
                          View<T>);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace rankfill
