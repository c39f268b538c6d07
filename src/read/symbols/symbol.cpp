#include "read/symbols/symbol.hpp"

// libiberty would otherwise declare a basename that conflicts with glibc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include <charconv>
#include <stdexcept>
#include <string_view>

#include "read/symbols/numba_symbol.hpp"

namespace kerntap::read {
namespace {

// The demangler takes stack in proportion to its input, and its output can grow exponentially.
constexpr size_t kMaxMangledBytes = size_t{16} << 10;
constexpr size_t kMaxDemangledBytes = size_t{1} << 20;

std::optional<std::string> demangled(const std::string& symbol, int options) {
  std::string text;
  const auto append = [](const char* piece, size_t size, void* out) {
    if (static_cast<std::string*>(out)->append(piece, size).size() > kMaxDemangledBytes) {
      throw std::length_error("demangled name");  // This form of the demangler holds no memory.
    }
  };
  try {
    // The built-in limit refuses names over 1 KiB, which template libraries pass with ease.
    const int done =
        cplus_demangle_v3_callback(symbol.c_str(), options | DMGL_NO_RECURSE_LIMIT, append, &text);
    return done != 0 ? std::optional(std::move(text)) : std::nullopt;
  } catch (const std::length_error&) {
    return std::nullopt;
  }
}

/// Splits the last parenthesized list of a signature at its own commas.
std::optional<std::vector<std::string>> parameter_types(std::string_view signature) {
  if (!signature.ends_with(')')) {
    return std::nullopt;
  }
  std::vector<std::string> types;
  int brackets = 0;
  int angles = 0;  // Inside other brackets, < and > may be operators.
  size_t end = signature.size() - 1;
  for (size_t at = end; at-- > 0;) {
    const char letter = signature[at];
    if (brackets == 0 && (letter == '(' || (letter == ',' && angles == 0))) {
      const size_t first = at + (letter == ',' ? 2 : 1);
      if (first < end) {
        types.emplace(types.begin(), signature.substr(first, end - first));
      }
      if (letter == '(') {
        return types;
      }
      end = at;
    } else if (std::string_view(")]}").find(letter) != std::string_view::npos) {
      ++brackets;
    } else if (std::string_view("([{").find(letter) != std::string_view::npos) {
      --brackets;
    } else if (brackets == 0) {
      angles += static_cast<int>(letter == '>') - static_cast<int>(letter == '<');
    }
  }
  return std::nullopt;
}

/// In relocatable device code, such as NCCL's, nvcc makes the symbol of a static kernel unique. It
/// puts `__nv_static_N_` in front, and then N letters that stand for the source file, and a `_`.
std::string without_static_prefix(const std::string& symbol) {
  constexpr std::string_view kPrefix = "__nv_static_";
  if (!symbol.starts_with(kPrefix)) {
    return symbol;
  }
  size_t letters = 0;
  const char* end = symbol.data() + symbol.size();
  const std::string_view rest(std::from_chars(symbol.data() + kPrefix.size(), end, letters).ptr,
                              end);
  const bool fits = letters < rest.size() && letters + 2 < rest.size() && rest[letters + 1] == '_';
  return fits ? std::string(rest.substr(letters + 2)) : symbol;
}

}  // namespace

Symbol demangle(const std::string& stored) {
  const std::string symbol = without_static_prefix(stored);
  if (!symbol.starts_with("_Z") || symbol.size() > kMaxMangledBytes) {
    return {.name = symbol};
  }
  if (std::optional<Symbol> numbas = read_numba_symbol(symbol)) {
    return std::move(*numbas);
  }
  const auto name = demangled(symbol, DMGL_ANSI);
  const auto signature = demangled(symbol, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP);
  return {.name = name.value_or(symbol),
          .parameter_types = signature ? parameter_types(*signature) : std::nullopt};
}

}  // namespace kerntap::read
