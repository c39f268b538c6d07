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
  /// The decimal mark that its writer must have been using, or 0 if the number does not show that.
  char decimal_mark = 0;
  /// In a number such as 1,234, the mark that could set off either decimals or thousands. Otherwise
  /// 0. `value` takes it for a decimal mark.
  char doubtful_mark = 0;
};

/// The text without the spaces around it, unbreakable ones included.
std::string_view trimmed(std::string_view text);

}  // namespace kerntap::read
