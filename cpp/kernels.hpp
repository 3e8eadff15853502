// The kernels that Python calls. python/rankfill/kernels defines each one by its NumPy twin; the
// comments here add what is particular to the native form. Templates exist for float and double.
#pragma once

#include "core/csr.hpp"

namespace rankfill {

// ---- build_csr.cpp

struct Triplets {
  Size size;
  const std::int32_t *rows, *columns;
  Reals values, weights;
};

// `out` comes with its shape and its arrays allocated. Returns the number of repeated positions,
// which end up side by side in the order they came in.
Size build_csr(const Triplets& triplets, const Csr& out);
Size transpose_csr(const Csr& csr, const Csr& out);

// For a dense matrix: the first fills `offsets`, by which the second places the known cells.
void count_cells(View<bool> known, std::int64_t* offsets);
template <class T>
void copy_cells(View<T> cells, View<bool> known, T* out, std::int32_t* columns,
                const std::int64_t* offsets);

// ---- encode.cpp

std::vector<std::int64_t> encode_keys(View<std::uint64_t> keys, std::int32_t* codes);

bool has_padded_number(const std::uint8_t* text, Size size, std::uint8_t decimal);

// ---- select.cpp

void standardize(const Csr& csr, const double* centres, const double* scales, bool by_column,
                 Reals out);

double combine_values(const Csr& csr, const Csr& other, double factor, Reals out);

template <class T>
void place_entries(const Csr& csr, View<T> cells);

struct DrawSide {
  const std::uint64_t* keys;
  const float* limits;
  float* largest;
};
void draw_entries(const Csr& csr, const DrawSide& rows, const DrawSide& cols, float* out);

// The first fills `offsets`, by which the second places the kept entries.
void count_kept(const Csr& csr, const bool* keep, std::int64_t* offsets);
void copy_kept(const Csr& csr, const bool* keep, const Csr& out);

std::uint64_t fingerprint(const Csr& csr, bool transposed);

// ---- sampled.cpp

struct Summary {
  double weight = 0, mean = 0, deviation = 0, low = 0, high = 0;
};
Summary summarize(Reals values, Reals weights, Size size);

// Writes the weight, the mean and the deviation of each row into the three rows of `out`.
void summarize_rows(const Csr& csr, View<double> out);

// x_ij = left_i . right_j + row_bias_i + col_bias_j. Either bias may be null.
template <class T>
struct Factors {
  View<T> left, right;
  const T *row_bias, *col_bias;
};

// Returns sum w (y - x)^2, and writes w (y - x) unless `out` is null.
template <class T>
double residuals(const Csr& csr, const Factors<T>& model, T* out);

// With null biases there is no baseline, and no position may be -1.
struct Baseline {
  double mean;
  const double *rows, *cols;
};

template <class T>
void predict(const std::int32_t* rows, const std::int32_t* cols, Size size, View<T> left,
             View<T> right, const Baseline& baseline, T* out);

// ---- sparse_product.cpp

// out = A x, where A holds the values; or, for `pattern`, the weights.
template <class T>
void sparse_product(const Csr& csr, const Table<T>& x, View<T> out, bool pattern = false);

// As multiply_normal. Each of the normal_slabs, which must not be 0, sums a copy of `out`.
template <class T>
void sparse_normal(const Csr& csr, const Table<T>& x, const Table<T>* image, const Table<T>& out);
Size normal_slabs(const Csr& csr);

// ---- dense.cpp

// out = keep * out + alpha a b, where keep is 0 or 1.
template <class T>
void multiply(View<T> a, const Table<T>& b, const Table<T>& out, T alpha = 1, bool keep = false);

// out = a b, for rows of `out` that have no padding.
template <class T, class To>
void multiply_into(View<T> a, const Table<T>& b, View<To> out);

// a = a b, for a square b.
template <class T>
void multiply_in_place(const Table<T>& a, const Table<T>& b);

// a' diag(weights) b, summed in double. `weights` may be null.
template <class T>
SmallMatrix inner(View<T> a, View<T> b, const double* weights = nullptr);

// b -= basis coefficients, and then inner(a, b), in the same pass. `a` may be b.
template <class T>
SmallMatrix inner_of_rest(View<T> a, const Table<T>& b, View<T> basis,
                          const Table<T>& coefficients);

// out = a' y for y = a x, with one pass over `a`. If there is an `image`, y is that plus a x, and
// takes its place. It needs a normal_band, the rows that are taken at a time, other than 0.
template <class T>
void multiply_normal(View<T> a, const Table<T>& x, const Table<T>* image, const Table<T>& out);
template <class T>
Size normal_band(View<T> a);

// out = min(a + b c, most), cell by cell. Each of them may repeat a row or a column, by a stride of
// 0.
template <class T>
void add_product(View<T> a, View<T> b, View<T> c, T most, const Table<T>& out);

// out = a diag(scales). `scales` may be null.
template <class From, class To>
void convert(View<From> a, const double* scales, const Table<To>& out);

// ---- scatter.cpp

// Writes the means, and the sums of squares about them, into the two rows of `out`.
template <class T>
void column_moments(View<T> a, View<double> out);

struct Centres {
  View<double> means;
  const std::int32_t* groups;  // the row of `means` for each row; null: the first
};

template <class T>
void scatter(View<T> a, const Centres& centres, View<double> out);

// ---- solve_rows.cpp

struct Solved {
  double loss = 0, gain = 0;
  void operator+=(const Solved& other) {
    loss += other.loss;
    gain += other.gain;
  }
};

template <class T>
struct RowSolve {
  View<T> factors, other;
  const double* ridge;
  T* bias;
  const T* other_bias;
  int steps;
  double relax;
};

template <class T>
Solved solve_rows(const Csr& csr, const RowSolve<T>& problem);

// ---- infer_rows.cpp

template <class T>
struct RowInference {
  View<T> means, covariances;
  double* losses;
  const double *precision, *prior_precision;
  View<T> prior_means;  // null: zero
  View<T> other_means, other_covariances;
  const T* other_precision;
  int steps;
  double relax;
};

template <class T>
double infer_rows(const Csr& csr, const RowInference<T>& problem);

template <class T>
void predictive_variances(View<T> covariances, const std::int32_t* lines, View<T> means,
                          const std::int32_t* others, Size count, bool full, double* out);

// ---- draws.cpp

void add_normals(View<double> cells, const double* row_scales, const double* col_scales,
                 std::uint64_t seed);

template <class T>
void correlate(View<T> covariances, View<double> z);

// ---- sgd.cpp

void split_rows(const Csr& csr, const std::int64_t* edges, View<std::int64_t> out);

struct SgdGrid {
  const std::int64_t* row_edges;
  View<std::int64_t> splits;
  const std::int64_t* diagonals;
};

template <class T>
struct SgdSide {
  View<T> factors;
  T* bias;
  const double *steps, *shrinks, *gains;
};

template <class T>
void sgd_epoch(const Csr& csr, const SgdGrid& grid, const SgdSide<T>& rows, const SgdSide<T>& cols,
               View<T> centres);

// ---- reduced_hessian.cpp

// Row j of `inverses` is the flattened matrix G_j.
void reduced_hessian(const Csr& by_row, const Csr& by_col, View<double> left, View<double> right,
                     View<double> inverses, View<double> out);

// ---- patches.cpp

struct Image {
  const float* pixels;  // by row, then column, then channel
  Size height, width, channels;
};

// Row g of `groups` gets the patches that are like the one at corners[g].
void match_patches(const Image& image, const std::int32_t* corners, Size size, Size reach,
                   View<std::int32_t> groups);
void shrink_patches(const Image& image, View<std::int32_t> groups, Size size, float level,
                    float* out);

// ---- top_n.cpp

// Of `seen`, only the pattern is read.
template <class T>
void top_n(View<T> left, View<T> right, const Csr& seen, View<std::int32_t> columns,
           View<T> scores);

}  // namespace rankfill
