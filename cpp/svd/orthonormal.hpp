// Orthonormal blocks of vectors, by Gram-Schmidt against earlier ones and Cholesky QR within.
#pragma once

#include <cmath>
#include <initializer_list>
#include <limits>
#include <stdexcept>
#include <utility>

#include "kernels.hpp"

namespace rankfill {

// Uniform values from a hash of their position, so that threads need no shared state.
class RandomBlocks {
 public:
  explicit RandomBlocks(std::uint64_t seed) : next_(mix(seed)) {}

  // Columns of about unit length.
  template <class T>
  void fill(View<T> block) {
    const double unit = std::sqrt(3.0 / block.rows) / 0x1p31;
    parallel_ranges(block.rows, row_grain(block.cols), [&](Size begin, Size end) {
      for (Size i = begin; i < end; ++i) {
        for (Size j = 0; j < block.cols; ++j) {
          block(i, j) = T(std::int32_t(mix(next_ + i * block.cols + j) >> 32) * unit);
        }
      }
    });
    next_ += block.rows * block.cols;
  }

 private:
  std::uint64_t next_;
};

// block -= basis (basis' block). Returns the coefficients.
template <class T>
SmallMatrix project_out(View<T> basis, const Table<T>& block) {
  if (basis.cols == 0) return SmallMatrix(0, block.cols);
  SmallMatrix coefficients = inner<T>(basis, block);
  multiply<T>(basis, Table<T>::copy_of(view_of(coefficients)), block, -1, true);
  return coefficients;
}

// The upper triangular X that makes X' gram X the identity. `independence` gets, for each column,
// the share of its squared length that lies outside the span of those before it. A `shift` of the
// diagonal keeps a singular matrix positive.
inline SmallMatrix inverse_cholesky(const SmallMatrix& gram, double shift,
                                    Eigen::ArrayXd& independence) {
  const Size n = gram.rows();
  SmallMatrix upper = gram, inverse = SmallMatrix::Identity(n, n);
  independence.setZero(n);
  for (Size k = 0; k < n; ++k) {
    if (!(gram(k, k) > 0)) continue;
    const double pivot = std::max(upper(k, k), 0.0) + shift * gram(k, k);
    independence[k] = pivot / gram(k, k);
    upper.row(k) /= std::sqrt(pivot);
    inverse.row(k) /= std::sqrt(pivot);
    for (Size i = k + 1; i < n; ++i) {
      const double factor = upper(k, i);
      upper.row(i).tail(n - i) -= factor * upper.row(k).tail(n - i);
      inverse.row(i).head(k + 1) -= factor * inverse.row(k).head(k + 1);
    }
  }
  return inverse.transpose();
}

// Makes `block` orthonormal, and orthogonal to the orthonormal `bases`, column by column in order.
// Columns with nothing of their own are replaced by random ones.
// `settled` is block' block, if the block has just been projected and lost little of its length.
// `squares` gets the squared length of what each column had of its own.
template <class T>
void orthonormalize(const Table<T>& block, std::initializer_list<View<T>> bases,
                    RandomBlocks& random, const SmallMatrix* settled = nullptr,
                    Eigen::ArrayXd* squares = nullptr) {
  constexpr double eps = std::numeric_limits<T>::epsilon();
  constexpr double tiny = std::numeric_limits<T>::min() / eps;
  for (int round = 0; round < 40; ++round) {
    Eigen::ArrayXd removed = Eigen::ArrayXd::Zero(block.cols), independence;
    for (const View<T>& basis : bases) {
      if (!settled)
        removed += project_out(basis, block).colwise().squaredNorm().transpose().array();
    }
    SmallMatrix gram = settled ? *std::exchange(settled, nullptr) : inner<T>(block, block);
    if (!gram.allFinite()) throw std::range_error("the matrix is not finite");
    const Eigen::ArrayXd lengths = gram.diagonal();
    gram.diagonal() = (lengths > tiny).select(lengths, 0.0);
    // A shift is needed only where the plain factorisation finds columns nearly dependent.
    SmallMatrix inverse = inverse_cholesky(gram, eps * eps, independence);
    if (!(independence > 64 * block.cols * eps).all() || !inverse.allFinite()) {
      inverse = inverse_cholesky(gram, 16 * block.cols * eps, independence);
    }
    multiply_in_place(block, Table<T>::copy_of(view_of(inverse)));

    if (squares)
      *squares = (round ? *squares : Eigen::ArrayXd::Ones(block.cols)) * independence * lengths;

    // Rounding errors grow by the inverse of the share of a column that was kept.
    const Eigen::ArrayXd kept = independence * lengths / (lengths + removed + tiny);
    if ((kept > 0.1).all()) return;
    for (Size j = 0; j < block.cols; ++j) {
      if (kept[j] > 0 && (round % 4 < 3 || kept[j] >= 0.01)) continue;
      random.fill(block.columns(j, 1));
      if (squares) (*squares)[j] = 0;
    }
  }
  throw std::runtime_error("could not build an orthonormal basis");
}

}  // namespace rankfill
