// A fact is the value of one attribute. format/vocabulary.h lists the keys.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "format/codec.hpp"
#include "format/records.hpp"
#include "format/vocabulary.h"

namespace kerntap::read {

/// A list of facts, kept as it was stored.
class Facts {
 public:
  void assign(std::string_view list) {
    list_.clear();
    if (!list.empty()) {
      list_.append(list);
    }
  }
  void clear() { list_.clear(); }

  [[nodiscard]] bool empty() const { return list_.empty(); }
  [[nodiscard]] std::string_view bytes() const { return list_; }

  [[nodiscard]] std::optional<uint64_t> find(kerntap_fact_key key) const {
    std::optional<uint64_t> value;
    format::for_each_item<format::FactItem>(list_, [&](const format::FactItem& fact) {
      if (fact.key == key) {
        value = fact.value;
      }
    });
    return value;
  }

 private:
  std::string list_;
};

}  // namespace kerntap::read
