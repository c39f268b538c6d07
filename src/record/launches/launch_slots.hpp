// Launches repeat, so a writer puts what they have in common into numbered slots, and then names
// only the slots. Descriptions and lists of arguments have slots of their own. All are emptied when
// a new run of chunks begins.
#pragma once

#include <memory>

#include "record/launches/description_slots.hpp"
#include "record/launches/latest_lists.hpp"
#include "record/launches/remembered_lists.hpp"

namespace kerntap::record {

class LaunchSlots {
 public:
  /// The pointers last until the next choice.
  struct Choice {
    uint32_t description;
    uint32_t arguments;
    LastUse* last_use;
    // The records that must be written first. Either may be null.
    const format::DescriptionRecord* new_description;
    const format::ArgumentsRecord* new_arguments;
  };

  explicit LaunchSlots(bool is_light)
      : latest_(is_light ? std::make_unique<LatestLists>() : nullptr) {}

  /// Starts to fetch what `choose` will need for a launch of that kernel.
  void expect(uint32_t kernel) const {
    if (latest_) {
      latest_->expect(kernel);
    }
  }

  /// Finds the launch's slots, or fills new ones.
  Choice choose(const kerntap_launch& launch) {
    const DescriptionSlots::Chosen description = descriptions_.choose(launch);
    const ChosenList list =
        latest_ ? latest_->choose(launch) : remembered_.choose(launch, description.slot);
    const format::ArgumentsRecord& fresh = latest_ ? latest_->fresh() : remembered_.fresh();
    return {.description = description.slot,
            .arguments = list.slot,
            .last_use = list.last_use,
            .new_description = description.is_new ? &descriptions_.fresh() : nullptr,
            .new_arguments = list.is_new ? &fresh : nullptr};
  }

  /// Estimates how many bytes of the file it would take to write all the slots again, as a new
  /// run of chunks must.
  [[nodiscard]] size_t bytes() const {
    return descriptions_.bytes() + (latest_ ? latest_->bytes() : remembered_.bytes());
  }

  void clear() {
    descriptions_.clear();
    remembered_.clear();
    if (latest_) {
      latest_->clear();
    }
  }

 private:
  std::unique_ptr<LatestLists> latest_;  ///< In light mode, it takes the place of `remembered_`.
  DescriptionSlots descriptions_;
  RememberedLists remembered_;
};

}  // namespace kerntap::record
