// Kernels that make indexes: from triplets, cells and labels, and from other indexes.
#include "bindings/arrays.hpp"
#include "kernels.hpp"

namespace rankfill {
namespace {

py::object py_build_csr(py::object rows, py::object cols, py::array values, py::object weights,
                        py::object shape) {
  const Size size = values.size();
  const Triplets triplets{size, vector_of<std::int32_t>(rows, size),
                          vector_of<std::int32_t>(cols, size), reals_of(values, size),
                          reals_of(weights, size)};
  const auto [m, n] = shape_of(shape);
  const py::object result = new_csr(m, n, size, values.dtype(), !weights.is_none());
  const Csr out = csr_of(result);
  return py::make_tuple(result, without_gil([&] { return build_csr(triplets, out); }));
}

py::object py_transpose(py::object object, py::object dtype) {
  const Csr csr = csr_of(object);
  const py::object result = new_csr(csr.cols, csr.rows, csr.size(), dtype, bool(csr.weights));
  const Csr out = csr_of(result);
  return py::make_tuple(result, without_gil([&] { return transpose_csr(csr, out); }));
}

py::object py_csr_of_cells(py::array cells, py::object known, py::object weights) {
  return by_dtype(cells, [&](auto zero) {
    using T = decltype(zero);
    const View<T> values = strided_of<T>(cells);
    const View<bool> flags = matrix_of<bool>(known, values.rows, values.cols);
    const Buffer<std::int64_t> offsets(values.rows + 1);
    without_gil([&] { count_cells(flags, offsets.data()); });
    const py::object result =
        new_csr(values.rows, values.cols, offsets[values.rows], cells.dtype(), !weights.is_none());
    const Csr out = csr_of(result);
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
  const Csr csr = csr_of(object);
  py::array_t<float> draws(csr.size()), by_row(csr.rows), by_col(csr.cols);
  const auto side = [](py::array keys, py::array limits, py::array_t<float> largest) {
    return DrawSide{vector_of<std::uint64_t>(keys, largest.size()),
                    vector_of<float>(limits, largest.size()), largest.mutable_data()};
  };
  const DrawSide rows = side(row_keys, row_limits, by_row),
                 cols = side(col_keys, col_limits, by_col);
  without_gil([&, out = draws.mutable_data()] { draw_entries(csr, rows, cols, out); });
  return py::make_tuple(draws, by_row, by_col);
}

py::object py_select_entries(py::object object, py::array keep) {
  const Csr csr = csr_of(object);
  const bool* flags = vector_of<bool>(keep, csr.size());
  const Buffer<std::int64_t> offsets(csr.rows + 1);
  without_gil([&] { count_kept(csr, flags, offsets.data()); });
  const Size size = offsets[csr.rows];
  const py::object result =
      new_csr(csr.rows, csr.cols, size, object.attr("values").attr("dtype"), bool(csr.weights));
  const Csr out = csr_of(result);
  std::copy_n(offsets.data(), csr.rows, out.offsets);
  without_gil([&] { copy_kept(csr, flags, out); });
  return result.attr("_replace")("shift"_a = csr.shift, "scale"_a = csr.scale);
}

std::uint64_t py_fingerprint(py::object object, bool transposed) {
  const Csr csr = csr_of(object);
  return without_gil([&] { return fingerprint(csr, transposed); });
}

}  // namespace

void bind_indexes(py::module_& m) {
  m.def("build_csr", py_build_csr, "rows"_a, "cols"_a, "values"_a, "weights"_a, "shape"_a);
  m.def("transpose", py_transpose, "csr"_a, "dtype"_a);
  m.def("csr_of_cells", py_csr_of_cells, "cells"_a, "known"_a, "weights"_a);
  m.def("encode_keys", py_encode_keys, "keys"_a);
  m.def("has_padded_number", py_has_padded_number, "text"_a, "decimal"_a);
  m.def("draw_entries", py_draw_entries, "csr"_a, "row_keys"_a, "row_limits"_a, "col_keys"_a,
        "col_limits"_a);
  m.def("select_entries", py_select_entries, "csr"_a, "keep"_a);
  m.def("fingerprint", py_fingerprint, "csr"_a, "transposed"_a);
}

}  // namespace rankfill
