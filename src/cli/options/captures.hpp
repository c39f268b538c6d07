// The options that choose launches to capture, and how they become orders for the taps.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "features/dumps/dump_rows.hpp"
#include "format/captures/choice.hpp"
#include "run/recording.hpp"

namespace kerntap::tool {

/// One `--capture NAME[@N]`.
struct NamedLaunches {
  std::string typed;
  std::string name;
  /// The runs of numbers after the `@`. There are none for `@each`.
  std::vector<std::pair<uint64_t, uint64_t>> numbers;
};

struct CaptureOptions {
  std::vector<NamedLaunches> names;
  std::vector<std::string> lines;
  Numbers steps;
  Numbers launches;
  std::string earlier_trace;
  capture::Orders settings;  ///< It has no choices.
};

/// One thing that the user has asked for, such as the second `gemm` of one line in one step.
struct CaptureRequest {
  NamedLaunches kernels;
  std::string line;
  std::optional<uint64_t> step;
  std::optional<uint64_t> launch;  ///< If it is set, the members above are not.
  bool is_from_earlier_trace = false;

  /// The options that stand for it, for a message.
  [[nodiscard]] std::string text() const;
};

struct CapturePlan {
  std::vector<CaptureRequest> requests;  ///< capture::Choice::request is an index into these.
  std::optional<std::string> orders;     ///< The value of format::kCaptureVariable.
};

/// Call it after add_record_options.
void add_capture_options(CLI::App& command, CaptureOptions& options);

/// Reads the earlier trace if the options need one, so call it before a new trace replaces that.
/// Throws Failure.
CapturePlan plan_captures(const CaptureOptions& options, const RecordingPlan& recording);

}  // namespace kerntap::tool
