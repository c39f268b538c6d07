#include "features/common/argument_value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "output/text.hpp"
#include "output/units.hpp"

namespace kerntap::tool {
namespace {

constexpr size_t kBytesInTable = 16;

std::string hexadecimal(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  text.reserve(2 * bytes.size());
  for (const char byte : bytes) {
    text += kDigits[static_cast<uint8_t>(byte) >> 4];
    text += kDigits[static_cast<uint8_t>(byte) & 0xf];
  }
  return text;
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
    return raw->bytes.size() <= kBytesInTable
               ? fmt::format("<{}>", hexadecimal(raw->bytes))
               : fmt::format("<{}… {} B>", hexadecimal(raw->bytes.substr(0, 8)), argument.size);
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

Value argument_value(const read::Argument& argument) {
  if (const auto* number = std::get_if<read::Number>(&argument.value)) {
    return number_value(*number);
  }
  if (const auto* lanes = std::get_if<std::vector<read::Number>>(&argument.value)) {
    List list;
    std::ranges::transform(*lanes, std::back_inserter(list), number_value);
    return list;
  }
  if (const auto* raw = std::get_if<read::RawBytes>(&argument.value)) {
    return hexadecimal(raw->bytes);
  }
  return std::holds_alternative<std::monostate>(argument.value) ? Value()
                                                                : bare_argument_text(argument);
}

std::string argument_text(const read::Argument& argument) {
  return (argument.name.empty() ? "" : printable(argument.name) + '=') +
         value_or_buffer_text(argument);
}

}  // namespace kerntap::tool
