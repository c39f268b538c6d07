// What `show` prints.
#pragma once

#include <string>

#include "features/show/profile.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

std::string profile_table(const Profile& profile, const read::Trace& trace, const Style& style);
std::string profile_json(const Profile& profile, Names names);
/// A row for each setup.
std::string profile_csv(const Profile& profile, Names names);

}  // namespace kerntap::tool
