#include "features/log/events.hpp"

#include <fmt/core.h>

#include <array>

#include "features/log/launch_table.hpp"
#include "output/text.hpp"
#include "output/units.hpp"

namespace kerntap::tool {
namespace {

using read::Event;

std::string code_text(const Event& event) {
  const read::Build* build = event.build;
  const std::string kernels = event.kernels.empty() ? "a program" : printable(event.kernels);
  if (build == nullptr) {
    return fmt::format("jit: found {} in memory", kernels);
  }
  if (event.kind == Event::Kind::kCacheHit) {
    return fmt::format("jit: loaded {} from disk", kernels);
  }
  return build->error.empty()
             ? fmt::format("jit: compiled {} with {}", kernels, printable(build->function))
             : fmt::format("jit: {} failed: {}", printable(build->function),
                           printable(build->error));
}

std::string memory_event_text(const Event& event) {
  constexpr std::array<std::string_view, Event::kNames.size()> kVerbs = {"",
                                                                         "pool grew by",
                                                                         "pool reused",
                                                                         "pool holds back",
                                                                         "pool took back",
                                                                         "pool freed",
                                                                         "out of memory for",
                                                                         "",
                                                                         "driver allocated",
                                                                         "driver freed"};
  std::string text = fmt::format("mem: {} {}", kVerbs.at(static_cast<size_t>(event.kind)),
                                 bytes_text(event.bytes));
  text += event.address ? fmt::format(" at {:#x}", *event.address) : "";
  return event.in_use_bytes ? fmt::format("{}; {} in use", text, bytes_text(event.in_use_bytes))
                            : text;
}

Value cache_of(const Event& event) {
  if (event.kind != Event::Kind::kCacheHit) {
    return {};
  }
  return std::string(event.build != nullptr ? "disk" : "memory");
}

}  // namespace

Record event_record(const Event& event) {
  const read::Build* build = event.build;
  return {{"event", event.name()},
          {"pid", event.process->pid()},
          {"backend", event.backend ? Value(read::name_of(*event.backend)) : Value()},
          {"device", event.device},
          {"start_ns", event.time_ns},
          {"duration_ns", build != nullptr ? Value(build->duration_ns) : Value()},
          {"kernels", text_or_null(event.kernels)},
          {"cache", cache_of(event)},
          {"error", build != nullptr ? text_or_null(build->error) : Value()},
          {"address", event.address ? Value(fmt::format("{:#x}", *event.address)) : Value()},
          {"bytes", event.bytes},
          {"in_use_bytes", event.in_use_bytes},
          {"host", event.process->host()},
          {"rank", event.process->rank()}};
}

Columns event_columns() {
  static constexpr auto kEventColumns = std::to_array<std::string_view>(
      {"event", "pid", "backend", "device", "start_ns", "duration_ns", "kernels", "cache", "error",
       "address", "bytes", "in_use_bytes", "host", "rank"});
  return kEventColumns;
}

std::string event_line(const Event& event) {
  std::string place(event.backend ? read::name_of(*event.backend) : kUnknownText);
  place += event.device ? fmt::format(":{}", *event.device) : "";
  return LaunchTable::front("", *event.process, event.time_ns,
                            event.build != nullptr ? duration_text(event.build->duration_ns) : "",
                            place) +
         (event.is_about_code() ? code_text(event) : memory_event_text(event)) + '\n';
}

}  // namespace kerntap::tool
