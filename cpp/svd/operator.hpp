// A matrix that is known by its products: base + left right'.
#pragma once

#include <functional>

#include "kernels.hpp"

namespace rankfill {

inline constexpr double kEntryCost = 8;  // of a gather, in multiply-adds

template <class T>
struct Operator {
  using Product = std::function<void(const Table<T>& x, const Table<T>& out)>;

  using Normal = std::function<void(const Table<T>& x, const Table<T>* image, const Table<T>& out)>;

  Size rows = 0, cols = 0;
  Product forward, backward;  // of the base and of its transpose
  View<T> left, right;
  double cost = 0;  // rough multiply-adds for one vector
  Normal normal = {},
         other_normal = {};  // multiply_normal for the base and its transpose, where it pays
  bool by_vector = false;    // a product costs as much again for each further vector

  static Operator dense(View<T> a) {
    const auto times = [](View<T> a) {
      return [a](const Table<T>& x, const Table<T>& out) { multiply<T>(a, x, out); };
    };
    const auto normal = [](View<T> a) -> Normal {
      if (!normal_band(a)) return {};
      return [a](const auto& x, const auto* image, const auto& out) {
        multiply_normal<T>(a, x, image, out);
      };
    };
    return {a.rows,
            a.cols,
            times(a),
            times(a.transposed()),
            {},
            {},
            double(a.rows) * a.cols,
            normal(a),
            normal(a.transposed())};
  }

  static Operator sparse(const Csr& by_row, const Csr& by_col) {
    const auto times = [](const Csr& a) {
      return [a](const Table<T>& x, const Table<T>& out) { sparse_product<T>(a, x, out); };
    };
    const auto normal = [](const Csr& a) -> Normal {
      if (!normal_slabs(a)) return {};
      return [a](const auto& x, const auto* image, const auto& out) {
        sparse_normal<T>(a, x, image, out);
      };
    };
    return {by_row.rows,
            by_row.cols,
            times(by_row),
            times(by_col),
            {},
            {},
            kEntryCost * by_row.size(),
            normal(by_row),
            normal(by_col)};
  }

  Operator transposed() const {
    return {cols, rows, backward, forward, right, left, cost, other_normal, normal, by_vector};
  }

  // out = A x
  void apply(const Table<T>& x, const Table<T>& out) const {
    forward(x, out);
    add_low_rank(left, right, x, out, true);
  }

  // out = A'A x, for an operator with a `normal`. `image` is room for A x.
  void apply_normal(const Table<T>& x, const Table<T>& image, const Table<T>& out) const {
    add_low_rank(left, right, x, image, false);
    normal(x, left.cols ? &image : nullptr, out);
    add_low_rank(right, left, image, out, true);
  }

  // out = keep * out + a b' x, if there is such a term.
  static void add_low_rank(View<T> a, View<T> b, const Table<T>& x, const Table<T>& out,
                           bool keep) {
    if (a.cols == 0) return;
    SmallMatrix coefficients = inner<T>(b, x);
    multiply<T>(a, Table<T>::copy_of(view_of(coefficients)), out, 1, keep);
  }
};

}  // namespace rankfill
