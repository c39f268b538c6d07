// The things that a process records once and then refers to by id: devices, kernels, texts and so
// on.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "format/codec.hpp"
#include "format/records.hpp"

namespace kerntap::record {

/// Names a definition. Each kind of record has ids of its own.
struct Reference {
  format::RecordKind kind;
  uint64_t id;

  [[nodiscard]] bool is_transient() const { return (id & format::kTransientId) != 0; }
  [[nodiscard]] uint64_t key() const { return (id << 8) | static_cast<uint8_t>(kind); }
};

/// Numbers the distinct definitions by their contents. It remembers them all, because the taps of a
/// forked child go on using the ids in the child's new file, and transient ones are written again.
class Definitions {
 public:
  /// Takes a definition and its record's payload.
  using Visit = std::function<void(Reference, const std::string&)>;

  /// Sets the record's id. Returns whether the record is new.
  template <typename Record>
  bool assign_id(Record& record, bool is_transient) {
    record.id = 0;
    std::string contents = format::encode(record) + static_cast<char>(Record::kKind);
    const auto [entry, is_new] = ids_.try_emplace(std::move(contents));
    if (is_new) {
      entry->second = new_id(Record::kKind, is_transient);
    }
    record.id = entry->second;
    if (is_new) {
      keep({Record::kKind, record.id}, format::encode(record));
    }
    return is_new;
  }

  /// These are for a record whose id is needed before its contents are known.
  uint32_t new_id(format::RecordKind kind, bool is_transient) {
    return ++counts_.at(static_cast<size_t>(kind)) | (is_transient ? format::kTransientId : 0);
  }
  void keep(Reference reference, std::string payload);

  /// Visits those that belong in the catalog, each after those that it refers to.
  void for_each_lasting(const Visit& visit) const;

  /// Visits a transient definition, after the transient ones that it refers to. Those for which
  /// `is_wanted` returns false are passed over, with all that they refer to.
  void for_each_needed(Reference reference, const std::function<bool(Reference)>& is_wanted,
                       const Visit& visit) const;

  /// What the value of a fact refers to, if that is a definition.
  [[nodiscard]] std::optional<Reference> reference_in(format::FactItem fact) const;

 private:
  [[nodiscard]] std::vector<Reference> references_in(format::RecordKind kind,
                                                     std::string_view payload) const;

  std::unordered_map<std::string, uint32_t> ids_;  ///< By the contents and the kind.
  std::array<uint32_t, 16> counts_{};              ///< By kind.
  std::vector<bool> is_text_attribute_;            ///< By id.
  std::deque<std::pair<Reference, std::string>> lasting_;
  std::unordered_map<uint64_t, std::string> transient_;  ///< By Reference::key.
};

}  // namespace kerntap::record
