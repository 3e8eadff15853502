// The holes of each row, given its known cells, under a Gaussian with the precision matrix P.
#include <cmath>
#include <numeric>
#include <vector>

#include "tables/tables.hpp"

namespace rankfill {
namespace {

using Holes = std::vector<std::int32_t>;
using Segment = Eigen::Map<Eigen::VectorXd>;

// L L' = P[holes, holes]. Row k of L depends on the first k + 1 holes alone, so the rows that two
// lists of holes have in common at their start are kept. That saves most of a large category.
class HoleFactor {
 public:
  explicit HoleFactor(View<double> precision)
      : precision_(precision), lower_(precision.rows, precision.rows), inverses_(precision.rows) {}

  void factor(const Holes& holes) {
    const auto differing = std::mismatch(holes.begin(), holes.end(), holes_.begin(), holes_.end());
    for (Size k = differing.first - holes.begin(); k < Size(holes.size()); ++k) {
      const double* given = precision_.row(holes[k]);
      double* row = &lower_(k, 0);
      for (Size l = 0; l < k; ++l) row[l] = given[holes[l]];
      solve_lower(row, k);
      const double pivot = given[holes[k]] - Segment(row, k).squaredNorm();
      if (!(pivot > 0)) throw std::range_error("a precision matrix is not positive definite");
      inverses_[k] = 1 / std::sqrt(pivot);
    }
    holes_ = holes;
  }

  // x = L^-1 x
  void solve_lower(double* x, Size size) {
    for (Size k = 0; k < size; ++k) {
      x[k] = (x[k] - Segment(&lower_(k, 0), k).dot(Segment(x, k))) * inverses_[k];
    }
  }

  // x = L'^-1 x
  void solve_upper(double* x, Size size) {
    for (Size k = size - 1; k >= 0; --k) {
      const double own = x[k] *= inverses_[k], *row = &lower_(k, 0);
      // Eigen would round the items before an aligned address differently, and addresses vary.
      for (Size l = 0; l < k; ++l) x[l] -= own * row[l];
    }
  }

 private:
  View<double> precision_;
  SmallMatrix lower_;
  std::vector<double> inverses_;  // of the diagonal of L
  Holes holes_;
};

}  // namespace

void condition_rows(View<double> cells, View<double> precision, View<double> noise,
                    const double* direction, double* variances) {
  const Size width = cells.cols;
  parallel_ranges(cells.rows, 1024, [&](Size begin, Size end) {
    std::vector<Holes> holes(end - begin);
    Holes found(width);
    for (Size i = begin; i < end; ++i) {
      Size count = 0;
      for (Size j = 0; j < width; ++j) {
        found[count] = std::int32_t(j);
        count += std::isnan(cells(i, j));
      }
      holes[i - begin].assign(found.begin(), found.begin() + count);
    }
    std::vector<Size> order(end - begin);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](Size a, Size b) { return holes[a] < holes[b]; });

    HoleFactor factor(precision);
    std::vector<double> x(width);
    for (const Size at : order) {
      const Holes& own = holes[at];
      const Size i = begin + at, count = own.size();
      double* row = cells.row(i);
      factor.factor(own);
      for (const auto j : own) row[j] = 0;
      for (Size k = 0; k < count; ++k) {
        x[k] = -Segment(precision.row(own[k]), width).dot(Segment(row, width));
      }
      factor.solve_lower(x.data(), count);
      for (Size k = 0; noise.data && k < count; ++k) x[k] += noise(i, own[k]);
      factor.solve_upper(x.data(), count);
      for (Size k = 0; k < count; ++k) row[own[k]] = x[k];

      const Size projected = direction ? count : 0;
      for (Size k = 0; k < projected; ++k) x[k] = direction[own[k]];
      factor.solve_lower(x.data(), projected);
      variances[i] = Segment(x.data(), projected).squaredNorm();
    }
  });
}

}  // namespace rankfill
