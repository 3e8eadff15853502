// The two inner loops of every sparse kernel. Both read the rows of a table that a run of entries
// names, a panel of packets at a time.
#pragma once

#include "matrix.hpp"

namespace rankfill {

// Entries that are taken together, so that the rows they name stay in the first-level cache.
inline constexpr Size kChunk = 128;

// out[e] = start + table[ids[e]] . x. Writes whole packets, so `out` needs padded(count) places.
template <class T>
void dot_rows(const View<T>& table, const std::int32_t* ids, Size count, const T* x, T start,
              T* out) {
  constexpr int L = kLanes<T>;
  const Size stride = table.stride, width = padded<T>(table.cols), whole = count / L * L;
  std::int32_t tail[L];
  if (whole < count) {
    for (int i = 0; i < L; ++i) tail[i] = ids[std::min(whole + i, count - 1)];
  }
  for (Size e = 0; e < count; e += L) store(out + e, splat(start));
  for_panels<T, 4>(width, [&](auto packets, Size at) {
    constexpr int P = packets;
    Packet<T> xs[P];
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) xs[p] = load(x + at + p * L);
    const T* base = table.data + at;
    for (Size e = 0; e < count; e += L) {
      const std::int32_t* group = e < whole ? ids + e : tail;
      Packet<T> products[L];
      RANKFILL_UNROLL
      for (int i = 0; i < L; ++i) {
        const T* row = base + group[i] * stride;
        products[i] = pmul(load(row), xs[0]);
        RANKFILL_UNROLL
        for (int p = 1; p < P; ++p) products[i] = pmadd(load(row + p * L), xs[p], products[i]);
      }
      store(out + e, padd(load(out + e), sum_each<T>(products)));
    }
  });
}

// sum += sum_e coefficients[e] table[ids[e]]; with Squared, of the rows' element-wise squares.
template <class T, bool Squared = false>
void add_rows(const View<T>& table, const std::int32_t* ids, Size count, const T* coefficients,
              T* sum) {
  constexpr int L = kLanes<T>;
  const Size stride = table.stride;
  for_panels<T, 4>(padded<T>(table.cols), [&](auto packets, Size at) {
    // Several running sums hide the latency of the multiply-add.
    constexpr int P = packets, Ways = P <= 2 ? 4 : 2;
    Packet<T> sums[Ways][P];
    RANKFILL_UNROLL
    for (int i = 0; i < Ways * P; ++i) sums[i / P][i % P] = splat<T>(0);
    const T* base = table.data + at;
    const auto add = [&](Size e, Packet<T>(&into)[P]) {
      const T* row = base + ids[e] * stride;
      const Packet<T> coefficient = splat(coefficients[e]);
      RANKFILL_UNROLL
      for (int p = 0; p < P; ++p) {
        const Packet<T> value = load(row + p * L);
        into[p] = pmadd(Squared ? pmul(value, value) : value, coefficient, into[p]);
      }
    };
    Size e = 0;
    for (; e + Ways <= count; e += Ways) {
      RANKFILL_UNROLL
      for (int way = 0; way < Ways; ++way) add(e + way, sums[way]);
    }
    for (; e < count; ++e) add(e, sums[0]);
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) {
      RANKFILL_UNROLL
      for (int way = 1; way < Ways; ++way) sums[0][p] = padd(sums[0][p], sums[way][p]);
      store(sum + at + p * L, padd(load(sum + at + p * L), sums[0][p]));
    }
  });
}

// The dot product of two vectors of padded length.
template <class T>
EIGEN_ALWAYS_INLINE T dot(const T* a, const T* b, Size length) {
  Packet<T> sum = splat<T>(0);
  for (Size i = 0; i < length; i += kLanes<T>) sum = pmadd(load(a + i), load(b + i), sum);
  return Eigen::internal::predux(sum);
}

// y += alpha x, over a padded length.
template <class T>
EIGEN_ALWAYS_INLINE void add_scaled(T alpha, const T* x, T* y, Size length) {
  for (Size i = 0; i < length; i += kLanes<T>) {
    store(y + i, pmadd(splat(alpha), load(x + i), load(y + i)));
  }
}

template <class T>
EIGEN_ALWAYS_INLINE void set_all(T value, T* y, Size length) {
  for (Size i = 0; i < length; i += kLanes<T>) store(y + i, splat(value));
}

}  // namespace rankfill
