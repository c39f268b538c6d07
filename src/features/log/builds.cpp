#include "features/log/builds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "features/common/process_text.hpp"
#include "output/record_stream.hpp"
#include "output/table.hpp"
#include "output/text.hpp"
#include "output/units.hpp"
#include "read/vocabulary.hpp"

namespace kerntap::tool {
namespace {

std::string indented(std::string_view text, bool numbered) {
  std::string out;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    line.remove_suffix(line.ends_with('\r') ? 1 : 0);
    out += fmt::format("{:>6} | {}\n", numbered ? std::to_string(number) : "log",
                       printable(line, "\t"));
  }
  return out;
}

std::string outcome_text(const read::Build& build) {
  const char* success = build.is_from_disk == true ? "loaded from the cache" : "done";
  return build.error.empty() ? success : printable(build.error);
}

std::string program_text(const read::Build& build) {
  if (!build.kernels.empty()) {
    return printable(build.kernels);
  }
  const auto lines =
      std::ranges::count(build.source, '\n') + (build.source.ends_with('\n') ? 0 : 1);
  return build.source.empty() ? kUnknownText : counted(static_cast<uint64_t>(lines), "line", "lines");
}

std::string build_text(const read::Process& process, const read::Build& build) {
  return fmt::format("{} in {} at {}: {} after {}, {}options {}\n{}{}\n", printable(build.function),
                     process_text(process), duration_text(build.start_ns), outcome_text(build),
                     duration_text(build.duration_ns),
                     build.code.empty() ? "" : fmt::format("build {}, ", build.code),
                     printable(shell_quote(build.options)), indented(build.source, true),
                     indented(build.log, false));
}

}  // namespace

Record build_record(const read::Process& process, const read::Build& build) {
  return {{"pid", process.pid()},
          {"backend", read::name_of(build.backend)},
          {"function", build.function},
          {"status", read::name_of(build.status())},
          {"error", text_or_null(build.error)},
          {"start_ns", build.start_ns},
          {"duration_ns", build.duration_ns},
          {"options", build.options},
          {"source", text_or_null(build.source)},
          {"log", text_or_null(build.log)},
          {"kernels", text_or_null(build.kernels)},
          {"from_disk", build.is_from_disk ? Value(*build.is_from_disk) : Value()},
          {"host", process.host()},
          {"rank", process.rank()},
          {"build", text_or_null(build.code)}};
}

Columns build_columns() {
  static constexpr auto kColumns = std::to_array<std::string_view>(
      {"pid", "backend", "function", "status", "error", "start_ns", "duration_ns", "options",
       "source", "log", "kernels", "from_disk", "host", "rank", "build"});
  return kColumns;
}

std::string builds_text(std::span<const ProcessBuild> builds, const Style& style) {
  if (style.format != Format::kTable) {
    std::vector<Record> records;
    for (const auto& [process, build] : builds) {
      records.push_back(build_record(*process, *build));
    }
    return records_text(style.format, build_columns(), std::move(records));
  }
  std::string out;
  Table table({{"START"},
               {"TIME"},
               {"BY", true, 1},
               {"FUNCTION", true, 2},
               {"OUTCOME", true},
               {"BUILD", true},
               {"PROGRAM", true}},
              6, style.width);
  for (const auto& [process, build] : builds) {
    out += build_text(*process, *build);
    table.add_row({duration_text(build->start_ns), duration_text(build->duration_ns),
                   worker_text(*process), printable(build->function), outcome_text(*build),
                   build->code.empty() ? kUnknownText : std::string(build->code),
                   program_text(*build)});
  }
  return builds.size() > 1 ? out + table.render() : out;
}

}  // namespace kerntap::tool
