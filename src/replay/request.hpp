// What a user asks of a replay, and what comes of it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include "replay/buffers.hpp"

namespace kerntap::replay {

/// A reason why a launch cannot be replayed at all. A fault of the kernel is no such reason.
class ReplayError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What is to differ from the captured launch. What is empty stays as it was.
struct Edit {
  std::filesystem::path code;
  std::string entry;  ///< The kernel's name in that code.
  std::optional<std::string> compile_options;
  std::vector<uint64_t> grid;
  std::vector<uint64_t> block;
  std::optional<uint64_t> shared_bytes;

  [[nodiscard]] bool changes_code() const { return !code.empty() || compile_options; }
  [[nodiscard]] bool changes_anything() const {
    return changes_code() || !grid.empty() || !block.empty() || shared_bytes;
  }
};

/// Two values agree if they differ by at most `absolute` plus `relative` times the expected one.
/// Two NaNs agree too. Without a tolerance, all bits must be the same.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct Request {
  Edit edit;
  std::optional<uint64_t> runs;
  std::optional<Tolerance> tolerance;
  std::vector<StatedType> types;
  std::optional<size_t> device;
  std::optional<int64_t> timeout_ns;
  std::filesystem::path npy_folder;
};

/// How one buffer compares with the reference.
struct BufferResult {
  bool is_changed = false;     ///< Whether the launch changed it in the program.
  uint64_t different = 0;      ///< How many elements have other bits than the reference.
  uint64_t mismatches = 0;     ///< How many of those are beyond the tolerance.
  uint64_t first_element = 0;  ///< The first mismatch or, without any, the first difference.
  std::string first_value;     ///< The bytes of that element.
  std::string first_expected;
  // The largest errors among the finite values.
  double worst_absolute = 0;
  double worst_relative = 0;

  auto fields() {
    return std::tie(is_changed, different, mismatches, first_element, first_value, first_expected,
                    worst_absolute, worst_relative);
  }
};

/// The runs of the captured or the edited kernel.
struct Runs {
  std::vector<int64_t> times_ns;  ///< One for each run that finished.
  uint64_t matching = 0;          ///< How many of those matched the reference.
  bool varies = false;            ///< Whether any two of them gave different bits.
  std::string error;              ///< The fault or the refusal that ended the last run, if any.
  bool has_timed_out = false;     ///< Whether the error is that the run did not end.

  auto fields() { return std::tie(times_ns, matching, varies, error, has_timed_out); }
};

struct Outcome {
  std::string problem;  ///< If the launch could not be replayed, a sentence that says why.
  std::string device;
  Runs runs;      ///< Those of the edited kernel if there is an edit.
  Runs baseline;  ///< With an edit, those of the captured kernel.
  /// For each buffer, its result in the first run that did not match, or else in any run.
  std::vector<BufferResult> buffers;
  uint64_t stray_address = 0;  ///< An address outside all buffers that the kernel wrote to, or 0.

  [[nodiscard]] bool has_failed() const { return !runs.error.empty() || !baseline.error.empty(); }
  auto fields() { return std::tie(problem, device, runs, baseline, buffers, stray_address); }
};

}  // namespace kerntap::replay
