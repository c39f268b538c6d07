#include "features/common/argument_value.hpp"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>
#include <cmath>
#include <cstring>

#include "output/text.hpp"
#include "output/units.hpp"

namespace kerntap::tool {
namespace {

/// Up to so many bytes are shown whole and one by one, so that they do not look like a number with
/// its highest digit first.
constexpr size_t kMostSpacedBytes = 16;

std::string spaced_bytes(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size(); ++at) {
    text.append(at > 0 ? " " : "").append(hexadecimal(bytes.substr(at, 1)));
  }
  return text;
}

/// The bits of an everyday real number make a huge integer, and those of an everyday integer make
/// a tiny real number or none. So one reading is usually far likelier than the other.
template <typename Integer, typename Real>
std::string likely_reading(std::string_view bytes, const char* integer_name,
                           const char* real_name) {
  Integer integer = 0;
  Real real = 0;
  std::memcpy(&integer, bytes.data(), sizeof integer);
  std::memcpy(&real, bytes.data(), sizeof real);
  if (const double size = std::abs(static_cast<double>(real)); size > 1e-13 && size < 1e13) {
    return fmt::format(", {} if {}", real, real_name);
  }
  // Larger values are most likely addresses.
  constexpr double kLargestLikely = 0x1p44;
  return integer != 0 && std::abs(static_cast<double>(integer)) <= kLargestLikely
             ? fmt::format(", {} if {}", integer, integer_name)
             : "";
}

std::string untyped_bytes_text(std::string_view bytes) {
  std::string text = raw_bytes_text(bytes);
  if (bytes.size() == sizeof(float)) {
    text.insert(text.size() - 1, likely_reading<int32_t, float>(bytes, "int", "float"));
  } else if (bytes.size() == sizeof(double)) {
    text.insert(text.size() - 1, likely_reading<int64_t, double>(bytes, "long", "double"));
  }
  return text;
}

/// "float32[64, 32] at ", with the strides if the type does not imply them.
std::string array_text(std::string_view type, const read::ArrayLayout& array) {
  const size_t axes = type.rfind('[');
  const bool is_contiguous =
      array.shape.empty() || type.find("::1", axes) != std::string_view::npos;
  return fmt::format(
      "{}[{}]{} at ", printable(type.substr(0, axes)), fmt::join(array.shape, ", "),
      is_contiguous ? "" : fmt::format(" with strides [{}]", fmt::join(array.strides, ", ")));
}

Value number_value(const read::Number& number) {
  return std::visit([](auto held) { return Value(held); }, number);
}

std::string number_text(const read::Number& number) {
  return std::visit([](auto held) { return fmt::to_string(held); }, number);
}

std::string bare_argument_text(const read::Argument& argument) {
  if (const auto* number = std::get_if<read::Number>(&argument.value)) {
    return number_text(*number);
  }
  if (const auto* lanes = std::get_if<std::vector<read::Number>>(&argument.value)) {
    std::string text;
    for (const read::Number& lane : *lanes) {
      text += (text.empty() ? "{" : ", ") + number_text(lane);
    }
    return text + '}';
  }
  if (const auto* address = std::get_if<read::Address>(&argument.value)) {
    return fmt::format("{:#x}", address->value);
  }
  if (const auto* raw = std::get_if<read::RawBytes>(&argument.value)) {
    return argument.type.empty() ? untyped_bytes_text(raw->bytes) : raw_bytes_text(raw->bytes);
  }
  if (const auto* letter = std::get_if<read::Letter>(&argument.value)) {
    return printable(letter->text);
  }
  if (std::holds_alternative<read::LocalMemory>(argument.value)) {
    return fmt::format("local[{}]", argument.size);
  }
  return argument.truncated ? fmt::format("<{} B, truncated>", argument.size) : "unset";
}

/// "buf3(4.19 MB)+256", or the value where no buffer is known. Capitals mark a suspicious pointer.
std::string value_or_buffer_text(const read::Argument& argument) {
  const read::Pointee* pointee = argument.pointee;
  if (pointee == nullptr || ((pointee->freed || !pointee->buffer) && !pointee->suspicious)) {
    return bare_argument_text(argument);
  }
  if (!pointee->buffer) {
    return bare_argument_text(argument) + "(NO KNOWN ALLOCATION)";
  }
  return fmt::format("buf{}({}{}){}", pointee->buffer->number, bytes_text(pointee->buffer->bytes),
                     pointee->freed ? ", FREED" : "",
                     pointee->offset > 0 ? fmt::format("+{}", pointee->offset) : "");
}

}  // namespace

std::string hexadecimal(std::string_view bytes) {
  std::string text(2 * bytes.size(), '0');
  boost::algorithm::hex_lower(bytes, text.data());
  return text;
}

std::string raw_bytes_text(std::string_view bytes) {
  return bytes.size() <= kMostSpacedBytes
             ? fmt::format("<bytes {}>", spaced_bytes(bytes))
             : fmt::format("<bytes {}… {} B>", spaced_bytes(bytes.substr(0, 8)), bytes.size());
}

Value argument_value(const read::Argument& argument) {
  if (const auto* number = std::get_if<read::Number>(&argument.value)) {
    return number_value(*number);
  }
  if (const auto* lanes = std::get_if<std::vector<read::Number>>(&argument.value)) {
    return records_of(*lanes, number_value);
  }
  if (const auto* raw = std::get_if<read::RawBytes>(&argument.value)) {
    return "bytes:" + (raw->bytes.size() <= kMostSpacedBytes ? spaced_bytes(raw->bytes)
                                                             : hexadecimal(raw->bytes));
  }
  return std::holds_alternative<std::monostate>(argument.value) ? Value()
                                                                : bare_argument_text(argument);
}

std::string argument_text(const read::Argument& argument) {
  return (argument.name.empty() ? "" : printable(argument.name) + '=') +
         (argument.array ? array_text(argument.type, *argument.array) : "") +
         value_or_buffer_text(argument);
}

}  // namespace kerntap::tool
