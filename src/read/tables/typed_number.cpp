#include "read/tables/typed_number.hpp"

#include <array>
#include <charconv>
#include <string>
#include <vector>

namespace kerntap::read {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr auto kSpaces = std::to_array<std::string_view>({" ", "\t", "\u00a0", "\u202f", "\u2009"});
constexpr auto kApostrophes = std::to_array<std::string_view>({"'", "\u2019"});

template <typename Words>
size_t prefix_among(std::string_view text, const Words& words) {
  for (const std::string_view word : words) {
    if (text.starts_with(word)) {
      return word.size();
    }
  }
  return 0;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  return digits;
}

/// Some digits, and the mark before them: a point, a comma, or a space for any other.
struct Group {
  char mark;
  std::string_view digits;
};

std::vector<Group> take_groups(std::string_view& text) {
  std::vector<Group> groups = {{0, take_digits(text)}};
  while (!text.empty()) {
    const bool is_mark = text[0] == '.' || text[0] == ',';
    const size_t length =
        is_mark ? 1 : prefix_among(text, kSpaces) + prefix_among(text, kApostrophes);
    std::string_view rest = text.substr(length);
    const std::string_view digits = take_digits(rest);
    if (!is_mark && digits.empty()) {
      break;
    }
    groups.push_back({is_mark ? text[0] : ' ', digits});
    text = rest;
  }
  return groups;
}

/// Whether the first `count` groups are thousands. In India, all but the last have two digits.
bool are_thousands(const std::vector<Group>& groups, size_t count) {
  bool fit =
      !groups[0].digits.empty() && groups[0].digits.size() <= 3 && groups[0].digits[0] != '0';
  for (size_t index = 1; index < count; ++index) {
    const size_t length = groups[index].digits.size();
    fit = fit && groups[index].mark == groups[1].mark &&
          (length == 3 || (length == 2 && index + 1 < count));
  }
  return fit;
}

std::string_view take_exponent(std::string_view& text) {
  const size_t sign = text.size() > 1 && (text[1] == '+' || text[1] == '-') ? 1 : 0;
  if (text.size() < sign + 2 || (text[0] != 'e' && text[0] != 'E') ||
      kDigits.find(text[sign + 1]) == std::string_view::npos) {
    return {};
  }
  const std::string_view exponent = text.substr(0, text.find_first_not_of(kDigits, sign + 1));
  text.remove_prefix(exponent.size());
  return exponent;
}

}  // namespace

std::optional<TypedNumber> TypedNumber::take(std::string_view& text) {
  std::string plain = text.starts_with('-') ? "-" : "";
  text.remove_prefix(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const std::vector<Group> groups = take_groups(text);
  const std::string_view exponent = take_exponent(text);

  const char last = groups.back().mark;
  const bool has_fraction = (last == '.' || last == ',') && groups[groups.size() - 2].mark != last;
  const size_t whole_groups = groups.size() - (has_fraction ? 1 : 0);
  if (whole_groups > 1 && !are_thousands(groups, whole_groups)) {
    return std::nullopt;
  }
  for (size_t index = 0; index < groups.size(); ++index) {
    plain.append(index == whole_groups ? "." : "").append(groups[index].digits);
  }
  plain += exponent;
  TypedNumber number;
  if (std::from_chars(plain.data(), plain.data() + plain.size(), number.value).ec != std::errc()) {
    return std::nullopt;
  }
  if (has_fraction) {
    const bool is_doubtful = groups.size() == 2 && exponent.empty() && are_thousands(groups, 2);
    (is_doubtful ? number.doubtful_mark : number.decimal_mark) = last;
  } else if (last == '.' || last == ',') {
    number.decimal_mark = last == '.' ? ',' : '.';
  }
  return number;
}

std::string_view trimmed(std::string_view text) {
  while (const size_t length = prefix_among(text, kSpaces)) {
    text.remove_prefix(length);
  }
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      text.remove_suffix(text.ends_with(space) ? space.size() : 0);
    }
  }
  return text;
}

}  // namespace kerntap::read
