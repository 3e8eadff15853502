// Groups of similar patches of an image: finding them, and shrinking each towards low rank.
#include <limits>

#include "kernels.hpp"
#include "tile.hpp"

namespace rankfill {
namespace {

constexpr int L = kLanes<float>;
constexpr Size kGroupsPerTask = 64, kTasksPerBatch = 256;

// The inverse of a positive definite matrix, in place, by Gauss-Jordan elimination.
void invert(const Table<float>& a, float* __restrict pivot_row) {
  const Size n = a.rows, width = a.stride;
  for (Size k = 0; k < n; ++k) {
    // With 1 added at the pivot, one update of each row also gives its entry in column k.
    const float inverse = 1 / a(k, k);
    for (Size j = 0; j < width; ++j) pivot_row[j] = a.row(k)[j] * inverse;
    pivot_row[k] = 1 + inverse;
    for (Size i = 0; i < n; ++i) {
      float* row = a.row(i);
      const Packet<float> factor = splat(row[k]);
      for (Size j = 0; j < width; j += L) {
        store(row + j, pnmadd(factor, load(pivot_row + j), load(row + j)));
      }
    }
    pivot_row[k] = inverse;
    std::copy_n(pivot_row, width, a.row(k));
  }
}

// Sums of estimates, and their number, over the rectangle that a task's patches cover.
struct Canvas {
  Size top = 0, left = 0;
  Table<float> sums, counts;
};

class GroupShrinker {
 public:
  GroupShrinker(const Image& image, Size size, Size count)
      : image_(image),
        size_(size),
        run_(size * image.channels),
        patches_(Table<float>::zeros(count, size * run_)),
        turned_(Table<float>::zeros(size * run_, count)),
        shrunk_(count, size * run_),
        gram_(count, count),
        filter_(count, count),
        mean_(1, size * run_),
        spare_(1, count) {}

  void add(const std::int32_t* group, float level, const Canvas& canvas) {
    const Size count = patches_.rows, length = patches_.cols;
    Vector<float> mean(mean_.data, length);
    mean.setZero();
    for (Size k = 0; k < count; ++k) {
      const float* corner = image_.pixels + Size(group[k]) * image_.channels;
      for (Size y = 0; y < size_; ++y) {
        Vector<float>(patches_.row(k) + y * run_, run_) =
            ConstVector<float>(corner + y * image_.width * image_.channels, run_);
      }
      mean += ConstVector<float>(patches_.row(k), length);
    }
    mean /= float(count);
    for (Size k = 0; k < count; ++k) Vector<float>(patches_.row(k), length) -= mean;
    for (Size j = 0; j < length; ++j) {
      for (Size k = 0; k < count; ++k) turned_.row(j)[k] = patches_.row(k)[j];
    }
    // R = (I + Y Y' / tau)^-1 has the eigenvalues tau / (tau + s^2), and R^2 Y is what goes.
    multiply_block<float>(patches_, turned_, gram_, 1, false);
    float trace = 0;
    for (Size k = 0; k < count; ++k) trace += gram_(k, k);
    Vector<float>(gram_.data, count * gram_.stride) /= level + 1e-5f * trace;
    for (Size k = 0; k < count; ++k) gram_(k, k) += 1;
    invert(gram_, spare_.data);
    multiply_block<float>(gram_, gram_, filter_, -1, false);
    for (Size k = 0; k < count; ++k) filter_(k, k) += 1;
    multiply_block<float>(filter_, patches_, shrunk_, 1, false);
    for (Size k = 0; k < count; ++k) {
      const Size top = group[k] / image_.width - canvas.top;
      const Size left = group[k] % image_.width - canvas.left;
      for (Size y = 0; y < size_; ++y) {
        Vector<float>(canvas.sums.row(top + y) + left * image_.channels, run_) +=
            ConstVector<float>(shrunk_.row(k) + y * run_, run_) + mean.segment(y * run_, run_);
        Vector<float>(canvas.counts.row(top + y) + left, size_) += 1;
      }
    }
  }

 private:
  const Image& image_;
  const Size size_, run_;
  Table<float> patches_, turned_, shrunk_, gram_, filter_, mean_, spare_;
};

Canvas canvas_for(const Image& image, View<std::int32_t> groups, Size size) {
  Size top = image.height, bottom = 0, left = image.width, right = 0;
  for (Size g = 0; g < groups.rows; ++g) {
    for (Size k = 0; k < groups.cols; ++k) {
      const Size y = groups(g, k) / image.width, x = groups(g, k) % image.width;
      top = std::min(top, y), bottom = std::max(bottom, y + size);
      left = std::min(left, x), right = std::max(right, x + size);
    }
  }
  Canvas canvas{top, left, Table<float>(bottom - top, (right - left) * image.channels),
                Table<float>(bottom - top, right - left)};
  std::fill_n(canvas.sums.data, canvas.sums.rows * canvas.sums.stride, 0.0f);
  std::fill_n(canvas.counts.data, canvas.counts.rows * canvas.counts.stride, 0.0f);
  return canvas;
}

}  // namespace

void match_patches(const Image& image, const std::int32_t* corners, Size size, Size reach,
                   View<std::int32_t> groups) {
  // With each channel in a plane of its own, a packet holds candidates that lie side by side.
  const Size channels = image.channels, width = image.width;
  const Table<float> planes(image.height * channels, width + 2 * L);
  parallel_ranges(planes.rows, row_grain(width), [&](Size begin, Size end) {
    for (Size line = begin; line < end; ++line) {
      const float* from = image.pixels + line / channels * width * channels + line % channels;
      for (Size x = 0; x < planes.stride; ++x) planes(line, x) = x < width ? from[x * channels] : 0;
    }
  });
  parallel_ranges(groups.rows, kGroupsPerTask, [&](Size begin, Size end) {
    // The bits of a distance, above a position, sort as the pair would.
    std::vector<std::uint64_t> keys;
    for (Size g = begin; g < end; ++g) {
      const Size top = corners[g] / width, left = corners[g] % width;
      const Size first = std::max<Size>(left - reach, 0),
                 last = std::min(left + reach, width - size);
      keys.clear();
      for (Size y = std::max<Size>(top - reach, 0); y <= std::min(top + reach, image.height - size);
           ++y) {
        for (Size x = first; x <= last; x += 2 * L) {
          Packet<float> sums[2] = {splat(0.0f), splat(0.0f)};
          for (Size line = 0; line < size * channels; ++line) {
            const float* own = planes.row(top * channels + line) + left;
            const float* other = planes.row(y * channels + line) + x;
            Packet<float> parts[2] = {splat(0.0f), splat(0.0f)};
            for (Size j = 0; j < size; ++j) {
              RANKFILL_UNROLL
              for (int p = 0; p < 2; ++p) {
                const Packet<float> gap =
                    Eigen::internal::psub(load(other + j + p * L), splat(own[j]));
                parts[p] = pmadd(gap, gap, parts[p]);
              }
            }
            for (int p = 0; p < 2; ++p) sums[p] = padd(sums[p], parts[p]);
          }
          std::uint32_t bits[2 * L];
          std::memcpy(bits, sums, sizeof bits);
          for (Size j = 0; j < std::min<Size>(2 * L, last + 1 - x); ++j) {
            const Size place = y * width + x + j;
            const std::uint64_t order =
                place == corners[g] ? 0 : std::uint64_t(bits[j] & 0x7fffffff) + 1;
            keys.push_back(order << 32 | place);
          }
        }
      }
      std::nth_element(keys.begin(), keys.begin() + groups.cols - 1, keys.end());
      std::int32_t* group = groups.row(g);
      for (Size k = 0; k < groups.cols; ++k) group[k] = std::int32_t(keys[k] & 0xffffffff);
      std::sort(group, group + groups.cols);
    }
  });
}

void shrink_patches(const Image& image, View<std::int32_t> groups, Size size, float level,
                    float* out) {
  const Size channels = image.channels, width = image.width, run = width * channels;
  const Table<float> counts = Table<float>::zeros(image.height, width);
  std::fill_n(out, image.height * run, 0.0f);
  constexpr Size batch = kGroupsPerTask * kTasksPerBatch;
  for (Size start = 0; start < groups.rows; start += batch) {
    const Size end = std::min(groups.rows, start + batch);
    std::vector<Canvas> canvases(ceil_div(end - start, kGroupsPerTask));
    parallel_for(
        canvases.size(), [&] { return GroupShrinker(image, size, groups.cols); },
        [&](Size task, GroupShrinker& shrinker) {
          const Size first = start + task * kGroupsPerTask;
          const auto own = groups.row_range(first, std::min(kGroupsPerTask, end - first));
          canvases[task] = canvas_for(image, own, size);
          for (Size g = 0; g < own.rows; ++g) shrinker.add(own.row(g), level, canvases[task]);
        });
    parallel_ranges(image.height, 16, [&](Size begin, Size stop) {
      for (const Canvas& canvas : canvases) {
        const Size bottom = std::min(stop, canvas.top + canvas.sums.rows);
        for (Size y = std::max(begin, canvas.top); y < bottom; ++y) {
          Vector<float>(out + y * run + canvas.left * channels, canvas.sums.cols) +=
              ConstVector<float>(canvas.sums.row(y - canvas.top), canvas.sums.cols);
          Vector<float>(counts.row(y) + canvas.left, canvas.counts.cols) +=
              ConstVector<float>(canvas.counts.row(y - canvas.top), canvas.counts.cols);
        }
      }
    });
  }
  parallel_ranges(image.height, row_grain(run), [&](Size begin, Size end) {
    for (Size y = begin; y < end; ++y) {
      for (Size x = 0, at = y * run; x < width; ++x) {
        const float count = counts(y, x);
        for (Size c = 0; c < channels; ++c, ++at)
          out[at] = count ? out[at] / count : image.pixels[at];
      }
    }
  });
}

}  // namespace rankfill
