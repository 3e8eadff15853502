// Variational Bayes: each row's Gaussian posterior given the columns', and the predictive variances
// that follow from it.
#include <cmath>
#include <stdexcept>
#include <utility>

#include "kernels.hpp"
#include "rows/inverse.hpp"
#include "rows/row_system.hpp"

namespace rankfill {
namespace {

// The logarithm of a long product, with one call of log for many factors.
class LogProduct {
 public:
  void times(double factor) {
    product_ *= factor;
    if (product_ < 1e-150 || product_ > 1e150) sum_ += std::log(std::exchange(product_, 1.0));
  }
  double value() const { return sum_ + std::log(product_); }

 private:
  double product_ = 1, sum_ = 0;
};

// Inverts a positive definite matrix in place, and returns its log determinant. It is scaled to a
// unit diagonal first, and damped by rounding's size.
template <class T>
double invert(const Table<T>& a, T* scales, T* pivot_row) {
  const Size n = a.rows, width = a.stride;
  const T damping = 4 * n * std::numeric_limits<T>::epsilon();
  LogProduct determinant;
  for (Size i = 0; i < n; ++i) {
    determinant.times(a(i, i));
    scales[i] = 1 / std::sqrt(a(i, i));
    a(i, i) *= 1 + damping;
  }
  const auto rescale = [&] {
    for (Size i = 0; i < n; ++i) {
      T* row = a.row(i);
      for (Size j = 0; j < width; j += kLanes<T>) {
        store(row + j, pmul(load(row + j), pmul(load(scales + j), splat(scales[i]))));
      }
    }
  };
  rescale();
  invert_in_place(a, pivot_row, [&](T pivot) {
    determinant.times(pivot = std::max(pivot, damping));
    return pivot;
  });
  rescale();
  return determinant.value();
}

// Works in units of the row's own noise precision, so that the data term is RowSystem's.
template <class T>
class RowPosterior {
 public:
  RowPosterior(const Csr& csr, const RowInference<T>& problem, View<T> other, const T* other_bias,
               View<T> other_covariance)
      : problem_(problem),
        other_covariance_(other_covariance),
        size_(problem.means.cols),
        rank_(size_ - 1),
        system_(csr, other, other_bias, true, problem.other_precision),
        covariance_sum_(other_covariance.stride),
        vectors_(Table<T>::zeros(5, size_)),
        matrix_(Table<T>::zeros(problem.steps > 0 ? 0 : size_, size_)) {}

  // Returns the log determinant of the row's covariance.
  double infer(Size i) {
    problem_.means.fetch_after(i);
    problem_.covariances.fetch_after(i);
    const T precision = T(problem_.precision[i]);
    T *prior = vectors_.row(0), *prior_mean = vectors_.row(1);
    for (Size k = 0; k < size_; ++k) prior[k] = T(problem_.prior_precision[k]) / precision;
    if (problem_.prior_means.data) std::copy_n(problem_.prior_means.row(i), size_, prior_mean);
    const bool empty = system_.read(i) == 0;
    std::copy_n(empty ? prior_mean : problem_.means.row(i), size_, system_.x());
    // S = sum_e w_e Cov(v_e, b_e)
    set_all<T>(0, covariance_sum_.data(), other_covariance_.stride);
    const RowTargets<T>& row = system_.row();
    sum_over_pieces(row.count, covariance_sum_.data(), other_covariance_.stride,
                    [&](Size begin, Size end, T* into) {
                      add_rows<T>(other_covariance_,
                                  row.run(begin, end, is_distant(other_covariance_)),
                                  row.weights() + begin, into);
                      return 0.0;
                    });

    // The covariance adds trace(Cov (P - prior)) = size - sum_k prior_k Cov_kk to the loss.
    const double log_determinant = problem_.steps > 0 ? diagonal(i, precision) : full(i, precision);
    std::copy_n(system_.x(), size_, problem_.means.row(i));
    problem_.losses[i] = empty ? 0 : std::max(loss_, 0.0);
    return -log_determinant - size_ * std::log(double(precision));
  }

 private:
  // The columns' variances S_k act as a further ridge, towards zero.
  double diagonal(Size i, T precision) {
    const T *prior = vectors_.row(0), *prior_mean = vectors_.row(1), *x = system_.x();
    T *s = covariance_sum_.data(), *penalty = system_.penalty(), *centre = system_.centre();
    loss_ = std::exchange(s[rank_], T(0));
    for (Size k = 0; k < size_; ++k) {
      penalty[k] = prior[k] + s[k];
      centre[k] = prior[k] * prior_mean[k] / penalty[k];
    }
    loss_ += system_.solve_by_cg(problem_.steps, T(problem_.relax)).loss;
    const T* inverse = system_.inverse_diagonal();
    T *variance = problem_.covariances.row(i), *terms = vectors_.row(2);
    for (Size k = 0; k < size_; ++k) {
      variance[k] = inverse[k] / precision;
      terms[k] = s[k] * x[k] * x[k] + (1 - prior[k] * inverse[k]) / precision;
    }
    LogProduct determinant;
    for (Size k = 0; k < size_; ++k) {
      loss_ += terms[k];
      determinant.times(inverse[k]);
    }
    return -determinant.value();
  }

  // P = sum_e w_e (v_e, 1)(v_e, 1)' + S_vv + prior, and the step solves
  // P step = sum_e w_e r_e (v_e, 1) - S (u, 1) - prior (x - prior mean), without S's bias row.
  double full(Size i, T precision) {
    const T* prior = vectors_.row(0);
    T *x = system_.x(), *r = vectors_.row(2);
    std::copy_n(prior, size_, system_.penalty());
    std::copy_n(vectors_.row(1), size_, system_.centre());
    const View<T> normal = system_.normal_equations(r).matrix;
    const T* s = covariance_sum_.data();
    for (Size k = 0; k < size_; ++k) {
      T* to = matrix_.row(k);
      std::copy(normal.row(k) + k, normal.row(k) + size_, to + k);
      if (k < rank_) {
        T sum = s[rank_ - k] + s[0] * x[k];
        for (Size l = k; l < rank_; ++l) to[l] += s[l - k];
        for (Size l = k + 1; l < rank_; ++l) r[l] -= s[l - k] * x[k];
        r[k] -=
            sum +
            (ConstVector<T>(s + 1, rank_ - k - 1) * ConstVector<T>(x + k + 1, rank_ - k - 1)).sum();
      }
      for (Size l = k + 1; l < size_; ++l) matrix_.row(l)[k] = to[l];
      s += size_ - k;
    }
    const double log_determinant = invert(matrix_, vectors_.row(3), vectors_.row(4));
    for (Size k = 0; k < size_; ++k) {
      add_scaled(T(problem_.relax) * r[k], matrix_.row(k), x, matrix_.stride);
    }

    loss_ = system_.loss();
    s = covariance_sum_.data();
    T* covariance = problem_.covariances.row(i);
    for (Size k = 0; k < size_; ++k) {
      const Size length = size_ - k;
      const T* inverse = matrix_.row(k) + k;
      for (Size l = 0; l < length; ++l) covariance[l] = inverse[l] * (1 / precision);
      loss_ += (1 - prior[k] * inverse[0]) / precision;
      if (k < rank_) {  // row k's share of (u, 1)' S (u, 1)
        const T across =
            (ConstVector<T>(s + 1, length - 2) * ConstVector<T>(x + k + 1, length - 2)).sum();
        loss_ += x[k] * (s[0] * x[k] + 2 * (across + s[length - 1]));
      } else {
        loss_ += s[0];
      }
      s += length;
      covariance += length;
    }
    return log_determinant;
  }

  const RowInference<T>& problem_;
  const View<T> other_covariance_;
  const Size size_, rank_;
  RowSystem<T> system_;
  Buffer<T> covariance_sum_;
  Table<T> vectors_, matrix_;
  double loss_ = 0;
};

}  // namespace

template <class T>
double infer_rows(const Csr& csr, const RowInference<T>& problem) {
  const Size size = problem.means.cols, rank = size - 1;
  const auto other = Table<T>::copy_of(problem.other_means.columns(0, rank));
  const auto covariances = Table<T>::of(problem.other_covariances);
  const Buffer<T> bias(csr.cols);
  copy(problem.other_means.columns(rank, 1), View<T>{bias.data(), csr.cols, 1, 1});
  const Size passes = problem.steps > 0 ? 2 * problem.steps + 3 : size + 4;
  return sum_over_rows(
      csr, passes * padded<T>(size), 32 * passes * padded<T>(size),
      [&] { return RowPosterior<T>(csr, problem, other, bias.data(), covariances); },
      [](Size i, RowPosterior<T>& posterior) { return posterior.infer(i); });
}

template <class T>
void predictive_variances(View<T> covariances, const std::int32_t* lines, View<T> means,
                          const std::int32_t* others, Size count, bool full, double* out) {
  const Size rank = means.cols - 1;
  parallel_ranges(count, row_grain(covariances.cols + 8), [&](Size begin, Size end) {
    for (Size e = begin; e < end; ++e) {
      if (lines[e] < 0 || lines[e] >= covariances.rows || others[e] < 0 ||
          others[e] >= means.rows) {
        throw std::out_of_range("position out of range");
      }
      const T *s = covariances.row(lines[e]), *z = means.row(others[e]);
      double sum = 0;
      for (Size k = 0; k < rank; s += full ? rank + 1 - k : 1, ++k) {
        double across = full ? s[rank - k] : 0;
        for (Size l = k + 1; full && l < rank; ++l) across += double(s[l - k]) * z[l];
        sum += z[k] * (double(s[0]) * z[k] + 2 * across);
      }
      out[e] = sum + s[0];
    }
  });
}

template void predictive_variances(View<float>, const std::int32_t*, View<float>,
                                   const std::int32_t*, Size, bool, double*);
template void predictive_variances(View<double>, const std::int32_t*, View<double>,
                                   const std::int32_t*, Size, bool, double*);
template double infer_rows(const Csr&, const RowInference<float>&);
template double infer_rows(const Csr&, const RowInference<double>&);

}  // namespace rankfill
