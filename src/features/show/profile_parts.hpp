// What `show` says, for a terminal and a page alike.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "features/common/kernel_names.hpp"
#include "features/show/profile.hpp"
#include "output/layout.hpp"

namespace kerntap::tool {

/// Lines, each a label and its printable text.
using Labelled = std::vector<std::pair<std::string_view, std::string>>;

inline constexpr std::string_view kNoRoofline =
    "No roofline: it needs the flops and bytes that a DeviceWork or CpuLaunch mark states.";

/// "cuda kernel on NVIDIA H100: 12 calls, 3.10 ms".
std::string profile_headline(const Profile& profile);
Labelled resource_lines(const Profile& profile);
std::string quantiles_text(const Spread& spread, const DurationStats& time);
Labelled roofline_lines(const Roofline& line);

/// It needs a setup. The names of a work's kernels get `member_columns`.
Listing setup_table(const Profile& profile, size_t width, KernelNames& names,
                    size_t member_columns);

/// Empty if each launch is in some setup.
std::string past_limit_text(const Profile& profile);

/// Where a ceiling's figure comes from.
std::string source_text(const Ceiling& ceiling, bool is_memory);

/// "registers, shared memory".
std::string limits_text(const Occupancy& occupancy);

}  // namespace kerntap::tool
