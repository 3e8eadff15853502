// Vector registers: Eigen's packets, and the one operation for which they leave speed behind.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "parallel.hpp"

// Loops over registers must be unrolled, or the registers live in memory.
#if defined(__GNUC__)
#define RANKFILL_UNROLL _Pragma("GCC unroll 32")
#else
#define RANKFILL_UNROLL
#endif

namespace rankfill {

using Eigen::internal::padd;
using Eigen::internal::pmadd;
using Eigen::internal::pmul;
using Eigen::internal::pnmadd;

template <class T>
using Packet = typename Eigen::internal::packet_traits<T>::type;
template <class T>
inline constexpr int kLanes = Eigen::internal::packet_traits<T>::size;

#if defined(EIGEN_VECTORIZE_AVX512) || EIGEN_ARCH_ARM64
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif

template <class T>
EIGEN_ALWAYS_INLINE Packet<T> load(const T* from) {
  return Eigen::internal::ploadu<Packet<T>>(from);
}
template <class T>
EIGEN_ALWAYS_INLINE void store(T* to, const Packet<T>& value) {
  Eigen::internal::pstoreu(to, value);
}
template <class T>
EIGEN_ALWAYS_INLINE Packet<T> splat(T value) {
  return Eigen::internal::pset1<Packet<T>>(value);
}

template <class T>
Size padded(Size width) {
  return ceil_div(width, kLanes<T>) * kLanes<T>;
}

// Covers a padded width with panels of at most Max packets, whose count the compiler knows:
// body(integral_constant<packets>, first column).
template <class T, int Max, class Body>
EIGEN_ALWAYS_INLINE void for_panels(Size width, Body&& body, Size at = 0) {
  for (; width - at >= Max * kLanes<T>; at += Max * kLanes<T>) {
    body(std::integral_constant<int, Max>{}, at);
  }
  if constexpr (Max > 1) {
    if (at < width) for_panels<T, Max - 1>(width, body, at);
  }
}

#ifdef EIGEN_VECTORIZE_AVX512
// The sums of neighbouring lanes of a, then those of b.
EIGEN_ALWAYS_INLINE __m512 add_pairs(__m512 a, __m512 b) {
  const __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
  return _mm512_add_ps(_mm512_permutex2var_ps(a, even, b), _mm512_permutex2var_ps(a, odd, b));
}
EIGEN_ALWAYS_INLINE __m512d add_pairs(__m512d a, __m512d b) {
  const __m512i even = _mm512_setr_epi64(0, 2, 4, 6, 8, 10, 12, 14);
  const __m512i odd = _mm512_add_epi64(even, _mm512_set1_epi64(1));
  return _mm512_add_pd(_mm512_permutex2var_pd(a, even, b), _mm512_permutex2var_pd(a, odd, b));
}
#endif

// Lane i of the result is the sum of all lanes of packets[i], which are overwritten.
template <class T>
EIGEN_ALWAYS_INLINE Packet<T> sum_each(Packet<T> (&packets)[kLanes<T>]) {
#if defined(EIGEN_VECTORIZE_AVX512)
  RANKFILL_UNROLL
  for (int count = kLanes<T> / 2; count > 0; count /= 2) {
    RANKFILL_UNROLL
    for (int i = 0; i < count; ++i) packets[i] = add_pairs(packets[2 * i], packets[2 * i + 1]);
  }
  return packets[0];
#else
#ifdef EIGEN_VECTORIZE_AVX2
  if constexpr (std::is_same_v<T, float>) {
    const auto four = [&](int i) {
      return _mm256_hadd_ps(_mm256_hadd_ps(packets[i], packets[i + 1]),
                            _mm256_hadd_ps(packets[i + 2], packets[i + 3]));
    };
    const __m256 low = four(0), high = four(4);
    return _mm256_add_ps(_mm256_permute2f128_ps(low, high, 0x20),
                         _mm256_permute2f128_ps(low, high, 0x31));
  }
#endif
  Eigen::internal::PacketBlock<Packet<T>, kLanes<T>> block;
  RANKFILL_UNROLL
  for (int i = 0; i < kLanes<T>; ++i) block.packet[i] = packets[i];
  Eigen::internal::ptranspose(block);
  RANKFILL_UNROLL
  for (int i = 1; i < kLanes<T>; ++i) block.packet[0] = padd(block.packet[0], block.packet[i]);
  return block.packet[0];
#endif
}

}  // namespace rankfill
