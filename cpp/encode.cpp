// Numbering the distinct keys of a long list, by open addressing.
#include <stdexcept>

#include "kernels.hpp"

namespace rankfill {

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
