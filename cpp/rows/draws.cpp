// Gaussian draws. Each follows from the seed and its own position, so threads share no state.
#include <cmath>

#include "kernels.hpp"

namespace rankfill {

void add_normals(View<double> cells, const double* row_scales, const double* col_scales,
                 std::uint64_t seed) {
  constexpr Size kBlock = 512;
  const Size cols = cells.cols;
  parallel_ranges(cells.rows * cols, 64 * kBlock, [&](Size begin, Size end) {
    Eigen::Array<float, kBlock, 1> near, turn;
    for (Size first = begin; first < end; first += kBlock) {
      for (Size e = 0; e < kBlock; ++e) {
        const std::uint64_t bits = mix(seed + first + e);
        near[e] = float(std::int32_t(bits >> 33));
        turn[e] = float(std::int32_t(bits));
      }
      near =
          (-2 * ((near + 0.5f) * 0x1p-31f).log()).sqrt() * (turn * float(EIGEN_PI * 0x1p-31)).cos();
      for (Size at = first, last = std::min(first + kBlock, end); at < last;) {
        const Size i = at / cols, j = at % cols, count = std::min(cols - j, last - at);
        double* __restrict to = cells.row(i) + j;
        for (Size k = 0; k < count; ++k)
          to[k] += row_scales[i] * col_scales[j + k] * near[at - first + k];
        at += count;
      }
    }
  });
}

template <class T>
void correlate(View<T> covariances, View<double> z) {
  // A lane for each of several rows, since each step of one factorisation waits for the last.
  using Lanes = Eigen::Array<double, 8, 1>;
  const Size size = z.cols;
  const double slack = 8 * size * std::numeric_limits<T>::epsilon();
  parallel_ranges(z.rows, std::max<Size>(row_grain(size * size), 8), [&](Size begin, Size end) {
    std::vector<Lanes> rest(covariances.cols), root(size), sums(size);
    for (Size first = begin; first < end; first += 8) {
      const auto gather = [&](const auto& table, Size j) {
        return Lanes(
            Lanes::NullaryExpr([&](Size i) { return table.row(std::min(first + i, end - 1))[j]; }));
      };
      for (Size j = 0; j < covariances.cols; ++j) rest[j] = gather(covariances, j);
      for (Size k = 0, at = 0; k < size; at += size - k++) rest[at] *= 1 + slack, sums[k] = 0;
      for (Size k = 0, at = 0; k < size; at += size - k++) {
        const Lanes deviation = rest[at].max(0.0).sqrt(), normal = gather(z, k);
        const Lanes inverse = (deviation > 0).select(1 / deviation, 0.0);
        for (Size l = k, diagonal = at; l < size; diagonal += size - l++) {
          const Lanes most = rest[diagonal].max(0.0).sqrt();
          root[l] = (rest[at + l - k] * inverse).min(most).max(-most);
          sums[l] += root[l] * normal;
        }
        for (Size l = k + 1, to = at + size - k; l < size; ++l) {
          for (Size j = l; j < size; ++j) rest[to++] -= root[l] * root[j];
        }
        for (Size i = first; i < std::min(first + 8, end); ++i) z(i, k) = sums[k][i - first];
      }
    }
  });
}

template void correlate(View<float>, View<double>);
template void correlate(View<double>, View<double>);

}  // namespace rankfill
