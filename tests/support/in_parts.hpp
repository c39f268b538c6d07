// Reads a trace in all the ways that cut it or seek in it, for tests that damage one.
#pragma once

#include <cstdint>
#include <filesystem>

#include "read/attributes.hpp"
#include "read/file/progress.hpp"
#include "read/joins/process_reader.hpp"

namespace kerntap::test {

/// Returns how many launches, spans and values it met. It may throw TraceError, and nothing else.
inline uint64_t read_in_parts(const std::filesystem::path& folder) {
  const read::Trace trace(folder);
  const std::vector<read::Attribute> attributes = read::attributes_of(trace);
  uint64_t count = 0;
  const auto add = [&count](const auto& /*span*/) { ++count; };
  for (const auto& process : trace.processes()) {
    const int64_t late_ns = read::time_of_latest(*process, 3);
    std::vector<read::Part> parts = read::split({process.get()}, 0);
    parts.push_back(read::unsettled_part(*process));
    parts.push_back({process.get(), read::window_from(*process, late_ns)});
    parts.push_back({process.get(), read::window_of_starts(*process, late_ns, late_ns)});
    parts.push_back({process.get(), {.to_ns = late_ns}});
    for (const read::Part& part : parts) {
      read::ProcessReader reader(part, read::InFlight::kReport, {add, true, add});
      for (; reader.advance(); ++count) {
        for (const read::Attribute& attribute : attributes) {
          count += read::value_of(attribute, reader.launch()).index();
        }
      }
    }
    count += read::finished_launches(*process, late_ns).size();
  }
  return count;
}

}  // namespace kerntap::test
