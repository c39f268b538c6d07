// Builds the Job for one kernel from the lazy graph.
#pragma once

#include <span>
#include <vector>

#include "array/graph/walk.hpp"
#include "array/jobs/job.hpp"

namespace kerntap::fusion {

/// Turns the trees of one kernel's results into a job. Equal subtrees become one step, however they
/// were built.
class JobBuilder {
 public:
  explicit JobBuilder(Walk& walk) : walk_(walk) {}

  /// The job lasts until the next call. Afterwards the results count as inputs.
  Job& build(std::span<Node* const> results, bool will_run);

 private:
  /// What makes two nodes equal.
  struct Identity {
    std::array<uint64_t, 3> words;
    const Node* view = nullptr;  ///< Its shape and strides count too.
  };
  struct Slot {
    uint64_t round = 0;
    Identity identity{};
    uint32_t value = 0;
  };

  /// The value of an equal node, or else `fresh`, which is then this one's.
  uint32_t& intern(const Identity& identity, uint32_t fresh);
  Slot& slot_for(const Identity& identity);

  uint32_t value_of(Node& node) { return walk_.mark(node) ? add_input(node) : node.visit.value; }
  uint32_t add_input(Node& node);
  uint16_t step_of(Node& node);
  void add_operation(Node& node);
  uint16_t add_step(Step::Role role, const Node& node, size_t first_operand);

  Walk& walk_;
  Job job_;
  std::vector<Slot> table_ = std::vector<Slot>(64);
  uint64_t round_ = 0;  ///< A slot from another round counts as free.
  uint32_t used_ = 0;
};

}  // namespace kerntap::fusion
