// Finds what a trace refers to by id. Ids count up from 1, so most lie in a plain array.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

namespace kerntap::read {

/// `Value` is a pointer, or is as small. An id that was never set has the value `{}`.
template <typename Value>
class IdTable {
 public:
  [[nodiscard]] Value operator[](uint64_t id) const {
    if (id < dense_.size()) [[likely]] {
      return dense_[id];
    }
    const auto found = sparse_.find(id);
    return found != sparse_.end() ? found->second : Value{};
  }

  void set(uint64_t id, Value value) {
    // A transient or damaged id is far away, and must not make the array huge. Once there is one,
    // the array grows only by a step at a time, so that it never hides an id of the other table.
    const uint64_t slack = sparse_.empty() ? 64 : 0;
    if (id >= dense_.size() && id - dense_.size() <= slack) {
      dense_.resize(id + 1);
    }
    (id < dense_.size() ? dense_[id] : sparse_[id]) = value;
  }

 private:
  std::vector<Value> dense_;
  std::unordered_map<uint64_t, Value> sparse_;
};

}  // namespace kerntap::read
