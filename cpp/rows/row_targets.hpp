// A run of one row's entries, read into the form that the gathers work on.
#pragma once

#include "core/csr.hpp"
#include "sparse/gather.hpp"

namespace rankfill {

// t_e = y_e - other_bias_e, and w_e is multiplied by other_weight_e. Either may be null.
template <class T>
class RowTargets {
 public:
  const std::int32_t* ids = nullptr;
  Size count = 0;

  // Where one run follows another, reading `ahead` entries at once spares each its own loops.
  RowTargets(const Csr& csr, const T* other_bias = nullptr, const T* other_weight = nullptr,
             Size ahead = 512)
      : csr_(csr), other_bias_(other_bias), other_weight_(other_weight), ahead_(ahead) {}

  void read(Size first, Size size) {
    ids = csr_.columns + first;
    count = size;
    if (first < begin_ || first + size > end_) fill(first, std::max(size, ahead_));
    skip_ = first - begin_;
  }

  Ids run(Size begin, Size end, bool fetch) const {
    return {ids + begin, end - begin, fetch ? csr_.size() - begin_ - skip_ - begin : 0};
  }

  bool weighted() const { return csr_.weights || other_weight_; }
  // A group that begins in the run may be read whole.
  const T* targets() const { return targets_.data() + skip_; }
  const T* weights() const { return weights_.data() + skip_; }

  // body(weights from `first` on), or body(nullptr) if all are 1.
  template <class Body>
  EIGEN_ALWAYS_INLINE auto with_weights(Size first, Body&& body) const {
    return weighted() ? body(weights() + first) : body(nullptr);
  }

 private:
  EIGEN_DONT_INLINE void fill(Size first, Size wanted) {
    // Whole packets spare each loop its unpredictable remainder.
    const Size size = std::min(ceil_div(wanted, 16) * 16, csr_.size() - first);
    begin_ = first, end_ = first + size;
    if (size >= room_) {
      room_ = ceil_div(size + size / 4, 16) * 16 + 16;
      targets_ = Buffer<T>(room_ + 16), weights_ = Buffer<T>(room_ + 16);
      set_all<T>(1, weights_.data(), room_ + 16);
    }
    for_pieces(size, [&](Size begin, Size end) {
      const Size n = end - begin;
      T* __restrict t = targets_.data() + begin, * __restrict w = weights_.data() + begin;
      const std::int32_t* columns = csr_.columns + first + begin;
      csr_.read_values(first + begin, n, t);
      if (const T* bias = other_bias_) {
        for (Size e = 0; e < n; ++e) t[e] -= bias[columns[e]];
      }
      if (csr_.weights) csr_.read_weights(first + begin, n, w);
      if (const T* other = other_weight_; other && csr_.weights) {
        for (Size e = 0; e < n; ++e) w[e] *= other[columns[e]];
      } else if (other) {
        for (Size e = 0; e < n; ++e) w[e] = other[columns[e]];
      }
    });
    std::fill_n(targets_.data() + size, 4, T(0));
    csr_.fetch(end_, ahead_);
  }

  const Csr& csr_;
  const T *other_bias_, *other_weight_;
  Size ahead_, begin_ = 0, end_ = -1, skip_ = 0, room_ = 0;
  Buffer<T> targets_, weights_;
};

}  // namespace rankfill
