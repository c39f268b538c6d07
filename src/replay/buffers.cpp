#include "replay/buffers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "format/captures/blocks.hpp"
#include "read/arguments.hpp"
#include "read/symbols/symbol.hpp"
#include "replay/request.hpp"

namespace kerntap::replay {
namespace {

using capture::Region;

/// The element types of OpenCL's channel types, from CL_SNORM_INT8 on. The packed ones have none.
std::optional<kerntap_type> channel_type_of(const capture::Image& image) {
  constexpr uint64_t kFirst = 0x10d0;
  constexpr auto kTypes = std::to_array<std::optional<kerntap_type>>(
      {KERNTAP_TYPE_INT8, KERNTAP_TYPE_INT16, KERNTAP_TYPE_UINT8, KERNTAP_TYPE_UINT16, std::nullopt,
       std::nullopt, std::nullopt, KERNTAP_TYPE_INT8, KERNTAP_TYPE_INT16, KERNTAP_TYPE_INT32,
       KERNTAP_TYPE_UINT8, KERNTAP_TYPE_UINT16, KERNTAP_TYPE_UINT32, KERNTAP_TYPE_FLOAT16,
       KERNTAP_TYPE_FLOAT32});
  return image.channel_type - kFirst < kTypes.size() ? kTypes.at(image.channel_type - kFirst)
                                                     : std::nullopt;
}

Buffer buffer_of_object(const capture::Argument& argument, Buffer buffer) {
  buffer.region = argument.region;
  buffer.offset = argument.offset;
  buffer.bytes = argument.bytes;
  if (const capture::Image& image = argument.image;
      argument.form == capture::Argument::Form::kImage) {
    const auto [width, height, layers] = image.extents();
    buffer.origin = fmt::format("an image of {}x{}{}", width, height,
                                layers > 1 ? fmt::format("x{}", layers) : "");
    buffer.type = channel_type_of(image);
    if (image.row_pitch <= width * image.pixel_bytes) {
      buffer.rows = layers > 1 ? std::vector{layers, height, width} : std::vector{height, width};
    }
  }
  return buffer;
}

/// One for each object or pointer among the arguments. A pointer's buffer has no length yet.
std::vector<Buffer> buffers_of_arguments(const read::Capture& capture) {
  const capture::Start& start = capture.start;
  const read::Kernel* kernel = capture.kernel();
  std::vector<Buffer> buffers;
  for (size_t index = 0; index < start.arguments.size(); ++index) {
    const capture::Argument& argument = start.arguments[index];
    const read::Parameter parameter =
        kernel != nullptr && kernel->parameters.size() == start.arguments.size()
            ? kernel->parameters[index]
            : read::Parameter();
    const Buffer plain{
        .name = parameter.name.empty() ? fmt::format("arg{}", index) : parameter.name,
        .origin = fmt::format("argument {}", index),
        .type = read::pointed_type(parameter.type)};
    if (argument.is_object()) {
      buffers.push_back(buffer_of_object(argument, plain));
    }
    capture::for_each_word(argument.value, [&](size_t offset, uint64_t word) {
      const auto region = std::ranges::find_if(
          start.regions, [word](const Region& one) { return one.holds(word); });
      if (region != start.regions.end()) {
        Buffer& buffer = buffers.emplace_back(plain);
        buffer.region = static_cast<size_t>(region - start.regions.begin());
        buffer.offset = word - region->address;
        if (argument.value.size() > sizeof word) {
          buffer.name += fmt::format("+{}", offset);
          buffer.origin = "a pointer inside " + buffer.origin;
        }
      }
    });
  }
  return buffers;
}

/// Makes one buffer of those that cover the same bytes.
std::vector<Buffer> without_repeats(const std::vector<Buffer>& all) {
  std::vector<Buffer> buffers;
  std::map<std::tuple<size_t, uint64_t, uint64_t>, size_t> places;
  for (const Buffer& buffer : all) {
    const auto [place, is_new] =
        places.try_emplace({buffer.region, buffer.offset, buffer.bytes}, buffers.size());
    if (is_new) {
      buffers.push_back(buffer);
    } else {
      Buffer& first = buffers[place->second];
      first.aliases.push_back(buffer.name);
      first.origin += ", and " + buffer.name;
      first.type = first.type ? first.type : buffer.type;
    }
  }
  return buffers;
}

/// Gives the pointers' buffers their lengths, and adds a buffer for what lies before them.
void cover_regions(const std::vector<Region>& regions, std::vector<Buffer>& buffers) {
  std::vector<std::map<uint64_t, size_t>> by_offset(regions.size());
  for (size_t index = 0; index < buffers.size(); ++index) {
    by_offset[buffers[index].region].emplace(buffers[index].offset, index);
  }
  std::vector<std::string> names(regions.size());
  for (size_t index = 0; index < regions.size(); ++index) {
    const Region& region = regions[index];
    uint64_t end = region.bytes();
    for (auto one = by_offset[index].rbegin(); one != by_offset[index].rend(); ++one) {
      Buffer& buffer = buffers[one->second];
      buffer.bytes = region.has_address() ? end - buffer.offset : buffer.bytes;
      end = buffer.offset;
      names[index] = buffer.name;
    }
    if (end == 0) {
      continue;
    }
    Buffer front{.name = fmt::format("memory{}", index), .region = index, .bytes = end};
    if (region.kind == Region::Kind::kVariable) {
      front.name = read::demangle(region.name).name;
      front.origin = "a variable of its module";
    } else if (!names[index].empty()) {
      front.origin = "what lies before " + names[index];
    } else if (region.found_in != 0 && region.found_in <= index) {
      front.origin = "a pointer stored in " + names[region.found_in - 1];
    } else {
      front.origin = "other memory of the program";
    }
    names[index] = names[index].empty() ? front.name : names[index];
    buffers.push_back(std::move(front));
  }
}

void apply_type(const StatedType& stated, std::vector<Buffer>& buffers) {
  bool is_known = stated.name.empty();
  std::vector<std::string> names;
  for (Buffer& buffer : buffers) {
    names.push_back(buffer.name);
    if (stated.name.empty()
            ? buffer.element_bytes() == 1
            : buffer.name == stated.name || std::ranges::count(buffer.aliases, stated.name) > 0) {
      buffer.type = stated.type;
      is_known = true;
    }
  }
  if (!is_known) {
    throw ReplayError(fmt::format("--type names {}, but the launch's buffers are {}", stated.name,
                                  fmt::join(names, ", ")));
  }
}

}  // namespace

std::vector<Buffer> buffers_of(const read::Capture& capture, const std::vector<StatedType>& types) {
  std::vector<Buffer> buffers = without_repeats(buffers_of_arguments(capture));
  cover_regions(capture.start.regions, buffers);
  std::set<std::string> taken;
  for (size_t index = 0; index < buffers.size(); ++index) {
    while (!taken.insert(buffers[index].name).second) {
      buffers[index].name += fmt::format("-{}", index);
    }
  }
  for (const bool is_named : {false, true}) {
    for (const StatedType& stated : types) {
      if (stated.name.empty() != is_named) {
        apply_type(stated, buffers);
      }
    }
  }
  return buffers;
}

}  // namespace kerntap::replay
