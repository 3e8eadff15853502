// The serial core of every dense product: a tile of the result that stays in registers. Our
// products have one thin side, where packing both operands, as a general BLAS does, costs more than
// it saves.
#pragma once

#include "core/matrix.hpp"

namespace rankfill {

// c (+)= alpha a b on Rows rows and P packets, of which the first `rows` are real.
template <class T, int Rows, int P>
EIGEN_ALWAYS_INLINE void multiply_tile(const View<T>& a, Size first, Size rows, const T* b,
                                       Size b_stride, T* c, Size c_stride, T alpha, bool keep) {
  constexpr int L = kLanes<T>;
  Packet<T> sums[Rows][P];
  const T* from[Rows];
  RANKFILL_UNROLL
  for (int i = 0; i < Rows; ++i) {
    from[i] = a.row(first + std::min<Size>(i, rows - 1));
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) sums[i][p] = splat<T>(0);
  }
  const Size step = a.step;
  for (Size k = a.cols, at = 0; k > 0; --k, at += step, b += b_stride) {
    Packet<T> right[P];
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) right[p] = load(b + p * L);
    RANKFILL_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Packet<T> left = splat(from[i][at]);
      RANKFILL_UNROLL
      for (int p = 0; p < P; ++p) sums[i][p] = pmadd(left, right[p], sums[i][p]);
    }
  }
  RANKFILL_UNROLL
  for (int i = 0; i < Rows; ++i) {
    if (i >= rows) break;
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) {
      T* to = c + i * c_stride + p * L;
      store(to, pmadd(splat(alpha), sums[i][p], keep ? load(to) : splat<T>(0)));
    }
  }
}

// c (+)= alpha a b. The rows of b and c are contiguous and padded. Between tiles it fetches `next`,
// whose rows are contiguous.
template <class T>
void multiply_block(const View<T>& a, const View<T>& b, const View<T>& c, T alpha, bool keep,
                    const View<T>& next = {}) {
  for_panels<T, kRegisters == 32 ? 4 : 3>(padded<T>(b.cols), [&](auto packets, Size at) {
    constexpr int P = packets, Rows = std::min(8, kRegisters * 3 / 4 / P);
    for (Size i = 0, fetched = at ? next.rows : 0; i < a.rows; i += Rows) {
      for (; fetched < next.rows && fetched * a.rows < (i + Rows) * next.rows; ++fetched) {
        for (Size j = 0; j < next.cols; j += kCacheLine / sizeof(T)) {
          RANKFILL_PREFETCH(next.row(fetched) + j);
        }
      }
      multiply_tile<T, Rows, P>(a, i, std::min<Size>(Rows, a.rows - i), b.data + at, b.stride,
                                c.row(i) + at, c.stride, alpha, keep);
    }
  });
}

extern template void multiply_block(const View<float>&, const View<float>&, const View<float>&,
                                    float, bool, const View<float>&);
extern template void multiply_block(const View<double>&, const View<double>&, const View<double>&,
                                    double, bool, const View<double>&);

}  // namespace rankfill
