#include "taps/opencl/source/declarations.hpp"

#include <algorithm>
#include <span>

namespace kerntap::opencl {
namespace {

using Words = std::vector<std::string_view>;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) > 0;
}

/// Most keywords can also be written with underscores, as in `__global` and `__restrict__`.
std::string_view bare(std::string_view word) {
  if (word.starts_with("__") && word.size() > 4) {
    word.remove_prefix(2);
    word.remove_suffix(word.ends_with("__") ? 2 : 0);
  }
  return word;
}

bool is_qualifier(std::string_view word) {
  return is_one_of(bare(word),
                   {"const", "volatile", "restrict", "register", "global", "local", "constant",
                    "private", "read_only", "write_only", "read_write", "typedef"}) ||
         word == "__generic";
}

bool is_integer_word(std::string_view word) {
  return is_one_of(word, {"unsigned", "signed", "char", "short", "int", "long"});
}

/// Drivers call `unsigned short int` a `ushort`.
std::string integer_name(const Words& words) {
  const auto count = [&words](std::string_view word) { return std::ranges::count(words, word); };
  if (count("long") > 1) {
    return count("unsigned") > 0 ? "unsigned long long" : "long long";
  }
  std::string_view size = "int";
  for (const std::string_view word : {"char", "short", "long"}) {
    size = count(word) > 0 ? word : size;
  }
  return std::string(count("unsigned") > 0 ? "u" : "").append(size);
}

/// The position after the bracket that closes the one at `open`, or the end.
size_t past_brackets(std::span<const Token> tokens, size_t open) {
  int depth = 0;
  size_t at = open;
  do {
    depth += static_cast<int>(tokens[at] == "(" || tokens[at] == "[") -
             static_cast<int>(tokens[at] == ")" || tokens[at] == "]");
  } while (++at < tokens.size() && depth > 0);
  return at;
}

/// Splits at the commas that are outside all brackets.
std::vector<std::span<const Token>> list_items(std::span<const Token> list) {
  std::vector<std::span<const Token>> items;
  size_t start = 0;
  for (size_t at = 0; at < list.size(); at = past_brackets(list, at)) {
    if (list[at] == ",") {
      items.push_back(list.subspan(start, at - start));
      start = at + 1;
    }
  }
  items.push_back(list.subspan(start));
  return items;
}

/// The parts of a declaration such as `global const real* restrict x`.
struct Declarator {
  Words type_words;
  std::string_view name;
  size_t stars = 0;
  bool is_array = false;
  bool is_local = false;
  bool is_tagged = false;  ///< Whether the type is a struct, a union or an enum.
  bool is_understood = true;

  /// `shared` is the type of the declarator before it, as in `typedef float a, *b`.
  explicit Declarator(std::span<const Token> tokens, Words shared = {})
      : type_words(std::move(shared)) {
    for (size_t at = 0; at < tokens.size();) {
      const Token& token = tokens[at];
      stars += token == "*" ? 1U : 0U;
      is_array = is_array || token == "[";
      is_local = is_local || bare(token.text) == "local";
      if (token.is_identifier() && !is_qualifier(token.text)) {
        type_words.push_back(token.text);
      } else if (!token.is_identifier() && !is_one_of(token.text, {"*", "[", "(", ")", "{", "}"})) {
        is_understood = false;
      }
      at = token == "[" ? past_brackets(tokens, at) : at + 1;
    }
    is_tagged = !type_words.empty() && is_one_of(type_words[0], {"struct", "union", "enum"});
    if (type_words.size() > 1 && !is_integer_word(type_words.back())) {
      name = type_words.back();
      type_words.pop_back();
    }
  }
};

class DeclarationReader {
 public:
  Signatures read(std::span<const Token> tokens) {
    for (size_t at = 0; at < tokens.size(); ++at) {
      const Token& token = tokens[at];
      if (at + 1 < tokens.size() && tokens[at + 1] == "(" &&
          is_one_of(bare(token.text), {"attribute", "_Pragma", "kernel_exec"})) {
        const size_t end = past_brackets(tokens, at + 1);
        note_attribute(tokens.subspan(at, end - at));
        at = end - 1;
      } else if (token == ";") {
        add_typedefs();
        begin_statement();
      } else if (token == "{" && !statement_.empty() && statement_.back() == ")") {
        add_function();
        begin_statement();
      } else if (token != "}") {
        is_kernel_ = is_kernel_ || bare(token.text) == "kernel";
        statement_.push_back(token);
      }
    }
    return std::move(kernels_);
  }

 private:
  void begin_statement() {
    statement_.clear();
    is_kernel_ = false;
    is_resized_ = false;
  }

  void note_attribute(std::span<const Token> attribute) {
    for (const Token& token : attribute) {
      is_kernel_ = is_kernel_ || bare(token.text) == "kernel_exec";
      is_resized_ =
          is_resized_ || is_one_of(bare(token.text), {"ext_vector_type", "vector_size", "mode"});
    }
  }

  [[nodiscard]] Parameter resolve(const Declarator& declared) const {
    const Words& words = declared.type_words;
    Parameter parameter{.space = AddressSpace::kOther};
    if (!declared.is_understood || words.empty()) {
      return {.is_declared = false};
    }
    if (std::ranges::all_of(words, is_integer_word)) {
      parameter.type = integer_name(words);
    } else if (words.size() == 2 && (declared.is_tagged || words[0] == "pipe")) {
      parameter.type = std::string(words[0]).append(" ").append(words[1]);
    } else if (words.size() > 1) {
      parameter = {.is_declared = false};
    } else if (const auto named = typedefs_.find(words[0]); named != typedefs_.end()) {
      parameter = named->second;
    } else {
      parameter.type = words[0];
      parameter.is_declared = is_built_in(parameter.type);
    }
    parameter.name = declared.name;
    parameter.type.append(parameter.type.empty() ? 0 : declared.stars, '*');
    parameter.space = declared.is_local ? AddressSpace::kLocal : parameter.space;
    return parameter;
  }

  void add_typedefs() {
    if (std::ranges::count(statement_, "typedef", &Token::text) == 0) {
      return;
    }
    Words shared;
    for (const std::span<const Token> item : list_items(statement_)) {
      const Declarator declared(item, shared);
      shared = declared.type_words;
      Parameter meaning = resolve(declared);
      // Such a type says no more than the typedef's name does.
      if (declared.is_tagged || declared.is_array || is_resized_ || meaning.type.empty()) {
        meaning.type = std::string(declared.name).append(declared.stars > 0 ? "*" : "");
        meaning.is_declared = meaning.is_declared || declared.is_tagged;
      }
      typedefs_[declared.name] = std::move(meaning);
    }
  }

  /// The statement ends with a function's parameters in parentheses.
  void add_function() {
    size_t open = 0;
    while (past_brackets(statement_, open) < statement_.size()) {
      open = past_brackets(statement_, open);
    }
    if (!is_kernel_ || open == 0 || statement_[open] != "(") {
      return;
    }
    const auto list = std::span(statement_).subspan(open + 1, statement_.size() - open - 2);
    std::vector<Parameter> parameters;
    if (!list.empty() && (list.size() > 1 || list[0] != "void")) {
      for (const std::span<const Token> item : list_items(list)) {
        Declarator declared(item);
        declared.stars = std::max<size_t>(declared.stars, declared.is_array ? 1 : 0);
        parameters.push_back(resolve(declared));
      }
    }
    kernels_[{std::string(statement_[open - 1].text), parameters.size()}] = parameters;
  }

  Tokens statement_;
  bool is_kernel_ = false;
  bool is_resized_ = false;  ///< Whether an attribute makes the statement's type another size.
  std::map<std::string_view, Parameter> typedefs_;
  Signatures kernels_;
};

}  // namespace

Signatures signatures_in(const Tokens& tokens) {
  return DeclarationReader().read(tokens);
}

bool is_built_in(std::string_view type) {
  type = type.substr(0, type.find('*'));
  const std::string_view element = type.substr(0, type.find_last_not_of("0123456789") + 1);
  const bool is_number = is_one_of(element, {"char", "uchar", "short", "ushort", "int", "uint",
                                             "long", "ulong", "half", "float", "double"}) &&
                         is_one_of(type.substr(element.size()), {"", "2", "3", "4", "8", "16"});
  return is_number ||
         is_one_of(type, {"void", "bool", "sampler_t", "queue_t", "size_t", "ptrdiff_t", "intptr_t",
                          "uintptr_t"}) ||
         (type.starts_with("image") && type.ends_with("_t"));
}

}  // namespace kerntap::opencl
