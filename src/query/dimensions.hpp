// The dimensions by which launches are grouped. Each is a key for query/group_by.hpp, and a new
// dimension is one more such type. Equal keys mean the same thing in every process and every trace.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "read/launch.hpp"
#include "read/shape.hpp"

namespace kerntap::tool {

using read::Shape;

/// One hash of several values.
template <typename... Values>
size_t hash_of(const Values&... values) {
  return read::mix_all(0, values...);
}

/// The work that a launch helps to compute, or else its own kernel.
inline const read::Kernel& definition_of(const read::Launch& launch) {
  return launch.is_member ? *launch.work->definition : launch.kernel();
}

/// True for one launch of each work, and for each launch outside one.
inline bool stands_for_call(const read::Launch& launch) {
  return !launch.is_member || launch.work->members().longest == launch.id;
}

/// A kernel on a back end. `kernel` is any one of the catalog entries that stand for it.
struct ByKernel {
  const read::Kernel* kernel = nullptr;
  kerntap_backend backend{};

  static ByKernel of(const read::Kernel& kernel) { return {&kernel, kernel.backend}; }
  static ByKernel of(const read::Launch& launch) { return of(launch.kernel()); }
  static const void* token(const read::Launch& launch) { return launch.definition; }

  /// The launch's work, if it is a member of one, on the launch's own back end.
  static ByKernel of_call(const read::Launch& launch) {
    return {&definition_of(launch), launch.kernel().backend};
  }

  [[nodiscard]] size_t hash() const { return hash_of(kernel->key().first, kernel->key().second); }
  bool operator==(const ByKernel& other) const {
    return backend == other.backend &&
           (kernel == other.kernel || kernel->key() == other.kernel->key());
  }
  std::strong_ordering operator<=>(const ByKernel& other) const {
    return std::pair(backend, kernel->key()) <=> std::pair(other.backend, other.kernel->key());
  }
};

/// One shape of a kernel or, for the members of a work, of that work.
struct ByShape {
  ByKernel call;
  Shape shape;

  static ByShape of(const read::Launch& launch) {
    return {ByKernel::of_call(launch), Shape::of(launch)};
  }

  [[nodiscard]] size_t hash() const { return hash_of(call.hash(), shape.hash()); }
  auto operator<=>(const ByShape&) const = default;
};

/// The group that a mark states.
struct ByGroup {
  std::optional<std::string_view> name;  ///< Nothing for what is in no group.

  static ByGroup of(const std::string* name) {
    return name != nullptr ? ByGroup{*name} : ByGroup{};
  }
  static ByGroup of(const read::Launch& launch) { return of(launch.group); }
  static const void* token(const read::Launch& launch) { return launch.group; }

  [[nodiscard]] size_t hash() const { return hash_of(name.value_or("")); }
  auto operator<=>(const ByGroup&) const = default;
};

struct ByProcess {
  const read::Process* process = nullptr;

  static ByProcess of(const read::Launch& launch) { return {launch.process}; }

  [[nodiscard]] size_t hash() const { return hash_of(process); }
  bool operator==(const ByProcess&) const = default;
};

/// A range, by the names on its path. Ranges nest, so query/sums/ranges.hpp does the adding up.
struct ByRange {
  std::shared_ptr<const read::RangePath> path;
  size_t outer_hash = 0;  ///< The hash of the range around it, or 0. It stands for those names.

  [[nodiscard]] bool is_nested() const { return path->outer != nullptr; }
  [[nodiscard]] size_t hash() const { return hash_of(path->name, outer_hash); }
  bool operator==(const ByRange& other) const {
    return outer_hash == other.outer_hash && path->name == other.path->name;
  }
};

/// Two dimensions at once.
template <typename First, typename Second>
struct ByBoth {
  First first;
  Second second;

  static ByBoth of(const read::Launch& launch) { return {First::of(launch), Second::of(launch)}; }

  [[nodiscard]] size_t hash() const { return hash_of(first.hash(), second.hash()); }
  bool operator==(const ByBoth&) const = default;
};

}  // namespace kerntap::tool
