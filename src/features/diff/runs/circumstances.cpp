#include "features/diff/runs/circumstances.hpp"

#include <algorithm>

namespace kerntap::tool {

void Circumstances::add(const Setup& setup) {
  const auto add_text = [this](Aspect aspect, std::string_view text) {
    if (!text.empty()) {
      insert({aspect, text});
    }
  };
  const auto add_number = [this](Aspect aspect, std::optional<uint64_t> number) {
    if (number) {
      insert({aspect, *number});
    }
  };
  const read::Kernel& kernel = *setup.kernel;
  if (setup.device != nullptr) {
    insert({Aspect::kDevice, setup.device->name});
  }
  add_text(Aspect::kLibrary, setup.library);
  add_text(Aspect::kRoutine, (setup.work != nullptr ? *setup.work : kernel).name);
  add_text(Aspect::kTypes, setup.sizes.types);
  if (kernel.facts.find(KERNTAP_FACT_CODE)) {
    add_text(Aspect::kBuild, kernel.variant.empty() ? kernel.code : kernel.variant);
  }
  if (setup.work != nullptr) {
    add_text(Aspect::kKernel, kernel.name);
  }
  add_number(Aspect::kRegisters, setup.resources.registers);
  add_number(Aspect::kGroupMemory, setup.resources.shared_bytes);
  add_number(Aspect::kThreadMemory, setup.resources.private_bytes);
  if (!setup.geometry.grid.empty()) {
    insert({Aspect::kGeometry, setup.geometry});
  }
}

void Circumstances::add(std::span<const Item> items) {
  for (const Item& item : items) {
    insert(item);
  }
}

void Circumstances::insert(const Item& item) {
  constexpr size_t kMostItems = 1000;
  const auto place = std::lower_bound(items_.begin(), items_.end(), item);
  if (place == items_.end() || *place != item) {
    items_.insert(place, Item(item));
  }
  if (items_.size() > kMostItems) {
    items_.pop_back();
  }
}

std::span<const Circumstances::Item> Circumstances::of(Aspect aspect) const {
  const auto [first, last] = std::ranges::equal_range(items_, aspect, {}, &Item::aspect);
  return {first, last};
}

}  // namespace kerntap::tool
