// The labels of a long file: whether they can be read as numbers, and numbering the distinct ones.
#include <stdexcept>

#include "kernels.hpp"

namespace rankfill {

bool has_padded_number(const std::uint8_t* text, Size size, std::uint8_t decimal) {
  const auto padded_at = [=](std::uint8_t before, std::uint8_t own, std::uint8_t after) {
    const bool begins = (std::uint8_t(before - '0') > 9) & (before != decimal);
    const bool idle = (std::uint8_t(after - '0') <= 9) | ((before == '-') & (after != decimal));
    return std::uint8_t((own == '+') | ((own == '0') & begins & idle));
  };
  if (size == 0) return false;
  const auto at = [=](Size i) { return std::uint8_t(i < 0 || i >= size ? '\n' : text[i]); };
  std::atomic<bool> found =
      padded_at('\n', at(0), at(1)) | padded_at(at(size - 2), at(size - 1), '\n');
  parallel_ranges(std::max<Size>(size - 2, 0), 1 << 21, [&, text, padded_at](Size begin, Size end) {
    std::uint8_t any = 0;
    for (Size i = begin; i < end; ++i) any |= padded_at(text[i], text[i + 1], text[i + 2]);
    if (any) found = true;
  });
  return found;
}

// By open addressing.
std::vector<std::int64_t> encode_keys(View<std::uint64_t> keys, std::int32_t* codes) {
  std::vector<std::int64_t> first;
  std::vector<std::uint64_t> known;  // the distinct keys side by side, where they stay in the cache
  std::vector<std::int32_t> slots(1024, -1);
  const Size width = keys.cols;
  const auto find = [&](const std::uint64_t* key) RANKFILL_INLINE {
    std::uint64_t hash = 0;
    for (Size j = 0; j < width; ++j) {
      hash = (hash ^ key[j]) * 0x9e3779b97f4a7c15;
      hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
    }
    for (std::uint64_t at = hash >> 30;; ++at) {
      std::int32_t* slot = &slots[at & (slots.size() - 1)];
      if (*slot < 0) return slot;
      std::uint64_t differs = 0;
      for (Size j = 0; j < width; ++j) differs |= known[*slot * width + j] ^ key[j];
      if (!differs) return slot;
    }
  };
  for (Size i = 0; i < keys.rows; ++i) {
    if (i % (1 << 20) == 0) poll_if_due();
    std::int32_t* slot = find(keys.row(i));
    if ((codes[i] = *slot) >= 0) continue;
    if (first.size() == INT32_MAX) throw std::length_error("there are too many distinct labels");
    codes[i] = *slot = std::int32_t(first.size());
    first.push_back(i);
    known.insert(known.end(), keys.row(i), keys.row(i) + width);
    // A table this empty seldom has a collision, and each is a mispredicted branch.
    if (first.size() * (first.size() < (1 << 20) ? 8 : 2) <= slots.size()) continue;
    slots.assign(2 * slots.size(), -1);
    for (Size code = 0; code < Size(first.size()); ++code) {
      *find(known.data() + code * width) = std::int32_t(code);
    }
  }
  return first;
}

}  // namespace rankfill
