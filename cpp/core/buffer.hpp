// Aligned memory of our own.
#pragma once

#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "core/parallel.hpp"

namespace rankfill {

inline constexpr std::size_t kCacheLine = 64, kLargeBlock = 1 << 22;

// The allocator hands a large block back to the system, and fresh pages cost as much as a pass over
// them. So while a fit runs, its thread keeps the last few for the next iteration.
class Recycler {
 public:
  struct Return {
    std::size_t bytes;
    void operator()(char* block) const;
  };
  using Block = std::unique_ptr<char[], Return>;

  void set_active(bool active) {
    active_ = active;
    while (count_ > 0) delete[] take(0).block;
  }

  Block get(std::size_t bytes) {
    for (int i = count_ - 1; i >= 0; --i) {
      if (bytes > kept_[i].bytes || kept_[i].bytes > bytes + bytes / 8) continue;
      const Kept found = take(i);
      return {found.block, {found.bytes}};
    }
    // As much is let go as is asked for, so that keeping blocks does not raise the peak.
    for (std::size_t freed = 0; bytes >= kLargeBlock && freed < bytes && count_ > 0;) {
      freed += kept_[0].bytes;
      delete[] take(0).block;
    }
    return {new char[bytes], {bytes}};
  }

  void put(char* block, std::size_t bytes) {
    if (!active_ || bytes < kLargeBlock) return delete[] block;
    if (count_ == kMost) delete[] take(0).block;
    kept_[count_++] = {block, bytes};
  }

 private:
  static constexpr int kMost = 8;
  struct Kept {
    char* block;
    std::size_t bytes;
  };

  Kept take(int i) {
    std::rotate(kept_ + i, kept_ + i + 1, kept_ + count_);
    return kept_[--count_];
  }

  Kept kept_[kMost] = {};
  int count_ = 0;
  bool active_ = false;
};
inline thread_local Recycler recycler;

inline void Recycler::Return::operator()(char* block) const { recycler.put(block, bytes); }

// Uninitialised memory that starts on a cache line.
template <class T>
class Buffer {
 public:
  explicit Buffer(Size size = 0) : size_(size) {
    if (size <= 0) return;
    const std::size_t bytes = sizeof(T) * size;
    // Aligned by hand: an aligned allocation cannot reuse a freed block of the same size, so a loop
    // of them makes the heap grow.
    block_ = recycler.get(bytes + kCacheLine);
    const auto address = reinterpret_cast<std::uintptr_t>(block_.get());
    data_ = reinterpret_cast<T*>(block_.get() + kCacheLine - address % kCacheLine);
#ifdef __SANITIZE_ADDRESS__  // the slack of the alignment must not hide an overrun
    __asan_unpoison_memory_region(data_, bytes);
    __asan_poison_memory_region(data_ + size, block_.get() + block_.get_deleter().bytes -
                                                  reinterpret_cast<char*>(data_ + size));
#endif
#ifdef MADV_HUGEPAGE
    // Gathers from small pages spend their time on TLB misses.
    if (bytes >= kLargeBlock) {
      const auto page = (reinterpret_cast<std::uintptr_t>(data()) + 4095) & ~std::uintptr_t(4095);
      madvise(reinterpret_cast<void*>(page), bytes - 4096, MADV_HUGEPAGE);
    }
#endif
  }
  T* data() const { return data_; }
  T& operator[](Size i) const { return data()[i]; }
  // Room for `size` elements. Growing loses the contents.
  T* reserve(Size size) {
    if (size > size_) *this = Buffer(size + size / 4);
    return data();
  }

 private:
  Recycler::Block block_{nullptr, {0}};
  T* data_ = nullptr;
  Size size_;
};

}  // namespace rankfill
