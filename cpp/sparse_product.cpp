// Products of a sparse matrix with a block of vectors.
#include "gather.hpp"
#include "kernels.hpp"

namespace rankfill {
namespace {

// The numbers by which entries multiply: their values or, for a pattern, their weights.
template <class T>
struct Coefficients {
  const Index& index;
  bool pattern;
  alignas(kCacheLine) T spare[kChunk];

  Coefficients(const Index& index, bool pattern) : index(index), pattern(pattern) {}

  EIGEN_ALWAYS_INLINE const T* at(Size first, Size count) {
    if (!pattern) return index.values_at(first, count, spare);
    index.weights ? index.read_weights(first, count, spare) : set_all<T>(1, spare, count);
    return spare;
  }
};

// sum = the product of the entries from `begin` to `end`, plus what it held if `keep`.
template <class T>
EIGEN_ALWAYS_INLINE void add_entries(Coefficients<T>& coefficients, const Table<T>& x, Size begin,
                                     Size end, Size readable, T* sum, bool keep) {
  do {
    const Size count = std::min(kChunk, end - begin);
    add_rows<T>(x, {coefficients.index.columns + begin, count, readable - begin},
                coefficients.at(begin, count), sum, std::exchange(keep, true));
  } while ((begin += kChunk) < end);
}

}  // namespace

template <class T>
void sparse_product(const Index& index, const Table<T>& x, View<T> out, bool pattern) {
  const Size readable = is_distant(x) ? index.size() : 0;
  struct Scratch {
    Coefficients<T> coefficients;
    Buffer<T> sum;
  };
  const auto long_product = [&](Size first, Size count, T* sum) {
    set_all<T>(0, sum, x.stride);
    sum_over_pieces(count, sum, x.stride, [&](Size begin, Size end, T* into) {
      Coefficients<T> own(index, pattern);
      add_entries(own, x, first + begin, first + end, readable, into, true);
      return 0.0;
    });
  };
  const auto row_product = [&](Size i, Scratch& scratch) RANKFILL_INLINE {
    T* sum = out.stride == x.stride ? out.row(i) : scratch.sum.data();
    const Size first = index.offsets[i], count = index.offsets[i + 1] - first;
    count > kLongRow
        ? long_product(first, count, sum)
        : add_entries(scratch.coefficients, x, first, first + count, readable, sum, false);
    if (out.stride != x.stride) copy_run(sum, out.cols, out.row(i));
    return 0;
  };
  sum_over_rows(
      index, x.stride, x.stride, [&] { return Scratch{{index, pattern}, Buffer<T>(x.stride)}; },
      row_product);
}

Size normal_slabs(const Index& index) {
  // It pays where A x would leave the cache, and the copies of the result neither do that nor cost
  // much.
  const Size slabs = std::min<Size>(index.size() / (8 * index.cols + 1), 64);
  return index.rows > (1 << 15) && index.cols <= (1 << 13) && slabs >= 16 ? slabs : 0;
}

template <class T>
void sparse_normal(const Index& index, const Table<T>& x, const Table<T>* image,
                   const Table<T>& out) {
  const Size slabs = normal_slabs(index), width = x.stride, size = index.cols * width;
  const auto first_row = [&](Size slab) -> Size {
    const auto* end = index.offsets + index.rows;
    return slab == slabs ? index.rows
                         : std::lower_bound<const std::int64_t*>(index.offsets, end,
                                                                 index.size() / slabs * slab) -
                               index.offsets;
  };
  const Buffer<T> sums(slabs * size);
  parallel_for(slabs, [&](Size slab) {
    T* const sum = sums.data() + slab * size;
    set_all<T>(0, sum, size);
    Coefficients<T> coefficients(index, false);
    const Buffer<T> spare(width);
    for (Size i = first_row(slab), last = first_row(slab + 1); i < last; ++i) {
      const Size begin = index.offsets[i], end = index.offsets[i + 1];
      T* const y = image ? image->row(i) : spare.data();
      add_entries(coefficients, x, begin, end, 0, y, image);
      for (Size first = begin; first < end; first += kChunk) {
        const Size count = std::min(kChunk, end - first);
        const T* values = coefficients.at(first, count);
        for (Size at = 0; at < width; at += kLanes<T>) {
          const Packet<T> part = load(y + at);
          for (Size e = 0; e < count; ++e) {
            T* to = sum + index.columns[first + e] * width + at;
            store(to, pmadd(splat(values[e]), part, load(to)));
          }
        }
      }
    }
  });
  parallel_ranges(size, 1 << 11, [&](Size begin, Size end) {
    Eigen::ArrayXd total = Eigen::ArrayXd::Zero(end - begin);
    for (Size slab = 0; slab < slabs; ++slab) {
      total +=
          ConstVector<T>(sums.data() + slab * size + begin, end - begin).template cast<double>();
    }
    Vector<T>(out.data + begin, end - begin) = total.cast<T>();
  });
}

#define INSTANTIATE(T)                                                        \
  template void sparse_product(const Index&, const Table<T>&, View<T>, bool); \
  template void sparse_normal(const Index&, const Table<T>&, const Table<T>*, const Table<T>&);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace rankfill
