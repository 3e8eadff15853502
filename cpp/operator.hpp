// A matrix that is known by its products: base + left right'.
#pragma once

#include <functional>

#include "kernels.hpp"

namespace rankfill {

inline constexpr double kEntryCost = 8;  // of a gather, in multiply-adds

template <class T>
struct Operator {
  using Product = std::function<void(const Table<T>& x, const Table<T>& out)>;

  Size rows = 0, cols = 0;
  Product forward, backward;  // of the base and of its transpose
  View<T> left, right;
  double cost = 0;  // rough multiply-adds for one vector

  static Operator dense(View<T> a) {
    const auto times = [](View<T> a) {
      return [a](const Table<T>& x, const Table<T>& out) { multiply<T>(a, x, out); };
    };
    return {a.rows, a.cols, times(a), times(a.transposed()), {}, {}, double(a.rows) * a.cols};
  }

  static Operator sparse(const Index& by_row, const Index& by_col) {
    const auto times = [](const Index& a) {
      return [a](const Table<T>& x, const Table<T>& out) { sparse_product<T>(a, x, out); };
    };
    return {
        by_row.rows, by_row.cols, times(by_row), times(by_col), {}, {}, kEntryCost * by_row.size()};
  }

  Operator transposed() const { return {cols, rows, backward, forward, right, left, cost}; }

  // out = A x
  void apply(const Table<T>& x, const Table<T>& out) const {
    forward(x, out);
    if (left.cols == 0) return;
    SmallMatrix coefficients = inner<T>(right, x);
    multiply<T>(left, Table<T>::copy_of(view_of(coefficients)), out, 1, true);
  }
};

}  // namespace rankfill
