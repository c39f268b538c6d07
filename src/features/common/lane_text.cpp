#include "features/common/lane_text.hpp"

#include <fmt/core.h>

#include "hardware/backends.hpp"

namespace kerntap::tool {

std::string lane_text(const Lane& lane) {
  using Use = Lane::Use;
  switch (lane.use) {
    case Use::kRanges:
      return fmt::format("thread {} ranges", lane.number);
    case Use::kThread:
      return fmt::format("thread {}", lane.number);
    case Use::kCalls:
      return fmt::format("thread {} calls", lane.number);
    case Use::kUntimed:
      return "launches without a time";
    case Use::kBuilds:
      return "builds";
    case Use::kStream:
      break;
  }
  std::string name(read::name_of(lane.backend));
  name += lane.device != nullptr ? fmt::format(":{}", lane.device->index) : "";
  if (lane.number != Lane::kNoStream) {
    name += fmt::format(" {} {}", traits_of(lane.backend).stream, lane.number);
  }
  return name;
}

}  // namespace kerntap::tool
