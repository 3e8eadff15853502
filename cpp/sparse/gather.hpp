// The two inner loops of every sparse kernel. Both read the rows of a table that a run of entries
// names.
#pragma once

#include "core/matrix.hpp"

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

// The sums over a run of w c^2, w c and any weights w, still spread over a group's lanes.
template <class T>
struct Totals {
  Group<T> squares, values, weights;
};

// For each group of entries from e on, with v the rows that they name, finds the products v . x and
// asks value(e, products) for numbers c. With Sums >= 1 it adds w c v to `sum`, and with Sums == 2
// w v^2 to `squares`. `w` is nullptr if all are 1. The last group is filled up with entries that do
// not count, so there must be room to read or write them.
template <int Sums, class T, class Weights, class Value>
EIGEN_ALWAYS_INLINE Totals<T> scan_rows(const View<T>& table, const Ids run, const T* x, Weights w,
                                        Value&& value, T* sum = nullptr, T* squares = nullptr) {
  using namespace Eigen::internal;
  constexpr int L = kLanes<T>, G = kGroup<T>;
  const std::int32_t* const ids = run.data;
  const Size count = run.count, width = padded<T>(table.cols);
  const Group<T> zero = pset1<Group<T>>(0);
  Totals<T> totals{zero, zero, zero};
  if (count == 0) return totals;
  with_packets<T, 4>(width, [&](auto known) RANKFILL_INLINE {
    // Up to four packets, x and the sums stay in registers. Wider ones are worked on in memory.
    // Two running sums hide the latency of the multiply-add.
    constexpr int P = known, Ways = P <= 2 ? 2 : 1;
    const Size packets = P ? P : width / L, stride = P ? P * L : table.stride;
    const T* const base = table.data;
    Packet<T> xs[P + 1], sums[P + 1][Ways], square_sums[P + 1][Ways];
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) {
      xs[p] = load(x + p * L);
      for (int way = 0; way < Ways; ++way) sums[p][way] = square_sums[p][way] = splat<T>(0);
    }
    const auto take = [&](Size e, auto last) RANKFILL_INLINE {
      Packet<T> products[G];
      const T* v[G];
      RANKFILL_UNROLL
      for (int i = 0; i < G; ++i) {
        v[i] = base + ids[last ? std::min(e + i, count - 1) : e + i] * stride;
        products[i] = packets > 0 ? pmul(load(v[i]), P ? xs[0] : load(x)) : splat<T>(0);
      }
      for (Size p = 1; p < packets; ++p) {
        const Packet<T> part = P ? xs[p] : load(x + p * L);
        RANKFILL_UNROLL
        for (int i = 0; i < G; ++i) products[i] = pmadd(load(v[i] + p * L), part, products[i]);
      }
      constexpr bool weighted = std::is_pointer_v<Weights>;
      Group<T> c = value(e, sum_each<T>(products)), weights = pset1<Group<T>>(1);
      if constexpr (weighted) weights = ploadu<Group<T>>(w + e);
      if constexpr (last) {
        const Group<T> real = pcmp_lt(plset<Group<T>>(0), pset1<Group<T>>(T(count - e)));
        c = pand(real, c), weights = pand(real, weights);
      }
      const Group<T> wc = weighted ? pmul(weights, c) : c;
      totals = {pmadd(c, wc, totals.squares), padd(totals.values, wc),
                weighted ? padd(totals.weights, weights) : zero};
      const auto add = [&](Size p, int i, Packet<T>& into, Packet<T>& square) RANKFILL_INLINE {
        const Packet<T> row = load(v[i] + p * L);
        into = pmadd(splat_lane<T>(wc, i), row, into);
        if constexpr (Sums == 2) {
          square =
              pmadd(weighted || last ? pmul(splat_lane<T>(weights, i), row) : row, row, square);
        }
      };
      if constexpr (Sums > 0 && P > 0) {
        RANKFILL_UNROLL
        for (int k = 0; k < G * P; ++k) {
          add(k % P, k / P, sums[k % P][k / P % Ways], square_sums[k % P][k / P % Ways]);
        }
      }
      for (Size p = 0; Sums > 0 && P == 0 && p < packets; ++p) {
        Packet<T> part = load(sum + p * L), square = Sums == 2 ? load(squares + p * L) : part;
        RANKFILL_UNROLL
        for (int i = 0; i < G; ++i) add(p, i, part, square);
        store(sum + p * L, part);
        if constexpr (Sums == 2) store(squares + p * L, square);
      }
    };
    Size e = 0;
    if (run.readable > 0) {
      for (; e < count - G; e += G) {
        fetch_ahead<G>(base, stride, packets * L, run, e);
        take(e, std::false_type());
      }
      fetch_ahead<G>(base, stride, packets * L, run, e);
    } else {
      for (; e < count - G; e += G) take(e, std::false_type());
    }
    take(e, std::true_type());
    RANKFILL_UNROLL
    for (int k = 0; k < P * Ways; ++k) {
      const int p = k / Ways, way = k % Ways;
      if constexpr (Sums >= 1) add_to(sum + p * L, sums[p][way]);
      if constexpr (Sums == 2) add_to(squares + p * L, square_sums[p][way]);
    }
  });
  return totals;
}

inline constexpr Size kFew = 16;  // add_rows sums fewer entries in their plain order

// sum = sum_e coefficients[e] table[ids[e]], plus what it held if `keep`.
template <class T>
EIGEN_ALWAYS_INLINE void add_rows(const View<T>& table, const Ids run, const T* coefficients,
                                  T* sum, bool keep = true) {
  constexpr int L = kLanes<T>;
  const std::int32_t* const ids = run.data;
  const Size count = run.count, stride = table.stride;
  for_panels<T, 4>(padded<T>(table.cols), [&](auto packets, Size at) RANKFILL_INLINE {
    // Several running sums hide the latency of the multiply-add.
    constexpr int P = packets, Ways = P <= 2 ? 4 : 2;
    Packet<T> sums[Ways][P];
    RANKFILL_UNROLL
    for (int i = 0; i < Ways * P; ++i) sums[i / P][i % P] = splat<T>(0);
    const T* base = table.data + at;
    const auto add = [&](Size e, Packet<T>(&into)[P]) RANKFILL_INLINE {
      const T* row = base + ids[e] * stride;
      const Packet<T> coefficient = splat(coefficients[e]);
      RANKFILL_UNROLL
      for (int p = 0; p < P; ++p) into[p] = pmadd(load(row + p * L), coefficient, into[p]);
    };
    Size e = 0;
    // A short row takes the second loop alone, whose end is then the only branch to miss.
    for (; count >= kFew && e + Ways <= count; e += Ways) {
      fetch_ahead<Ways>(base, stride, P * L, run, e);
      RANKFILL_PREFETCH(ids + e + 512), RANKFILL_PREFETCH(coefficients + e + 512);
      RANKFILL_UNROLL
      for (int way = 0; way < Ways; ++way) add(e + way, sums[way]);
    }
    for (; e < count; ++e) {
      fetch_ahead<1>(base, stride, P * L, run, e);
      add(e, sums[0]);
    }
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) {
      RANKFILL_UNROLL
      for (int way = 1; way < Ways; ++way) sums[0][p] = padd(sums[0][p], sums[way][p]);
      T* const to = sum + at + p * L;
      store(to, keep ? padd(load(to), sums[0][p]) : sums[0][p]);
    }
  });
}

// Whether a table is so large that a loop gains by fetching its rows early.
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

// Of any length. For a few packets, a call of memcpy would cost more than the copy.
template <class T>
EIGEN_ALWAYS_INLINE void copy_run(const T* from, Size length, T* to) {
  Size i = 0;
  for (; i + kLanes<T> <= length; i += kLanes<T>) store(to + i, load(from + i));
  for (; i < length; ++i) to[i] = from[i];
}

template <class T>
EIGEN_ALWAYS_INLINE void set_all(T value, T* y, Size length) {
  for (Size i = 0; i < length; i += kLanes<T>) store(y + i, splat(value));
}

}  // namespace rankfill
