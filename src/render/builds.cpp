#include "render/builds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "read/vocabulary.hpp"
#include "render/process_text.hpp"
#include "render/text.hpp"
#include "render/units.hpp"

namespace kerntap::render {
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
          {"rank", process.rank()}};
}

Columns build_columns() {
  static constexpr auto kColumns = std::to_array<std::string_view>(
      {"pid", "backend", "function", "status", "error", "start_ns", "duration_ns", "options",
       "source", "log", "kernels", "from_disk", "host", "rank"});
  return kColumns;
}

std::string build_text(const read::Process& process, const read::Build& build) {
  const char* success = build.is_from_disk == true ? "loaded from the cache" : "done";
  return fmt::format("{} in {} at {}: {} after {}, options {}\n{}{}\n", printable(build.function),
                     process_text(process), duration_text(build.start_ns),
                     build.error.empty() ? success : printable(build.error),
                     duration_text(build.duration_ns), printable(shell_quote(build.options)),
                     indented(build.source, true), indented(build.log, false));
}

}  // namespace kerntap::render
