// Hashes that are good enough to stand for what they were made from, and cheap enough to take of
// every launch.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace kerntap::read {

/// Mixes a word into a hash as wyhash does, by folding their product. The constants keep a zero in
/// one from wiping out the other.
inline uint64_t mix(uint64_t hash, uint64_t word) {
  const auto product =
      static_cast<__uint128_t>(hash ^ 0xa0761d6478bd642f) * (word ^ 0xe7037ed1a0b428db);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline uint64_t mix(uint64_t hash, const void* address) {
  return mix(hash, reinterpret_cast<uint64_t>(address));
}

inline uint64_t mix(uint64_t hash, std::string_view text) {
  return mix(hash, text.empty() ? 0 : std::hash<std::string_view>()(text));
}

inline uint64_t mix(uint64_t hash, const std::optional<uint64_t>& number) {
  return mix(hash, number.value_or(UINT64_MAX));
}

inline uint64_t mix(uint64_t hash, const std::vector<uint64_t>& extents) {
  for (const uint64_t extent : extents) {
    hash = mix(hash, extent);
  }
  return mix(hash, extents.size());
}

template <typename... Values>
uint64_t mix_all(uint64_t hash, const Values&... values) {
  ((hash = mix(hash, values)), ...);
  return hash;
}

/// A key for a group-by that is only such a hash. With 64 bits, the chance that any two of a
/// million keys collide is less than one in ten million.
struct ByHash {
  uint64_t value = 0;

  [[nodiscard]] size_t hash() const { return value; }
  bool operator==(const ByHash&) const = default;
};

}  // namespace kerntap::read
