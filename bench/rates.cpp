// The two rates that bound the sparse kernels, for bench/limits.py. It is built for this processor.
#include <cstdint>

using Vector = float __attribute__((vector_size(sizeof(float) * LANES), aligned(4)));

// Reads the row of the table that each id names, with as little else as the compiler allows.
template <int Width>
static float gather_rows(const float* table, const std::int32_t* ids, long count, long ahead) {
  constexpr long kRun = 1 << 14;
  float total = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : total)
  for (long first = 0; first < count - kRun - ahead; first += kRun) {
    Vector sums[4][Width / LANES] = {};
    for (long e = first; e < first + kRun; e += 4) {
      for (int i = 0; i < 4; ++i) {
        for (int at = 0; ahead && at < Width; at += 16) {
          __builtin_prefetch(table + long(ids[e + i + ahead]) * Width + at);
        }
        const auto* row = reinterpret_cast<const Vector*>(table + long(ids[e + i]) * Width);
        for (int p = 0; p < Width / LANES; ++p) sums[i][p] += row[p];
      }
    }
    for (const auto& way : sums) {
      for (const Vector& sum : way) total += sum[0];
    }
  }
  return total;
}

extern "C" float gather(const float* table, long width, const std::int32_t* ids, long count,
                        long ahead) {
  return (width == 32 ? gather_rows<32> : gather_rows<64>)(table, ids, count, ahead);
}

// Returns the number of multiply-adds that all threads together made in registers.
extern "C" double multiply_add(long rounds, float factor) {
  double done = 0;
#pragma omp parallel reduction(+ : done)
  {
    Vector sums[12];
    for (int i = 0; i < 12; ++i) sums[i] = Vector{} + factor * i;
    for (long round = 0; round < rounds; ++round) {
      for (Vector& sum : sums) sum = sum * factor + factor;
    }
    for (const Vector& sum : sums) done += (sum[0] > 0) * double(rounds) * LANES;
  }
  return done;
}
