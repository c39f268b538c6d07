#include "output/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace kerntap::tool {
namespace {

// NOLINTBEGIN(misc-no-recursion): results nest three deep.
void append(std::string& out, std::monostate /*null*/) {
  out += "null";
}

void append(std::string& out, bool truth) {
  out += truth ? "true" : "false";
}

void append(std::string& out, std::integral auto number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

void append(std::string& out, const std::string& text) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  }
}

void append(std::string& out, double number) {
  if (std::isfinite(number)) {
    // This is what nlohmann::json's `dump` calls, without the serializer that it builds each time.
    std::array<char, 64> digits{};
    out.append(digits.data(), nlohmann::detail::to_chars(digits.begin(), digits.end(), number));
  } else {
    append(out, std::isnan(number) ? std::string("nan") : fmt::to_string(number));
  }
}

void append(std::string& out, const List& list) {
  out += '[';
  for (const Value& item : list) {
    out += &item != list.data() ? "," : "";
    append_json(out, item);
  }
  out += ']';
}

void append(std::string& out, const Record& record) {
  out += '{';
  for (const Field& field : record) {
    out.append(&field != record.data() ? ",\"" : "\"").append(field.key).append("\":");
    append_json(out, field.value);
  }
  out += '}';
}

}  // namespace

void append_json(std::string& out, const Value& value) {
  std::visit([&out](const auto& held) { append(out, held); }, value.variant());
}
// NOLINTEND(misc-no-recursion)

std::string json_text(const Value& value) {
  std::string text;
  append_json(text, value);
  return text;
}

}  // namespace kerntap::tool
