// The Gauss-Newton matrix of variable projection: for the left factor, with the right eliminated.
#include "kernels.hpp"
#include "sparse/gather.hpp"

namespace rankfill {

void reduced_hessian(const Csr& by_row, const Csr& by_col, View<double> left, View<double> right,
                     View<double> inverses, View<double> out) {
  const Size m = left.rows, rank = left.cols;
  const auto u = Table<double>::copy_of(left);
  const Table<double> outer = Table<double>::zeros(right.rows, rank * (rank + 1) / 2);
  for (Size j = 0; j < right.rows; ++j) {
    double* to = outer.row(j);
    for (Size k = 0; k < rank; ++k) {
      for (Size l = k; l < rank; ++l) *to++ = right(j, k) * right(j, l);
    }
  }
  struct Scratch {
    Table<double> blocks, x;
    Buffer<double> projections, weights;
  };
  // Block (a, b) is sum_j P_j[a, b] v_j v_j', with P_j[a, b] = w_aj [a = b] - w_aj w_bj u_a' G_j
  // u_b. Each task sums the blocks b >= a of one row a, and mirrors them.
  parallel_for(
      m,
      [&] {
        return Scratch{Table<double>(m, outer.cols), Table<double>(1, rank), Buffer<double>(m + 8),
                       Buffer<double>(m)};
      },
      [&](Size a, Scratch& scratch) {
        const auto& [blocks, x, projections, weights] = scratch;
        double *p = projections.data(), *w = weights.data();
        set_all(0.0, blocks.row(a), (m - a) * blocks.stride);
        for (Size e = by_row.offsets[a]; e < by_row.offsets[a + 1]; ++e) {
          const Size j = by_row.columns[e];
          const std::int32_t *begin = by_col.columns + by_col.offsets[j],
                             *end = by_col.columns + by_col.offsets[j + 1];
          const std::int32_t* ids = std::lower_bound(begin, end, std::int32_t(a));
          const Size count = end - ids;
          if (count == 0) continue;
          set_all(0.0, x.data, x.stride);
          for (Size k = 0; k < rank; ++k) {
            for (Size l = 0; l < rank; ++l) x.data[l] -= left(a, k) * inverses(j, k * rank + l);
          }
          scan_rows<0, double>(u, {ids, count, 0}, x.data, nullptr,
                               [=](Size at, const Group<double>& products) {
                                 Eigen::internal::pstoreu(p + at, products);
                                 return products;
                               });
          double own = 1;
          if (by_col.weights) {
            by_col.read_weights(ids - by_col.columns, count, w);
            own = w[0];
            for (Size b = 0; b < count; ++b) p[b] *= own * w[b];
          }
          p[0] += own;
          const double* from = outer.row(j);
          double* const to = blocks.data;
          const Size width = blocks.stride;
          for (Size b = 0; b < count; ++b) add_scaled(p[b], from, to + ids[b] * width, width);
        }
        for (Size b = a; b < m; ++b) {
          const double* from = blocks.row(b);
          for (Size k = 0; k < rank; ++k) {
            for (Size l = k; l < rank; ++l) {
              out(a * rank + k, b * rank + l) = out(a * rank + l, b * rank + k) = *from;
              out(b * rank + k, a * rank + l) = out(b * rank + l, a * rank + k) = *from++;
            }
          }
        }
      });
}

}  // namespace rankfill
