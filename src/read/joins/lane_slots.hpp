// The descriptions and the lists of arguments that the records of one issue lane refer to.
#pragma once

#include <cstdint>
#include <memory>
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

  /// Works out what the cursor's launch refers to. Call it once for each launch. It returns false
  /// if any of that was lost.
  bool resolve(IssueCursor& cursor);

  /// Sets the description, the arguments and the context of the launch that was last resolved.
  void describe(Launch& launch) const { describe(launch, last_); }

  /// The same for a span. What it lacks is empty.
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

  void describe(Launch& launch, const References& references) const;

  const Catalog& catalog_;
  std::vector<DescriptionSlot> descriptions_;
  std::vector<ArgumentsSlot> arguments_;
  size_t argument_bytes_ = 0;
  format::WordChanges changes_;
  References last_;
  DescriptionSlot empty_{std::make_shared<Description>()};
};

}  // namespace kerntap::read
