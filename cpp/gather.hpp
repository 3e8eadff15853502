// The two inner loops of every sparse kernel. Both read the rows of a table that a run of entries
// names.
#pragma once

#include "matrix.hpp"

namespace rankfill {

// Entries that are taken together. Sums over them are kept in T, and those of chunks in double.
inline constexpr Size kChunk = 1024;

// A run of entries. Rows that the next `readable` ids name may be fetched early.
struct Ids {
  const std::int32_t* data;
  Size count, readable;
};

// Asks for the start of the rows that a loop will reach soon, even if they are the next row's.
template <int Count, class T>
EIGEN_ALWAYS_INLINE void fetch_ahead(const T* base, Size stride, Size width, const Ids& ids,
                                     Size e) {
  constexpr Size kAhead = 48, line = kCacheLine / sizeof(T);
  if (e + kAhead + Count > ids.readable) return;
  RANKFILL_UNROLL
  for (int i = 0; i < Count; ++i) {
    const T* row = base + ids.data[e + kAhead + i] * stride;
    for (Size at = 0; at < std::min(width, 4 * line); at += line) RANKFILL_PREFETCH(row + at);
  }
}

// For each group of entries from e on, with v the rows that they name, finds the products v . x and
// asks weigh(e, products) for coefficients c. With Sums >= 1 it adds c v to `sum`, and with Sums ==
// 2 w v^2 to `squares`. The last group is filled up with repeats, whose c and w must be zero.
template <int Sums, class T, class Weigh>
EIGEN_ALWAYS_INLINE void scan_rows(const View<T>& table, const Ids run, const T* x, Weigh&& weigh,
                                   T* sum = nullptr, const T* w = nullptr, T* squares = nullptr) {
  const std::int32_t* const ids = run.data;
  const Size count = run.count;
  constexpr int L = kLanes<T>, G = kGroup<T>;
  const Size width = padded<T>(table.cols);
  with_packets<T, 4>(width, [&](auto known) RANKFILL_INLINE {
    // Up to four packets, x and the sums stay in registers. Wider ones are worked on in memory.
    constexpr int P = known;
    const Size packets = P ? P : width / L, stride = P ? P * L : table.stride;
    const T* const base = table.data;
    Packet<T> xs[P + 1], sums[P + 1], square_sums[P + 1];
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) {
      xs[p] = load(x + p * L);
      sums[p] = square_sums[p] = splat<T>(0);
    }
    // The sums trail the products by kLag entries, so that they never wait for a reduction.
    constexpr Size kLag = 32, kRing = 2 * kLag;
    T c[kRing];
    const auto multiply = [&](Size e, const std::int32_t* group) RANKFILL_INLINE {
      Packet<T> products[G];
      const T* v[G];
      RANKFILL_UNROLL
      for (int i = 0; i < G; ++i) {
        v[i] = base + group[i] * stride;
        products[i] = packets > 0 ? pmul(load(v[i]), P ? xs[0] : load(x)) : splat<T>(0);
      }
      for (Size p = 1; p < packets; ++p) {
        const Packet<T> part = P ? xs[p] : load(x + p * L);
        RANKFILL_UNROLL
        for (int i = 0; i < G; ++i) products[i] = pmadd(load(v[i] + p * L), part, products[i]);
      }
      Eigen::internal::pstoreu(c + (e & (kRing - 1)), weigh(e, sum_each<T>(products)));
    };
    const auto accumulate = [&](Size e, const std::int32_t* group) RANKFILL_INLINE {
      const T* coefficients = c + (e & (kRing - 1));
      for (Size p = 0; p < packets; ++p) {
        Packet<T> part, square;
        RANKFILL_UNROLL
        for (int i = 0; i < G; ++i) {
          const Packet<T> v = load(base + group[i] * stride + p * L),
                          factor = splat(coefficients[i]);
          part = i ? pmadd(factor, v, part) : pmul(factor, v);
          if constexpr (Sums == 2) {
            const Packet<T> weighted = pmul(splat(w[e + i]), v);
            square = i ? pmadd(weighted, v, square) : pmul(weighted, v);
          }
        }
        if constexpr (P > 0) {
          sums[p] = padd(sums[p], part);
          if constexpr (Sums == 2) square_sums[p] = padd(square_sums[p], square);
        } else {
          add_to(sum + p * L, part);
          if constexpr (Sums == 2) add_to(squares + p * L, square);
        }
      }
    };
    const Size whole = count / G * G;
    std::int32_t tail[G];
    for (int i = 0; i < G; ++i) tail[i] = ids[std::min(whole + i, count - 1)];
    for (Size e = 0; e < count; e += G) {
      fetch_ahead<G>(base, stride, packets * L, run, e);
      multiply(e, e < whole ? ids + e : tail);
      if (Sums > 0 && e >= kLag) accumulate(e - kLag, ids + e - kLag);
    }
    for (Size e = std::max<Size>(0, ceil_div(count, G) * G - kLag); Sums > 0 && e < count; e += G) {
      accumulate(e, e < whole ? ids + e : tail);
    }
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) {
      if constexpr (Sums >= 1) add_to(sum + p * L, sums[p]);
      if constexpr (Sums == 2) add_to(squares + p * L, square_sums[p]);
    }
  });
}

// sum += sum_e coefficients[e] table[ids[e]]
template <class T>
void add_rows(const View<T>& table, const Ids run, const T* coefficients, T* sum) {
  constexpr int L = kLanes<T>;
  const std::int32_t* const ids = run.data;
  const Size count = run.count, stride = table.stride;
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
      for (int p = 0; p < P; ++p) into[p] = pmadd(load(row + p * L), coefficient, into[p]);
    };
    Size e = 0;
    for (; e + Ways <= count; e += Ways) {
      fetch_ahead<Ways>(base, stride, P * L, run, e);
      RANKFILL_UNROLL
      for (int way = 0; way < Ways; ++way) add(e + way, sums[way]);
    }
    fetch_ahead<Ways>(base, stride, P * L, run, e);
    for (; e < count; ++e) add(e, sums[0]);
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) {
      RANKFILL_UNROLL
      for (int way = 1; way < Ways; ++way) sums[0][p] = padd(sums[0][p], sums[way][p]);
      add_to(sum + at + p * L, sums[0][p]);
    }
  });
}

// Whether a table is so large that a loop which only sums its rows gains by fetching them early.
template <class T>
bool is_distant(const View<T>& table) {
  return table.rows * table.stride * sizeof(T) > (1u << 22);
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
