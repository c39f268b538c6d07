// What `show` prints.
#pragma once

#include <string>

#include "analysis/profile.hpp"
#include "render/style.hpp"

namespace kerntap::render {

std::string profile_table(const analysis::Profile& profile, const read::Trace& trace,
                          const Style& style);
std::string profile_json(const analysis::Profile& profile, Names names);
/// A row for each setup.
std::string profile_csv(const analysis::Profile& profile, Names names);

}  // namespace kerntap::render
