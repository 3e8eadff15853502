// A run of one row's entries, read into the form that the gathers work on.
#pragma once

#include "gather.hpp"
#include "index.hpp"

namespace rankfill {

template <class T>
class RowTargets {
 public:
  const std::int32_t* ids = nullptr;
  Size count = 0, left = 0;  // the entries of this run, and those up to the end of the index

  // t_e = y_e - other_bias_e, and w_e is multiplied by other_weight_e. Either may be null.
  void read(const Index& index, Size first, Size size, const T* other_bias,
            const T* other_weight = nullptr) {
    ids = index.columns + first;
    count = size;
    left = index.size() - first;
    T *const all_t = targets_.reserve(size + 32), *const all_w = weights_.reserve(size + 32);
    for_pieces(size, [&](Size begin, Size end) {
      // Reading on into the next row spares each loop its unpredictable remainder.
      const Size n = std::min(ceil_div(end - begin, 16) * 16, left - begin);
      T *t = all_t + begin, *w = all_w + begin;
      const std::int32_t* columns = ids + begin;
      index.read_values(first + begin, n, t);
      if (other_bias) {
        for (Size e = 0; e < n; ++e) t[e] -= other_bias[columns[e]];
      }
      if (index.weights) {
        index.read_weights(first + begin, n, w);
      } else {
        set_all<T>(1, w, n);
      }
      if (other_weight) {
        for (Size e = 0; e < n; ++e) w[e] *= other_weight[columns[e]];
      }
    });
    // Four zeros follow the last entry, so that passes can run over whole groups.
    std::fill_n(all_t + size, 4, T(0));
    std::fill_n(all_w + size, 4, T(0));
  }

  Ids run(Size begin, Size end, bool fetch) const {
    return {ids + begin, end - begin, fetch ? left - begin : 0};
  }

  const T* targets() const { return targets_.data(); }
  const T* weights() const { return weights_.data(); }

 private:
  Buffer<T> targets_, weights_;
};

}  // namespace rankfill
