// What `replay` tells its user about captures. The launches themselves run in src/replay/.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "features/common/kernel_names.hpp"
#include "output/document.hpp"
#include "read/symbols/site.hpp"
#include "replay/request.hpp"

namespace kerntap::tool {

/// How a replay turned out. The order is that in which a summary counts them.
enum class ReplayVerdict : uint8_t {
  kMatches,
  kVaries,  ///< The kernel's own runs differ from each other, and some do not match.
  kDiffers,
  kFailsAgain,     ///< It faults or hangs, as it did in the program.
  kFails,          ///< It faults or hangs, which it did not in the program.
  kNoLongerFails,  ///< An edit of a kernel that failed in the program runs to its end.
  kDoesNotFail,    ///< The very kernel that failed in the program runs to its end.
  kNoReference,    ///< The program's results were not saved, or cannot tell if an edit is right.
  kCannotRun,
  kDamaged,
  kRefused,
  kNotRun,
};

/// A capture, with what its trace knows of the launch and with any outcome of a replay.
struct CapturedLaunch {
  const read::Capture* capture = nullptr;
  const read::Site* site = nullptr;
  const std::string* op = nullptr;
  std::optional<int64_t> program_ns;  ///< Its time in the program.

  std::optional<replay::Outcome> outcome;
  bool is_edited = false;

  [[nodiscard]] bool can_run() const { return capture->can_run(); }
  [[nodiscard]] ReplayVerdict verdict() const;

  /// It is unknown if there is nothing to compare, as when the capture is damaged.
  [[nodiscard]] std::optional<bool> matches() const;

  /// The kernel's fault, or the reason why it did not run. Empty if there is neither.
  [[nodiscard]] std::string error() const;
};

/// Looks the captures' launches up. The results point into the trace and the captures.
std::vector<CapturedLaunch> look_up_captures(read::Trace& trace,
                                             std::span<const read::Capture> captures);

/// The kernel's printable name, in at most that many columns.
std::string captured_name(const CapturedLaunch& launch, KernelNames& names, size_t width);

/// "launch 7 (saxpy, train.py:42)", as printable text.
std::string captured_title(const CapturedLaunch& launch, KernelNames& names);

/// A sentence about how the launch ended in the program.
std::string program_ending_text(const capture::End& end);

/// The median of the runs that finished, if any did.
std::optional<int64_t> median_ns(const replay::Runs& runs);

/// The keys that programs get for each launch.
ColumnList<CapturedLaunch> captured_keys(KernelNames& names);

// A document refers to the arguments that it was made from.

/// A row for each launch, with its verdict if it has been replayed.
Document captures_document(std::span<const CapturedLaunch> launches, KernelNames& names);

/// All about the replay of one launch, which must have an outcome without a problem.
Document replay_document(const CapturedLaunch& launch, const replay::Request& request,
                         KernelNames& names);

}  // namespace kerntap::tool
