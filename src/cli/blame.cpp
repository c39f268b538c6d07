#include "cli/commands.hpp"
#include "cli/examination.hpp"
#include "cli/latest_trace.hpp"

namespace kerntap::cli {

int blame(const BlameOptions& options) {
  const Examination examination(choose_trace(options.trace), Examination::wait_a_second);
  examination.print(stdout, options.style);
  return 0;
}

}  // namespace kerntap::cli
