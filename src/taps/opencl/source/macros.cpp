#include "taps/opencl/source/macros.hpp"

#include <algorithm>

namespace kerntap::opencl {
namespace {

/// How deep macro calls may lie in each other's arguments. Each level takes the program's stack.
constexpr int kDeepestArgument = 64;

}  // namespace

/// The tokens that are still to be read: those of the expansions under way, and then the source's.
class Macros::Input {
 public:
  explicit Input(std::span<const Token> tokens) : source_(tokens) {}
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() {
    for (const Expansion& expansion : expansions_) {
      expansion.macro->is_expanding = false;
    }
  }

  /// The next token, or null at the end.
  const Token* peek() {
    while (!expansions_.empty() && expansions_.back().next == expansions_.back().tokens.size()) {
      expansions_.back().macro->is_expanding = false;
      expansions_.pop_back();
    }
    if (!expansions_.empty()) {
      return &expansions_.back().tokens[expansions_.back().next];
    }
    return source_.empty() ? nullptr : source_.data();
  }

  /// Call it only after `peek` has found a token.
  Token take() {
    if (!expansions_.empty()) {
      return expansions_.back().tokens[expansions_.back().next++];
    }
    const Token token = source_.front();
    source_ = source_.subspan(1);
    return token;
  }

  void push(Macro& macro, Tokens tokens) {
    expansions_.push_back({.macro = &macro, .tokens = std::move(tokens)});
    macro.is_expanding = true;
  }

  /// Reads the parenthesized arguments of a call. Those that are missing are empty.
  std::vector<Tokens> take_arguments(size_t count, bool is_variadic) {
    std::vector<Tokens> arguments(1);
    take();
    for (int depth = 0; peek() != nullptr;) {
      const Token token = take();
      depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
      if (depth < 0) {
        break;
      }
      if (token == "," && depth == 0 && (!is_variadic || arguments.size() != count)) {
        arguments.emplace_back();
      } else {
        arguments.back().push_back(token);
      }
    }
    arguments.resize(count);
    return arguments;
  }

 private:
  struct Expansion {
    Macro* macro;
    Tokens tokens;
    size_t next = 0;
  };

  std::span<const Token> source_;
  std::vector<Expansion> expansions_;
};

void Macros::define(std::span<const Token> line) {
  if (line.empty()) {
    return;
  }
  Macro macro{.body = line.subspan(1)};
  if (line.size() > 1 && line[1] == "(" && !line[1].follows_space) {
    auto& parameters = macro.parameters.emplace();
    size_t at = 2;
    for (; at < line.size() && line[at] != ")"; ++at) {
      macro.is_variadic = line[at] == "...";
      if (line[at].is_identifier()) {
        parameters.push_back(line[at].text);
      } else if (macro.is_variadic && !line[at - 1].is_identifier()) {
        parameters.emplace_back("__VA_ARGS__");
      }
    }
    macro.body = line.subspan(std::min(at + 1, line.size()));
  }
  has_lone_brace_ = has_lone_brace_ || std::ranges::count(macro.body, "{", &Token::text) !=
                                           std::ranges::count(macro.body, "}", &Token::text);
  by_name_[line.front().text] = std::move(macro);
}

// NOLINTBEGIN(misc-no-recursion): kDeepestArgument bounds it.

Tokens Macros::expand(std::span<const Token> tokens, int depth, int* open_braces) {
  if (depth > kDeepestArgument) {
    budget_.spend_all();
  }
  Tokens result;
  for (Input input(tokens); !budget_.is_spent() && input.peek() != nullptr;) {
    budget_.spend(1);
    Token token = input.take();
    const bool is_inside = open_braces != nullptr && *open_braces > 0;
    if (token.is_identifier() && (!is_inside || has_lone_brace_) && replace(token, input, depth)) {
      continue;
    }
    if (open_braces != nullptr) {
      *open_braces += static_cast<int>(token == "{") - static_cast<int>(token == "}");
    }
    if (!is_inside || *open_braces == 0) {
      result.push_back(token);
    }
  }
  return result;
}

/// If `name` calls a macro, this puts the macro's result in the call's place and returns true.
bool Macros::replace(Token& name, Input& input, int depth) {
  const auto found = by_name_.find(name.text);
  if (found == by_name_.end()) {
    return false;
  }
  Macro& macro = found->second;
  name.is_final = name.is_final || macro.is_expanding;
  if (name.is_final || (macro.parameters && (input.peek() == nullptr || *input.peek() != "("))) {
    return false;
  }
  const std::vector<Tokens> arguments =
      macro.parameters ? input.take_arguments(macro.parameters->size(), macro.is_variadic)
                       : std::vector<Tokens>();
  Tokens result = substitute(macro, arguments, depth);
  if (!result.empty()) {
    result.front().follows_space = name.follows_space;
  }
  input.push(macro, std::move(result));
  return true;
}

Tokens Macros::substitute(const Macro& macro, const std::vector<Tokens>& arguments, int depth) {
  const std::span<const Token> body = macro.body;
  const auto argument_at = [&](size_t at) -> const Tokens* {
    for (size_t index = 0; at < body.size() && index < arguments.size(); ++index) {
      if (body[at] == (*macro.parameters)[index]) {
        return &arguments[index];
      }
    }
    return nullptr;
  };
  Tokens result;
  size_t operand_start = 0;  // Where the left side of a ## would begin. That side may be empty.
  for (size_t at = 0; at < body.size() && !budget_.is_spent(); ++at) {
    const bool is_pasted = body[at] == "##" && at + 1 < body.size();
    at += is_pasted ? 1 : 0;
    const Tokens* argument = argument_at(at);
    Tokens piece = {body[at]};
    if (const Tokens* quoted = body[at] == "#" ? argument_at(at + 1) : nullptr) {
      piece[0].text = made_texts_.emplace_back('"' + text_of(*quoted) + '"');
      budget_.spend(piece[0].text.size());
      ++at;
    } else if (argument != nullptr) {
      const bool stays = is_pasted || (at + 1 < body.size() && body[at + 1] == "##");
      piece = stays ? *argument : expand(*argument, depth + 1, nullptr);
    }
    budget_.spend(piece.size());
    operand_start = is_pasted ? operand_start : result.size();
    if (result.size() > operand_start) {
      paste(result, piece);
    } else {
      result.insert(result.end(), piece.begin(), piece.end());
    }
  }
  return result;
}

// NOLINTEND(misc-no-recursion)

/// Appends `right` to `left`, and makes one token of the two that meet.
void Macros::paste(Tokens& left, std::span<const Token> right) {
  Token& last = left.back();
  if (last == ",") {
    // GNU C's `, ## __VA_ARGS__` pastes nothing, and drops the comma if there are no arguments.
    left.resize(left.size() - (right.empty() ? 1 : 0));
  } else if (!right.empty()) {
    last.text = made_texts_.emplace_back(std::string(last.text).append(right.front().text));
    last.is_final = false;
    budget_.spend(last.text.size());
    right = right.subspan(1);
  }
  left.insert(left.end(), right.begin(), right.end());
}

}  // namespace kerntap::opencl
