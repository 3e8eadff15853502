// Block Lanczos on A'A, from a random block, with full reorthogonalisation and thick restarts.
//
// Squaring hides values far below the largest, and a block of b vectors finds at most b copies of a
// repeated value. So a run returns only the leading triplets that it can vouch for. The caller
// locks those and starts another run, on A with the locked vectors projected out of both sides.
#pragma once

#include <utility>

#include "dense/eigenvalues.hpp"
#include "svd/orthonormal.hpp"
#include "svd/svd.hpp"

namespace rankfill {

template <class T>
class Lanczos {
 public:
  // A has at least as many rows as columns.
  Lanczos(const Operator<T>& a, const SvdRequest<T>& request, const Svd<T>& locked,
          RandomBlocks& random)
      : a_(a),
        request_(request),
        locked_(locked),
        random_(random),
        free_(a.cols - locked.v.cols),
        most_(request.k - locked.v.cols) {}

  Svd<T> run() {
    start();
    Size next_check = request_.floor < 0 ? most_ + width_ : 0;
    double work = 0;
    for (;;) {
      extend();
      // Small spaces are filled outright, which is exact and cheaper than asking.
      const bool exhausted = size_ == free_, spent = steps_ >= request_.max_steps && size_ >= most_;
      const bool full = size_ + width_ > capacity_ && capacity_ < free_;
      work += width_ * (2 * a_.cost + 3.0 * a_.cols * size_);
      const bool due = free_ > kSmall && size_ >= next_check && work > 150 * std::pow(size_, 3);
      if (exhausted || spent || full || due) {
        const double excess = assess(exhausted);
        if (excess <= 1 || spent || (steps_ >= request_.max_steps && wanted_ < size_)) {
          return harvest(excess <= 1);
        }
        // No step has been seen to gain much more than a factor of 30.
        next_check = size_ + width_ * Size(std::log(std::min(excess, 1e6)) / std::log(30.0));
        work = 0;
        if (full) next_check -= make_room();
      }
      next_block();
    }
  }

 private:
  static constexpr double kEps = std::numeric_limits<T>::epsilon();
  static constexpr Size kSmall = 64;

  View<T> basis() const { return basis_.columns(0, size_); }

  void start() {
    // A gather moves whole cache lines, so narrower blocks would be no cheaper. Where they are,
    // they need fewer vectors in all.
    const Size line = a_.by_vector ? 1 : kCacheLine / sizeof(T),
               used = std::min(locked_.v.cols, request_.start.cols);
    const Size guesses = request_.start.cols - used;
    const Size least = guesses        ? guesses + 2
                       : a_.by_vector ? std::clamp<Size>(most_ / 8, 4, 16)
                       : most_ > 8    ? 16
                                      : line;
    width_ = std::min(free_, ceil_div(least, line) * line);
    set_width(width_);
    random_.fill<T>(block_);
    copy(request_.start.columns(used, std::min(guesses, width_)),
         block_.columns(0, std::min(guesses, width_)));
    orthonormalize(block_, {locked_.v}, random_);
    reserve(request_.floor < 0 ? most_ : std::min(most_, width_));
  }

  void set_width(Size width) {
    block_ = Table<T>::zeros(a_.cols, width);
    spare_ = Table<T>(a_.cols, width);
    image_ = Table<T>(a_.rows, width);
  }

  // Sizes the basis for `wanted` triplets. Near the size of the whole space it takes all of it.
  void reserve(Size wanted) {
    capacity_ = wanted + std::max(wanted, std::max<Size>(3 * width_, 128));
    if (capacity_ + 2 * width_ > free_) capacity_ = free_;
    Table<T> larger(a_.cols, capacity_);
    if (size_ > 0) copy(basis(), larger.columns(0, size_));
    basis_ = std::move(larger);
    projected_.conservativeResizeLike(SmallMatrix::Zero(capacity_, capacity_));
  }

  // scale `from`, which is written to `to` unless the scale is 1.
  const Table<T>& scaled(const Table<T>& from, const Table<T>& to) const {
    if (scale_ == 1) return from;
    parallel_ranges(from.rows * from.stride, 1 << 15, [&](Size begin, Size end) {
      Vector<T>(to.data + begin, end - begin) =
          ConstVector<T>(from.data + begin, end - begin) * T(scale_);
    });
    return to;
  }

  static double largest_of(const Table<T>& table) {
    return ConstVector<T>(table.data, table.rows * table.stride)
        .abs()
        .template maxCoeff<Eigen::PropagateNaN>();
  }

  // The scale, a power of two set by the first product, keeps squares and fourth powers of any
  // finite matrix in range.
  void set_scale(double largest) {
    constexpr int limit = std::numeric_limits<T>::max_exponent - 8;
    const int power = largest > 0 ? std::min(limit, -std::ilogb(largest)) : 0;
    scale_ = std::abs(power) > 10 ? std::ldexp(1.0, power) : 1;
  }

  // image = scale A x, less its part in the locked left vectors.
  void apply(const Table<T>& x, const Table<T>& scratch, const Table<T>& image) {
    if (scale_ == 0) {
      a_.apply(x, image);
      project_out<T>(locked_.u, image);
      const double largest = largest_of(image);
      if (!std::isfinite(largest)) throw std::range_error("the matrix is not finite");
      set_scale(largest);
      scaled(image, image);
    } else {
      a_.apply(scaled(x, scratch), image);
    }
    if (project_out<T>(locked_.u, image).size()) project_out<T>(locked_.u, image);
  }

  // block = scale^2 A'A block, with one pass over A where that can be done.
  void apply_normal() {
    const bool fused = a_.normal && locked_.u.cols == 0;
    if (fused && scale_ == 0) {
      a_.apply_normal(block_, image_, spare_);
      if (const double largest = largest_of(spare_); largest > 1e-12 && largest < 1e24) {
        set_scale(std::sqrt(largest));
        std::swap(block_, spare_);
        scaled(scaled(block_, block_), block_);
        return;
      }
    }
    if (fused && scale_ > 0) {
      a_.apply_normal(scaled(block_, block_), image_, spare_);
    } else {
      apply(block_, spare_, image_);
      a_.transposed().apply(image_, spare_);
    }
    std::swap(block_, spare_);
    scaled(block_, block_);
  }

  // Appends the block Q to the basis, and replaces it by the part of A'A Q outside the basis.
  void extend() {
    const Size width = block_.cols;
    copy<T, T>(block_, basis_.columns(size_, width));
    size_ += width;
    ++steps_;
    apply_normal();
    // In exact arithmetic only the coupled blocks have coefficients; the second pass is for
    // rounding.
    const Size coupled = size_ - coupled_from_;
    project_out<T>(locked_.v, block_);
    const View<T> recent = basis_.columns(coupled_from_, coupled);
    SmallMatrix near = inner<T>(recent, block_);
    SmallMatrix all = inner_of_rest<T>(basis(), block_, recent, Table<T>::copy_of(view_of(near)));
    outside_ = inner_of_rest<T>(block_, block_, basis(), Table<T>::copy_of(view_of(all)));
    if (!outside_.allFinite()) throw std::range_error("the matrix is not finite");
    settled_ =
        locked_.v.cols == 0 &&
        (all.colwise().squaredNorm().transpose().array() < outside_.diagonal().array()).all();
    all.bottomRows(coupled) += near;
    projected_.block(0, size_ - width, size_, width) = all;
    coupled_from_ = size_ - width;
  }

  void next_block() {
    if (size_ + width_ > free_) {
      set_width(free_ - size_);  // zeros, which become a basis of all that is left
      settled_ = false;
      coupled_from_ = 0;
    }
    orthonormalize(block_, {locked_.v, basis()}, random_, settled_ ? &outside_ : nullptr);
  }

  double value(Size i) const { return std::sqrt(std::max(ritz_.values[i], 0.0)) / scale_; }

  // Finds the Ritz pairs and how many of them this run can deliver. Returns the largest ratio of
  // a residual to what the tolerance allows.
  double assess(bool exhausted) {
    const SmallMatrix projected = projected_.topLeftCorner(size_, size_);
    ritz_ = size_ < 40 ? eigenpairs(projected) : request_.large_eigenpairs(projected);
    const Eigen::VectorXd& theta = ritz_.values;
    const Size limit = std::min(most_, size_);
    wanted_ = 1;
    while (wanted_ < limit && value(wanted_ - 1) > request_.floor) ++wanted_;
    const bool enough = wanted_ == most_ || value(wanted_ - 1) <= request_.floor;

    // Rounding leaves errors of eps theta_1 in A'A, which may cost a value its tolerance or, at the
    // tightest, some ulps of the largest value of all.
    const double top = std::sqrt(std::max(theta[0], 0.0));
    const double largest = locked_.values.empty() ? top : locked_.values[0] * scale_;
    const double eigensolver = std::sqrt(size_) * std::numeric_limits<double>::epsilon();
    const double noise = 2 * (kEps + eigensolver) * top * std::max(top, largest / 4);
    const double beyond = theta[std::min(size_ - 1, wanted_ + width_ / 4)];
    residuals_.assign(wanted_, 0);
    errors_.assign(wanted_, 0);
    double excess = 0;
    for (Size i = 0; i < wanted_; ++i) {
      const double s = std::sqrt(std::max(theta[i], 0.0));
      const double allowed = 2 * request_.tol * s * s, gap = theta[i] - beyond;
      const bool resolved =
          kEps * top * top <= std::max(20 * request_.tol * s, 16 * kEps * largest) * s ||
          top <= 16 * kEps * largest;
      if (!resolved && i > 0) {
        wanted_ = i;
        return excess;
      }
      if (exhausted) continue;
      // |A'A v - theta v| = |outside y|, where y is the last block of the Ritz vector.
      const Eigen::VectorXd y = ritz_.vectors.col(i).tail(outside_.rows());
      const double r = residuals_[i] = std::sqrt(std::abs(y.dot(outside_.lazyProduct(y))));
      // An eigenvalue is off by at most its residual, and by its square over the gap.
      const double error = r < gap ? r * r / gap : r;
      errors_[i] = (std::sqrt(s * s + error) - s) / scale_;
      if (r > noise && top > 16 * kEps * largest) {
        excess = std::max(excess, std::min(r / noise, std::sqrt(error / allowed)));
      }
    }
    if (exhausted) return 0;
    if (!enough) return std::max(excess, 2.0);
    if (excess <= 1) stop_at_repeated_value(noise);
    return excess;
  }

  // A whole block of values that the residuals cannot tell apart may have further copies.
  void stop_at_repeated_value(double noise) {
    const Eigen::VectorXd& theta = ritz_.values;
    for (Size last = width_ - 1; last < wanted_ - 1; ++last) {
      const Size first = last - width_ + 1;
      const double blur = 8 * noise + *std::max_element(&residuals_[first], &residuals_[last] + 1);
      const bool matters =
          theta[last] - theta[wanted_ - 1] > 2 * request_.tol * theta[last] + noise;
      if (theta[first] - theta[last] <= blur && matters) {
        wanted_ = last + 1;
        return;
      }
    }
  }

  Table<T> ritz_vectors(Size count) {
    Table<T> vectors(a_.cols, count);
    multiply<T>(basis(), Table<T>::copy_of(view_of(ritz_.vectors).columns(0, count)), vectors);
    return vectors;
  }

  // Grows the basis if more triplets are wanted than it was sized for, and otherwise cuts it down
  // to the leading Ritz vectors. Returns the number of columns dropped.
  Size make_room() {
    // A run that restarts again and again is in a cluster of more values than it keeps.
    const Size held = wanted_ + std::min<Size>(++restarts_ / 16, 8) * width_;
    if (2 * held > capacity_ || held + 3 * width_ > capacity_) {
      reserve(std::min(most_, 2 * wanted_) + held - wanted_);
      return 0;
    }
    const Size keep = held + std::min(std::max(2 * width_, held / 3), (size_ - held) / 2);
    copy<T, T>(ritz_vectors(keep), basis_.columns(0, keep));
    projected_.setZero();
    projected_.diagonal().head(keep) = ritz_.values.head(keep);
    coupled_from_ = 0;
    return std::exchange(size_, keep) - keep;
  }

  // The values come from A v, not from the eigenvalues, which have lost half their digits.
  Svd<T> harvest(bool converged) {
    Svd<T> found{Table<T>(a_.rows, wanted_), ritz_vectors(wanted_), {}, errors_, converged};
    found.errors.resize(wanted_);
    basis_ = Table<T>();
    image_ = Table<T>();
    orthonormalize(found.v, {locked_.v}, random_);
    apply(found.v, Table<T>(a_.cols, wanted_), found.u);
    Eigen::ArrayXd squares;
    const SmallMatrix gram = inner<T>(found.u, found.u);
    orthonormalize(found.u, {locked_.u}, random_, &gram, &squares);
    for (const double square : squares) found.values.push_back(std::sqrt(square) / scale_);
    return found;
  }

  const Operator<T>& a_;
  const SvdRequest<T>& request_;
  const Svd<T>& locked_;
  RandomBlocks& random_;
  const Size free_, most_;  // dimensions that are not locked; triplets that are still wanted

  Size steps_ = 0, restarts_ = 0, width_ = 0, capacity_ = 0, size_ = 0, coupled_from_ = 0,
       wanted_ = 0;
  double scale_ = 0;
  bool settled_ = false;
  Table<T> basis_, block_, spare_, image_;
  SmallMatrix projected_, outside_;  // basis' A'A basis, upper triangle; block' block
  Eigenpairs ritz_;
  std::vector<double> residuals_, errors_;
};

}  // namespace rankfill
