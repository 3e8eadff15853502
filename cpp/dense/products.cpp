// Threaded dense products with one thin side.
#include <cstdlib>

#include "dense/tile.hpp"
#include "kernels.hpp"
#include "sparse/gather.hpp"

namespace rankfill {

template void multiply_block(const View<float>&, const View<float>&, const View<float>&, float,
                             bool, const View<float>&);
template void multiply_block(const View<double>&, const View<double>&, const View<double>&, double,
                             bool, const View<double>&);

namespace {

constexpr Size kTaskWork = 1 << 20;  // multiply-adds that are worth a task
constexpr Size kRun = 768;           // terms that are summed before the sum goes to double

template <class T>
bool runs_down_columns(const View<T>& a) {
  return std::abs(a.step) > std::abs(a.stride);
}

// Walks the shared dimension in slices. Down the columns of `a`, a slice is as many streams as the
// processor's prefetcher can follow; along its rows, as much of `b` as stays in the cache. Lines
// that are too short for that prefetcher are fetched ahead, also past the end of `a`, where more
// follows.
template <class T>
void multiply_sliced(View<T> a, View<T> b, View<T> c, T alpha, bool keep) {
  const bool down = runs_down_columns(a);
  const View<T> lines = down ? a.transposed() : a;
  const bool brief = lines.cols * sizeof(T) <= 1024;
  const Size slice = down ? (brief ? 96 : 24) : std::max<Size>(256, (1 << 15) / (b.stride + 1));
  for (Size k = 0; k == 0 || k < a.cols; k += slice) {
    const Size depth = std::min(slice, a.cols - k);
    const View<T> next = down ? lines.row_range(k + depth, depth) : lines.row_range(32, a.rows);
    multiply_block(a.columns(k, depth), b.row_range(k, depth), c, alpha, keep || k > 0,
                   brief && lines.step == 1 && lines.cols > 0 ? next : View<T>());
  }
}

// a b in double, for a long shared dimension: each task sums its own part of it. b has `cols`
// columns, and rows_of_b(first, count, spare) gives at most `band` rows at a time, in `spare` if it
// likes.
template <class T, class RowsOfB>
SmallMatrix sum_of_slabs(View<T> a, Size cols, Size band, RowsOfB rows_of_b) {
  const Size width = padded<T>(cols), size = a.rows * width;
  const Size work = std::max<Size>(size, 16 * (a.rows + width));  // reading costs too
  const Size most = std::clamp<Size>(std::min(a.cols / 256, (1 << 20) / (size + 1)), 1, 128);
  const Size slabs = std::clamp<Size>(work * a.cols / kTaskWork, 1, most);
  const Size depth = ceil_div(a.cols, slabs), run = std::min(depth, kRun);
  const Buffer<double> sums(slabs * size);
  parallel_for(
      slabs,
      [&] { return std::pair(Table<T>(a.rows, cols), Table<T>::zeros(std::min(run, band), cols)); },
      [&](Size slab, auto& scratch) {
        auto& [part, spare] = scratch;
        Vector<double> sum(sums.data() + slab * size, size);
        sum.setZero();
        for (Size k = slab * depth, end = std::min(a.cols, k + depth); k < end; k += run) {
          for (Size at = k, stop = std::min(k + run, end); at < stop; at += band) {
            const Size count = std::min(band, stop - at);
            multiply_sliced<T>(a.columns(at, count),
                               rows_of_b(at, count, spare.row_range(0, count)), part, 1, at > k);
          }
          sum += ConstVector<T>(part.data, size).template cast<double>();
        }
      });
  SmallMatrix total = SmallMatrix::Zero(a.rows, cols);
  parallel_ranges(a.rows, row_grain(8 * cols * slabs), [&](Size begin, Size end) {
    for (Size slab = 0; slab < slabs; ++slab) {
      for (Size i = begin; i < end; ++i) {
        const double* part = sums.data() + slab * size + i * width;
        for (Size j = 0; j < cols; ++j) total(i, j) += part[j];
      }
    }
  });
  return total;
}

}  // namespace

template <class T>
void multiply(View<T> a, const Table<T>& b, const Table<T>& out, T alpha, bool keep) {
  if (a.cols > 2 * a.rows && a.cols > 2048 && (runs_down_columns(a) || a.rows < 256)) {
    const SmallMatrix product = inner<T>(a.transposed(), b);
    for (Size i = 0; i < out.rows; ++i) {
      if (!keep) set_all<T>(0, out.row(i), out.stride);
      for (Size j = 0; j < out.cols; ++j) out(i, j) += T(alpha * product(i, j));
    }
    return;
  }
  const Size least = runs_down_columns(a) ? 512 : 24;
  const Size rows = std::clamp<Size>(kTaskWork / (a.cols * b.stride + 1) / 24 * 24, least, 1536);
  parallel_ranges(a.rows, rows, [&](Size begin, Size end) {
    multiply_sliced<T>(a.row_range(begin, end - begin), b, out.row_range(begin, end - begin), alpha,
                       keep);
  });
}

template <class T, class To>
void multiply_into(View<T> a, const Table<T>& b, View<To> out) {
  constexpr Size width = 512;
  const Size rows = 24 * std::max<Size>(width / (out.cols + 1), 1),
             tiles = ceil_div(out.cols, width);
  parallel_for(
      ceil_div(a.rows, rows), [&] { return Table<T>(rows, std::min(width, out.cols)); },
      [&](Size task, const Table<T>& tile) {
        const Size first = task * rows, height = std::min(rows, a.rows - first);
        for (Size at = 0; at < tiles * width; at += width) {
          const Size cols = std::min(width, out.cols - at);
          multiply_sliced<T>(a.row_range(first, height), b.columns(at, cols), tile, 1, false);
          for (Size i = 0; i < height; ++i) {
            Vector<To>(out.row(first + i) + at, cols) =
                ConstVector<T>(tile.row(i), cols).template cast<To>();
          }
        }
      });
}

template <class T>
void multiply_in_place(const Table<T>& a, const Table<T>& b) {
  constexpr Size rows = 192;
  parallel_for(
      ceil_div(a.rows, rows), [&] { return Table<T>(rows, a.cols); },
      [&](Size task, const Table<T>& product) {
        const View<T> part = a.row_range(task * rows, std::min(rows, a.rows - task * rows));
        multiply_sliced<T>(part, b, product, 1, false);
        std::copy_n(product.data, part.rows * a.stride, part.data);
      });
}

template <class T>
SmallMatrix inner(View<T> a, View<T> b, const double* weights) {
  const bool packs = weights || !Table<T>::is_layout_of(b);
  return sum_of_slabs(a.transposed(), b.cols, kRun, [&](Size first, Size count, View<T> spare) {
    const View<T> rows = b.row_range(first, count);
    for (Size i = 0; packs && i < count; ++i) {
      const T by = weights ? T(weights[first + i]) : 1;
      T* to = spare.row(i);
      if (b.step == 1) Vector<T>(to, b.cols) = by * ConstVector<T>(rows.row(i), b.cols);
      for (Size j = 0; b.step != 1 && j < b.cols; ++j) to[j] = by * rows(i, j);
    }
    return packs ? spare : rows;
  });
}

template <class T>
SmallMatrix inner_of_rest(View<T> a, const Table<T>& b, View<T> basis,
                          const Table<T>& coefficients) {
  return sum_of_slabs(a.transposed(), b.cols, 192, [&](Size first, Size count, View<T>) {
    const View<T> rows = b.row_range(first, count);
    multiply_sliced<T>(basis.row_range(first, count), coefficients, rows, -1, true);
    return rows;
  });
}

template <class T>
Size normal_band(View<T> a) {
  const Size bytes = a.cols * sizeof(T), band = std::min((1 << 19) / (bytes + 1) / 24 * 24, kRun);
  const bool cached = a.rows * bytes < (1 << 22);
  return cached || band < (runs_down_columns(a) ? 96 : 24) ? 0 : band;
}

template <class T>
void multiply_normal(View<T> a, const Table<T>& x, const Table<T>* image, const Table<T>& out) {
  const auto forward = [&](Size first, Size count, View<T> spare) {
    const View<T> rows = image ? image->row_range(first, count) : spare;
    multiply_sliced<T>(a.row_range(first, count), x, rows, 1, image);
    return rows;
  };
  SmallMatrix sum = sum_of_slabs(a.transposed(), x.cols, normal_band(a), forward);
  copy(view_of(sum), out.with_padding());
}

template <class From, class To>
void convert(View<From> a, const double* scales, const Table<To>& out) {
  if (!scales) return copy(a, out.with_padding());
  parallel_ranges(a.rows, row_grain(a.cols), [&](Size begin, Size end) {
    for (Size i = begin; i < end; ++i) {
      To* to = out.row(i);
      for (Size j = 0; j < a.cols; ++j) to[j] = To(a(i, j) * scales[j]);
      std::fill(to + a.cols, to + out.stride, To(0));
    }
  });
}

template <class T>
void add_product(View<T> a, View<T> b, View<T> c, T most, const Table<T>& out) {
  const Size width = out.cols, grain = row_grain(width);
  parallel_for(
      ceil_div(out.rows, std::max<Size>(grain, 1)), [&] { return Table<T>(3, width); },
      [&](Size task, const Table<T>& spare) {
        const auto row = [&](const View<T>& from, Size i, Size which) {
          if (from.step == 1) return from.row(i);
          for (Size j = 0; j < width; ++j) spare.row(which)[j] = from(i, j);
          return spare.row(which);
        };
        for (Size step = std::max<Size>(grain, 1), i = task * step;
             i < std::min(out.rows, (task + 1) * step); ++i) {
          if (width < out.stride) store(out.row(i + 1) - kLanes<T>, splat<T>(0));
          const T *x = row(a, i, 0), *y = row(b, i, 1), *z = row(c, i, 2);
          T* __restrict to = out.row(i);
          for (Size j = 0; j < width; ++j) to[j] = std::min(x[j] + y[j] * z[j], most);
        }
      });
}

#define INSTANTIATE(T)                                                                       \
  template void multiply_into(View<T>, const Table<T>&, View<float>);                        \
  template void multiply_into(View<T>, const Table<T>&, View<double>);                       \
  template void add_product(View<T>, View<T>, View<T>, T, const Table<T>&);                  \
  template void convert(View<T>, const double*, const Table<float>&);                        \
  template void convert(View<T>, const double*, const Table<double>&);                       \
  template void multiply(View<T>, const Table<T>&, const Table<T>&, T, bool);                \
  template void multiply_in_place(const Table<T>&, const Table<T>&);                         \
  template SmallMatrix inner_of_rest(View<T>, const Table<T>&, View<T>, const Table<T>&);    \
  template Size normal_band(View<T>);                                                        \
  template void multiply_normal(View<T>, const Table<T>&, const Table<T>*, const Table<T>&); \
  template SmallMatrix inner(View<T>, View<T>, const double*);
INSTANTIATE(float)
INSTANTIATE(double)

}  // namespace rankfill
