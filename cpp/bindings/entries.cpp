// Kernels over observed entries: products, and the sweeps of the solvers.
#include "bindings/arrays.hpp"
#include "kernels.hpp"

namespace rankfill {
namespace {

py::object py_summarize(py::array values, py::object weights) {
  const Size size = values.size();
  const Reals y = reals_of(values, size), w = reals_of(weights, size);
  const Summary s = without_gil([&] { return summarize(y, w, size); });
  return module_attribute("rankfill.kernels.sparse.sampled", "Summary")(s.weight, s.mean,
                                                                        s.deviation, s.low, s.high);
}

py::object py_summarize_rows(py::object object) {
  const Csr csr = csr_of(object);
  py::array_t<double> out({Size(3), csr.rows});
  const View<double> view = matrix_of<double>(out);
  without_gil([&] { summarize_rows(csr, view); });
  return out;
}

py::object py_standardize(py::object object, py::array centres, py::array scales, bool by_column) {
  const Csr csr = csr_of(object);
  const Size lines = by_column ? csr.cols : csr.rows;
  const auto *by = vector_of<double>(centres, lines), *over = vector_of<double>(scales, lines);
  const py::array out = new_vector(csr.size(), object.attr("values").attr("dtype"));
  const Reals to = reals_of(out, csr.size());
  without_gil([&] { standardize(csr, by, over, by_column, to); });
  return out;
}

py::object py_combine_values(py::object object, py::object second, double factor, py::object out) {
  const Csr csr = csr_of(object), other = csr_of(second);
  require(csr.size() == other.size(), "the two indexes differ");
  const Reals to = reals_of(writable(out), csr.size());
  return py::float_(without_gil([&] { return combine_values(csr, other, factor, to); }));
}

py::object py_place_entries(py::object object, py::object cells) {
  return by_dtype(cells, [&](auto zero) {
    const Csr csr = csr_of(object);
    const auto view = matrix_of<decltype(zero)>(writable(cells), csr.rows, csr.cols);
    without_gil([&] { place_entries(csr, view); });
    return py::none();
  });
}

py::object py_residuals(py::object object, py::object left, py::object right, py::object row_bias,
                        py::object col_bias, py::object out) {
  return by_dtype(left, [&](auto zero) {
    using T = decltype(zero);
    const Csr csr = csr_of(object);
    const View<T> u = strided_of<T>(left, csr.rows);
    const Factors<T> model{u, strided_of<T>(right, csr.cols, u.cols),
                           vector_of<T>(row_bias, csr.rows), vector_of<T>(col_bias, csr.cols)};
    T* target = vector_of<T>(writable(out), csr.size());
    return py::float_(without_gil([&] { return residuals(csr, model, target); }));
  });
}

py::object py_predict(py::array rows, py::array cols, py::object left, py::object right,
                      double mean, py::object row_bias, py::object col_bias) {
  return by_dtype(left, [&](auto zero) {
    using T = decltype(zero);
    const Size size = rows.size();
    const auto *i = vector_of<std::int32_t>(rows, size), *j = vector_of<std::int32_t>(cols, size);
    const View<T> u = matrix_of<T>(left), v = matrix_of<T>(right, -1, u.cols);
    const Baseline baseline{mean, vector_of<double>(row_bias, u.rows),
                            vector_of<double>(col_bias, v.rows)};
    require(row_bias.is_none() == col_bias.is_none(), "the biases come as a pair");
    py::array_t<T> out(size);
    without_gil([&, target = out.mutable_data()] { predict(i, j, size, u, v, baseline, target); });
    return out;
  });
}

py::object py_sparse_product(py::object object, py::object x, bool pattern) {
  return by_dtype(x, [&](auto zero) {
    using T = decltype(zero);
    const Csr csr = csr_of(object);
    const View<T> right = strided_of<T>(x, csr.cols);
    Table<T> out(csr.rows, right.cols);
    without_gil([&] { sparse_product<T>(csr, Table<T>::of(right), out, pattern); });
    return to_array(std::move(out));
  });
}

py::object py_solve_rows(py::object object, py::object factors, py::object other, py::array ridge,
                         py::object bias, py::object other_bias, int steps, double relax) {
  return by_dtype(factors, [&](auto zero) {
    using T = decltype(zero);
    const Csr csr = csr_of(object);
    const View<T> own = matrix_of<T>(writable(factors), csr.rows);
    const RowSolve<T> problem{own,
                              strided_of<T>(other, csr.cols, own.cols),
                              vector_of<double>(ridge, csr.rows),
                              vector_of<T>(writable(bias), csr.rows),
                              vector_of<T>(other_bias, csr.cols),
                              steps,
                              relax};
    const Solved solved = without_gil([&] { return solve_rows(csr, problem); });
    return py::make_tuple(solved.loss, solved.gain);
  });
}

py::object py_infer_rows(py::object object, py::object means, py::array precision,
                         py::array prior_precision, py::object prior_means, py::object other_means,
                         py::object other_covariances, py::array other_precision, int steps,
                         double relax) {
  return by_dtype(means, [&](auto zero) {
    using T = decltype(zero);
    const Csr csr = csr_of(object);
    const View<T> own = matrix_of<T>(writable(means), csr.rows);
    require(own.cols > 0, "the means lack their bias");
    const Size size = own.cols, width = steps > 0 ? size : size * (size + 1) / 2;
    Table<T> covariances(csr.rows, width);
    py::array_t<double> losses(csr.rows);
    const RowInference<T> problem{
        own,
        covariances,
        losses.mutable_data(),
        vector_of<double>(precision, csr.rows),
        vector_of<double>(prior_precision, size),
        prior_means.is_none() ? View<T>() : matrix_of<T>(prior_means, csr.rows, size),
        strided_of<T>(other_means, csr.cols, size),
        strided_of<T>(other_covariances, csr.cols, width),
        vector_of<T>(other_precision, csr.cols),
        steps,
        relax};
    const double log_determinant = without_gil([&] { return infer_rows(csr, problem); });
    return py::make_tuple(to_array(std::move(covariances)), losses, log_determinant);
  });
}

py::object py_predictive_variances(py::object covariances, py::array lines, py::object means,
                                   py::array others, bool full) {
  return by_dtype(means, [&](auto zero) {
    using T = decltype(zero);
    const View<T> z = matrix_of<T>(means);
    require(z.cols > 0, "the means lack their bias");
    const View<T> s = matrix_of<T>(covariances, -1, full ? z.cols * (z.cols + 1) / 2 : z.cols);
    const Size count = lines.size();
    const auto *i = vector_of<std::int32_t>(lines, count),
               *j = vector_of<std::int32_t>(others, count);
    py::array_t<double> out(count);
    without_gil(
        [&, to = out.mutable_data()] { predictive_variances(s, i, z, j, count, full, to); });
    return out;
  });
}

py::object py_split_rows(py::object object, py::array edges) {
  const Csr csr = csr_of(object);
  const auto* from = vector_of<std::int64_t>(edges, edges.size());
  py::array_t<std::int64_t> out({Size(edges.size()), csr.rows});
  const auto view = matrix_of<std::int64_t>(out);
  without_gil([&] { split_rows(csr, from, view); });
  return out;
}

template <class T>
SgdSide<T> sgd_side_of(py::handle side, Size count, Size rank) {
  const View<T> factors = matrix_of<T>(writable(side.attr("factors")), count, rank);
  return {factors, vector_of<T>(writable(side.attr("bias").cast<py::array>()), count),
          vector_of<double>(side.attr("steps").cast<py::array>(), count),
          vector_of<double>(side.attr("shrinks").cast<py::array>(), count),
          vector_of<double>(side.attr("gains").cast<py::array>(), factors.cols + 1)};
}

py::object py_sgd_epoch(py::object object, py::array row_edges, py::array splits,
                        py::array diagonals, py::object rows, py::object cols, py::object centres) {
  return by_dtype(rows.attr("factors"), [&](auto zero) {
    using T = decltype(zero);
    const Csr csr = csr_of(object);
    const Size blocks = diagonals.size();
    const SgdGrid grid{vector_of<std::int64_t>(row_edges, blocks + 1),
                       matrix_of<std::int64_t>(splits, blocks + 1, csr.rows),
                       vector_of<std::int64_t>(diagonals, blocks)};
    const SgdSide<T> left = sgd_side_of<T>(rows, csr.rows, -1);
    const SgdSide<T> right = sgd_side_of<T>(cols, csr.cols, left.factors.cols);
    const View<T> centre =
        centres.is_none() ? View<T>() : strided_of<T>(centres, csr.rows, left.factors.cols);
    without_gil([&] { sgd_epoch(csr, grid, left, right, centre); });
    return py::none();
  });
}

py::object py_reduced_hessian(py::object rows, py::object cols, py::object left, py::object right,
                              py::object inverses) {
  const Csr by_row = csr_of(rows), by_col = csr_of(cols);
  require(by_col.rows == by_row.cols && by_col.cols == by_row.rows, "the two indexes differ");
  const View<double> u = strided_of<double>(left, by_row.rows);
  const View<double> v = strided_of<double>(right, by_row.cols, u.cols);
  const View<double> g = matrix_of<double>(inverses, v.rows, u.cols * u.cols);
  py::array_t<double> out({u.rows * u.cols, u.rows * u.cols});
  const View<double> view = matrix_of<double>(out);
  without_gil([&] { reduced_hessian(by_row, by_col, u, v, g, view); });
  return out;
}

py::object py_top_n(py::object left, py::object right, py::array offsets, py::array columns,
                    Size n) {
  return by_dtype(left, [&](auto zero) {
    using T = decltype(zero);
    const View<T> u = strided_of<T>(left), v = strided_of<T>(right, -1, u.cols);
    Csr seen{u.rows, v.rows, vector_of<std::int64_t>(offsets, u.rows + 1), nullptr, {}, {}};
    seen.columns = vector_of<std::int32_t>(columns, seen.size());
    require(seen.offsets[0] == 0 && std::is_sorted(seen.offsets, seen.offsets + u.rows + 1),
            "the offsets are not ascending");
    py::array_t<std::int32_t> best({u.rows, n});
    py::array_t<T> scores({u.rows, n});
    const auto best_view = matrix_of<std::int32_t>(best);
    const auto score_view = matrix_of<T>(scores);
    without_gil([&] { top_n(u, v, seen, best_view, score_view); });
    return py::make_tuple(best, scores);
  });
}

}  // namespace

void bind_entries(py::module_& m) {
  m.def("summarize", py_summarize, "values"_a, "weights"_a = py::none());
  m.def("summarize_rows", py_summarize_rows, "csr"_a);
  m.def("standardize", py_standardize, "csr"_a, "centres"_a, "scales"_a, "by_column"_a);
  m.def(
      "room_for", [](Size size, py::object dtype) { return new_vector(size, dtype); }, "size"_a,
      "dtype"_a);
  m.def("combine_values", py_combine_values, "csr"_a, "other"_a, "factor"_a, "out"_a);
  m.def("place_entries", py_place_entries, "csr"_a, "cells"_a);
  m.def("residuals", py_residuals, "csr"_a, "left"_a, "right"_a, "row_bias"_a = py::none(),
        "col_bias"_a = py::none(), "out"_a = py::none());
  m.def("predict", py_predict, "rows"_a, "cols"_a, "left"_a, "right"_a, "mean"_a = 0.0,
        "row_bias"_a = py::none(), "col_bias"_a = py::none());
  m.def("sparse_product", py_sparse_product, "csr"_a, "x"_a, "pattern"_a = false);
  m.def("solve_rows", py_solve_rows, "csr"_a, "factors"_a, "other"_a, "ridge"_a,
        "bias"_a = py::none(), "other_bias"_a = py::none(), "steps"_a = 0, "relax"_a = 1.0);
  m.def("infer_rows", py_infer_rows, "csr"_a, "means"_a, "precision"_a, "prior_precision"_a,
        "prior_means"_a, "other_means"_a, "other_covariances"_a, "other_precision"_a, "steps"_a = 0,
        "relax"_a = 1.0);
  m.def("predictive_variances", py_predictive_variances, "covariances"_a, "lines"_a, "means"_a,
        "others"_a, "full"_a);
  m.def("split_rows", py_split_rows, "csr"_a, "edges"_a);
  m.def("sgd_epoch", py_sgd_epoch, "csr"_a, "row_edges"_a, "splits"_a, "diagonals"_a, "rows"_a,
        "cols"_a, "centres"_a = py::none());
  m.def("reduced_hessian", py_reduced_hessian, "by_row"_a, "by_col"_a, "left"_a, "right"_a,
        "inverses"_a);
  m.def("top_n", py_top_n, "left"_a, "right"_a, "offsets"_a, "columns"_a, "n"_a);
}

}  // namespace rankfill
