#include "record/launches/description_slots.hpp"

#include "format/layout.hpp"
#include "record/fields.hpp"
#include "record/launches/chosen_list.hpp"

namespace kerntap::record {

DescriptionSlots::Chosen DescriptionSlots::add(const kerntap_launch& launch, uint64_t hash) {
  if (count_ == format::kDescriptionSlots) {
    clear();
  }
  facts_.clear();
  add_facts(facts_, launch.facts, launch.fact_count);
  by_hash_.insert(hash, count_ + 1);
  fresh_ = {.slot = count_, .kernel = launch.kernel, .facts = facts_.bytes()};
  bytes_ += kSlotRecordBytes + fresh_.facts.size();
  return {count_++, true};
}

void DescriptionSlots::clear() {
  by_hash_.clear();
  count_ = 0;
  bytes_ = 0;
}

}  // namespace kerntap::record
