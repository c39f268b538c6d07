// `show` for a terminal.
#include <fmt/format.h>

#include <algorithm>

#include "features/common/short_names.hpp"
#include "features/show/profile_parts.hpp"
#include "features/show/show.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kMaxOthers = 5;
constexpr size_t kKindColumns = 9;
constexpr size_t kMemberColumns = 28;
constexpr uint64_t kBarColumns = 40;

std::string labelled_section(std::string_view title, const Labelled& labelled, size_t width) {
  constexpr size_t kIndent = 28;
  std::string out = labelled.empty() ? "" : fmt::format("\n{}\n", title);
  for (const auto& [label, text] : labelled) {
    std::string lines = wrap(text, std::max(width, 2 * kIndent) - kIndent);
    for (size_t at = lines.find('\n'); at + 1 < lines.size(); at = lines.find('\n', at + 1)) {
      lines.insert(at + 1, kIndent - 2, ' ');
    }
    out += fmt::format("  {:{}}{}", label, kIndent - 2, lines);
  }
  return out;
}

std::string times_section(const Profile& profile, size_t width) {
  if (!profile.spread || !profile.time) {
    return "";
  }
  const Spread& spread = *profile.spread;
  std::string out = "\nTimes\n  " + wrap(quantiles_text(spread, *profile.time), width);
  const uint64_t most = std::ranges::max(spread.bins, {}, &Spread::Bin::count).count;
  std::vector<int64_t> edges_ns;
  for (const Spread::Bin& bin : spread.bins) {
    edges_ns.push_back(bin.from_ns);
  }
  const std::vector<std::string> edges = distinct_durations(edges_ns);
  for (size_t index = 0; spread.bins.size() > 1 && index < spread.bins.size(); ++index) {
    const uint64_t count = spread.bins[index].count;
    const uint64_t room = std::min<uint64_t>(kBarColumns, width / 3);
    out += fmt::format("  from {:>7} {:>10}{}{}\n", edges[index], count_text(count),
                       count > 0 ? "  " : "", std::string(((count * room) + most - 1) / most, '#'));
  }
  return out;
}

std::string shapes_section(const Profile& profile, KernelNames& names, size_t width) {
  const std::string past_limit = past_limit_text(profile);
  return '\n' + setup_table(profile, width, names, kMemberColumns).text(width) +
         (past_limit.empty() ? "" : wrap(past_limit, width));
}

std::string roofline_section(const Profile& profile, size_t width) {
  return profile.roofline ? labelled_section("Roofline", roofline_lines(*profile.roofline), width)
                          : '\n' + wrap(kNoRoofline, width);
}

std::string others_section(const Profile& profile, KernelNames& names, size_t width) {
  const auto others =
      std::span(profile.other_matches).first(std::min(kMaxOthers, profile.other_matches.size()));
  std::string out = others.empty() ? "" : "\nThe name also matches:\n";
  for (const read::Kernel* other : others) {
    out += fmt::format("  {} {}\n",
                       other->kind == KERNTAP_KIND_WORK ? "work" : read::name_of(other->backend),
                       names.of(*other, std::max(width, 2 * kKindColumns) - kKindColumns));
  }
  if (const size_t more = profile.other_matches.size() - others.size(); more > 0) {
    out += fmt::format("  … and {} more\n", count_text(more));
  }
  return out;
}

}  // namespace

std::string profile_table(const Profile& profile, const read::Trace& trace, const Style& style) {
  KernelNames names(trace, style.names);
  return long_label(*profile.definition, style.names) + '\n' +
         wrap(profile_headline(profile), style.width) +
         labelled_section("Resources", resource_lines(profile), style.width) +
         times_section(profile, style.width) +
         (profile.setups.empty() ? "" : shapes_section(profile, names, style.width)) +
         roofline_section(profile, style.width) + others_section(profile, names, style.width);
}

}  // namespace kerntap::tool
