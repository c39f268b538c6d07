#include "features/log/stack_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "output/text.hpp"
#include "output/units.hpp"
#include "read/symbols/call_sites.hpp"
#include "read/symbols/source_text.hpp"

namespace kerntap::tool {
namespace {

/// The function is cut apart from the place, since a template's name can fill a screen.
std::string frame_text(const read::Site& site) {
  constexpr size_t kFunctionWidth = 100;
  if (site.function.empty() || site.place.empty()) {
    return printable(site.text());
  }
  return fmt::format("{} ({})", elide(printable(site.function), kFunctionWidth),
                     printable(site.place));
}

/// "4 frames in torch and python".
std::string hidden_frames_text(std::span<const read::Call> calls) {
  constexpr size_t kMostNames = 3;
  std::vector<std::string> names;
  for (const read::Call& call : calls) {
    const std::string& package = call.site->package;
    std::string name = package == read::Site::kGenerated ? "generated code" : printable(package);
    name = package.empty() ? "your code" : name;
    if (std::ranges::count(names, name) == 0) {
      names.push_back(std::move(name));
    }
  }
  if (names.size() > kMostNames) {
    names.resize(kMostNames - 1);
    names.emplace_back("others");
  }
  const std::string last = std::move(names.back());
  names.pop_back();
  return fmt::format("{} in {}{}{}", counted(calls.size(), "frame", "frames"),
                     fmt::join(names, ", "), names.empty() ? "" : " and ", last);
}

/// Chooses the frames to show: the two sites, then the user's other frames from the inside out, and
/// then those of packages. A framework's frames show only if the stack has no others.
std::vector<bool> frames_to_show(const std::vector<read::Call>& calls, read::LaunchSites sites) {
  constexpr size_t kMostFrames = 12;
  std::vector<bool> shown(calls.size());
  size_t count = 0;
  const auto show = [&](auto is_wanted, size_t most) {
    for (size_t index = 0; index < calls.size() && count < most; ++index) {
      if (!shown[index] && is_wanted(*calls[index].site)) {
        shown[index] = true;
        ++count;
      }
    }
  };
  show([&](const read::Site& site) { return &site == sites.site; }, 1);
  show([&](const read::Site& site) { return &site == sites.inner; }, 2);
  for (const read::Owner owner : {read::Owner::kUser, read::Owner::kPackage, sites.site->owner}) {
    show([owner](const read::Site& site) { return site.owner == owner; }, kMostFrames);
  }
  return shown;
}

}  // namespace

std::string operator_text(const read::Launch& launch) {
  const std::string* outer = launch.text(KERNTAP_FACT_OPERATOR);
  const std::string* inner = launch.text(KERNTAP_FACT_INNER_OPERATOR);
  if (outer == nullptr) {
    return inner != nullptr ? printable(*inner) : "";
  }
  return printable(inner != nullptr && *inner != *outer ? *outer + " (" + *inner + ')' : *outer);
}

std::string origin_text(const read::Launch& launch) {
  std::string text = operator_text(launch);
  if (!text.empty()) {
    text.insert(0, " by ");
  }
  const read::LaunchSites sites = read::sites_of(launch);
  if (sites.site != nullptr) {
    text += " at " + frame_text(*sites.site);
  }
  if (sites.inner != sites.site) {
    text += " via " + frame_text(*sites.inner);
  }
  return text;
}

std::vector<std::string> origin_lines(const read::Launch& launch, const read::Trace& trace) {
  constexpr size_t kSourceWidth = 100;
  std::vector<std::string> lines;
  if (const std::string op = operator_text(launch); !op.empty()) {
    lines.push_back("by   " + op);
  }
  const read::LaunchSites sites = read::sites_of(launch);
  if (sites.site == nullptr) {
    return lines;
  }
  const std::vector<read::Call> calls = read::calls_of(launch);
  const std::vector<bool> shown = frames_to_show(calls, sites);
  bool is_past_site = false;
  for (size_t index = 0; index < calls.size();) {
    const size_t begin = index;
    while (index < calls.size() && !shown[index]) {
      ++index;
    }
    if (index > begin) {
      lines.push_back("…    " + hidden_frames_text(std::span(calls).subspan(begin, index - begin)));
      continue;
    }
    const read::Site* site = calls[index++].site;
    const std::string_view before_site = site == sites.site ? "at" : "in";
    lines.push_back(fmt::format("{:5}{}", is_past_site ? "from" : before_site, frame_text(*site)));
    if (site == sites.site && !std::exchange(is_past_site, true)) {
      if (const std::string source = read::SourceText(trace).of(*site); !source.empty()) {
        lines.push_back("       " + elide_end(printable(source), kSourceWidth));
      }
    }
  }
  return lines;
}

}  // namespace kerntap::tool
