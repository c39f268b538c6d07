// Tells how the replay of one launch went: its verdict, its time, and which buffers differ where.
#include <fmt/core.h>

#include <algorithm>

#include "features/common/argument_value.hpp"
#include "features/dumps/dumps.hpp"
#include "features/replay/replay.hpp"
#include "output/text.hpp"
#include "query/sums/quantile.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kMostShownBuffers = 20;

struct BufferRow {
  replay::Buffer buffer;
  replay::BufferResult result;

  [[nodiscard]] bool differs() const { return result.different > 0; }

  /// Whether its errors are small enough to come from rounding. Where sums cancel, only the
  /// absolute error is small.
  [[nodiscard]] bool may_be_rounded() const {
    return buffer.type && !KERNTAP_TYPE_IS_INTEGER(*buffer.type) && result.worst_absolute > 0 &&
           (result.worst_relative < 0.02 || result.worst_absolute < 1e-3);
  }

  /// An element's bytes as a value, or nothing if the buffer's type does not say how to read them.
  [[nodiscard]] std::optional<read::DumpValue> decoded(const std::string& bytes) const {
    return buffer.type && bytes.size() == buffer.element_bytes()
               ? std::optional(read::DumpValue::at(*buffer.type, bytes, 0))
               : std::nullopt;
  }
};

/// Those that differ come first, and then those that the launch changes. Libraries' modules have
/// many variables, so a variable is left out unless it is one of those two.
std::vector<BufferRow> buffer_rows(const CapturedLaunch& launch, const replay::Outcome& outcome,
                                   const replay::Request& request) {
  const std::vector<replay::Buffer> buffers = replay::buffers_of(*launch.capture, request.types);
  std::vector<BufferRow> rows;
  for (size_t index = 0; index < buffers.size(); ++index) {
    const BufferRow row{buffers[index], index < outcome.buffers.size() ? outcome.buffers[index]
                                                                       : replay::BufferResult()};
    if (launch.capture->start.regions[row.buffer.region].name.empty() || row.differs() ||
        row.result.is_changed) {
      rows.push_back(row);
    }
  }
  std::ranges::stable_sort(rows, std::greater(), [](const BufferRow& row) {
    return std::tuple(row.result.mismatches > 0, row.differs(), row.result.is_changed);
  });
  return rows;
}

Column<BufferRow> element_column(std::string_view key, const char* title,
                                 std::string replay::BufferResult::* bytes) {
  const auto value = [bytes](const BufferRow& row) {
    const std::optional<read::DumpValue> decoded = row.decoded(row.result.*bytes);
    if (!row.differs()) {
      return Value();
    }
    return decoded ? value_of(*decoded, false) : Value("0x" + hexadecimal(row.result.*bytes));
  };
  return Column<BufferRow>(key, title, Unit::kNone, value, {.hide = Hide::kIfAllUnknown})
      .shown_as([bytes](const BufferRow& row) -> std::string {
        const std::optional<read::DumpValue> decoded = row.decoded(row.result.*bytes);
        if (!row.differs()) {
          return kUnknownText;
        }
        return decoded ? value_text(*decoded, false) : "0x" + hexadecimal(row.result.*bytes);
      });
}

Column<BufferRow> error_column(std::string_view key, const char* title,
                               double replay::BufferResult::* error) {
  const auto known = [error](const BufferRow& row) {
    return row.differs() && row.buffer.type ? std::optional(row.result.*error) : std::nullopt;
  };
  return Column<BufferRow>(key, title, Unit::kNone, known,
                           {.drop_rank = 1, .hide = Hide::kIfAllUnknown})
      .shown_as([known](const BufferRow& row) {
        const std::optional<double> value = known(row);
        return value ? fmt::format("{:.3g}", *value) : kUnknownText;
      });
}

ColumnList<BufferRow> buffer_columns(const read::Capture& capture, bool is_compared) {
  using Row = BufferRow;
  using Result = replay::BufferResult;
  const auto if_compared = [is_compared](uint64_t Result::* count) {
    return [=](const Row& row) { return is_compared ? Value(row.result.*count) : Value(); };
  };
  const auto is_changed = [&capture](const Row& row) {
    return capture.has_reference() ? Value(row.result.is_changed) : Value();
  };
  return {
      Column<Row>("name", "BUFFER", Unit::kText, [](const Row& row) { return row.buffer.name; })
          .shown_as([](const Row& row) { return literal(elide(printable(row.buffer.name), 32)); }),
      {"type", "TYPE", Unit::kText,
       [](const Row& row) {
         return row.buffer.type ? Value(format::dump_type_name(*row.buffer.type)) : Value();
       }},
      {"bytes",
       "SIZE",
       Unit::kBytes,
       [](const Row& row) { return row.buffer.bytes; },
       {.drop_rank = 2}},
      Column<Row>("changed", "CHANGED", Unit::kTruth, is_changed,
                  {.drop_rank = 2, .hide = Hide::kIfAllUnknown})
          .shown_as([&capture](const Row& row) -> std::string {
            if (!capture.has_reference()) {
              return kUnknownText;
            }
            return row.result.is_changed ? "yes" : "no";
          }),
      Column<Row>("different", "DIFFERENT", Unit::kCount, if_compared(&Result::different))
          .shown_if_any(&Row::differs),
      Column<Row>("mismatches", "TOO FAR", Unit::kCount, if_compared(&Result::mismatches))
          .shown_if_any(
              [](const Row& row) { return row.result.mismatches != row.result.different; }),
      {"first_index",
       "FIRST AT",
       Unit::kCount,
       [](const Row& row) { return row.differs() ? Value(row.result.first_element) : Value(); },
       {.hide = Hide::kIfAllUnknown}},
      element_column("first_value", "VALUE", &Result::first_value),
      element_column("first_expected", "EXPECTED", &Result::first_expected),
      error_column("max_abs_error", "MAX ERROR", &Result::worst_absolute),
      error_column("max_rel_error", "RELATIVE", &Result::worst_relative),
      {"origin",
       "FROM",
       Unit::kText,
       [](const Row& row) { return row.buffer.origin; },
       {.is_label = true}}};
}

std::string failure_text(const CapturedLaunch& launch, const replay::Outcome& outcome) {
  const bool is_of_baseline = outcome.runs.error.empty();
  const replay::Runs& runs = is_of_baseline ? outcome.baseline : outcome.runs;
  const char* subject = "The kernel";
  if (launch.is_edited) {
    subject = is_of_baseline ? "The captured kernel, not the edited one," : "The edited kernel";
  }
  return fmt::format(
      "{} {}{}: {}{}. {}", subject, runs.has_timed_out ? "hangs" : "fails",
      launch.verdict() == ReplayVerdict::kFailsAgain ? " again" : "", printable(runs.error),
      runs.times_ns.empty() ? "" : fmt::format(", in run {}", runs.times_ns.size() + 1),
      program_ending_text(launch.capture->end));
}

std::string verdict_text(const CapturedLaunch& launch, const replay::Outcome& outcome,
                         std::span<const BufferRow> rows) {
  const replay::Runs& runs = outcome.runs;
  const auto differing =
      std::ranges::count_if(rows, [](const BufferRow& row) { return row.result.mismatches > 0; });
  const std::string where = counted(static_cast<uint64_t>(differing), "buffer", "buffers");
  switch (launch.verdict()) {
    case ReplayVerdict::kMatches:
      return runs.varies || std::ranges::any_of(rows, &BufferRow::differs)
                 ? "The results match the program's within the tolerance."
                 : "The results match the program's, bit for bit.";
    case ReplayVerdict::kVaries:
      return fmt::format(
          "The results vary from run to run with the same inputs, as they do with atomics or a "
          "race. {} of {} runs matched the program's.",
          count_text(runs.matching), count_text(runs.times_ns.size()));
    case ReplayVerdict::kDiffers:
      return differing > 0 ? fmt::format("The results differ from the program's in {}.", where)
                           : "The kernel writes out of bounds.";
    case ReplayVerdict::kNoLongerFails:
      return fmt::format(
          "The edited kernel runs to its end. {} So there are no results to compare with.",
          program_ending_text(launch.capture->end));
    case ReplayVerdict::kDoesNotFail:
      return fmt::format("The kernel runs to its end. {} Something else may have caused that.",
                         program_ending_text(launch.capture->end));
    case ReplayVerdict::kNoReference:
      if (launch.capture->has_reference()) {
        return "This launch cannot show whether the edit is right. It changed no memory in the "
               "program, perhaps because an earlier launch had left the same results there. "
               "Capture the kernel's first launch, or one with new inputs.";
      }
      return fmt::format(
          "The kernel runs to its end. The program's results were not saved, because {}.",
          printable(launch.capture->end.detail));
    default:
      return failure_text(launch, outcome);
  }
}

/// Where a kernel wrote outside its buffers, as an offset from the start of the nearest one.
struct StrayWrite {
  replay::Buffer buffer;
  int64_t offset;

  [[nodiscard]] uint64_t distance() const {
    return offset < 0 ? static_cast<uint64_t>(-offset)
                      : static_cast<uint64_t>(offset) - buffer.bytes;
  }

  [[nodiscard]] std::string text() const {
    return fmt::format("It writes outside all of its buffers, first {} {} {}.",
                       distance() > 0 ? counted(distance(), "byte", "bytes") : "just",
                       offset < 0 ? "before" : "past the end of", literal(buffer.name));
  }
};

std::optional<StrayWrite> stray_write_at(uint64_t address, const read::Capture& capture,
                                         std::span<const BufferRow> rows) {
  std::optional<StrayWrite> nearest;
  for (const auto& [buffer, result] : rows) {
    const uint64_t begin = capture.address_of(buffer.region) + buffer.offset;
    const StrayWrite stray{buffer, static_cast<int64_t>(address - begin)};
    if (address != 0 && (!nearest || stray.distance() < nearest->distance())) {
      nearest = stray;
    }
  }
  return nearest;
}

std::string spread_text(const replay::Runs& runs) {
  const auto [least, most] = std::ranges::minmax(runs.times_ns);
  return fmt::format("{} (from {} to {})", duration_text(median_ns(runs)), duration_text(least),
                     duration_text(most));
}

/// The edited kernel's time over the captured one's.
std::optional<double> time_ratio(const replay::Outcome& outcome) {
  const int64_t edited_ns = median_ns(outcome.runs).value_or(0);
  const int64_t captured_ns = median_ns(outcome.baseline).value_or(0);
  if (edited_ns <= 0 || captured_ns <= 0) {
    return std::nullopt;
  }
  return static_cast<double>(edited_ns) / static_cast<double>(captured_ns);
}

/// A change counts if the middle halves of the two kernels' times do not overlap.
std::string change_text(const replay::Outcome& outcome) {
  const auto quartile = [](const replay::Runs& runs, double share) {
    return quantile({runs.times_ns.begin(), runs.times_ns.end()}, share);
  };
  const double ratio = time_ratio(outcome).value_or(1);
  const bool is_clear = std::abs(ratio - 1) >= 0.01 &&
                        (quartile(outcome.runs, 0.25) > quartile(outcome.baseline, 0.75) ||
                         quartile(outcome.runs, 0.75) < quartile(outcome.baseline, 0.25));
  return fmt::format("The edited kernel takes {}, and the captured one {}. {}",
                     spread_text(outcome.runs), spread_text(outcome.baseline),
                     is_clear ? fmt::format("That is {:.3g} times {}.", std::max(ratio, 1 / ratio),
                                            ratio < 1 ? "faster" : "slower")
                              : "That is no clear change.");
}

void add_time(Document& document, const CapturedLaunch& launch, const replay::Outcome& outcome) {
  const replay::Runs& runs = outcome.runs;
  if (outcome.has_failed() || runs.times_ns.empty()) {
    return;
  }
  const std::string in_program = launch.program_ns ? fmt::format(" In the program it took {}.",
                                                                 duration_text(launch.program_ns))
                                                   : "";
  if (runs.times_ns.size() == 1) {
    document.sentence(fmt::format("Its one run took {}.{} --repeat N gives a better time.",
                                  duration_text(runs.times_ns.front()), in_program));
    return;
  }
  document.sentence(outcome.baseline.times_ns.empty()
                        ? fmt::format("It takes {}.{}", spread_text(runs), in_program)
                        : change_text(outcome));
  if (launch.verdict() != ReplayVerdict::kVaries) {
    document.sentence(fmt::format(runs.varies ? fmt::runtime("The bits vary among its {} runs.")
                                              : fmt::runtime("All {} runs gave the same results."),
                                  count_text(runs.times_ns.size())));
  }
  if (outcome.baseline.varies) {
    document.sentence("The results of the captured kernel vary from run to run by themselves.");
  }
}

void add_advice(Document& document, const CapturedLaunch& launch, const replay::Outcome& outcome,
                const replay::Request& request, std::span<const BufferRow> rows) {
  const ReplayVerdict verdict = launch.verdict();
  document.gap();
  if (std::ranges::any_of(rows,
                          [](const BufferRow& row) { return row.differs() && !row.buffer.type; })) {
    document.sentence(
        "A buffer of unknown type is compared byte by byte. To see its values, or to use a "
        "tolerance, give its type, as in --type float32.");
  } else if (!request.tolerance && std::ranges::any_of(rows, &BufferRow::may_be_rounded)) {
    document.sentence("To allow for rounding, give a tolerance, as in --rtol 1e-5 --atol 1e-6.");
  }
  // These are the cases in which the very code that ran in the program has done something else.
  const bool is_unfaithful =
      launch.is_edited ? !outcome.baseline.error.empty() ||
                             (!outcome.baseline.varies &&
                              outcome.baseline.matching < outcome.baseline.times_ns.size())
                       : verdict == ReplayVerdict::kDiffers || verdict == ReplayVerdict::kFails;
  if (!is_unfaithful || outcome.stray_address != 0) {
    return;
  }
  document.sentence(
      launch.is_edited ? "The captured kernel does not give the program's results either." : "");
  std::vector<std::string> caveats = launch.capture->start.caveats;
  std::ranges::sort(caveats);
  caveats.erase(std::ranges::unique(caveats).begin(), caveats.end());
  for (const std::string& caveat : caveats) {
    document.sentence(printable(caveat));
  }
  if (outcome.device != launch.capture->start.device && !outcome.device.empty()) {
    document.sentence(
        fmt::format("The program ran it on {}.", literal(launch.capture->start.device)));
  } else if (caveats.empty()) {
    document.sentence(
        "The kernel may read a clock, read out of bounds, or use memory that no saved pointer "
        "leads to. `kerntap run --capture-all-memory` saves such memory too.");
  }
}

}  // namespace

Document replay_document(const CapturedLaunch& launch, const replay::Request& request,
                         KernelNames& names) {
  const replay::Outcome outcome = launch.outcome.value_or(replay::Outcome());
  const read::Capture& capture = *launch.capture;
  std::vector<BufferRow> rows = buffer_rows(launch, outcome, request);
  const std::optional<StrayWrite> stray = stray_write_at(outcome.stray_address, capture, rows);
  Document document;
  document.fields(captured_keys(names).record(launch));
  document.fields({{"device", text_or_null(outcome.device)},
                   {"times_ns", list_of(outcome.runs.times_ns)},
                   {"captured_median_ns", median_ns(outcome.baseline)},
                   {"ratio", time_ratio(outcome)},
                   {"stray_buffer", stray ? Value(stray->buffer.name) : Value()},
                   {"stray_offset", stray ? Value(stray->offset) : Value()},
                   {"caveats", list_of(capture.start.caveats)}});
  document.sentence(fmt::format("Replayed {}{}.", captured_title(launch, names),
                                outcome.device.empty() ? "" : " on " + literal(outcome.device)));
  document.sentence(strong(verdict_text(launch, outcome, rows)));
  if (stray) {
    document.sentence(stray->text());
  }
  add_time(document, launch, outcome);
  document.table(buffer_columns(capture, capture.has_reference() && !outcome.runs.times_ns.empty()),
                 std::vector(rows),
                 {.key = "buffers",
                  .is_shown = !rows.empty(),
                  .max_rows = kMostShownBuffers,
                  .lister = "`kerntap replay --format json`"});
  add_advice(document, launch, outcome, request, rows);
  return document;
}

}  // namespace kerntap::tool
