// The least-squares problem of one row,
//
//   minimise  sum_e w_e (t_e - x . v_e)^2 + sum_k d_k (x_k - c_k)^2,
//
// where v_e is the row of the other factor that entry e names. A bias is one more coordinate of x,
// against which every v_e holds a 1. Both solvers find a step from the current x, so an exact solve
// also refines the rounding errors of the last one.
#pragma once

#include "cholesky.hpp"
#include "eigenvalues.hpp"
#include "kernels.hpp"
#include "row_targets.hpp"
#include "tile.hpp"

namespace rankfill {

template <class T>
class RowSystem {
 public:
  RowSystem(const Index& index, View<T> other, const T* other_bias, bool biased,
            const T* other_weight = nullptr)
      : index_(index),
        other_(other),
        other_bias_(other_bias),
        other_weight_(other_weight),
        rank_(other.cols),
        size_(rank_ + biased),
        length_(padded<T>(size_)),
        vectors_(kVectors, size_) {
    set_all<T>(0, vectors_.data, kVectors * length_);
  }

  // The caller fills these before each solve. The bias is coordinate `rank`.
  T* x() const { return vectors_.row(0); }
  T* penalty() const { return vectors_.row(1); }
  T* centre() const { return vectors_.row(2); }

  // Reads row i: t_e = y_e - other_bias_e. Returns its number of entries.
  Size read(Size i) {
    row_.read(index_, index_.offsets[i], index_.offsets[i + 1] - index_.offsets[i], other_bias_,
              other_weight_);
    return row_.count;
  }

  // Moves x by `relax` times the step that Jacobi-preconditioned conjugate gradients find, and
  // returns sum_e w_e (t_e - x . v_e)^2 there, with the gain of the whole step.
  Solved solve_by_cg(int steps, T relax) {
    T *r = vectors_.row(3), *scaling = vectors_.row(4), *p = vectors_.row(5), *hp = vectors_.row(6),
      *z = vectors_.row(7), *step = vectors_.row(8);
    const double before = descent(r, true);
    each([&](Size k) {
      using namespace Eigen::internal;
      const Packet<T> diagonal = padd(load(scaling + k), load(penalty() + k));
      const Packet<T> usable = pcmp_lt(splat(std::numeric_limits<T>::min()), diagonal);
      store(scaling + k, pand(usable, pdiv(splat<T>(1), diagonal)));
      store(step + k, splat<T>(0));
      store(p + k, splat<T>(0));
    });
    T gain = 0, previous = 1, first = 0;
    for (int left = steps; left > 0; --left) {
      each([&](Size k) { store(z + k, pmul(load(scaling + k), load(r + k))); });
      const T rz = dot(r, z, length_), beta = rz / previous;
      first = std::max(first, rz);
      // Past this point the residual is rounding noise, which a singular system would amplify.
      constexpr T noise = 256 * std::numeric_limits<T>::epsilon();
      if (!(rz > noise * noise * first)) break;
      each([&](Size k) {
        store(p + k, pmadd(splat(beta), load(p + k), load(z + k)));
        store(hp + k, pmul(load(penalty() + k), load(p + k)));
      });
      // The last step needs p' H p but not H p.
      T curvature = dot(p, hp, length_);
      curvature += T(left > 1 ? pass<false, 1>(p, hp) : pass<false, 0>(p));
      if (!(curvature > 0)) break;
      const T alpha = rz / curvature;
      add_scaled(alpha, p, step, length_);
      add_scaled(-alpha, hp, r, length_);
      gain += alpha * rz;
      previous = rz;
    }
    return advance(step, relax, before, gain);
  }

  // The same with the exact step, which for a singular system is the shortest one.
  Solved solve_exactly(T relax) {
    T *r = vectors_.row(3), *step = vectors_.row(4);
    const double before = descent(r);
    const Table<T>& normal = normal_matrix();
    std::copy_n(r, length_, step);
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

  // Returns the objective at x. r = sum w_e (t_e - x . v_e) v_e - d (x - c) is half its descent.
  // With `squares`, sum w_e v_e^2 goes to the vector after r.
  double descent(T* r, bool squares = false) const {
    each([&](Size k) {
      const Packet<T> away = Eigen::internal::psub(load(centre() + k), load(x() + k));
      store(r + k, pmul(load(penalty() + k), away));
    });
    if (squares) set_all<T>(0, r + length_, length_);
    return (squares ? pass<true, 2>(x(), r) : pass<true, 1>(x(), r)) + penalty_value();
  }

  // The upper triangle of sum w_e v_e v_e' + diag(d).
  const Table<T>& normal_matrix() {
    if (!exact_) exact_.emplace(size_);
    const Table<T>& normal = exact_->normal;
    set_all<T>(0, normal.data, size_ * length_);
    sum_over_pieces(row_.count, normal.data, size_ * length_, [&](Size begin, Size end, T* into) {
      const View<T> sum{into, size_, size_, length_};
      into == normal.data ? add_squares(begin, end, exact_->batch, sum)
                          : add_squares(begin, end, Batch(size_), sum);
      return 0.0;
    });
    for (Size k = 0; k < size_; ++k) normal(k, k) += penalty()[k];
    return normal;
  }

 private:
  static constexpr Size kVectors = 9, kBatch = 96;

  // For each packet of a vector.
  template <class Body>
  EIGEN_ALWAYS_INLINE void each(Body&& body) const {
    for (Size k = 0, length = length_; k < length; k += kLanes<T>) body(k);
  }

  struct Batch {
    explicit Batch(Size size) : rows(kBatch, size), weighted(kBatch, size) {
      set_all<T>(0, rows.data, kBatch * rows.stride);
    }
    Table<T> rows, weighted;
  };

  struct ExactScratch {
    explicit ExactScratch(Size size) : normal(size, size), batch(size), cholesky(size) {}
    Table<T> normal;
    Batch batch;
    Cholesky<T> cholesky;
  };

  void add_squares(Size begin, Size end, const Batch& batch, const View<T>& sum) const {
    const bool has_weights = index_.weights || other_weight_;
    const Table<T>&rows = batch.rows, &weighted = has_weights ? batch.weighted : rows;
    for (Size first = begin; first < end; first += kBatch) {
      const Size count = std::min(kBatch, end - first), width = padded<T>(rank_);
      for (Size e = 0; e < count; ++e) {
        const T* from = other_.row(row_.ids[first + e]);
        T* to = rows.data + e * length_;
        for (Size k = 0; k < width; k += kLanes<T>) store(to + k, load(from + k));
        if (size_ > rank_) to[rank_] = 1;
      }
      if (has_weights) {
        set_all<T>(0, weighted.data, count * length_);
        for (Size e = 0; e < count; ++e) {
          add_scaled(row_.weights()[first + e], rows.row(e), weighted.row(e), length_);
        }
      }
      constexpr Size band = std::max(kLanes<T>, 8);
      for (Size k = 0; k < size_; k += band) {
        const Size height = std::min(band, size_ - k);
        multiply_block<T>(rows.row_range(0, count).columns(k, height).transposed(),
                          weighted.columns(k, size_ - k),
                          sum.row_range(k, height).columns(k, size_ - k), 1, true);
      }
    }
  }

  // With c_e = t_e - x . v_e for Residual and c_e = x . v_e otherwise, returns sum w_e c_e^2. Adds
  // sum w_e c_e v_e to `sum` and sum w_e v_e^2 to the vector after it, as far as Sums asks.
  template <bool Residual, int Sums>
  double pass(const T* x, T* sum = nullptr) const {
    return sum_over_pieces(row_.count, sum, Sums * length_, [&](Size begin, Size end, T* into) {
      return pass_over<Residual, Sums>(begin, end, x, into);
    });
  }

  template <bool Residual, int Sums>
  EIGEN_DONT_INLINE double pass_over(Size begin, Size end, const T* x, T* sum) const {
    T* const squares = Sums == 2 ? sum + length_ : nullptr;
    using Eigen::internal::ploadu;
    using Eigen::internal::predux;
    using Eigen::internal::pset1;
    const bool biased = size_ > rank_;
    const Group<T> bias = pset1<Group<T>>(biased ? x[rank_] : 0);
    double total = 0;
    for (Size first = begin; first < end; first += kChunk) {
      const T *t = row_.targets() + first, *w = row_.weights() + first;
      Group<T> loss = pset1<Group<T>>(0), sum_of_c = loss, sum_of_w = loss;
      const auto weigh = [&](Size e, const Group<T>& products) RANKFILL_INLINE {
        Group<T> c = padd(products, bias);
        if constexpr (Residual) c = Eigen::internal::psub(ploadu<Group<T>>(t + e), c);
        const Group<T> weight = ploadu<Group<T>>(w + e), weighted = pmul(c, weight);
        loss = pmadd(c, weighted, loss);
        sum_of_c = padd(sum_of_c, weighted);
        sum_of_w = padd(sum_of_w, weight);
        return weighted;
      };
      // After the first pass, a short row's part of the table is near.
      const Ids run =
          row_.run(first, std::min(first + kChunk, end), Residual || row_.count > kChunk);
      scan_rows<Sums, T>(other_, run, x, weigh, sum, w, squares);
      total += predux(loss);
      if (Sums >= 1 && biased) sum[rank_] += predux(sum_of_c);
      if (Sums == 2 && biased) squares[rank_] += predux(sum_of_w);
    }
    return total;
  }

  T penalty_value() const {
    Packet<T> sum = splat<T>(0);
    for (Size k = 0; k < length_; k += kLanes<T>) {
      const Packet<T> away = Eigen::internal::psub(load(x() + k), load(centre() + k));
      sum = pmadd(pmul(away, away), load(penalty() + k), sum);
    }
    return Eigen::internal::predux(sum);
  }

  // The full step is the minimum along its line, where the objective is lower by `gain`.
  Solved advance(const T* step, T relax, double before, T gain) const {
    add_scaled(relax, step, x(), length_);
    return {std::max(0.0, before - double(relax) * (2 - relax) * gain - penalty_value()), gain};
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

  const Index& index_;
  const View<T> other_;
  const T *other_bias_, *other_weight_;
  const Size rank_, size_, length_;
  Table<T> vectors_;
  RowTargets<T> row_;
  std::optional<ExactScratch> exact_;
};

}  // namespace rankfill
