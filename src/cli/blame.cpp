// `kerntap blame`: which launch crashed or hung.
#include "cli/commands.hpp"
#include "cli/options/option_kinds.hpp"
#include "cli/support/examination.hpp"
#include "cli/support/latest_trace.hpp"

namespace kerntap::tool {

namespace {

struct BlameOptions {
  std::string trace;
  Style style;
};

int blame(const BlameOptions& options) {
  const Examination examination(choose_whole_trace(options.trace), Examination::wait_a_second);
  examination.print(stdout, options.style);
  return 0;
}

}  // namespace

Action define_blame(CLI::App& command) {
  const auto stored = std::make_shared<BlameOptions>();
  BlameOptions& options = *stored;
  add_trace(command, options.trace);
  add_style(command, options.style);
  return [stored] { return blame(*stored); };
}

}  // namespace kerntap::tool
