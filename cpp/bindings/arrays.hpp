// Arrays on their way between Python and the kernels.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "core/csr.hpp"

namespace rankfill {

namespace py = pybind11;
using namespace py::literals;

// ---- From Python. Nothing is converted or copied: the caller's objects keep the memory alive.

inline void require(bool condition, const char* message) {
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
          array.strides(0) / item,
          array.shape(1) > 1 && array.size() ? array.strides(1) / item : 1};
}

template <class T>
View<T> matrix_of(py::handle object, Size rows = -1, Size cols = -1) {
  const View<T> view = strided_of<T>(object, rows, cols);
  require(view.step == 1, "a kernel got a matrix whose rows are not contiguous");
  return view;
}

inline py::handle writable(py::handle object) {
  require(object.is_none() || object.cast<py::array>().writeable(),
          "a kernel got a read-only array");
  return object;
}

inline Reals reals_of(py::handle object, Size size) {
  if (holds<float>(object)) return {vector_of<float>(object, size), false};
  return {vector_of<double>(object, size), true};
}

inline std::pair<Size, Size> shape_of(py::handle shape) {
  return shape.cast<std::pair<Size, Size>>();
}

inline Csr csr_of(py::handle object) {
  Csr csr;
  std::tie(csr.rows, csr.cols) = shape_of(object.attr("shape"));
  csr.offsets = vector_of<std::int64_t>(object.attr("offsets"), csr.rows + 1);
  csr.columns = vector_of<std::int32_t>(object.attr("columns"), csr.size());
  csr.values = reals_of(object.attr("values"), csr.size());
  csr.weights = reals_of(object.attr("weights"), csr.size());
  csr.shift = object.attr("shift").cast<double>();
  csr.scale = object.attr("scale").cast<double>();
  return csr;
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

inline py::object module_attribute(const char* module, const char* name) {
  return py::module_::import(module).attr(name);
}

// Uninitialised, and perhaps in memory that an earlier one had.
inline py::array new_vector(Size size, py::object dtype) {
  const py::dtype type = py::dtype::from_args(dtype);
  auto* owned = new Buffer<char>(size * type.itemsize());
  const py::capsule owner(owned, [](void* buffer) { delete static_cast<Buffer<char>*>(buffer); });
  return py::array(type, std::vector<Size>{size}, owned->data(), owner);
}

inline py::object new_csr(Size rows, Size cols, Size size, py::object dtype, bool weighted) {
  py::array_t<std::int64_t> offsets(rows + 1);
  offsets.mutable_at(rows) = size;
  return module_attribute("rankfill.kernels.sparse.csr", "Csr")(
      py::make_tuple(rows, cols), offsets, new_vector(size, py::dtype::of<std::int32_t>()),
      new_vector(size, dtype), weighted ? py::object(new_vector(size, dtype)) : py::none());
}

// The array takes over the table's memory, so its rows may lie further apart than their length.
template <class T>
py::array_t<T> to_array(Table<T> table) {
  auto* owned = new Table<T>(std::move(table));
  const py::capsule owner(owned, [](void* table) { delete static_cast<Table<T>*>(table); });
  return py::array_t<T>({owned->rows, owned->cols},
                        {owned->stride * Size(sizeof(T)), Size(sizeof(T))}, owned->data, owner);
}

inline py::array_t<double> to_array(const std::vector<double>& values) {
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

}  // namespace rankfill
