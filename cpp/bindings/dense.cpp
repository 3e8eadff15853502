// Kernels over whole matrices: thin products, passes over all cells, and the SVD.
#include "bindings/arrays.hpp"
#include "dense/cells.hpp"
#include "svd/orthonormal.hpp"
#include "svd/svd.hpp"

namespace rankfill {
namespace {

py::object py_multiply(py::object a, py::object b) {
  return by_dtype(a, [&](auto zero) {
    using T = decltype(zero);
    const View<T> left = strided_of<T>(a);
    const auto times = [&](auto right) {
      Table<T> out(left.rows, right.cols);
      without_gil([&] { multiply<T>(left, Table<T>::copy_of(right), out); });
      return to_array(std::move(out));
    };
    return holds<float>(b) ? times(strided_of<float>(b, left.cols))
                           : times(strided_of<double>(b, left.cols));
  });
}

py::object py_expand(py::object left, py::object right, py::object dtype) {
  return by_dtype(left, [&](auto zero) {
    using T = decltype(zero);
    const View<T> u = strided_of<T>(left), v = strided_of<T>(right, -1, u.cols);
    return as_dtype(dtype, [&](auto other) {
      py::array_t<decltype(other)> out({u.rows, v.rows});
      const auto view = matrix_of<decltype(other)>(out);
      without_gil([&] { multiply_into(u, Table<T>::copy_of(v.transposed()), view); });
      return out;
    });
  });
}

py::object py_convert(py::object a, py::object dtype, py::object scales) {
  return by_dtype(a, [&](auto zero) {
    const auto from = strided_of<decltype(zero)>(a);
    const double* by = vector_of<double>(scales, from.cols);
    return as_dtype(dtype, [&](auto other) {
      Table<decltype(other)> out(from.rows, from.cols);
      without_gil([&] { convert(from, by, out); });
      return to_array(std::move(out));
    });
  });
}

py::object py_add_product(py::object a, py::object b, py::object c, double most) {
  return by_dtype(b, [&](auto zero) {
    using T = decltype(zero);
    const View<T> y = strided_of<T>(b);
    const auto like_b = [&](py::object array) {
      View<T> view = strided_of<T>(array);
      if (view.rows == 1) view.rows = y.rows, view.stride = 0;
      if (view.cols == 1) view.cols = y.cols, view.step = 0;
      require(view.rows == y.rows && view.cols == y.cols,
              "a kernel got a matrix of the wrong shape");
      return view;
    };
    const View<T> x = like_b(a), z = like_b(c);
    Table<T> out(y.rows, y.cols);
    without_gil([&] { add_product(x, y, z, T(most), out); });
    return to_array(std::move(out));
  });
}

py::object py_orthonormalize(py::object a, py::object dtype) {
  return by_dtype(a, [&](auto zero) {
    const auto from = strided_of<decltype(zero)>(a);
    require(from.cols <= from.rows, "there are more vectors than dimensions");
    return as_dtype(dtype, [&](auto other) {
      Table<decltype(other)> out(from.rows, from.cols);
      without_gil([&] {
        RandomBlocks random(0);
        convert(from, nullptr, out);
        orthonormalize(out, {}, random);
      });
      return to_array(std::move(out));
    });
  });
}

py::object py_inner(py::object a, py::object b, py::object weights) {
  return by_dtype(a, [&](auto zero) {
    using T = decltype(zero);
    const View<T> left = strided_of<T>(a), right = strided_of<T>(b, left.rows);
    const double* w = vector_of<double>(weights, left.rows);
    const SmallMatrix product = without_gil([&] { return inner(left, right, w); });
    return py::array_t<double>({product.rows(), product.cols()}, product.data());
  });
}

py::object py_column_moments(py::object a) {
  return by_dtype(a, [&](auto zero) {
    const auto cells = strided_of<decltype(zero)>(a);
    py::array_t<double> out({Size(2), cells.cols});
    const View<double> view = matrix_of<double>(out);
    without_gil([&] { column_moments(cells, view); });
    return out;
  });
}

py::object py_scatter(py::object a, py::object centres, py::object groups) {
  return by_dtype(a, [&](auto zero) {
    const auto cells = strided_of<decltype(zero)>(a);
    const Centres about{matrix_of<double>(centres, -1, cells.cols),
                        vector_of<std::int32_t>(groups, cells.rows)};
    const auto known = [&](Size group) { return group >= 0 && group < about.means.rows; };
    require(about.groups ? std::all_of(about.groups, about.groups + cells.rows, known) : known(0),
            "a row has no centre");
    py::array_t<double> out({cells.cols, cells.cols});
    const View<double> view = matrix_of<double>(out);
    without_gil([&] { scatter(cells, about, view); });
    return out;
  });
}

void py_add_normals(py::object cells, py::array row_scales, py::array col_scales,
                    std::uint64_t seed) {
  const View<double> view = matrix_of<double>(writable(cells));
  const double *rows = vector_of<double>(row_scales, view.rows),
               *cols = vector_of<double>(col_scales, view.cols);
  without_gil([&] { add_normals(view, rows, cols, seed); });
}

py::object py_correlate(py::object covariances, py::object z) {
  return by_dtype(covariances, [&](auto zero) {
    const View<double> view = matrix_of<double>(writable(z));
    const auto packed =
        matrix_of<decltype(zero)>(covariances, view.rows, view.cols * (view.cols + 1) / 2);
    without_gil([&] { correlate(packed, view); });
    return py::none();
  });
}

template <class T>
Difference<T> difference_of(py::handle cells, py::handle left, py::handle right) {
  const View<T> x = matrix_of<T>(cells), u = strided_of<T>(left, x.rows);
  return {x, u, strided_of<T>(right, x.cols, u.cols)};
}

template <class T>
LineLimits<T> limits_of(py::array rows, py::array cols, const View<T>& x) {
  return {vector_of<T>(rows, x.rows), vector_of<T>(cols, x.cols)};
}

py::object py_pursuit_step(py::object cells, py::object left, py::object right, py::object dual,
                           py::object target, double limit, double slack, double carry) {
  return by_dtype(cells, [&](auto zero) {
    using T = decltype(zero);
    const Difference<T> d = difference_of<T>(cells, left, right);
    const View<T> c = matrix_of<T>(writable(dual), d.x.rows, d.x.cols);
    const View<T> out = matrix_of<T>(writable(target), d.x.rows, d.x.cols);
    const Pursued s = without_gil([&] { return pursuit_step(d, c, out, limit, slack, carry); });
    return module_attribute("rankfill.kernels.dense.cells", "Pursued")(s.loss, s.violation, s.worst,
                                                                       s.movement, s.dual);
  });
}

py::object py_trim_residuals(py::object cells, py::object left, py::object right, py::array rows,
                             py::array cols, double share, py::object out) {
  return by_dtype(cells, [&](auto zero) {
    using T = decltype(zero);
    const Difference<T> d = difference_of<T>(cells, left, right);
    const LineLimits<T> limits = limits_of(rows, cols, d.x);
    const View<float> kept = matrix_of<float>(writable(out), d.x.rows, d.x.cols);
    py::array_t<double> row_sums({Size(2), d.x.rows}), col_sums({Size(2), d.x.cols});
    const View<double> by_row = matrix_of<double>(row_sums), by_col = matrix_of<double>(col_sums);
    const double count =
        without_gil([&] { return trim_residuals(d, limits, share, kept, by_row, by_col); });
    return py::make_tuple(row_sums, col_sums, count);
  });
}

py::object py_large_residuals(py::array cells, py::object left, py::object right, py::array rows,
                              py::array cols) {
  return by_dtype(cells, [&](auto zero) {
    using T = decltype(zero);
    const Difference<T> d = difference_of<T>(cells, left, right);
    const LineLimits<T> limits = limits_of(rows, cols, d.x);
    const Buffer<std::int64_t> offsets(d.x.rows + 1);
    without_gil([&] { count_large_residuals(d, limits, offsets.data()); });
    const py::object result = new_csr(d.x.rows, d.x.cols, offsets[d.x.rows], cells.dtype(), false);
    const Csr out = csr_of(result);
    std::copy_n(offsets.data(), d.x.rows, out.offsets);
    without_gil([&] { copy_large_residuals(d, limits, out); });
    return result;
  });
}

py::object py_largest_residuals(py::object cells, py::object left, py::object right, Size count,
                                bool symmetric, py::object less) {
  return by_dtype(cells, [&](auto zero) {
    using T = decltype(zero);
    const Difference<T> d = difference_of<T>(cells, left, right);
    require(count >= 0, "the count is negative");
    const Csr entries = less.is_none() ? Csr() : csr_of(less);
    require(!entries.offsets || (entries.rows == d.x.rows && entries.cols == d.x.cols),
            "the shapes differ");
    const Largest found = without_gil([&] {
      return largest_residuals(d, count, symmetric, entries.offsets ? &entries : nullptr);
    });
    return py::make_tuple(py::array_t<std::int64_t>(found.places.size(), found.places.data()),
                          found.rest);
  });
}

// The callback gets a copy of the block, which it may keep or change.
template <class T>
typename Operator<T>::Product callback_product(py::handle callback) {
  return [callback](const Table<T>& x, const Table<T>& out) {
    const py::gil_scoped_acquire gil;
    const py::object result = callback(to_array(Table<T>::template copy_of<T>(x)));
    copy(strided_of<T>(result, out.rows, out.cols), out.with_padding());
  };
}

template <class T>
Operator<T> operator_of(py::handle object) {
  const py::object base = object.attr("base");
  const auto [rows, cols] = shape_of(base.attr("shape"));
  Operator<T> a;
  if (py::isinstance<py::array>(base)) {
    a = Operator<T>::dense(strided_of<T>(base));
  } else if (py::hasattr(base, "by_row")) {
    const Csr by_row = csr_of(base.attr("by_row")), by_col = csr_of(base.attr("by_col"));
    require(by_col.rows == by_row.cols && by_col.cols == by_row.rows, "the two indexes differ");
    a = Operator<T>::sparse(by_row, by_col);
  } else {
    a = {rows,
         cols,
         callback_product<T>(base.attr("matmat")),
         callback_product<T>(base.attr("rmatmat")),
         {},
         {},
         base.attr("entries").is_none() ? double(rows) * cols
                                        : kEntryCost * base.attr("entries").cast<double>()};
    a.by_vector = base.attr("by_vector").cast<bool>();
  }
  if (!object.attr("left").is_none()) {
    a.left = strided_of<T>(object.attr("left"), a.rows);
    a.right = strided_of<T>(object.attr("right"), a.cols, a.left.cols);
  }
  return a;
}

// LAPACK's divide and conquer is several times faster than Eigen's QR, and Ctrl-C can leave it.
Eigenpairs lapack_eigenpairs(const SmallMatrix& symmetric) {
  const py::gil_scoped_acquire gil;
  const Size n = symmetric.rows();
  const py::tuple found = module_attribute("rankfill.lapack", "eigh")(
      py::array_t<double>({n, n}, symmetric.data()), "U");
  const View<double> vectors = strided_of<double>(found[1], n, n);
  Eigenpairs pairs{ConstVector<double>(vector_of<double>(found[0], n), n).reverse(),
                   SmallMatrix(n, n)};
  for (Size i = 0; i < n; ++i) {
    for (Size j = 0; j < n; ++j) pairs.vectors(i, j) = vectors(i, n - 1 - j);
  }
  return pairs;
}

template <bool Shrink>
py::object py_svd(py::object object, Size k, double floor, double tol, Size max_steps,
                  py::object start, std::uint64_t seed) {
  const auto decompose = [&](auto zero) {
    using T = decltype(zero);
    const Operator<T> a = operator_of<T>(object);
    require(k >= 0 && k <= std::min(a.rows, a.cols), "k is out of range");
    const View<T> guesses =
        start.is_none() ? View<T>{nullptr, a.cols} : strided_of<T>(start, a.cols);
    const SvdRequest<T> request{k, tol, floor, max_steps, seed, guesses, lapack_eigenpairs};
    Svd<T> svd =
        without_gil([&] { return Shrink ? threshold(a, request) : truncated_svd(a, request); });
    return module_attribute("rankfill.kernels.svd", "Svd")(
        to_array(std::move(svd.u)), to_array(svd.values), to_array(std::move(svd.v)),
        to_array(svd.errors), svd.converged);
  };
  return by_dtype(object, decompose);
}

}  // namespace

void bind_dense(py::module_& m) {
  m.def("multiply", py_multiply, "a"_a, "b"_a);
  m.def("expand", py_expand, "left"_a, "right"_a, "dtype"_a);
  m.def("convert", py_convert, "a"_a, "dtype"_a, "scales"_a = py::none());
  m.def("add_product", py_add_product, "a"_a, "b"_a, "c"_a, "most"_a = HUGE_VAL);
  m.def("orthonormalize", py_orthonormalize, "a"_a, "dtype"_a);
  m.def("inner", py_inner, "a"_a, "b"_a, "weights"_a = py::none());
  m.def("column_moments", py_column_moments, "a"_a);
  m.def("scatter", py_scatter, "a"_a, "centres"_a, "groups"_a = py::none());
  m.def("add_normals", py_add_normals, "cells"_a, "row_scales"_a, "col_scales"_a, "seed"_a);
  m.def("correlate", py_correlate, "covariances"_a, "z"_a);
  m.def("pursuit_step", py_pursuit_step, "cells"_a, "left"_a, "right"_a, "dual"_a, "target"_a,
        "limit"_a, "slack"_a, "carry"_a);
  m.def("trim_residuals", py_trim_residuals, "cells"_a, "left"_a, "right"_a, "row_limits"_a,
        "col_limits"_a, "share"_a, "out"_a);
  m.def("large_residuals", py_large_residuals, "cells"_a, "left"_a, "right"_a, "row_limits"_a,
        "col_limits"_a);
  m.def("largest_residuals", py_largest_residuals, "cells"_a, "left"_a, "right"_a, "count"_a,
        "symmetric"_a = false, "less"_a = py::none());
  m.def("truncated_svd", py_svd<false>, "operator"_a, "k"_a, "floor"_a = -1.0, "tol"_a = 0.0,
        "max_steps"_a = 1000, "start"_a = py::none(), "seed"_a = 0);
  m.def("threshold", py_svd<true>, "operator"_a, "k"_a, "tau"_a, "tol"_a = 0.0,
        "max_steps"_a = 1000, "start"_a = py::none(), "seed"_a = 0);
}

}  // namespace rankfill
