#include "features/common/argument_value.hpp"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>

#include "output/text.hpp"
#include "output/units.hpp"

namespace kerntap::tool {
namespace {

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
    return raw_bytes_text(raw->bytes);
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
  constexpr size_t kMostShown = 16;
  return bytes.size() <= kMostShown
             ? fmt::format("<{}>", hexadecimal(bytes))
             : fmt::format("<{}… {} B>", hexadecimal(bytes.substr(0, 8)), bytes.size());
}

Value argument_value(const read::Argument& argument) {
  if (const auto* number = std::get_if<read::Number>(&argument.value)) {
    return number_value(*number);
  }
  if (const auto* lanes = std::get_if<std::vector<read::Number>>(&argument.value)) {
    return records_of(*lanes, number_value);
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
