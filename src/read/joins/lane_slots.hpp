// The descriptions, the lists of arguments and the graphs that the records of one issue lane refer
// to.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/argument_words.hpp"
#include "read/joins/issue_cursor.hpp"
#include "read/launch.hpp"

namespace kerntap::read {

class LaneSlots {
 public:
  explicit LaneSlots(const Catalog& catalog) : catalog_(catalog) {}

  /// These fill a slot from the cursor's record.
  void take_description(LaneCursor& cursor);
  void take_arguments(LaneCursor& cursor);
  void take_graph_node(LaneCursor& cursor);

  /// Works out what the cursor's launch refers to. Call it once for each launch. It returns false
  /// if any of that was lost.
  bool resolve(IssueCursor& cursor);

  /// Sets the description, the arguments, the context and the dependencies of the launch that was
  /// last resolved, which is the cursor's.
  void describe(Launch& launch, const IssueCursor& cursor) const;

  /// The same for a span, which has no dependencies. What it lacks is empty.
  void describe(Launch& launch, const format::SpanBeginRecord& span) const {
    describe(launch, References{span.description - 1, span.arguments - 1, span.context});
  }

  /// Call it after records were lost, since those may have refilled any slot.
  void clear();

 private:
  struct References {
    uint64_t description = UINT64_MAX;
    uint64_t arguments = UINT64_MAX;
    uint64_t context = 0;
  };
  struct DescriptionSlot {
    std::shared_ptr<Description> description;
    std::shared_ptr<const StoredArguments> arguments;  ///< Only in format 1.
  };
  struct ArgumentsSlot {
    std::shared_ptr<const StoredArguments> arguments;
    References last_use;
  };

  /// It keeps what its slots held when it was written, since they may be filled again.
  struct GraphNode {
    std::shared_ptr<const Description> description;  ///< Null if anything of it was lost.
    std::shared_ptr<const StoredArguments> arguments;
    uint64_t context = 0;
    std::string dependencies;
  };

  /// Sets `last_` from the fields that a launch and a graph's node share.
  bool resolve_slots(LaneCursor& cursor, const auto& record);
  [[nodiscard]] bool last_is_described() const;
  void describe(Launch& launch, const References& references) const;

  const Catalog& catalog_;
  std::vector<DescriptionSlot> descriptions_;
  std::vector<ArgumentsSlot> arguments_;
  size_t argument_bytes_ = 0;
  format::WordChanges changes_;
  std::vector<std::vector<GraphNode>> graphs_;
  References last_;
  const GraphNode* last_node_ = nullptr;  ///< It is set instead if the launch is part of a replay.
  DescriptionSlot empty_{std::make_shared<Description>()};
};

}  // namespace kerntap::read
