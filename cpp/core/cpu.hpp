// Which modules this processor and its operating system can run. The tests match CMake's flags.
#pragma once

#if defined(_MSC_VER) && defined(_M_X64)
#include <isa_availability.h>
extern "C" int __isa_available;
#endif

namespace rankfill {

#if defined(_MSC_VER) && defined(_M_X64)
inline bool cpu_has_avx2() { return __isa_available >= __ISA_AVAILABLE_AVX2; }
inline bool cpu_has_avx512() { return __isa_available >= __ISA_AVAILABLE_AVX512; }
#elif defined(__x86_64__)
inline bool cpu_has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
inline bool cpu_has_avx512() {
  return cpu_has_avx2() && __builtin_cpu_supports("avx512f") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512bw");
}
#else
inline bool cpu_has_avx2() { return false; }
inline bool cpu_has_avx512() { return false; }
#endif

}  // namespace rankfill
