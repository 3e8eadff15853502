// Square-root-free Cholesky factorisation, A = U' D U with a unit diagonal in U, of the small
// system of one row. At these sizes the time goes to waiting for the last result. So it takes a
// group of rows at a time, on whole packets, which is several times faster than Eigen's LLT.
#pragma once

#include "sparse/gather.hpp"

namespace rankfill {

template <class T>
class Cholesky {
 public:
  // The system is filled up to whole groups with rows of zeros.
  explicit Cholesky(Size size)
      : size_(ceil_div(size, G) * G),
        unit_(Table<T>::zeros(size_, size_)),
        scaled_(Table<T>::zeros(size_, size_)),
        spare_(Table<T>::zeros(2, size_)) {}

  // Reads the upper triangle. False if the matrix may be singular.
  bool factor(const View<T>& a) {
    for (Size top = 0; top < size_; top += G) {
      Block block;
      bool regular = true;
      const Size first = top / L * L;
      const auto panel = [&](auto packets, Size at) RANKFILL_INLINE {
        constexpr int P = packets;
        Packet<T> rows[G][P];
        eliminate(a, top, at, rows);
        if (at == first) regular = factor_block(a, top, rows, block);
        RANKFILL_UNROLL
        for (int k = 0; k < G * P; ++k) {
          const int i = k / P, p = k % P;
          RANKFILL_UNROLL
          for (int j = 0; j < i; ++j) {
            rows[i][p] = pnmadd(splat(block.unit[j][i]), rows[j][p], rows[i][p]);
          }
          store(scaled_.row(top + i) + at + p * L, rows[i][p]);
          store(unit_.row(top + i) + at + p * L, pmul(splat(block.inverse[i]), rows[i][p]));
        }
      };
      for_panels<T, kRegisters / 8>(unit_.stride, panel, first);
      if (!regular) return false;
    }
    return true;
  }

  // x = A^-1 x, for an x with zeros as its padding.
  void solve(T* x) const {
    using namespace Eigen::internal;
    const Size width = unit_.stride;
    T* const y = spare_.row(1);
    for (Size top = 0; top < size_; top += G) {
      T own[G];
      RANKFILL_UNROLL
      for (int i = 0; i < G; ++i) {
        own[i] = x[top + i];
        for (int j = 0; j < i; ++j) own[i] -= unit_.row(top + j)[top + i] * own[j];
        y[top + i] = own[i] * spare_.data[top + i];
      }
      for (Size at = (top + G) / L * L; at < width; at += L) {
        Packet<T> rest = load(x + at);
        RANKFILL_UNROLL
        for (int i = 0; i < G; ++i)
          rest = pnmadd(splat(own[i]), load(unit_.row(top + i) + at), rest);
        store(x + at, rest);
      }
    }
    set_all<T>(0, x, width);
    // The last group's part is taken from registers, so that no sum waits for it to be stored.
    T own[G] = {};
    for (Size top = size_ - G; top >= 0; top -= G) {
      Packet<T> products[G];
      for (int i = 0; i < G; ++i) products[i] = splat<T>(0);
      for (Size at = (top + 2 * G) / L * L; at < width; at += L) {
        RANKFILL_UNROLL
        for (int i = 0; i < G; ++i) {
          products[i] = pmadd(load(unit_.row(top + i) + at), load(x + at), products[i]);
        }
      }
      T next[G];
      pstoreu(next, psub(ploadu<Group<T>>(y + top), sum_each<T>(products)));
      RANKFILL_UNROLL
      for (int i = G - 1; i >= 0; --i) {
        const T* row = unit_.row(top + i) + top;
        for (int j = G - 1; j >= 0 && top + G < size_; --j) next[i] -= row[G + j] * own[j];
        for (int j = G - 1; j > i; --j) next[i] -= row[j] * next[j];
      }
      if (top + G < size_) std::copy_n(own, G, x + top + G);
      std::copy_n(next, G, own);
    }
    if (size_ > 0) std::copy_n(own, G, x);
  }

 private:
  static constexpr int L = kLanes<T>, G = kGroup<T>;

  // U and 1 / D on a group's own columns.
  struct Block {
    T unit[G][G], inverse[G];
  };

  // A group of rows from the column `at` on, less what all earlier groups explain.
  template <int P>
  EIGEN_ALWAYS_INLINE void eliminate(const View<T>& a, Size top, Size at,
                                     Packet<T> (&rows)[G][P]) const {
    RANKFILL_UNROLL
    for (int k = 0; k < G * P; ++k) {
      rows[k / P][k % P] =
          top + k / P < a.rows ? load(a.row(top + k / P) + at + k % P * L) : splat<T>(0);
    }
    const T *factors = unit_.data + top, *earlier = scaled_.data + at;
    for (Size row = 0, stride = unit_.stride; row < top; ++row) {
      RANKFILL_UNROLL
      for (int k = 0; k < G * P; ++k) {
        rows[k / P][k % P] =
            pnmadd(splat(factors[k / P]), load(earlier + k % P * L), rows[k / P][k % P]);
      }
      factors += stride, earlier += stride;
    }
  }

  template <int P>
  EIGEN_ALWAYS_INLINE bool factor_block(const View<T>& a, Size top, const Packet<T> (&rows)[G][P],
                                        Block& block) const {
    // Small earlier pivots magnify rounding, so a pivot that should be zero can lie far above eps.
    const T least = std::is_same_v<T, float> ? T(1e-4) : T(1e-9);
    T lanes[G][L], own[G][G];
    bool regular = true;
    RANKFILL_UNROLL
    for (int i = 0; i < G; ++i) {
      store(lanes[i], rows[i][0]);
      RANKFILL_UNROLL
      for (int j = i; j < G; ++j) {
        own[i][j] = lanes[i][top % L + j];
        for (int k = 0; k < i; ++k) own[i][j] -= block.unit[k][j] * own[k][i];
      }
      const bool real = top + i < a.rows;
      regular &= !real || own[i][i] > least * a.row(top + i)[top + i];
      spare_.data[top + i] = block.inverse[i] = real ? 1 / own[i][i] : 0;
      for (int j = i + 1; j < G; ++j) block.unit[i][j] = own[i][j] * block.inverse[i];
    }
    return regular;
  }

  const Size size_;
  Table<T> unit_, scaled_, spare_;  // U; D U; 1 / D, and room for a solve
};

}  // namespace rankfill
