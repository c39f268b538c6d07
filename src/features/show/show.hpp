// What limits one kernel: the collector of profiles, and what a terminal and the page say of them.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "features/common/kernel_names.hpp"
#include "features/show/profile.hpp"
#include "features/show/profiler.hpp"
#include "output/document.hpp"

namespace kerntap::tool {

/// All that `show` prints. Its main rows are the setups. The profile and `names` must outlive it.
Document profile_document(const Profile& profile, KernelNames& names, const Style& style);

// Its parts, which the page arranges in its own way. All their text is printable.

/// Pairs of a label and a text.
using LabelledLines = std::vector<std::pair<std::string, std::string>>;

inline constexpr std::string_view kNoRoofline =
    "No roofline: it needs the flops and bytes that a DeviceWork or CpuLaunch mark states.";

/// For example, "cuda kernel on NVIDIA H100: 12 calls, 3.10 ms".
std::string profile_headline(const Profile& profile);
LabelledLines resource_lines(const Profile& profile);
std::string quantiles_text(const Spread& spread, const DurationStats& time);
LabelledLines roofline_lines(const Roofline& line);

/// Says where a ceiling's figure comes from.
std::string source_text(const Ceiling& ceiling, bool is_memory);

/// The names of a work's kernels are shortened to `member_columns`. The profile and `names` must
/// outlive the table.
ResultTable setup_table(const Profile& profile, KernelNames& names, size_t member_columns);

/// The lines, the inner lines or the operators that it is launched from. People see the table only
/// if it says something.
ResultTable origin_table(const Profile& profile, Facet facet, const Style& style);

/// Empty if each launch is in some row of the table of setups.
std::string past_limit_text(const Profile& profile);

}  // namespace kerntap::tool
