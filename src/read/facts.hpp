// A fact is the value of one attribute. format/vocabulary.h lists the keys.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/codec.hpp"
#include "format/records.hpp"
#include "format/vocabulary.h"

namespace kerntap::read {

/// A list of facts. Collectors ask for several of every launch, so those with the usual keys are
/// decoded once and then found in a few instructions.
class Facts {
 public:
  void assign(std::string_view list) {
    clear();
    if (!list.empty()) {
      list_.append(list);
      hash_ = std::hash<std::string_view>()(list);
      index();
    }
  }

  void clear() {
    list_.clear();
    values_.clear();
    keys_ = other_keys_ = hash_ = 0;
  }

  [[nodiscard]] bool empty() const { return list_.empty(); }

  /// Equal lists have equal hashes.
  [[nodiscard]] uint64_t hash() const { return hash_; }

  [[nodiscard]] std::optional<uint64_t> find(kerntap_fact_key key) const {
    // A clear bit proves that the key is missing, which saves a search for most other keys.
    if (((key < kIndexedKeys ? keys_ : other_keys_) >> (key % kIndexedKeys) & 1) == 0) {
      return std::nullopt;
    }
    return key < kIndexedKeys ? values_[rank_of(key)] : search(key);
  }

 private:
  static constexpr unsigned kIndexedKeys = 64;

  [[nodiscard]] size_t rank_of(uint64_t key) const {
    return static_cast<size_t>(std::popcount(keys_ & ((uint64_t{1} << key) - 1)));
  }

  void index() {
    format::for_each_item<format::FactItem>(list_, [this](const format::FactItem& fact) {
      (fact.key < kIndexedKeys ? keys_ : other_keys_) |= uint64_t{1} << (fact.key % kIndexedKeys);
    });
    values_.resize(static_cast<size_t>(std::popcount(keys_)));
    format::for_each_item<format::FactItem>(list_, [this](const format::FactItem& fact) {
      if (fact.key < kIndexedKeys) {
        values_[rank_of(fact.key)] = fact.value;
      }
    });
  }

  [[nodiscard, gnu::noinline]] std::optional<uint64_t> search(uint64_t key) const {
    std::optional<uint64_t> value;
    format::for_each_item<format::FactItem>(
        list_, [&](const format::FactItem& fact) { value = fact.key == key ? fact.value : value; });
    return value;
  }

  std::string list_;
  uint64_t hash_ = 0;
  uint64_t keys_ = 0;             ///< A bit for each indexed key that the list has.
  std::vector<uint64_t> values_;  ///< Their values, in the order of the keys.
  uint64_t other_keys_ = 0;       ///< A bit for each other key, modulo 64.
};

}  // namespace kerntap::read
