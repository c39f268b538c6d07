// The macros of a source, and their expansion by the rules of C.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "taps/opencl/source/tokens.hpp"

namespace kerntap::opencl {

/// Counts tokens, so that no source can take much of the program's time or memory.
class TokenBudget {
 public:
  explicit TokenBudget(int64_t tokens) : left_(tokens) {}

  void spend(size_t tokens) { left_ -= static_cast<int64_t>(tokens); }
  void spend_all() { left_ = -1; }
  [[nodiscard]] bool is_spent() const { return left_ < 0; }

 private:
  int64_t left_;
};

class Macros {
 public:
  explicit Macros(TokenBudget& budget) : budget_(budget) {}

  /// `line` is what follows `#define`. Its tokens must outlive this.
  void define(std::span<const Token> line);
  void undefine(std::string_view name) { by_name_.erase(name); }
  [[nodiscard]] bool has(std::string_view name) const { return by_name_.contains(name); }

  /// The result is cut short if the budget runs out.
  Tokens expand(std::span<const Token> tokens) { return expand(tokens, 0, nullptr); }

  /// Does the same for the next stretch of a source, but leaves out all that is inside braces. Most
  /// of a source is the bodies of functions, which have no bearing on a kernel's parameters.
  Tokens expand_outside_braces(std::span<const Token> tokens) {
    return expand(tokens, 0, &open_braces_);
  }

 private:
  struct Macro {
    std::optional<std::vector<std::string_view>> parameters;
    bool is_variadic = false;
    std::span<const Token> body;
    bool is_expanding = false;
  };

  class Input;

  Tokens expand(std::span<const Token> tokens, int depth, int* open_braces);
  bool replace(Token& name, Input& input, int depth);
  Tokens substitute(const Macro& macro, const std::vector<Tokens>& arguments, int depth);
  void paste(Tokens& left, std::span<const Token> right);

  TokenBudget& budget_;
  std::unordered_map<std::string_view, Macro> by_name_;
  std::deque<std::string> made_texts_;  ///< Those of the tokens that # and ## have made.
  int open_braces_ = 0;
  /// Whether a macro opens or closes a brace alone. Only then must those inside braces be expanded.
  bool has_lone_brace_ = false;
};

}  // namespace kerntap::opencl
