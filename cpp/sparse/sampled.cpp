// Single passes over observed entries: statistics, residuals and predictions.
#include <cmath>
#include <stdexcept>

#include "kernels.hpp"
#include "rows/row_targets.hpp"

namespace rankfill {
namespace {

constexpr Size kBlock = 1 << 10;

// Deviations are divided by the range before they are squared, so no size of value overflows.
Summary summarize_block(const double* data, const double* weights, Size size) {
  const ConstVector<double> y(data, size), w(weights, size);
  Summary block{w.sum(), 0, 0, y.minCoeff(), y.maxCoeff()};
  const double range = block.high > block.low ? block.high - block.low : 1;
  const double weight = block.weight > 0 ? block.weight : 1;
  const auto unit = (y - block.low) * (1 / range);
  const double mean = (w * unit).sum() / weight;
  block.mean = block.low + range * mean;
  block.deviation = range * std::sqrt((w * (unit - mean).square()).sum() / weight);
  return block;
}

Summary merge(const Summary& a, const Summary& b) {
  const double weight = a.weight + b.weight, share = weight > 0 ? b.weight / weight : 0;
  const double gap = b.mean - a.mean;
  const double within =
      std::hypot(std::sqrt(1 - share) * a.deviation, std::sqrt(share) * b.deviation);
  return {weight, share == 1 ? b.mean : a.mean + share * gap,
          std::hypot(within, std::sqrt(share * (1 - share)) * gap), std::min(a.low, b.low),
          std::max(a.high, b.high)};
}

Summary summarize_piece(const Csr& source, Size begin, Size end) {
  alignas(kCacheLine) double y[kBlock], w[kBlock];
  std::fill_n(w, std::min(kBlock, end - begin), 1.0);
  Summary all;
  for (Size first = begin; first < end; first += kBlock) {
    const Size count = std::min(kBlock, end - first);
    source.read_values(first, count, y);
    if (source.weights) source.read_weights(first, count, w);
    const Summary block = summarize_block(y, w, count);
    all = first == begin ? block : merge(all, block);
  }
  return all;
}

Summary summarize_range(const Csr& source, Size first, Size count, Size grain) {
  if (count <= grain) return summarize_piece(source, first, first + count);
  std::vector<Summary> parts(ceil_div(count, grain));
  parallel_ranges(count, grain, [&](Size begin, Size end) {
    parts[begin / grain] = summarize_piece(source, first + begin, first + end);
  });
  return std::accumulate(parts.begin() + 1, parts.end(), parts[0], merge);
}

}  // namespace

void summarize_rows(const Csr& csr, View<double> out) {
  sum_over_rows(
      csr, 8, 128, [] { return 0; },
      [&](Size i, int) {
        const Size count = csr.offsets[i + 1] - csr.offsets[i];
        const Summary row = summarize_range(csr, csr.offsets[i], count, piece_length(count));
        out(0, i) = row.weight;
        out(1, i) = row.weight > 0 ? row.mean : 0;
        out(2, i) = row.deviation;
        return 0;
      });
}

Summary summarize(Reals values, Reals weights, Size size) {
  return summarize_range({0, 0, nullptr, nullptr, values, weights}, 0, size, 64 * kBlock);
}

template <class T>
double residuals(const Csr& csr, const Factors<T>& model, T* out) {
  const auto left = Table<T>::of(model.left), right = Table<T>::of(model.right);
  const bool distant = is_distant(right);
  const auto run_loss = [&](Size i, Size begin, Size end, RowTargets<T>& row) RANKFILL_INLINE {
    using namespace Eigen::internal;
    const Group<T> bias = pset1<Group<T>>(model.row_bias ? model.row_bias[i] : 0);
    T found[kChunk];
    double loss = 0;
    for (Size first = begin; first < end; first += kChunk) {
      row.read(first, std::min(kChunk, end - first));
      const T *t = row.targets(), *w = row.weights();
      const auto residual = [&](Size e, const Group<T>& products) RANKFILL_INLINE {
        const Group<T> r = psub(psub(ploadu<Group<T>>(t + e), bias), products);
        pstoreu(found + e, r);
        return r;
      };
      loss += predux(row.with_weights(0, [&](auto weights) RANKFILL_INLINE {
        return scan_rows<0, T>(right, row.run(0, row.count, distant), left.row(i), weights,
                               residual)
            .squares;
      }));
      for (Size e = 0; out && e < row.count; ++e) out[first + e] = w[e] * found[e];
    }
    return loss;
  };
  const auto reader = [&] { return RowTargets<T>(csr, model.col_bias); };
  const auto piece_loss = [&](Size i, Size begin, Size end) {
    RowTargets<T> own = reader();
    return run_loss(i, begin, end, own);
  };
  const auto row_loss = [&](Size i, RowTargets<T>& row) RANKFILL_INLINE {
    const Size first = csr.offsets[i], count = csr.offsets[i + 1] - first;
    left.fetch_after(i);
    if (count <= kLongRow) return run_loss(i, first, first + count, row);
    return sum_over_pieces<T>(count, nullptr, 0, [&](Size begin, Size end, T*) {
      return piece_loss(i, first + begin, first + end);
    });
  };
  return sum_over_rows(csr, right.stride, 0, reader, row_loss);
}

template <class T>
void predict(const std::int32_t* rows, const std::int32_t* cols, Size size, View<T> left,
             View<T> right, const Baseline& baseline, T* out) {
  const Size least = baseline.rows ? -1 : 0, whole = left.cols / kLanes<T> * kLanes<T>;
  parallel_ranges(size, 4 * row_grain(left.cols + 8), [&](Size begin, Size end) {
    for (Size e = begin; e < end; ++e) {
      const Size i = rows[e], j = cols[e];
      if (i < least || i >= left.rows || j < least || j >= right.rows) {
        throw std::out_of_range("position out of range");
      }
      T sum = 0;
      if (i >= 0 && j >= 0) {
        // A loop, since Eigen's sum would depend on where each row lies in memory.
        const T *u = left.row(i), *v = right.row(j);
        sum = dot(u, v, whole);
        for (Size k = whole; k < left.cols; ++k) sum += u[k] * v[k];
      }
      out[e] = !baseline.rows ? sum
                              : T(baseline.mean + (i < 0 ? 0 : baseline.rows[i]) +
                                  (j < 0 ? 0 : baseline.cols[j]) + sum);
    }
  });
}

#define INSTANTIATE(T)                                                                    \
  template double residuals(const Csr&, const Factors<T>&, T*);                           \
  template void predict(const std::int32_t*, const std::int32_t*, Size, View<T>, View<T>, \
                        const Baseline&, T*);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace rankfill
