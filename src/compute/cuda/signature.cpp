#include "compute/cuda/signature.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "compute/launches/scalars.hpp"

namespace kerntap::compute {
namespace {

int depth_change(char letter) {
  return static_cast<int>(letter == '(' || letter == '<') -
         static_cast<int>(letter == ')' || letter == '>');
}

Parameter parameter_spelled(std::string_view type) {
  Parameter parameter{.kind = Parameter::Kind::kValue, .declaration = std::string(type)};
  const auto drop = [&type](std::string_view suffix) {
    const bool is_there = type.ends_with(suffix);
    type.remove_suffix(is_there ? suffix.size() : 0);
    return is_there;
  };
  if (drop("*")) {
    parameter.kind = Parameter::Kind::kPointer;
    drop(" volatile");
    drop(" const");
  }
  parameter.scalar = scalar_named(type);
  if (parameter.kind == Parameter::Kind::kValue && parameter.scalar == Scalar::kOther) {
    parameter.kind = Parameter::Kind::kUnknown;  // A class may hold just a pointer.
  }
  return parameter;
}

}  // namespace

Signature signature_of(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  std::string_view text = demangled ? demangled.get() : "";
  if (!text.ends_with(')')) {
    return {.name = symbol};
  }
  text.remove_prefix(text.starts_with("void ") ? 5 : 0);
  Signature signature{.whole = std::string(text)};
  size_t end = text.size() - 1;
  int depth = -1;
  for (size_t at = end; depth < 0 && at-- > 0;) {
    depth += depth_change(text[at]);
    if ((depth == 0 || (depth == -1 && text[at] == ',')) && at + 1 < end) {
      const size_t start = at + (depth == 0 ? 1 : 2);
      signature.parameters.insert(signature.parameters.begin(),
                                  parameter_spelled(text.substr(start, end - start)));
      end = at;
    }
    signature.name = depth == 0 ? text.substr(0, at) : "";
  }
  return signature.name.empty() ? Signature{.name = symbol} : signature;
}

}  // namespace kerntap::compute
