// The table of a trace's captures.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "features/common/origin_columns.hpp"
#include "features/log/log.hpp"
#include "features/replay/replay.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

struct VerdictWords {
  std::string_view key;    ///< For programs.
  std::string_view shown;  ///< For a table, and after a count of one.
  std::string_view of_many;
};

/// In the order of ReplayVerdict.
constexpr auto kVerdictWords = std::to_array<VerdictWords>({
    {"matches", "matches", "match"},
    {"varies", "varies by itself", "vary by themselves"},
    {"differs", "differs", "differ"},
    {"fails_again", "fails again", "fail again"},
    {"fails", "fails", "fail"},
    {"no_longer_fails", "no longer fails", "no longer fail"},
    {"does_not_fail", "does not fail again", "do not fail again"},
    {"no_reference", "has no reference", "have no reference"},
    {"cannot_run", "cannot run", "cannot run"},
    {"damaged", "is damaged", "are damaged"},
    {"refused", "was refused", "were refused"},
    {"captured", "is captured", "are captured"},
});

const VerdictWords& words_for(ReplayVerdict verdict) {
  return kVerdictWords.at(static_cast<size_t>(verdict));
}

std::optional<uint64_t> memory_bytes(const CapturedLaunch& row) {
  uint64_t bytes = 0;
  for (const capture::Region& region : row.capture->start.regions) {
    bytes += region.bytes();
  }
  return row.can_run() ? std::optional(bytes) : std::nullopt;
}

/// Gives a value of the row's runs, or null if it has none.
template <typename Get>
auto of_runs(Get get) {
  return [get](const CapturedLaunch& row) {
    return row.outcome && !row.outcome->runs.times_ns.empty() ? Value(get(row.outcome->runs))
                                                              : Value();
  };
}

std::string summary_of(std::span<const CapturedLaunch> launches) {
  std::map<ReplayVerdict, uint64_t> counts;
  for (const CapturedLaunch& launch : launches) {
    ++counts[launch.verdict()];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [verdict, count] : counts) {
    parts.push_back(counted(count, words_for(verdict).shown, words_for(verdict).of_many));
  }
  return fmt::format("Of {}, {}.", counted(launches.size(), "launch", "launches"),
                     fmt::join(parts, ", "));
}

/// Says why launches were refused or could not run. Those with the same reason share a sentence.
void add_reasons(Document& document, std::span<const CapturedLaunch> launches) {
  constexpr size_t kMostIds = 8;
  std::map<std::pair<ReplayVerdict, std::string>, std::vector<std::string>> ids_by_reason;
  for (const CapturedLaunch& launch : launches) {
    if (const std::string error = launch.error(); !error.empty()) {
      ids_by_reason[{launch.verdict(), error}].push_back(id_text(launch.capture->id));
    }
  }
  for (auto& [reason, ids] : ids_by_reason) {
    const VerdictWords& words = words_for(reason.first);
    const bool is_one = ids.size() == 1;
    if (ids.size() > kMostIds) {
      ids[kMostIds - 1] = fmt::format("and {} more", ids.size() - kMostIds + 1);
      ids.resize(kMostIds);
    }
    document.sentence(fmt::format("{} {} {}: {}.", is_one ? "Launch" : "Launches",
                                  fmt::join(ids, ", "), is_one ? words.shown : words.of_many,
                                  printable(reason.second)));
  }
}

}  // namespace

ColumnList<CapturedLaunch> captured_keys(KernelNames& names) {
  const auto name = [&names](const CapturedLaunch& row) {
    const read::Kernel* kernel = row.capture->kernel();
    return text_or_null(kernel != nullptr ? long_name(*kernel, names.style())
                                          : row.capture->start.symbol);
  };
  const auto site = [](const CapturedLaunch& row) { return site_value(row.site); };
  const auto median = [](const replay::Runs& runs) { return median_ns(runs); };
  const TableHints optional{.drop_rank = 1, .hide = Hide::kIfAllUnknown};
  return {
      Column<CapturedLaunch>("id", "ID", Unit::kInteger,
                             [](const CapturedLaunch& row) { return row.capture->id; })
          .shown_as([](const CapturedLaunch& row) { return id_text(row.capture->id); }),
      Column<CapturedLaunch>("verdict", "VERDICT", Unit::kText,
                             [](const CapturedLaunch& row) { return words_for(row.verdict()).key; })
          .shown_as([](const CapturedLaunch& row) {
            const std::string_view shown = words_for(row.verdict()).shown;
            return std::string(shown.starts_with("is ") || shown.starts_with("was ")
                                   ? shown.substr(shown.find(' ') + 1)
                                   : shown);
          }),
      {"matches", Unit::kTruth, &CapturedLaunch::matches},
      {"error", Unit::kText, [](const CapturedLaunch& row) { return text_or_null(row.error()); }},
      {"runs", Unit::kCount,
       of_runs([](const replay::Runs& runs) { return runs.times_ns.size(); })},
      {"varies", Unit::kTruth, of_runs([](const replay::Runs& runs) {
         return runs.times_ns.size() > 1 ? std::optional(runs.varies) : std::nullopt;
       })},
      {"median_ns", "TIME", Unit::kNanoseconds, of_runs(median), {.hide = Hide::kIfAllUnknown}},
      {"min_ns", Unit::kNanoseconds,
       of_runs([](const replay::Runs& runs) { return std::ranges::min(runs.times_ns); })},
      {"max_ns", Unit::kNanoseconds,
       of_runs([](const replay::Runs& runs) { return std::ranges::max(runs.times_ns); })},
      {"program_ns", "IN PROGRAM", Unit::kNanoseconds, &CapturedLaunch::program_ns, optional},
      {"memory_bytes", "MEMORY", Unit::kBytes, memory_bytes, optional},
      Column<CapturedLaunch>("site", "LINE", Unit::kText, site, optional)
          .shown_as([](const CapturedLaunch& row) {
            return row.site != nullptr ? literal(place_text(*row.site, 28)) : kUnknownText;
          }),
      {"op", Unit::kText, [](const CapturedLaunch& row) { return text_or_null(row.op); }},
      Column<CapturedLaunch>("name", "KERNEL", Unit::kText, name, {.is_label = true})
          .fitted_by([&names](const CapturedLaunch& row, size_t room) {
            return literal(captured_name(row, names, room));
          })};
}

Document captures_document(std::span<const CapturedLaunch> launches, KernelNames& names) {
  // The whole matches only if each launch does that could have been replayed.
  std::optional<bool> matches;
  bool is_complete = true;
  std::string error;
  for (const CapturedLaunch& launch : launches) {
    if (launch.verdict() != ReplayVerdict::kRefused) {
      is_complete = is_complete && launch.matches();
      matches = launch.matches() ? matches.value_or(true) && launch.matches() == true : matches;
      error = error.empty() ? launch.error() : error;
    }
  }
  Document document;
  document.fields({{"matches", is_complete || matches == false ? matches : std::nullopt},
                   {"median_ns", Value()},
                   {"error", text_or_null(error)}});
  document.table(captured_keys(names), std::span(launches), {.key = "launches", .is_main = true});
  document.paragraph(launches.size() > 1 ? summary_of(launches) : "");
  add_reasons(document, launches);
  return document;
}

}  // namespace kerntap::tool
