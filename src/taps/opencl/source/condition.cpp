#include "taps/opencl/source/condition.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <functional>
#include <string_view>

namespace kerntap::opencl {
namespace {

/// Nothing stands for an unknown number.
using Number = std::optional<int64_t>;

/// It bounds the depth of the recursion, which runs on the program's stack.
constexpr int kDeepestExpression = 128;

template <typename Operation>
Number exactly(Number left, Number right) {
  return left && right ? Number(Operation()(*left, *right)) : std::nullopt;
}

template <typename Operation>
Number wrapping(Number left, Number right) {
  return left && right
             ? Number(Operation()(static_cast<uint64_t>(*left), static_cast<uint64_t>(*right)))
             : std::nullopt;
}

template <typename Operation>
Number dividing(Number left, Number right) {
  return right > 0 ? exactly<Operation>(left, right) : std::nullopt;
}

template <bool ToLeft>
Number shifted(Number left, Number right) {
  if (!left || !right || *right < 0 || *right > 63) {
    return std::nullopt;
  }
  return ToLeft ? *left << *right : *left >> *right;
}

/// One side decides, even if the other is unknown.
Number both(Number left, Number right) {
  return left == 0 || right == 0 ? 0 : exactly<std::logical_and<>>(left, right);
}

Number either(Number left, Number right) {
  const bool is_true = left.value_or(0) != 0 || right.value_or(0) != 0;
  return is_true ? 1 : exactly<std::logical_or<>>(left, right);
}

struct BinaryOperator {
  std::string_view name;
  int precedence;
  Number (*apply)(Number, Number);
};

constexpr auto kBinaryOperators = std::to_array<BinaryOperator>({
    {"||", 1, either},
    {"&&", 2, both},
    {"|", 3, exactly<std::bit_or<>>},
    {"^", 4, exactly<std::bit_xor<>>},
    {"&", 5, exactly<std::bit_and<>>},
    {"==", 6, exactly<std::equal_to<>>},
    {"!=", 6, exactly<std::not_equal_to<>>},
    {"<", 7, exactly<std::less<>>},
    {">", 7, exactly<std::greater<>>},
    {"<=", 7, exactly<std::less_equal<>>},
    {">=", 7, exactly<std::greater_equal<>>},
    {"<<", 8, shifted<true>},
    {">>", 8, shifted<false>},
    {"+", 9, wrapping<std::plus<>>},
    {"-", 9, wrapping<std::minus<>>},
    {"*", 10, wrapping<std::multiplies<>>},
    {"/", 10, dividing<std::divides<>>},
    {"%", 10, dividing<std::modulus<>>},
});

/// Unknown for an identifier, a character, and a number that needs unsigned arithmetic.
Number literal(std::string_view text) {
  text = text.substr(0, text.find_last_not_of("uUlL") + 1);
  int base = text.starts_with('0') ? 8 : 10;
  if (text.starts_with("0x") || text.starts_with("0X")) {
    base = 16;
    text.remove_prefix(2);
  }
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && end == text.data() + text.size() ? Number(value) : std::nullopt;
}

// NOLINTBEGIN(misc-no-recursion): kDeepestExpression bounds it.
class ConditionParser {
 public:
  explicit ConditionParser(std::span<const Token> tokens) : rest_(tokens) {}

  Number whole() {
    const Number value = expression(0, 0);
    return is_sound_ && rest_.empty() ? value : std::nullopt;
  }

 private:
  bool take(std::string_view text) {
    const bool found = !rest_.empty() && rest_.front() == text;
    rest_ = rest_.subspan(found ? 1 : 0);
    return found;
  }

  void expect(std::string_view text) { is_sound_ = take(text) && is_sound_; }

  Number operand(int depth) {
    if (rest_.empty() || depth > kDeepestExpression) {
      is_sound_ = false;
      rest_ = {};
      return std::nullopt;
    }
    const std::string_view first = rest_.front().text;
    rest_ = rest_.subspan(1);
    if (first == "(") {
      const Number inside = expression(0, depth + 1);
      expect(")");
      return inside;
    }
    if (first == "!") {
      return exactly<std::equal_to<>>(operand(depth + 1), 0);
    }
    if (first == "-" || first == "~") {
      return wrapping<std::minus<>>(first == "-" ? 0 : -1, operand(depth + 1));
    }
    return first == "+" ? operand(depth + 1) : literal(first);
  }

  /// Takes only the operators of at least that precedence.
  Number expression(int precedence, int depth) {
    Number value = operand(depth);
    while (!rest_.empty()) {
      const auto* next = std::ranges::find(kBinaryOperators, rest_[0].text, &BinaryOperator::name);
      if (next == kBinaryOperators.end() || next->precedence < precedence) {
        break;
      }
      rest_ = rest_.subspan(1);
      value = next->apply(value, expression(next->precedence + 1, depth + 1));
    }
    if (precedence > 0 || !take("?")) {
      return value;
    }
    const Number if_true = expression(0, depth + 1);
    expect(":");
    const Number if_false = expression(0, depth + 1);
    if (!value) {
      return std::nullopt;
    }
    return *value != 0 ? if_true : if_false;
  }

  std::span<const Token> rest_;
  bool is_sound_ = true;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::optional<bool> truth_of(std::span<const Token> tokens) {
  const Number value = ConditionParser(tokens).whole();
  return value ? std::optional(*value != 0) : std::nullopt;
}

}  // namespace kerntap::opencl
