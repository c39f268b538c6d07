// How the parts of the page refer to a kernel.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "export/html/allowance.hpp"
#include "features/common/kernel_names.hpp"
#include "features/show/show.hpp"

namespace kerntap::tool::html {

/// All over the page, a kernel or work goes by the place of its profile, and by one short name.
class KernelIndex {
 public:
  KernelIndex(const std::vector<Profile>& profiles, KernelNames& names) {
    constexpr size_t kNameColumns = 72;
    for (const Profile& profile : profiles) {
      if (!profile.is_work()) {
        places_[{profile.backend, profile.definition->key()}] = names_.size();
      }
      by_name_.try_emplace(profile.definition->label(), names_.size());
      names_.push_back(names.of(*profile.definition, kNameColumns));
    }
  }

  /// Nothing for a transfer.
  [[nodiscard]] std::optional<size_t> place_of(const read::Kernel& kernel) const {
    const auto found = places_.find({kernel.backend, kernel.key()});
    return found != places_.end() && kernel.kind == KERNTAP_KIND_KERNEL
               ? std::optional(found->second)
               : std::nullopt;
  }

  [[nodiscard]] std::string name_at(size_t place) const { return bounded(names_[place]); }

  /// A name that is no kernel's or work's stays as it is.
  [[nodiscard]] std::string shortened(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? name_at(found->second) : name;
  }

 private:
  std::map<std::pair<kerntap_backend, read::Kernel::Key>, size_t> places_;
  std::map<std::string, size_t> by_name_;
  std::vector<std::string> names_;
};

/// Whether it is a work of one kernel with the same name, as a fused one is. It says nothing new.
inline bool is_own_work(const Profile& profile) {
  return profile.is_work() &&
         std::ranges::all_of(profile.setups, [&profile](const SetupProfile& row) {
           return row.setup.kernel->name == profile.definition->name;
         });
}

}  // namespace kerntap::tool::html
