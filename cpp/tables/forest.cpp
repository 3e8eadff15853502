// Extremely randomised trees on features of one byte. A node tries one threshold for every feature
// in a single pass over its rows, with a vector lane for each feature. The sums are integers.
#include <vector>

#include "tables/tables.hpp"

namespace rankfill {
namespace {

constexpr Size kBatch = 16;  // features are padded to a multiple of this, so no loop has a rest
constexpr int kAttempts = 3;

struct Node {
  Size begin, end;  // in the list of rows
};

class TreeGrower {
 public:
  TreeGrower(const std::vector<std::uint8_t>& bins, Size features, const TreeTargets& targets,
             Size least_leaf)
      : bins_(bins.data()),
        features_(features),
        width_(ceil_div(features, kBatch) * kBatch),
        least_leaf_(least_leaf),
        targets_(targets),
        thresholds_(width_),
        counts_(width_),
        sums_(width_),
        left_squares_(width_),
        right_squares_(width_) {}

  void grow(const bool* grown_on, Size row_count, std::uint64_t seed, const Trees& trees, Size tree,
            double* gains) {
    rows_.clear();
    for (Size i = 0; i < row_count; ++i) {
      if (grown_on[i]) rows_.push_back(std::int32_t(i));
    }
    // Partitions are stable, so the rows of a class stay side by side in every node.
    std::stable_sort(rows_.begin(), rows_.end(),
                     [&](auto a, auto b) { return targets_.classes[a] < targets_.classes[b]; });
    spare_.resize(rows_.size());
    nodes_.assign(1, {0, Size(rows_.size())});
    for (Size at = 0; at < Size(nodes_.size()); ++at) {
      const Node node = nodes_[at];
      if (node.end - node.begin < 2 * least_leaf_ || is_pure(node)) continue;
      for (int attempt = 0; attempt < kAttempts; ++attempt) {
        const auto [feature, gain] = best_split(node, mix(seed + at * kAttempts + attempt));
        if (feature < 0) continue;
        const Size middle = partition(node, feature);
        trees.features(tree, at) = std::uint16_t(feature);
        trees.thresholds(tree, at) = std::uint16_t(thresholds_[feature]);
        trees.children(tree, at) = std::uint16_t(nodes_.size());
        nodes_.push_back({node.begin, middle});
        nodes_.push_back({middle, node.end});
        gains[feature] += gain;
        break;
      }
    }
  }

 private:
  const std::uint8_t* bins_of(Size at) const { return bins_ + rows_[at] * width_; }

  bool is_pure(Node node) const {
    const auto first = rows_[node.begin];
    return std::all_of(&rows_[node.begin], rows_.data() + node.end, [&](auto i) {
      return targets_.classes[i] == targets_.classes[first] &&
             targets_.values[i] == targets_.values[first];
    });
  }

  // The feature, or -1; and the fall in the sum of squares.
  std::pair<Size, double> best_split(Node node, std::uint64_t bits) {
    const Size size = node.end - node.begin;
    const std::uint8_t* one = bins_of(node.begin + (bits & 0xffffffff) % size);
    const std::uint8_t* other = bins_of(node.begin + (bits >> 32) % size);
    for (Size f = 0; f < width_; ++f) thresholds_[f] = (one[f] + other[f]) / 2;
    std::fill(counts_.begin(), counts_.end(), 0);
    std::fill(left_squares_.begin(), left_squares_.end(), 0);
    std::fill(right_squares_.begin(), right_squares_.end(), 0);
    double squares = 0;
    for (Size at = node.begin; at < node.end;) squares += add_class(at, node.end);

    // Each feature takes part with a chance of a half.
    Size best = -1;
    double most = 0;
    for (Size first = 0; first < features_; first += 64) {
      const std::uint64_t chosen = mix(bits + first);
      for (Size f = first; f < std::min(first + 64, features_); ++f) {
        const double right = counts_[f], left = size - right;
        const bool allowed = (chosen >> (f - first) & 1) & (std::min(left, right) >= least_leaf_);
        const double score = (left_squares_[f] * right + right_squares_[f] * left) * allowed /
                             std::max(left * right, 1.0);
        if (score > most) best = f, most = score;
      }
    }
    return {best, most - squares / size};
  }

  // Takes the rows of one class from `at` on, and returns the square of their sum.
  double add_class(Size& at, Size end) {
    const Size begin = at;
    double total = 0;
    for (const auto own = targets_.classes[rows_[at]];
         at < end && targets_.classes[rows_[at]] == own; ++at) {
      total += targets_.values[rows_[at]];
    }
    std::int32_t* __restrict counts = counts_.data();
    std::int32_t* __restrict sums = sums_.data();
    const std::int32_t* __restrict thresholds = thresholds_.data();
    for (Size first = 0; first < width_; first += kBatch) {
      std::int32_t count[kBatch] = {}, sum[kBatch] = {};
      for (Size row = begin; row < at; ++row) {
        const std::uint8_t* bins = bins_of(row) + first;
        const std::int32_t value = targets_.values[rows_[row]];
#pragma omp simd
        for (Size f = 0; f < kBatch; ++f) {
          const std::int32_t above = -std::int32_t(bins[f] > thresholds[first + f]);
          count[f] -= above;
          sum[f] += above & value;
        }
      }
      for (Size f = 0; f < kBatch; ++f) counts[first + f] += count[f], sums[first + f] = sum[f];
    }
    for (Size f = 0; f < width_; ++f) {
      const double right = sums[f], left = total - right;
      left_squares_[f] += left * left;
      right_squares_[f] += right * right;
    }
    return total * total;
  }

  Size partition(Node node, Size feature) {
    Size left = node.begin, right = 0;
    for (Size at = node.begin; at < node.end; ++at) {
      const bool above = bins_of(at)[feature] > thresholds_[feature];
      rows_[left] = spare_[right] = rows_[at];
      left += !above, right += above;
    }
    std::copy_n(spare_.data(), right, rows_.data() + left);
    return left;
  }

  const std::uint8_t* bins_;
  const Size features_, width_, least_leaf_;
  const TreeTargets targets_;
  std::vector<std::int32_t> rows_, spare_;
  std::vector<Node> nodes_;
  // For each feature. The counts and sums are of the rows above its threshold.
  std::vector<std::int32_t> thresholds_, counts_, sums_;
  std::vector<double> left_squares_, right_squares_;
};

}  // namespace

void grow_trees(View<std::uint8_t> bins, const TreeTargets& targets, View<bool> grown_on,
                Size least_leaf, std::uint64_t seed, const Trees& trees, View<double> gains) {
  const Size width = ceil_div(bins.cols, kBatch) * kBatch;
  std::vector<std::uint8_t> padded(bins.rows * width);
  copy(bins, View<std::uint8_t>{padded.data(), bins.rows, width, width});
  parallel_for(
      grown_on.rows, [&] { return TreeGrower(padded, bins.cols, targets, least_leaf); },
      [&](Size tree, TreeGrower& grower) {
        grower.grow(grown_on.row(tree), bins.rows, mix(seed + tree), trees, tree, gains.row(tree));
      });
}

void find_leaves(const Trees& trees, View<std::uint8_t> bins, View<std::uint16_t> leaves) {
  // Many rows descend a level at a time, so that no step waits for the one before.
  constexpr Size kRows = 1024;
  parallel_ranges(bins.rows, kRows, [&](Size begin, Size end) {
    std::uint16_t moving[kRows];
    for (Size tree = 0; tree < leaves.rows; ++tree) {
      const std::uint16_t *features = trees.features.row(tree),
                          *children = trees.children.row(tree),
                          *thresholds = trees.thresholds.row(tree);
      std::uint16_t* nodes = leaves.row(tree) + begin;
      for (Size i = 0; i < end - begin; ++i) nodes[i] = 0, moving[i] = std::uint16_t(i);
      for (Size count = children[0] ? end - begin : 0, kept; count > 0; count = kept) {
        kept = 0;
        for (Size k = 0; k < count; ++k) {
          const std::uint16_t i = moving[k], node = nodes[i];
          const auto next = std::uint16_t(children[node] +
                                          (bins.row(begin + i)[features[node]] > thresholds[node]));
          nodes[i] = next, moving[kept] = i;
          kept += children[next] != 0;
        }
      }
    }
  });
}

void sum_leaf_means(View<std::uint16_t> members, View<float> values, View<std::uint16_t> leaves,
                    View<bool> left_out, View<float> out) {
  const Size width = values.cols;
  std::vector<float> sums, counts;
  for (Size tree = 0; tree < members.rows; ++tree) {
    const std::uint16_t *own = members.row(tree), *asked = leaves.row(tree);
    const Size nodes = 1 + std::max(*std::max_element(own, own + members.cols),
                                    *std::max_element(asked, asked + leaves.cols));
    sums.assign(nodes * width, 0), counts.assign(nodes, 0);
    for (Size i = 0; i < members.cols; ++i) {
      counts[own[i]] += 1;
      for (Size k = 0; k < width; ++k) sums[own[i] * width + k] += values.row(i)[k];
    }
    for (float& count : counts) count = 1 / std::max(count - (left_out.data != nullptr), 1.0f);
    parallel_ranges(out.rows, row_grain(width), [&](Size begin, Size end) {
      for (Size i = begin; i < end; ++i) {
        const float *sum = &sums[asked[i] * width], share = counts[asked[i]];
        float* __restrict to = out.row(i);
        if (left_out.data) {
          const float *value = values.row(i), weight = share * left_out(tree, i);
          for (Size k = 0; k < width; ++k) to[k] += (sum[k] - value[k]) * weight;
        } else {
          for (Size k = 0; k < width; ++k) to[k] += sum[k] * share;
        }
      }
    });
  }
}

}  // namespace rankfill
