// Extremely randomised trees on features of one byte. A node tries one threshold for every feature
// in a single pass over its rows, with a vector lane for each feature. The sums are integers.
#include <numeric>
#include <vector>

#include "tables/tables.hpp"

namespace rankfill {
namespace {

constexpr Size kBatch = 16;  // features are padded to a multiple of this, so no loop has a rest
// Narrow lanes take many features at once. One holds the sum of so many values.
using Lane = std::int16_t;
constexpr Size kRowsInLane = INT16_MAX / kLargestTreeValue;
using Squares = Eigen::Array<double, kBatch, 1>;
constexpr int kAttempts = 3;

struct Node {
  Size begin, end;  // in the list of rows
};

class TreeGrower {
 public:
  TreeGrower(const std::vector<Lane>& bins, Size width, const TreeTargets& targets, Size least_leaf)
      : bins_(bins.data()),
        width_(width),
        least_leaf_(least_leaf),
        targets_(targets),
        thresholds_(width_),
        scores_(width_) {}

  void grow(const std::vector<std::int32_t>& by_class, const bool* grown_on, std::uint64_t seed,
            const Trees& trees, Size tree) {
    rows_.clear();
    std::copy_if(by_class.begin(), by_class.end(), std::back_inserter(rows_),
                 [&](auto i) { return grown_on[i]; });
    spare_.resize(rows_.size());
    nodes_.assign(1, {0, Size(rows_.size())});
    for (Size at = 0; at < Size(nodes_.size()); ++at) {
      const Node node = nodes_[at];
      if (node.end - node.begin < 2 * least_leaf_ || !find_classes(node)) continue;
      for (int attempt = 0; attempt < kAttempts; ++attempt) {
        const Size feature = best_split(node, mix(seed + at * kAttempts + attempt));
        if (feature < 0) continue;
        const Size middle = partition(node, feature);
        trees.features(tree, at) = std::uint16_t(feature);
        trees.thresholds(tree, at) = std::uint16_t(thresholds_[feature]);
        trees.children(tree, at) = std::uint16_t(nodes_.size());
        nodes_.push_back({node.begin, middle});
        nodes_.push_back({middle, node.end});
        break;
      }
    }
  }

 private:
  const Lane* bins_of(Size at) const { return bins_ + rows_[at] * width_; }

  // Notes the classes of a node. False if all its rows have the same target.
  bool find_classes(Node node) {
    const std::int32_t *classes = targets_.classes, *values = targets_.values, *rows = rows_.data();
    const std::int32_t first = values[rows[node.begin]];
    std::int32_t differing = 0;
    ends_.clear(), totals_.clear();
    for (Size at = node.begin; at < node.end;) {
      const std::int32_t own = classes[rows[at]];
      const auto is_own = [&](std::int32_t row) { return classes[row] == own; };
      const Size end = is_own(rows[node.end - 1])
                           ? node.end
                           : std::partition_point(rows + at, rows + node.end, is_own) - rows;
      std::int32_t total = 0;
      for (; at < end; ++at) total += values[rows[at]], differing |= values[rows[at]] ^ first;
      ends_.push_back(end), totals_.push_back(total);
    }
    return differing || ends_.size() > 1;
  }

  // The feature, or -1.
  Size best_split(Node node, std::uint64_t bits) {
    const Size size = node.end - node.begin;
    const Lane* one = bins_of(node.begin + (bits & 0xffffffff) % size);
    const Lane* other = bins_of(node.begin + (bits >> 32) % size);
    Lane* __restrict thresholds = thresholds_.data();
    for (Size f = 0, width = width_; f < width; ++f) thresholds[f] = Lane((one[f] + other[f]) >> 1);
    // Each feature takes part with a chance of a half.
    std::uint64_t chosen = 0;
    for (Size first = 0; first < width_; first += kBatch, chosen >>= kBatch) {
      if (first % 64 == 0) chosen = mix(bits + first);
      score_batch(node, first, std::int32_t(chosen & 0xffff));
    }
    const double most = ConstVector<double>(scores_.data(), width_).maxCoeff();
    return most == 0 ? -1 : std::find(scores_.begin(), scores_.end(), most) - scores_.begin();
  }

  // score = |left sum|^2 / left + |right sum|^2 / right, for the features whose bit is `chosen`.
  void score_batch(Node node, Size first, std::int32_t chosen) {
    Lane thresholds[kBatch], counts[kBatch] = {};  // these and the sums are of the rows above
    std::copy_n(&thresholds_[first], kBatch, thresholds);
    Squares left_squares = Squares::Zero(), right_squares = Squares::Zero();
    for (Size at = node.begin, own = 0; at < node.end; ++own) {
      std::int32_t sums[kBatch] = {};
      while (at < ends_[own]) {
        Lane part[kBatch] = {};
        for (const Size end = std::min(ends_[own], at + kRowsInLane); at < end; ++at) {
          const Lane* bins = bins_of(at) + first;
          const auto value = Lane(targets_.values[rows_[at]]);
#pragma omp simd
          for (int f = 0; f < kBatch; ++f) {
            const Lane above = bins[f] > thresholds[f] ? Lane(-1) : Lane(0);
            counts[f] = Lane(counts[f] - above);
            part[f] = Lane(part[f] + (above & value));
          }
        }
        for (int f = 0; f < kBatch; ++f) sums[f] += part[f];
      }
      const Squares right = Eigen::Map<Eigen::Array<std::int32_t, kBatch, 1>>(sums).cast<double>();
      left_squares += (double(totals_[own]) - right).square();
      right_squares += right.square();
    }
    const auto size = std::int32_t(node.end - node.begin), least = std::int32_t(least_leaf_);
    double* __restrict scores = scores_.data() + first;
#pragma omp simd
    for (int f = 0; f < kBatch; ++f) {
      const std::int32_t right = counts[f], left = size - right;
      const std::int32_t allowed = (chosen >> f) & (left >= least) & (right >= least);
      const std::int32_t product = left * right;
      scores[f] = (left_squares[f] * right + right_squares[f] * left) * allowed /
                  (product + (product == 0));
    }
  }

  Size partition(Node node, Size feature) {
    const std::int32_t threshold = thresholds_[feature];
    Size left = node.begin, right = 0;
    for (Size at = node.begin; at < node.end; ++at) {
      const bool above = bins_of(at)[feature] > threshold;
      rows_[left] = spare_[right] = rows_[at];
      left += !above, right += above;
    }
    std::copy_n(spare_.data(), right, rows_.data() + left);
    return left;
  }

  const Lane* bins_;
  const Size width_, least_leaf_;
  const TreeTargets targets_;
  std::vector<std::int32_t> rows_, spare_;
  std::vector<Node> nodes_;
  std::vector<Lane> thresholds_;
  std::vector<double> scores_;
  // For each class in a node: where its rows end, and the sum of their values.
  std::vector<Size> ends_;
  std::vector<std::int32_t> totals_;
};

}  // namespace

void grow_trees(View<std::uint8_t> bins, const TreeTargets& targets, View<bool> grown_on,
                Size least_leaf, std::uint64_t seed, const Trees& trees) {
  const Size width = std::max<Size>(ceil_div(bins.cols, kBatch), 1) * kBatch;
  std::vector<Lane> padded(bins.rows * width);
  copy(bins, View<Lane>{padded.data(), bins.rows, width, width});
  // Partitions are stable, so the rows of a class stay side by side in every node.
  std::vector<std::int32_t> by_class(bins.rows);
  std::iota(by_class.begin(), by_class.end(), 0);
  std::stable_sort(by_class.begin(), by_class.end(),
                   [&](auto a, auto b) { return targets.classes[a] < targets.classes[b]; });
  parallel_for(
      grown_on.rows, [&] { return TreeGrower(padded, width, targets, least_leaf); },
      [&](Size tree, TreeGrower& grower) {
        grower.grow(by_class, grown_on.row(tree), mix(seed + tree), trees, tree);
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
