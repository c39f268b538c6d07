#include "read/symbols/numba_symbol.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>
#include <vector>

namespace kerntap::read {
namespace {

// No real symbol comes near these limits. They bound the work that a damaged one can cause.
constexpr size_t kDeepestNumbaType = 16;
constexpr size_t kMostNumbaParameters = 4096;
constexpr size_t kMostNumbaDimensions = 64;

using ParameterTypes = std::optional<std::vector<std::string>>;

/// The type of a Python argument, or a number or word that is part of such a type.
struct NumbaType {
  std::string text;
  ParameterTypes parameters;  ///< Those that pass it to the kernel, if they are known.
  size_t number = 0;
};

constexpr auto kNumbaScalars = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"b", "bool"},
    {"a", "int8"},
    {"h", "uint8"},
    {"s", "int16"},
    {"t", "uint16"},
    {"i", "int32"},
    {"j", "uint32"},
    {"x", "int64"},
    {"y", "uint64"},
    {"Dh", "float16"},
    {"f", "float32"},
    {"d", "float64"},
    {"v", "none"},
});

NumbaType in_one_parameter(const std::string& text) {
  return {.text = text, .parameters = std::vector{text}};
}

std::string list_text(const std::vector<NumbaType>& types) {
  std::string text;
  for (const NumbaType& type : types) {
    text += (text.empty() ? "" : ", ") + type.text;
  }
  return text;
}

ParameterTypes flattened(const std::vector<NumbaType>& types, size_t times = 1) {
  std::vector<std::string> all;
  for (size_t time = 0; time < times; ++time) {
    for (const NumbaType& type : types) {
      if (!type.parameters || all.size() > kMostNumbaParameters) {
        return std::nullopt;
      }
      all.insert(all.end(), type.parameters->begin(), type.parameters->end());
    }
  }
  return all;
}

/// The parts are the element's type, the dimensions, the layout, and two words for its flags.
NumbaType array_type(const std::vector<NumbaType>& parts) {
  const size_t dimensions = parts[1].number;
  std::vector<std::string_view> axes(dimensions, ":");
  if (dimensions > 0 && parts[2].text != "A") {
    (parts[2].text == "C" ? axes.back() : axes.front()) = "::1";
  }
  std::vector<std::string> parameters(kArrayFields + (2 * dimensions));
  parameters.front() = fmt::format("{}{}{}[{}]", parts[3].text == "readonly" ? "readonly " : "",
                                   parts[4].text == "unaligned" ? "unaligned " : "", parts[0].text,
                                   fmt::join(axes, ", "));
  return {.text = parameters.front(), .parameters = parameters};
}

/// Numba writes a letter that a symbol cannot hold as `_` and its code. Only these are put back,
/// because a name such as `add_2d` looks the same.
std::string with_punctuation(std::string name) {
  for (const auto& [code, letter] : {std::pair("_2a", "*"), {"_5b", "["}, {"_5d", "]"}}) {
    for (size_t at = name.find(code); at != std::string::npos; at = name.find(code, at)) {
      name.replace(at, 3, letter);
    }
  }
  return name;
}

NumbaType named_type(std::string_view name, const std::vector<NumbaType>& parts) {
  if (name == "Array" && parts.size() == 5 && parts[1].number <= kMostNumbaDimensions) {
    return array_type(parts);
  }
  if (name == "UniTuple" && parts.size() == 2 && parts[1].number <= kMostNumbaParameters) {
    return {.text = fmt::format("UniTuple({})", list_text(parts)),
            .parameters = flattened({parts[0]}, parts[1].number)};
  }
  if (name == "complex64" || name == "complex128") {
    return {.text = std::string(name),
            .parameters = std::vector<std::string>(2, name == "complex64" ? "float32" : "float64")};
  }
  const std::string text = with_punctuation(std::string(name)) +
                           (parts.empty() ? "" : fmt::format("({})", list_text(parts)));
  if (name == "Tuple") {
    return {.text = text, .parameters = flattened(parts)};
  }
  if (name == "Record") {
    return {.text = text, .parameters = std::vector{text + '*'}};
  }
  const bool is_one_word =
      text.ends_with('*') || text.starts_with("datetime64") || text.starts_with("timedelta64");
  return is_one_word ? in_one_parameter(text) : NumbaType{.text = text};
}

class NumbaParser {
 public:
  explicit NumbaParser(std::string_view symbol) : rest_(symbol) {}

  /// The function's qualified name, or nothing if it lacks Numba's tags.
  std::optional<std::string> function() {
    if (!take("_ZN")) {
      return std::nullopt;
    }
    take("6cudapy");  // Older releases put every kernel into this namespace.
    std::vector<std::string_view> scopes;
    for (std::string_view scope = identifier(); !scope.empty(); scope = identifier()) {
      if (scope != "_3clocals_3e") {
        scopes.push_back(scope == "_3clambda_3e" ? "lambda" : scope);
      }
    }
    const std::string_view count = take("B") ? identifier() : "";
    const bool is_numbas = !scopes.empty() && count.size() > 1 && count.front() == 'v' &&
                           count.find_first_not_of("0123456789", 1) == std::string_view::npos &&
                           take("B") && !identifier().empty() && take("E");
    return is_numbas ? std::optional(fmt::to_string(fmt::join(scopes, "::"))) : std::nullopt;
  }

  /// The types up to the end of the symbol or, at any other depth than 0, up to an `E`.
  // NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
  std::optional<std::vector<NumbaType>> types(size_t depth) {
    std::vector<NumbaType> found;
    while (depth == 0 ? !rest_.empty() : !take("E")) {
      if (std::optional<NumbaType> simple = number_or_scalar()) {
        found.push_back(std::move(*simple));
        continue;
      }
      const std::string_view name = identifier();
      if (name.empty() || depth == kDeepestNumbaType) {
        return std::nullopt;
      }
      const auto parts = take("I") ? types(depth + 1) : std::vector<NumbaType>();
      if (!parts) {
        return std::nullopt;
      }
      found.push_back(named_type(name, *parts));
    }
    return found;
  }

 private:
  bool take(std::string_view start) {
    const bool found = rest_.starts_with(start);
    rest_.remove_prefix(found ? start.size() : 0);
    return found;
  }

  size_t number() {
    size_t value = 0;
    const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value).ptr;
    rest_.remove_prefix(static_cast<size_t>(end - rest_.data()));
    return value;
  }

  /// Empty if none comes next.
  std::string_view identifier() {
    const size_t length = number();
    const std::string_view name = rest_.substr(0, length <= rest_.size() ? length : 0);
    rest_.remove_prefix(name.size());
    return name;
  }

  std::optional<NumbaType> number_or_scalar() {
    if (take("Li")) {
      const size_t value = number();
      take("E");
      return NumbaType{.text = std::to_string(value), .number = value};
    }
    for (const auto& [code, name] : kNumbaScalars) {
      if (take(code)) {
        return in_one_parameter(std::string(name));
      }
    }
    return std::nullopt;
  }

  std::string_view rest_;
};

}  // namespace

std::optional<Symbol> read_numba_symbol(std::string_view symbol) {
  NumbaParser parser(symbol);
  const std::optional<std::string> function = parser.function();
  const auto types = function ? parser.types(0) : std::nullopt;
  if (!function || !types) {
    return std::nullopt;
  }
  return Symbol{
      .name = types->empty() ? *function : fmt::format("{}<{}>", *function, list_text(*types)),
      .parameter_types = flattened(*types)};
}

std::optional<size_t> numba_array_dimensions(std::string_view type) {
  const size_t open = type.ends_with(']') ? type.rfind('[') : std::string_view::npos;
  // In C++'s spelling of an array, a space comes before the bracket.
  if (open == std::string_view::npos || open == 0 || type[open - 1] == ' ') {
    return std::nullopt;
  }
  const std::string_view axes = type.substr(open);
  if (axes == "[]") {
    return 0;
  }
  return axes.starts_with("[:") ? std::optional<size_t>(std::ranges::count(axes, ',') + 1)
                                : std::nullopt;
}

}  // namespace kerntap::read
