// Adds device time up by stack, operator and kernel. Folded stacks and the page's flame graph are
// both made from this.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "features/common/kernel_names.hpp"
#include "query/group_by.hpp"
#include "read/parts/part.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {

/// A path from the root leads through a stack's frames, outermost first, and then through the
/// operator and the inner operator to a kernel. Processes share their nodes.
struct CallTree {
  /// The first three are those of read::Owner.
  enum class Kind : uint8_t { kUser, kPackage, kFramework, kOperator, kKernel, kTransfer, kOther };

  struct Label {
    std::string text;  ///< It is printable.
    Kind kind;

    auto operator<=>(const Label&) const = default;
  };

  struct Node {
    uint32_t parent = 0;  ///< It comes before its children.
    uint32_t label = 0;
    int64_t own_ns = 0;  ///< Only a path's last node has time of its own.
    int64_t total_ns = 0;
    uint64_t launches = 0;
  };

  std::vector<Label> labels;
  std::vector<Node> nodes;  ///< The first is the root, which stands for all launches.
  uint64_t untimed_launches = 0;
  int64_t stackless_ns = 0;  ///< The time of the launches that have no stack.
  /// The time of the lightest paths, if there were too many. They share one node below the root.
  std::optional<int64_t> pooled_ns;
};

/// Says what the tree lacks, in sentences that have no capital and no full stop.
std::vector<std::string> call_tree_remarks(const CallTree& tree);

/// The sums for the launches of one path.
struct PathSums {
  int64_t self_ns = 0;
  uint64_t launches = 0;

  void add(const PathSums& other);
  [[nodiscard]] double weight() const { return static_cast<double>(self_ns); }
};

/// The collector. See query/scan.hpp.
class CallTreeCollector {
 public:
  /// With `most_paths` of 0 it collects nothing.
  explicit CallTreeCollector(size_t most_paths) : most_paths_(most_paths), paths_(most_paths) {}

  [[nodiscard]] CallTreeCollector fork(const read::Part& /*part*/) const {
    return CallTreeCollector(most_paths_);
  }
  void add(const read::Launch& launch);
  void merge(CallTreeCollector&& later);

  [[nodiscard]] CallTree finish(KernelNames& names) const;

 private:
  struct Path {
    const read::Process* process;
    const read::Stack* stack;
    const std::string* op;
    const std::string* inner_op;
    const read::Kernel* kernel;

    [[nodiscard]] size_t hash() const;
    bool operator==(const Path&) const = default;
  };

  size_t most_paths_;
  GroupBy<Path, PathSums> paths_;
  uint64_t untimed_launches_ = 0;
  PathSums stackless_;
};

}  // namespace kerntap::tool
