// Once the catalog is full, new definitions are transient: each writer states those that it uses in
// its own issue lane, once in every run of chunks. They are then written over with the launches
// that need them, and so names and groups cannot make the file outgrow its limit.
#pragma once

#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "record/catalog/definitions.hpp"
#include "record/file/lane.hpp"

namespace kerntap::record {

/// The transient definitions that one writer has stated in its current run, or is about to.
class StatedEntries {
 public:
  /// `mutex` guards `definitions`.
  StatedEntries(const Definitions& definitions, std::mutex& mutex)
      : definitions_(definitions), mutex_(mutex) {}

  /// Another one, in which nothing has been stated.
  [[nodiscard]] StatedEntries for_new_run() const { return {definitions_, mutex_}; }

  /// These note that the next record refers to a definition, or has facts that may.
  void need(format::RecordKind kind, uint64_t id) {
    if (const Reference reference{kind, id}; reference.is_transient()) [[unlikely]] {
      add(reference);
    }
  }
  void need_for(std::string_view facts) {
    format::for_each_item<format::FactItem>(facts, [this](format::FactItem fact) {
      if (fact.value >> 30 == format::kTransientId >> 30) [[unlikely]] {
        add(fact);
      }
    });
  }

  /// The room that `write` needs.
  [[nodiscard]] size_t bytes() const { return bytes_; }

  void write(Lane& lane) {
    for (const auto& [kind, payload] : unwritten_) {
      lane.append(format::CatalogEntryRecord{static_cast<uint64_t>(kind), payload});
    }
    unwritten_.clear();
    bytes_ = 0;
  }

  /// Call it when a new run begins.
  void clear() {
    stated_.clear();
    unwritten_.clear();
    bytes_ = 0;
  }

 private:
  [[gnu::cold, gnu::noinline]] void add(format::FactItem fact) {
    std::unique_lock lock(mutex_);
    const std::optional<Reference> reference = definitions_.reference_in(fact);
    lock.unlock();
    if (reference) {
      add(*reference);
    }
  }

  [[gnu::cold, gnu::noinline]] void add(Reference reference) {
    if (stated_.contains(reference.key())) {
      return;
    }
    const std::scoped_lock lock(mutex_);
    definitions_.for_each_needed(
        reference, [this](Reference one) { return !stated_.contains(one.key()); },
        [this](Reference one, const std::string& payload) {
          unwritten_.emplace_back(one.kind, payload);
          bytes_ += Lane::room_for(format::CatalogEntryRecord{.payload = payload});
          stated_.insert(one.key());
        });
  }

  const Definitions& definitions_;
  std::mutex& mutex_;
  std::unordered_set<uint64_t> stated_;  ///< By Reference::key.
  std::vector<std::pair<format::RecordKind, std::string>> unwritten_;
  size_t bytes_ = 0;
};

}  // namespace kerntap::record
