// Kernels that make indexes: from triplets, cells and labels, and from other indexes.
#include "../kernels.hpp"
#include "arrays.hpp"

namespace rankfill {
namespace {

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
  const py::object result =
      new_index(index.cols, index.rows, index.size(), dtype, bool(index.weights));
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
    const py::object result = new_index(values.rows, values.cols, offsets[values.rows],
                                        cells.dtype(), !weights.is_none());
    const Index out = index_of(result);
    std::copy_n(offsets.data(), values.rows, out.offsets);
    const auto fill = [&](View<T> from, Reals to) {
      without_gil(
          [&] { copy_cells(from, flags, static_cast<T*>(to.data), out.columns, out.offsets); });
    };
    fill(values, out.values);
    if (out.weights) fill(strided_of<T>(weights, values.rows, values.cols), out.weights);
    return result;
  });
}

py::object py_encode_keys(py::object keys) {
  const auto view = matrix_of<std::uint64_t>(keys);
  py::array_t<std::int32_t> codes(view.rows);
  const auto first = without_gil([&, to = codes.mutable_data()] { return encode_keys(view, to); });
  return py::make_tuple(py::array_t<std::int64_t>(first.size(), first.data()), codes);
}

bool py_has_padded_number(py::array text, std::uint8_t decimal) {
  const Size size = text.size();
  const auto* bytes = vector_of<std::uint8_t>(text, size);
  return without_gil([&] { return has_padded_number(bytes, size, decimal); });
}

py::object py_draw_entries(py::object object, py::array row_keys, py::array row_limits,
                           py::array col_keys, py::array col_limits) {
  const Index index = index_of(object);
  py::array_t<float> draws(index.size()), by_row(index.rows), by_col(index.cols);
  const auto side = [](py::array keys, py::array limits, py::array_t<float> largest) {
    return DrawSide{vector_of<std::uint64_t>(keys, largest.size()),
                    vector_of<float>(limits, largest.size()), largest.mutable_data()};
  };
  const DrawSide rows = side(row_keys, row_limits, by_row),
                 cols = side(col_keys, col_limits, by_col);
  without_gil([&, out = draws.mutable_data()] { draw_entries(index, rows, cols, out); });
  return py::make_tuple(draws, by_row, by_col);
}

py::object py_select_entries(py::object object, py::array keep) {
  const Index index = index_of(object);
  const bool* flags = vector_of<bool>(keep, index.size());
  const Buffer<std::int64_t> offsets(index.rows + 1);
  without_gil([&] { count_kept(index, flags, offsets.data()); });
  const Size size = offsets[index.rows];
  const py::object result = new_index(index.rows, index.cols, size,
                                      object.attr("values").attr("dtype"), bool(index.weights));
  const Index out = index_of(result);
  std::copy_n(offsets.data(), index.rows, out.offsets);
  without_gil([&] { copy_kept(index, flags, out); });
  return result.attr("_replace")("shift"_a = index.shift, "scale"_a = index.scale);
}

std::uint64_t py_fingerprint(py::object object, bool transposed) {
  const Index index = index_of(object);
  return without_gil([&] { return fingerprint(index, transposed); });
}

}  // namespace

void bind_indexes(py::module_& m) {
  m.def("build_index", py_build_index, "rows"_a, "cols"_a, "values"_a, "weights"_a, "shape"_a);
  m.def("transpose", py_transpose, "index"_a, "dtype"_a);
  m.def("index_cells", py_index_cells, "cells"_a, "known"_a, "weights"_a);
  m.def("encode_keys", py_encode_keys, "keys"_a);
  m.def("has_padded_number", py_has_padded_number, "text"_a, "decimal"_a);
  m.def("draw_entries", py_draw_entries, "index"_a, "row_keys"_a, "row_limits"_a, "col_keys"_a,
        "col_limits"_a);
  m.def("select_entries", py_select_entries, "index"_a, "keep"_a);
  m.def("fingerprint", py_fingerprint, "index"_a, "transposed"_a);
}

}  // namespace rankfill
