// Dense storage: views of the caller's arrays, and padded tables of our own.
#pragma once

#include <cstring>

#include "core/buffer.hpp"
#include "core/simd.hpp"

namespace rankfill {

template <class T>
using Vector = Eigen::Map<Eigen::Array<T, Eigen::Dynamic, 1>>;
template <class T>
using ConstVector = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;
using SmallMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Element (i, j) is data[i * stride + j * step].
template <class T>
struct View {
  T* data = nullptr;
  Size rows = 0, cols = 0, stride = 0, step = 1;
  bool has_padding = false;  // its rows are followed by zeros, up to the stride

  T* row(Size i) const { return data + i * stride; }
  T& operator()(Size i, Size j) const { return data[i * stride + j * step]; }
  // Asks for the start of the row that a pass over all rows will reach soon after row i.
  EIGEN_ALWAYS_INLINE void fetch_after(Size i) const {
    if (i + 4 >= rows) return;
    for (Size at = 0; at < std::min<Size>(cols, 128); at += kCacheLine / sizeof(T)) {
      RANKFILL_PREFETCH(row(i + 4) + at);
    }
  }
  View transposed() const { return {data, cols, rows, step, stride}; }
  View columns(Size first, Size count) const {
    return {data + first * step, rows, count, stride, step};
  }
  View row_range(Size first, Size count) const { return {row(first), count, cols, stride, step}; }
};

inline View<double> view_of(SmallMatrix& matrix) {
  return {matrix.data(), matrix.rows(), matrix.cols(), matrix.cols()};
}

// Rows for one task of an element-wise pass.
inline Size row_grain(Size cols) { return (1 << 15) / std::max<Size>(cols, 1); }

// Copies and converts, and zeroes the columns that `from` lacks. The rows of `to` are contiguous.
template <class From, class To>
void copy(View<From> from, View<To> to) {
  parallel_ranges(to.rows, row_grain(to.cols), [&](Size begin, Size end) {
    const Size cols = from.cols, step = from.step, width = to.cols;
    for (Size i = begin; i < end; ++i) {
      const From* source = from.row(i);
      To* target = to.row(i);
      for (Size j = 0; j < cols; ++j) target[j] = To(source[j * step]);
      for (Size j = cols; j < width; ++j) target[j] = 0;
    }
  });
}

// A row-major matrix whose rows are padded with zeros to whole packets.
template <class T>
class Table : public View<T> {
 public:
  Table() = default;

  // The writer of each row must also write its padding.
  Table(Size rows, Size cols) : storage_(rows * padded<T>(cols)) {
    View<T>::operator=({storage_.data(), rows, cols, padded<T>(cols), 1, true});
  }

  static Table zeros(Size rows, Size cols) {
    Table table(rows, cols);
    copy(table.columns(0, 0), table.with_padding());
    return table;
  }

  template <class From>
  static Table copy_of(View<From> from) {
    Table table(from.rows, from.cols);
    copy(from, table.with_padding());
    return table;
  }

  static bool is_layout_of(View<T> from) {
    const bool aligned = reinterpret_cast<std::uintptr_t>(from.data) % sizeof(Packet<T>) == 0;
    return aligned && from.step == 1 && from.stride == padded<T>(from.cols) &&
           (from.has_padding || from.stride == from.cols);
  }

  // Borrows the memory of `from` if that is laid out as a table already.
  static Table of(View<T> from) {
    if (!is_layout_of(from)) return copy_of(from);
    Table table;
    static_cast<View<T>&>(table) = from;
    return table;
  }

  View<T> with_padding() const { return this->columns(0, this->stride); }

 private:
  Buffer<T> storage_;
};

}  // namespace rankfill
