// The one parallel loop. Tasks are cut by the size of the work, never by the number of threads, and
// each task owns its output, so that every thread count gives the same bits.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace rankfill {

using Size = std::int64_t;

// Set by the caller for each kernel call.
struct CallContext {
  int threads = 1;
  void (*poll)() = nullptr;  // throws if the user has asked to stop
  std::chrono::steady_clock::time_point last_poll;
  bool inside = false;  // a loop is running, so a further one is serial
};
inline thread_local CallContext context;

inline void poll_if_due() {
  if (!context.poll) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - context.last_poll < std::chrono::milliseconds(100)) return;
  context.last_poll = now;
  context.poll();
}

inline int openmp_threads() {
#ifdef _OPENMP
  return omp_get_max_threads();
#else
  return 1;
#endif
}

// libgomp's workers do not exist in a forked child, which would wait for them forever.
inline void release_workers() {
#if defined(_OPENMP) && defined(__GNUC__) && !defined(__clang__)
  omp_pause_resource_all(omp_pause_soft);
#endif
}

inline Size ceil_div(Size a, Size b) { return (a + b - 1) / b; }

// The SplitMix64 generator's value at position z, by which threads draw without shared state.
inline std::uint64_t mix(std::uint64_t z) {
  z = (z + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

// Runs body(task, scratch) for every task, with one make_scratch() a thread.
template <class MakeScratch, class Body>
void parallel_for(Size tasks, MakeScratch make_scratch, Body body) {
  if (tasks == 1) {
    auto scratch = make_scratch();
    body(0, scratch);
    return poll_if_due();
  }
  const bool nested = context.inside;
  std::atomic<Size> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
  const auto work = [&] {
    const bool was_inside = std::exchange(context.inside, true);
    try {
      std::optional<decltype(make_scratch())> scratch;
      for (Size task; !failed && (task = next++) < tasks;) {
        if (!scratch) scratch.emplace(make_scratch());
        body(task, *scratch);
        poll_if_due();  // workers have no poll, so only the calling thread asks
      }
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
    context.inside = was_inside;
  };
  if (context.threads > 1 && tasks > 1 && !nested) {
    // The team keeps its size whatever the task count: libgomp ends the threads a team leaves out.
#pragma omp parallel num_threads(context.threads)
    work();
  } else {
    work();
  }
  if (error) std::rethrow_exception(error);
}

template <class Body>
void parallel_for(Size tasks, Body body) {
  parallel_for(tasks, [] { return 0; }, [&](Size task, int) { body(task); });
}

// Runs body(begin, end) over [0, count) in pieces of `grain`.
template <class Body>
void parallel_ranges(Size count, Size grain, Body body) {
  grain = std::max<Size>(grain, 1);
  parallel_for(ceil_div(count, grain),
               [&](Size task) { body(task * grain, std::min(count, (task + 1) * grain)); });
}

}  // namespace rankfill
