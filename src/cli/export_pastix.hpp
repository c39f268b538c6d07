// What `export` shares with the file that writes for PaStiX.
#pragma once

#include "cli/options/samples.hpp"
#include "query/filter.hpp"

namespace kerntap::tool {

struct ExportOptions {
  enum class Target : uint8_t { kPerfetto, kSqlite, kFolded, kPastix };

  std::vector<std::string> inputs;
  std::string output;
  Target target = Target::kPastix;
  Criteria criteria;
  std::optional<size_t> last;
  bool writes_samples = false;
  SampleOptions samples;
  VariantOptions variant;
};

int export_to_pastix(const ExportOptions& options);

}  // namespace kerntap::tool
