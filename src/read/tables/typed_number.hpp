#pragma once

#include <optional>
#include <string_view>

namespace kerntap::read {

/// A number as a person or a spreadsheet writes it: with a decimal point or comma, and its
/// thousands set off by the other, by spaces or by apostrophes.
struct TypedNumber {
  /// Nothing if `text` does not begin with a number. Removes the number from it.
  static std::optional<TypedNumber> take(std::string_view& text);

  double value = 0;
  /// The decimal mark that it shows its writer to use, or 0.
  char decimal_mark = 0;
  /// The mark in a number such as 1,234, which may be either; or 0. `value` takes it for decimal.
  char doubtful_mark = 0;
};

/// Without the spaces around it, unbreakable ones included.
std::string_view trimmed(std::string_view text);

}  // namespace kerntap::read
