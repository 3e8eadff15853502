// Square-root-free Cholesky factorisation, A = U' D^-1 U, of the small system of one row. It works
// on whole packets of padded rows, which at these sizes is several times faster than Eigen's LLT.
#pragma once

#include "gather.hpp"

namespace rankfill {

template <class T>
class Cholesky {
 public:
  explicit Cholesky(Size size) : upper_(size, size), inverse_pivots_(size) {}

  // Reads the upper triangle. False if the matrix may be singular.
  bool factor(const View<T>& a) {
    const Size n = a.rows, width = upper_.stride;
    // Small earlier pivots magnify rounding, so a pivot that should be zero can lie far above eps.
    const T least = std::is_same_v<T, float> ? T(1e-4) : T(1e-9);
    for (Size i = 0; i < n; ++i) {
      // u_i = a_i - sum_{k < i} (u_ki / d_k) u_k, from the packet that holds the diagonal on.
      const Size first = i / kLanes<T> * kLanes<T>;
      for_panels<T, 4>(
          width,
          [&](auto packets, Size at) {
            constexpr int P = packets;
            Packet<T> row[P];
            RANKFILL_UNROLL
            for (int p = 0; p < P; ++p) row[p] = load(a.row(i) + at + p * kLanes<T>);
            for (Size k = 0; k < i; ++k) {
              const T* earlier = upper_.row(k);
              const Packet<T> factor = splat(earlier[i] * inverse_pivots_[k]);
              RANKFILL_UNROLL
              for (int p = 0; p < P; ++p) {
                row[p] = pnmadd(factor, load(earlier + at + p * kLanes<T>), row[p]);
              }
            }
            RANKFILL_UNROLL
            for (int p = 0; p < P; ++p) store(upper_.row(i) + at + p * kLanes<T>, row[p]);
          },
          first);
      const T pivot = upper_.row(i)[i];
      if (!(pivot > least * a.row(i)[i])) return false;
      inverse_pivots_[i] = 1 / pivot;
    }
    return true;
  }

  // x = A^-1 x
  void solve(T* x) const {
    const Size n = upper_.rows;
    for (Size i = 0; i < n; ++i) {
      T sum = x[i];
      for (Size k = 0; k < i; ++k) sum -= upper_.row(k)[i] * x[k];
      x[i] = sum * inverse_pivots_[i];
    }
    for (Size i = n - 1; i >= 0; --i) {
      T sum = 0;
      for (Size k = n - 1; k > i; --k) sum += upper_.row(i)[k] * x[k];
      x[i] -= sum * inverse_pivots_[i];
    }
  }

 private:
  Table<T> upper_;
  Buffer<T> inverse_pivots_;
};

}  // namespace rankfill
