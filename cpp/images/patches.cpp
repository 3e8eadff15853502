// Groups of similar patches of an image: finding them, and shrinking each towards low rank.
#include <limits>

#include "dense/tile.hpp"
#include "kernels.hpp"
#include "rows/inverse.hpp"

namespace rankfill {
namespace {

using Eigen::internal::pand;

constexpr int L = kLanes<float>;
constexpr Size kGroupsPerTask = 64, kTasksPerBatch = 256;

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
        patches_(Table<float>::zeros(padded<float>(count), size * run_ + L)),
        turned_(padded<float>(size * run_), count),
        shrunk_(Table<float>::zeros(count, size * run_ + L)),
        gram_(count, count),
        filter_(count, count),
        mean_(Table<float>::zeros(1, size * run_ + L)),
        spare_(1, count) {}

  void add(const std::int32_t* group, float level, const Canvas& canvas) {
    const Size count = gram_.rows, length = size_ * run_;
    const View<float> patches = patches_.row_range(0, count).columns(0, length);
    for (Size k = 0; k < count; ++k) read(group[k], patches.row(k));
    for (Size j = 0; j < length; j += L) centre_and_turn(j);
    // R = (I + Y Y' / tau)^-1 has the eigenvalues tau / (tau + s^2), and R^2 Y is what goes.
    multiply_block<float>(patches, turned_, gram_, 1, false);
    float trace = 0;
    for (Size k = 0; k < count; ++k) trace += gram_(k, k);
    Vector<float>(gram_.data, count * gram_.stride) /= level + 1e-5f * trace;
    for (Size k = 0; k < count; ++k) gram_(k, k) += 1;
    invert_in_place(gram_, spare_.data, [](float pivot) { return pivot; });
    multiply_block<float>(gram_, gram_, filter_, -1, false);
    for (Size k = 0; k < count; ++k) filter_(k, k) += 1;
    multiply_block<float>(filter_, patches, shrunk_, 1, false);
    const Packet<float> last = first_lanes((run_ - 1) % L + 1), ones = splat(1.0f);
    const Packet<float> last_ones = pand(first_lanes((size_ - 1) % L + 1), ones);
    for (Size k = 0; k < count; ++k) {
      const Size top = group[k] / image_.width - canvas.top;
      const Size left = group[k] % image_.width - canvas.left;
      for (Size y = 0; y < size_; ++y) {
        float* const sums = canvas.sums.row(top + y) + left * image_.channels;
        const float *from = shrunk_.row(k) + y * run_, *mean = mean_.data + y * run_;
        for (Size j = 0; j < run_; j += L) {
          const Packet<float> estimate = padd(load(from + j), load(mean + j));
          add_to(sums + j, j + L < run_ ? estimate : pand(last, estimate));
        }
        for (Size j = 0; j < size_; j += L) {
          add_to(canvas.counts.row(top + y) + left + j, j + L < size_ ? ones : last_ones);
        }
      }
    }
  }

 private:
  static Packet<float> first_lanes(Size count) {
    return Eigen::internal::pcmp_lt(Eigen::internal::plset<Packet<float>>(0), splat(float(count)));
  }

  // Each line is copied in whole packets, and the next one overwrites what was too much.
  void read(Size corner, float* to) const {
    const Size line = image_.width * image_.channels, end = image_.height * line;
    for (Size y = 0, at = corner * image_.channels; y < size_; ++y, at += line, to += run_) {
      copy_run(image_.pixels + at, std::min(padded<float>(run_), end - at), to);
    }
    store(to, splat(0.0f));
  }

  // For one packet of every patch.
  void centre_and_turn(Size j) {
    const Size count = gram_.rows;
    Packet<float> mean = splat(0.0f);
    for (Size k = 0; k < count; ++k) mean = padd(mean, load(patches_.row(k) + j));
    store(mean_.data + j, mean = pmul(mean, splat(1.0f / count)));
    for (Size first = 0; first < count; first += L) {
      Eigen::internal::PacketBlock<Packet<float>, L> block;
      RANKFILL_UNROLL
      for (int i = 0; i < L; ++i) {
        float* const at = patches_.row(first + i) + j;
        block.packet[i] = first + i < count ? Eigen::internal::psub(load(at), mean) : splat(0.0f);
        store(at, block.packet[i]);
      }
      Eigen::internal::ptranspose(block);
      RANKFILL_UNROLL
      for (int i = 0; i < L; ++i) store(turned_.row(j + i) + first, block.packet[i]);
    }
  }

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
  Canvas canvas{top, left, Table<float>(bottom - top, (right - left) * image.channels + L),
                Table<float>(bottom - top, right - left + L)};
  canvas.sums.cols -= L, canvas.counts.cols -= L;  // room for the last packet of a line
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
