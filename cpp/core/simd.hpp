// Vector registers: Eigen's packets, and the few operations for which they leave speed behind.
#pragma once

#include <Eigen/Core>
#include <type_traits>

#include "core/parallel.hpp"

// Loops over registers must be unrolled and lambdas inlined, or the registers live in memory.
#if defined(__GNUC__)
#define RANKFILL_UNROLL _Pragma("GCC unroll 32")
#define RANKFILL_INLINE __attribute__((always_inline))
// A macro, since GCC drops the call of a function that only prefetches.
#define RANKFILL_PREFETCH __builtin_prefetch
#else
#define RANKFILL_PREFETCH Eigen::internal::prefetch
#define RANKFILL_UNROLL
#define RANKFILL_INLINE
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
EIGEN_ALWAYS_INLINE void add_to(T* to, const Packet<T>& value) {
  store(to, padd(load(to), value));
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

// Calls body(integral_constant<P>) with the number of packets in a padded width; 0 if above Max.
template <class T, int Max, class Body>
EIGEN_ALWAYS_INLINE auto with_packets(Size width, Body&& body) {
  if constexpr (Max > 0) {
    if (width != Max * kLanes<T>) return with_packets<T, Max - 1>(width, body);
  }
  return body(std::integral_constant<int, Max>{});
}

// Entries are taken in groups, with one value for each in a short packet.
template <class T>
inline constexpr int kGroup = std::min(4, kLanes<T>);
template <class T>
using Group = typename Eigen::internal::find_best_packet<T, kGroup<T>>::type;

// Lane i of a group, in every lane of a packet. Going through memory would take twice as long.
template <class T>
EIGEN_ALWAYS_INLINE Packet<T> splat_lane(const Group<T>& group, int i) {
#if defined(EIGEN_VECTORIZE_AVX512)
  if constexpr (std::is_same_v<T, float>) {
    return _mm512_permutexvar_ps(_mm512_set1_epi32(i), _mm512_castps128_ps512(group));
  } else {
    return _mm512_permutexvar_pd(_mm512_set1_epi64(i), _mm512_castpd256_pd512(group));
  }
#elif defined(EIGEN_VECTORIZE_AVX2)
  if constexpr (std::is_same_v<T, float>) {
    const __m256 twice = _mm256_set_m128(group, group);
    return _mm256_permutevar_ps(twice, _mm256_set1_epi32(i));
  } else {
    const __m256i halves = _mm256_set1_epi64x(0x200000002 * i + 0x100000000);
    return _mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(group), halves));
  }
#else
  T lanes[kGroup<T>];
  Eigen::internal::pstoreu(lanes, group);
  return splat(lanes[i]);
#endif
}

// Lane i of the result is the sum of all lanes of p[i]. Reducing them together takes a third of the
// shuffles that reducing each would.
template <class T>
EIGEN_ALWAYS_INLINE Group<T> sum_each(const Packet<T> (&p)[kGroup<T>]) {
  if constexpr (kLanes<T> == kGroup<T>) {
    Eigen::internal::PacketBlock<Packet<T>, kGroup<T>> block;
    std::copy_n(p, kGroup<T>, block.packet);
    Eigen::internal::ptranspose(block);
    const Packet<T> sum = padd(block.packet[0], block.packet[1]);
    if constexpr (kGroup<T> == 2)
      return sum;
    else
      return padd(sum, padd(block.packet[2], block.packet[3]));
  } else {
#if defined(EIGEN_VECTORIZE_AVX512)
    if constexpr (std::is_same_v<T, float>) {
      const __m512 a = padd(_mm512_unpacklo_ps(p[0], p[1]), _mm512_unpackhi_ps(p[0], p[1]));
      const __m512 b = padd(_mm512_unpacklo_ps(p[2], p[3]), _mm512_unpackhi_ps(p[2], p[3]));
      const __m512 c = padd(_mm512_shuffle_ps(a, b, 0x44), _mm512_shuffle_ps(a, b, 0xee));
      const __m256 d = padd(_mm512_castps512_ps256(c), _mm512_extractf32x8_ps(c, 1));
      return padd(_mm256_castps256_ps128(d), _mm256_extractf128_ps(d, 1));
    } else {
      const __m512d a = padd(_mm512_unpacklo_pd(p[0], p[1]), _mm512_unpackhi_pd(p[0], p[1]));
      const __m512d b = padd(_mm512_unpacklo_pd(p[2], p[3]), _mm512_unpackhi_pd(p[2], p[3]));
      const __m512d c =
          padd(_mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13), b),
               _mm512_permutex2var_pd(a, _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15), b));
      return padd(_mm512_castpd512_pd256(c), _mm512_extractf64x4_pd(c, 1));
    }
#elif defined(EIGEN_VECTORIZE_AVX)
    const __m256 a = padd(_mm256_unpacklo_ps(p[0], p[1]), _mm256_unpackhi_ps(p[0], p[1]));
    const __m256 b = padd(_mm256_unpacklo_ps(p[2], p[3]), _mm256_unpackhi_ps(p[2], p[3]));
    const __m256 c = padd(_mm256_shuffle_ps(a, b, 0x44), _mm256_shuffle_ps(a, b, 0xee));
    return padd(_mm256_castps256_ps128(c), _mm256_extractf128_ps(c, 1));
#endif
  }
}

}  // namespace rankfill
