// The least-squares problem of one row,
//
//   minimise  sum_e w_e (t_e - x . v_e)^2 + sum_k d_k (x_k - c_k)^2,
//
// where v_e is the row of the other factor that entry e names. A bias is one more coordinate of x,
// against which every v_e holds a 1. Both solvers find a step from the current x, so an exact solve
// also refines the rounding errors of the last one.
#pragma once

#include "dense/eigenvalues.hpp"
#include "kernels.hpp"
#include "rows/cholesky.hpp"
#include "rows/gram.hpp"
#include "rows/row_pass.hpp"

namespace rankfill {

template <class T>
class RowSystem {
 public:
  RowSystem(const Csr& csr, View<T> other, const T* other_bias, bool biased,
            const T* other_weight = nullptr)
      : csr_(csr),
        other_(other),
        rank_(other.cols),
        size_(rank_ + biased),
        length_(padded<T>(size_)),
        distant_(is_distant(other)),
        vectors_(kVectors, size_),
        row_(csr, other_bias, other_weight),
        pass_{other, biased} {
    set_all<T>(0, vectors_.data, kVectors * length_);
  }

  // The caller fills these before each solve. The bias is coordinate `rank`.
  T* x() const { return vectors_.row(0); }
  T* penalty() const { return vectors_.row(1); }
  T* centre() const { return vectors_.row(2); }

  // Reads row i: t_e = y_e - other_bias_e. Returns its number of entries.
  Size read(Size i) {
    row_.read(csr_.offsets[i], csr_.offsets[i + 1] - csr_.offsets[i]);
    return row_.count;
  }

  // Moves x by `relax` times the step that Jacobi-preconditioned conjugate gradients find, and
  // returns sum_e w_e (t_e - x . v_e)^2 there, with the gain of the whole step.
  Solved solve_by_cg(int steps, T relax) {
    using namespace Eigen::internal;
    T *r = vectors_.row(3), *scaling = vectors_.row(4), *p = vectors_.row(5), *hp = vectors_.row(6),
      *step = vectors_.row(7);
    set_all<T>(0, scaling, length_);
    const double held = pull(r), before = held + pass<true, 2>(x(), r);
    const T first = total([&](Size k) {
      const Packet<T> diagonal = padd(load(scaling + k), load(penalty() + k));
      const Packet<T> usable = pcmp_lt(splat(std::numeric_limits<T>::min()), diagonal);
      const Packet<T> inverse = pand(usable, pdiv(splat<T>(1), diagonal));
      const Packet<T> z = pmul(inverse, load(r + k));
      store(scaling + k, inverse), store(p + k, z), store(step + k, splat<T>(0));
      return pmul(z, load(r + k));
    });
    // Past this point the residual is rounding noise, which a singular system would amplify.
    constexpr T noise = 256 * std::numeric_limits<T>::epsilon();
    T gain = 0, rz = first;
    for (int left = steps; rz > noise * noise * first;) {
      T curvature = total([&](Size k) {
        store(hp + k, pmul(load(penalty() + k), load(p + k)));
        return pmul(load(hp + k), load(p + k));
      });
      // The last step needs p' H p but not H p.
      curvature += T(--left > 0 ? pass<false, 1>(p, hp) : pass<false, 0>(p));
      if (!(curvature > 0)) break;
      const T alpha = rz / curvature;
      add_scaled(alpha, p, step, length_);
      gain += alpha * rz;
      if (left == 0) break;
      const T next = total([&](Size k) {
        const Packet<T> rest = pnmadd(splat(alpha), load(hp + k), load(r + k));
        store(r + k, rest);
        return pmul(pmul(load(scaling + k), rest), rest);
      });
      const Packet<T> beta = splat(next / std::exchange(rz, next));
      each([&](Size k) {
        store(p + k, pmadd(beta, load(p + k), pmul(load(scaling + k), load(r + k))));
      });
    }
    return advance(step, relax, before, gain);
  }

  // The same with the exact step, which for a singular system is the shortest one.
  Solved solve_exactly(T relax) {
    T *r = vectors_.row(3), *step = vectors_.row(4);
    const auto [normal, before] = normal_equations(r);
    copy_run(r, length_, step);
    if (exact_->cholesky.factor(normal)) {
      exact_->cholesky.solve(step);
    } else {
      solve_singular(step);
    }
    return advance(step, relax, before, dot(r, step, length_));
  }

  const RowTargets<T>& row() const { return row_; }

  // 1 / (sum_e w_e v_e^2 + d), after solve_by_cg.
  const T* inverse_diagonal() const { return vectors_.row(4); }

  // sum_e w_e (t_e - x . v_e)^2
  double loss() const { return pass<true, 0>(x()); }

  struct Normal {
    View<T> matrix;  // the upper triangle of sum w_e v_e v_e' + diag(d)
    double objective;
  };

  // r = sum w_e (t_e - x . v_e) v_e - d (x - c) is half the objective's descent at x.
  Normal normal_equations(T* r) {
    if (!exact_) exact_.emplace(size_);
    const Table<T>& normal = exact_->normal;
    set_all<T>(0, normal.data, normal.rows * length_);
    const double held = pull(normal.row(size_));
    const double loss = sum_over_pieces(
        row_.count, normal.data, normal.rows * length_, [&](Size begin, Size end, T* into) {
          return add_equations(begin, end, {into, normal.rows, size_, length_});
        });
    for (Size k = 0; k < size_; ++k) normal(k, k) += penalty()[k];
    if (size_ > rank_) {
      for (Size k = 0; k < rank_; ++k) normal(k, rank_) = normal(rank_, k);
    }
    copy_run(normal.row(size_), length_, r);
    return {normal.row_range(0, size_), held + loss};
  }

 private:
  static constexpr Size kVectors = 8;

  // For each packet of a vector.
  template <class Body>
  EIGEN_ALWAYS_INLINE void each(Body&& body) const {
    for (Size k = 0, length = length_; k < length; k += kLanes<T>) body(k);
  }

  // The sum of all lanes of body(k).
  template <class Body>
  EIGEN_ALWAYS_INLINE T total(Body&& body) const {
    Packet<T> sum = splat<T>(0);
    each([&](Size k) { sum = padd(sum, body(k)); });
    return Eigen::internal::predux(sum);
  }

  struct ExactScratch {
    explicit ExactScratch(Size size) : normal(size + 1, size), cholesky(size) {}
    Table<T> normal;  // and the right-hand side
    Cholesky<T> cholesky;
  };

  // Sets r = -d (x - c), and returns the penalty at x.
  EIGEN_ALWAYS_INLINE T pull(T* r) const {
    return total([&](Size k) {
      const Packet<T> away = Eigen::internal::psub(load(centre() + k), load(x() + k));
      store(r + k, pmul(load(penalty() + k), away));
      return pmul(load(r + k), away);
    });
  }

  // The bias's column is summed in its row, which lies below the triangle. Returns the loss.
  double add_equations(Size begin, Size end, const View<T>& sum) const {
    // This batch and the next stay in the nearest cache.
    const Size batch = std::clamp<Size>((1 << 14) / sizeof(T) / (other_.stride + 1), 64, 256);
    double loss = 0;
    for (Size first = begin, last; first < end; first = last) {
      last = end - first < batch + batch / 2 ? end : first + batch;
      const T* w = row_.weights() + first;
      add_gram<T>(other_, row_.run(first, last, true), row_.weighted() ? w : nullptr, sum);
      loss += pass_.template over<true, 1>(row_, first, last, x(), sum.row(size_), false);
      if (size_ > rank_) {
        add_rows<T>(other_, row_.run(first, last, false), w, sum.row(rank_));
        sum(rank_, rank_) += std::accumulate(w, w + (last - first), T(0));
      }
    }
    return loss;
  }

  // RowPass::over, on the whole row.
  template <bool Residual, int Sums>
  double pass(const T* x, T* sum = nullptr) const {
    // After the first pass, a short row's part of the table is near.
    const bool fetch = distant_ && (Residual || row_.count > kChunk);
    return sum_over_pieces(row_.count, sum, Sums * length_, [&](Size begin, Size end, T* into) {
      return pass_.template over<Residual, Sums>(row_, begin, end, x, into, fetch);
    });
  }

  // The full step is the minimum along its line, where the objective is lower by `gain`.
  Solved advance(const T* step, T relax, double before, T gain) const {
    const T held = total([&](Size k) {
      store(x() + k, pmadd(splat(relax), load(step + k), load(x() + k)));
      const Packet<T> away = Eigen::internal::psub(load(x() + k), load(centre() + k));
      return pmul(pmul(away, away), load(penalty() + k));
    });
    return {std::max(0.0, before - double(relax) * (2 - relax) * gain - held), gain};
  }

  // r = pseudo-inverse(normal) r
  void solve_singular(T* r) const {
    SmallMatrix normal(size_, size_);
    for (Size i = 0; i < size_; ++i) std::copy_n(exact_->normal.row(i), size_, &normal(i, 0));
    const auto [values, vectors] = eigenpairs(normal);
    const Eigen::ArrayXd given = ConstVector<T>(r, size_).template cast<double>();
    Eigen::ArrayXd step = Eigen::ArrayXd::Zero(size_);
    const double least = 8 * std::numeric_limits<T>::epsilon() * values[0];
    for (Size k = 0; k < size_ && values[k] > least; ++k) {
      step += vectors.col(k).array() * ((vectors.col(k).array() * given).sum() / values[k]);
    }
    Vector<T>(r, size_) = step.cast<T>();
  }

  const Csr& csr_;
  const View<T> other_;
  const Size rank_, size_, length_;
  const bool distant_;
  Table<T> vectors_;
  RowTargets<T> row_;
  const RowPass<T> pass_;
  std::optional<ExactScratch> exact_;
};

}  // namespace rankfill
