// The Python module: checks each array's type and shape, releases the GIL, and calls a kernel.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#if defined(__unix__) || defined(__APPLE__)
#include <pthread.h>
#endif

#include "cpu.hpp"
#include "kernels.hpp"
#include "orthonormal.hpp"
#include "svd.hpp"

namespace py = pybind11;
using namespace py::literals;

namespace rankfill {
namespace {

// ---- From Python. Nothing is converted or copied: the caller's objects keep the memory alive.

void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

template <class T>
bool holds(py::handle object) {
  return py::isinstance<py::array_t<T>>(object);
}

template <class T>
py::array array_of(py::handle object, int dimensions) {
  if (!holds<T>(object)) throw py::type_error("a kernel got an array of the wrong dtype");
  auto array = py::reinterpret_borrow<py::array>(object);
  require(array.ndim() == dimensions, "a kernel got an array of the wrong dimension");
  require(array.size() == 0 || (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_),
          "a kernel got a misaligned array");
  return array;
}

// None gives a null pointer.
template <class T>
T* vector_of(py::handle object, Size size) {
  if (object.is_none()) return nullptr;
  const py::array array = array_of<T>(object, 1);
  require(array.size() == size, "a kernel got a vector of the wrong length");
  require(array.flags() & py::array::c_style, "a kernel got a strided vector");
  return static_cast<T*>(const_cast<void*>(array.data()));
}

// A negative size accepts any.
template <class T>
View<T> strided_of(py::handle object, Size rows = -1, Size cols = -1) {
  const py::array array = array_of<T>(object, 2);
  require((rows < 0 || array.shape(0) == rows) && (cols < 0 || array.shape(1) == cols),
          "a kernel got a matrix of the wrong shape");
  constexpr Size item = sizeof(T);
  return {static_cast<T*>(const_cast<void*>(array.data())), array.shape(0), array.shape(1),
          array.strides(0) / item, array.shape(1) > 1 && array.size() ? array.strides(1) / item : 1};
}

template <class T>
View<T> matrix_of(py::handle object, Size rows = -1, Size cols = -1) {
  const View<T> view = strided_of<T>(object, rows, cols);
  require(view.step == 1, "a kernel got a matrix whose rows are not contiguous");
  return view;
}

py::handle writable(py::handle object) {
  require(object.is_none() || object.cast<py::array>().writeable(), "a kernel got a read-only array");
  return object;
}

Reals reals_of(py::handle object, Size size) {
  if (holds<float>(object)) return {vector_of<float>(object, size), false};
  return {vector_of<double>(object, size), true};
}

std::pair<Size, Size> shape_of(py::handle shape) { return shape.cast<std::pair<Size, Size>>(); }

Index index_of(py::handle object) {
  Index index;
  std::tie(index.rows, index.cols) = shape_of(object.attr("shape"));
  index.offsets = vector_of<std::int64_t>(object.attr("offsets"), index.rows + 1);
  index.columns = vector_of<std::int32_t>(object.attr("columns"), index.size());
  index.values = reals_of(object.attr("values"), index.size());
  index.weights = reals_of(object.attr("weights"), index.size());
  index.shift = object.attr("shift").cast<double>();
  index.scale = object.attr("scale").cast<double>();
  return index;
}

// Calls body(T()) for the type that `dtype` names.
template <class Body>
py::object as_dtype(py::object dtype, Body body) {
  const bool single = py::dtype::of<float>().equal(py::dtype::from_args(dtype));
  return single ? py::object(body(float())) : py::object(body(double()));
}

template <class Body>
py::object by_dtype(py::handle array, Body body) {
  return as_dtype(array.attr("dtype"), body);
}

// ---- To Python

// The array takes over the table's memory, so its rows may lie further apart than their length.
template <class T>
py::array_t<T> to_array(Table<T> table) {
  auto* owned = new Table<T>(std::move(table));
  const py::capsule owner(owned, [](void* table) { delete static_cast<Table<T>*>(table); });
  return py::array_t<T>({owned->rows, owned->cols}, {owned->stride * Size(sizeof(T)), Size(sizeof(T))},
                        owned->data, owner);
}

py::array_t<double> to_array(const std::vector<double>& values) {
  return py::array_t<double>(values.size(), values.data());
}

template <class Body>
auto without_gil(Body body) {
  context.last_poll = std::chrono::steady_clock::now();
  context.poll = [] {
    const py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  };
  const py::gil_scoped_release release;
  return body();
}

// ---- Kernels

py::object module_attribute(const char* module, const char* name) {
  return py::module_::import(module).attr(name);
}

py::object new_index(Size rows, Size cols, Size size, py::object dtype, bool weighted) {
  const auto reals = [&] { return py::array(py::dtype::from_args(dtype), std::vector<Size>{size}); };
  py::array_t<std::int64_t> offsets(rows + 1);
  offsets.mutable_at(rows) = size;
  return module_attribute("rankfill.kernels.index", "Index")(
      py::make_tuple(rows, cols), offsets, py::array_t<std::int32_t>(size), reals(),
      weighted ? py::object(reals()) : py::none());
}

py::object py_build_index(py::object rows, py::object cols, py::array values, py::object weights,
                          py::object shape) {
  const Size size = values.size();
  const Triplets triplets{size, vector_of<std::int32_t>(rows, size),
                          vector_of<std::int32_t>(cols, size), reals_of(values, size),
                          reals_of(weights, size)};
  const auto [m, n] = shape_of(shape);
  const py::object result = new_index(m, n, size, values.dtype(), !weights.is_none());
  const Index out = index_of(result);
  return py::make_tuple(result, without_gil([&] { return build_index(triplets, out); }));
}

py::object py_transpose(py::object object, py::object dtype) {
  const Index index = index_of(object);
  const py::object result = new_index(index.cols, index.rows, index.size(), dtype, bool(index.weights));
  const Index out = index_of(result);
  return py::make_tuple(result, without_gil([&] { return transpose_index(index, out); }));
}

py::object py_index_cells(py::array cells, py::object known, py::object weights) {
  return by_dtype(cells, [&](auto zero) {
    using T = decltype(zero);
    const View<T> values = strided_of<T>(cells);
    const View<bool> flags = matrix_of<bool>(known, values.rows, values.cols);
    const Buffer<std::int64_t> offsets(values.rows + 1);
    without_gil([&] { count_cells(flags, offsets.data()); });
    const py::object result =
        new_index(values.rows, values.cols, offsets[values.rows], cells.dtype(), !weights.is_none());
    const Index out = index_of(result);
    std::copy_n(offsets.data(), values.rows, out.offsets);
    const auto fill = [&](View<T> from, Reals to) {
      without_gil([&] { copy_cells(from, flags, static_cast<T*>(to.data), out.columns, out.offsets); });
    };
    fill(values, out.values);
    if (out.weights) fill(strided_of<T>(weights, values.rows, values.cols), out.weights);
    return result;
  });
}

py::object py_summarize(py::array values, py::object weights) {
  const Size size = values.size();
  const Reals y = reals_of(values, size), w = reals_of(weights, size);
  const Summary s = without_gil([&] { return summarize(y, w, size); });
  return module_attribute("rankfill.kernels.sampled", "Summary")(s.weight, s.mean, s.deviation,
                                                                 s.low, s.high);
}

py::object py_residuals(py::object object, py::object left, py::object right, py::object row_bias,
                        py::object col_bias, py::object out) {
  return by_dtype(left, [&](auto zero) {
    using T = decltype(zero);
    const Index index = index_of(object);
    const View<T> u = strided_of<T>(left, index.rows);
    const Factors<T> model{u, strided_of<T>(right, index.cols, u.cols),
                           vector_of<T>(row_bias, index.rows), vector_of<T>(col_bias, index.cols)};
    T* target = vector_of<T>(writable(out), index.size());
    return py::float_(without_gil([&] { return residuals(index, model, target); }));
  });
}

py::object py_predict(py::array rows, py::array cols, py::object left, py::object right) {
  return by_dtype(left, [&](auto zero) {
    using T = decltype(zero);
    const Size size = rows.size();
    const auto *i = vector_of<std::int32_t>(rows, size), *j = vector_of<std::int32_t>(cols, size);
    const View<T> u = matrix_of<T>(left), v = matrix_of<T>(right, -1, u.cols);
    py::array_t<T> out(size);
    without_gil([&, target = out.mutable_data()] { predict(i, j, size, u, v, target); });
    return out;
  });
}

py::object py_sparse_product(py::object object, py::object x, bool pattern) {
  return by_dtype(x, [&](auto zero) {
    using T = decltype(zero);
    const Index index = index_of(object);
    const View<T> right = strided_of<T>(x, index.cols);
    Table<T> out(index.rows, right.cols);
    without_gil([&] { sparse_product<T>(index, Table<T>::of(right), out, pattern); });
    return to_array(std::move(out));
  });
}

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
    const SmallMatrix product = without_gil([&] { return inner(left, Table<T>::of(right), w); });
    return py::array_t<double>({product.rows(), product.cols()}, product.data());
  });
}

py::object py_solve_rows(py::object object, py::object factors, py::object other, py::array ridge,
                         py::object bias, py::object other_bias, int steps, double relax) {
  return by_dtype(factors, [&](auto zero) {
    using T = decltype(zero);
    const Index index = index_of(object);
    const View<T> own = matrix_of<T>(writable(factors), index.rows);
    const RowSolve<T> problem{own,
                              strided_of<T>(other, index.cols, own.cols),
                              vector_of<double>(ridge, index.rows),
                              vector_of<T>(writable(bias), index.rows),
                              vector_of<T>(other_bias, index.cols),
                              steps,
                              relax};
    const Solved solved = without_gil([&] { return solve_rows(index, problem); });
    return py::make_tuple(solved.loss, solved.gain);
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
    const Index by_row = index_of(base.attr("by_row")), by_col = index_of(base.attr("by_col"));
    require(by_col.rows == by_row.cols && by_col.cols == by_row.rows, "the two indexes differ");
    a = Operator<T>::sparse(by_row, by_col);
  } else {
    a = {rows,
         cols,
         callback_product<T>(base.attr("matmat")),
         callback_product<T>(base.attr("rmatmat")),
         {},
         {},
         double(rows) * cols};
  }
  if (!object.attr("left").is_none()) {
    a.left = strided_of<T>(object.attr("left"), a.rows);
    a.right = strided_of<T>(object.attr("right"), a.cols, a.left.cols);
  }
  return a;
}

template <bool Shrink>
py::object py_svd(py::object object, Size k, double floor, double tol, Size max_steps,
                  py::object start, std::uint64_t seed) {
  const auto decompose = [&](auto zero) {
    using T = decltype(zero);
    const Operator<T> a = operator_of<T>(object);
    require(k >= 0 && k <= std::min(a.rows, a.cols), "k is out of range");
    const View<T> guesses = start.is_none() ? View<T>{nullptr, a.cols} : strided_of<T>(start, a.cols);
    const SvdRequest<T> request{k, tol, floor, max_steps, seed, guesses};
    Svd<T> svd =
        without_gil([&] { return Shrink ? threshold(a, request) : truncated_svd(a, request); });
    return module_attribute("rankfill.kernels.svd", "Svd")(
        to_array(std::move(svd.u)), to_array(svd.values), to_array(std::move(svd.v)),
        to_array(svd.errors), svd.converged);
  };
  return by_dtype(object, decompose);
}

}  // namespace
}  // namespace rankfill

PYBIND11_MODULE(RANKFILL_MODULE, m) {
  using namespace rankfill;
#if defined(__unix__) || defined(__APPLE__)
  pthread_atfork(release_workers, nullptr, nullptr);
#endif
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const std::range_error& cause) {
      PyErr_SetString(PyExc_FloatingPointError, cause.what());
    }
  });

  m.def("cpu_has_avx2", cpu_has_avx2);
  m.def("cpu_has_avx512", cpu_has_avx512);
  m.def("openmp_threads", openmp_threads);
  m.def("set_threads", [](int threads) { context.threads = threads; });

  const auto none = py::none();
  m.def("build_index", py_build_index, "rows"_a, "cols"_a, "values"_a, "weights"_a, "shape"_a);
  m.def("transpose", py_transpose, "index"_a, "dtype"_a);
  m.def("index_cells", py_index_cells, "cells"_a, "known"_a, "weights"_a);
  m.def("summarize", py_summarize, "values"_a, "weights"_a = none);
  m.def("residuals", py_residuals, "index"_a, "left"_a, "right"_a, "row_bias"_a = none,
        "col_bias"_a = none, "out"_a = none);
  m.def("predict", py_predict, "rows"_a, "cols"_a, "left"_a, "right"_a);
  m.def("sparse_product", py_sparse_product, "index"_a, "x"_a, "pattern"_a = false);
  m.def("multiply", py_multiply, "a"_a, "b"_a);
  m.def("convert", py_convert, "a"_a, "dtype"_a, "scales"_a = none);
  m.def("orthonormalize", py_orthonormalize, "a"_a, "dtype"_a);
  m.def("inner", py_inner, "a"_a, "b"_a, "weights"_a = none);
  m.def("solve_rows", py_solve_rows, "index"_a, "factors"_a, "other"_a, "ridge"_a, "bias"_a = none,
        "other_bias"_a = none, "steps"_a = 0, "relax"_a = 1.0);
  m.def("truncated_svd", py_svd<false>, "operator"_a, "k"_a, "floor"_a = -1.0, "tol"_a = 0.0,
        "max_steps"_a = 1000, "start"_a = none, "seed"_a = 0);
  m.def("threshold", py_svd<true>, "operator"_a, "k"_a, "tau"_a, "tol"_a = 0.0,
        "max_steps"_a = 1000, "start"_a = none, "seed"_a = 0);
}
