#include "rows/gram.hpp"

namespace rankfill {
namespace {

// A tile of Rows by P packets from (top, left), which stays in registers. The table's rows are read
// where they lie: packing them would cost a tenth of the time, and no tile reads them often.
template <class T, int Rows, int P, bool Weighted>
EIGEN_DONT_INLINE void add_tile(const View<T>& table, const Ids& run, const T* w,
                                const View<T>& sum, Size top, Size left, Size line) {
  constexpr int L = kLanes<T>;
  // The multiply-adds leave time to fetch one cache line of each row of the next run.
  const std::int32_t* const next = run.data + (run.readable < 2 * run.count ? 0 : run.count);
  const T* const wanted = table.data + line * (kCacheLine / sizeof(T));
  const bool fetches = line * Size(kCacheLine / sizeof(T)) < table.cols;
  Packet<T> sums[Rows][P];
  RANKFILL_UNROLL
  for (int k = 0; k < Rows * P; ++k) sums[k / P][k % P] = splat<T>(0);
  const T *const down = table.data + top, *const across = table.data + left;
  for (Size e = 0, stride = table.stride; e < run.count; ++e) {
    const Size at = run.data[e] * stride;
    if (fetches) RANKFILL_PREFETCH(wanted + next[e] * stride);
    Packet<T> right[P];
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) {
      right[p] = load(across + at + p * L);
      if constexpr (Weighted) right[p] = pmul(splat(w[e]), right[p]);
    }
    RANKFILL_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Packet<T> factor = splat(down[at + i]);
      RANKFILL_UNROLL
      for (int p = 0; p < P; ++p) sums[i][p] = pmadd(factor, right[p], sums[i][p]);
    }
  }
  RANKFILL_UNROLL
  for (int i = 0; i < Rows; ++i) {
    if (top + i >= table.cols) break;
    RANKFILL_UNROLL
    for (int p = 0; p < P; ++p) add_to(sum.row(top + i) + left + p * L, sums[i][p]);
  }
}

// Each band of a packet's height is covered from the diagonal on.
template <class T, bool Weighted>
void add_tiles(const View<T>& table, const Ids& run, const T* w, const View<T>& sum) {
  constexpr int L = kLanes<T>, kMost = kRegisters * 3 / 4;
  for (Size band = 0, tile = 0; band < table.cols; band += L) {
    const Size end = std::min(band + L, table.cols);
    const auto cover = [&](auto packets, Size left) {
      constexpr int P = packets;
      constexpr int Rows = std::min(L, kMost / P >= 16 ? 16 : kMost / P >= 8 ? 8 : 4);
      Size top = band;
      for (; end - top > Rows / 2; top += Rows) {
        add_tile<T, Rows, P, Weighted>(table, run, w, sum, top, left, tile++);
      }
      if (top < end) add_tile<T, Rows / 2, P, Weighted>(table, run, w, sum, top, left, tile++);
    };
    for_panels<T, 3>(padded<T>(table.cols), cover, band);
  }
}

}  // namespace

template <class T>
void add_gram(const View<T>& table, const Ids& run, const T* w, const View<T>& sum) {
  w ? add_tiles<T, true>(table, run, w, sum) : add_tiles<T, false>(table, run, w, sum);
}

template void add_gram(const View<float>&, const Ids&, const float*, const View<float>&);
template void add_gram(const View<double>&, const Ids&, const double*, const View<double>&);

}  // namespace rankfill
