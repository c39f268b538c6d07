#include "cli/sample_inputs.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "cli/failure.hpp"
#include "cli/latest_trace.hpp"
#include "cli/output.hpp"

namespace kerntap::cli {
namespace {

namespace fs = std::filesystem;

read::SampleTable read_table(const std::string& path, const read::TableOptions& options) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  if (!file) {
    throw Failure(fmt::format("{}: cannot open it: {}", path, std::strerror(errno)));
  }
  try {
    return read::SampleTable::read(file, options);
  } catch (const read::TableError& error) {
    throw Failure(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace

analysis::SampleGroups read_samples(std::vector<std::string> inputs, const SampleOptions& options,
                                    const std::string& output) {
  if (inputs.empty()) {
    inputs.push_back(choose_trace(""));
  }
  analysis::SampleGroups groups;
  for (const std::string& input : inputs) {
    std::error_code ignored;
    if (fs::is_regular_file(input, ignored) && fs::equivalent(input, output, ignored)) {
      throw Failure(input + ": is both an input and the output; choose another name with -o");
    }
    if (fs::is_directory(input, ignored)) {
      read::Trace trace(input);
      analysis::add_samples(groups, trace, options.warm_up);
      tell_loss(trace);
      continue;
    }
    read::SampleTable table = read_table(input, options.table);
    if (table.pastix_version == read::pastix::Version::kSixOne &&
        options.table.pastix_version == read::pastix::Version::kGuess) {
      tell(input + ": its kernels are numbered as in PaStiX 6.1; if not, give --pastix-version");
    }
    analysis::add_samples(groups, std::move(table));
  }
  return groups;
}

ModelChoice choice_of(const VariantOptions& options) {
  return {.precision = read::pastix::precision_named(options.precision),
          .device = options.device,
          .batch = options.batch};
}

}  // namespace kerntap::cli
