#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "query/tally.hpp"
#include "read/launch.hpp"

namespace kerntap::tool {

/// The work that a launch helps to compute, or else its own kernel.
inline const read::Kernel& definition_of(const read::Launch& launch) {
  return launch.is_member ? *launch.work->definition : launch.kernel();
}

/// True for one launch of each work, and for each launch outside one.
inline bool stands_for_call(const read::Launch& launch) {
  return !launch.is_member || launch.work->members().longest == launch.id;
}

/// What sets apart the launches of one kernel. A device's kernel of which no mark states sizes has
/// its geometry instead.
struct Shape {
  std::optional<uint64_t> m;
  std::optional<uint64_t> n;
  std::optional<uint64_t> k;
  std::optional<uint64_t> batch;
  std::optional<uint64_t> transposes;
  std::string_view types;
  std::vector<uint64_t> grid;
  std::vector<uint64_t> block;

  static Shape of(const read::Launch& launch);

  auto operator<=>(const Shape&) const = default;
};

/// One shape of a kernel or, for the members of a work, of that work.
struct ShapeSummary : CallSums {
  const read::Kernel* definition = nullptr;
  kerntap_backend backend{};
  Shape shape;
};

class ShapeTally {
 public:
  /// Takes the kernels' launches of one process.
  void add(const read::Launch& launch);

  void take_in(const ShapeTally& other);

  /// The most time first.
  std::vector<ShapeSummary> finish();

 private:
  struct Row {
    const read::Kernel* definition = nullptr;
    CallSums timed;
    Durations durations;
  };

  bool is_within_same_row(const Row& row, const read::Launch& launch);

  std::map<std::tuple<kerntap_backend, read::Kernel::Key, Shape>, Row> rows_;
  /// By row and thread, the end of the last CPU launch that had others inside it.
  std::map<std::pair<const Row*, uint64_t>, std::optional<int64_t>> timed_until_;
};

}  // namespace kerntap::tool
