// The inverse of a small positive definite matrix, by Gauss-Jordan elimination on whole packets.
#pragma once

#include "sparse/gather.hpp"

namespace rankfill {

// In place. `pivot_of` sees each pivot and returns the one to use; `spare` is room for a row.
template <class T, class PivotOf>
void invert_in_place(const Table<T>& a, T* spare, PivotOf pivot_of) {
  constexpr int L = kLanes<T>;
  with_packets<T, 4>(a.stride, [&](auto known) {
    // Up to four packets, the pivot's row stays in registers.
    constexpr int P = known;
    const Size n = a.rows, width = P ? P * L : a.stride;
    T* const base = a.data;
    for (Size k = 0; k < n; ++k) {
      T* const own = base + k * width;
      const T inverse = 1 / pivot_of(own[k]);
      for (Size j = 0; j < width; j += L) store(spare + j, pmul(splat(inverse), load(own + j)));
      // With this value the one update below also turns a_ik into -a_ik / pivot.
      spare[k] = 1 + inverse;
      Packet<T> pivot_row[P + 1];
      for (int p = 0; p < P; ++p) pivot_row[p] = load(spare + p * L);
      for (T* row = base; row < base + n * width; row += width) {
        const Packet<T> factor = splat(row[k]);
        for (Size j = 0; j < width; j += L) {
          store(row + j, pnmadd(factor, P ? pivot_row[j / L] : load(spare + j), load(row + j)));
        }
      }
      copy_run(spare, width, own);
      own[k] = inverse;
    }
  });
}

}  // namespace rankfill
