#include "probes/capture/kernel_name.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <vector>

#include "format/name_pattern.hpp"

namespace kerntap::probes {
namespace {

/// The identifiers, numbers and wildcards of a name.
std::vector<std::string> words_in(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char letter : name) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '*' ||
        letter == '?') {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase_if(words, [](const std::string& word) { return word.empty() || word == "*"; });
  return words;
}

}  // namespace

std::string demangled(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  return name ? name.get() : symbol;
}

bool is_named(const std::string& symbol, std::string pattern) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t at = 0; (at = pattern.find(kAnonymous)) != std::string::npos;) {
    pattern.erase(at, kAnonymous.size());
  }
  constexpr std::string_view kEllipsis = "…";
  for (size_t at = 0; (at = pattern.find(kEllipsis)) < pattern.find('<');) {
    pattern.replace(at, kEllipsis.size(), "*");
  }
  const size_t cut = std::min(pattern.find_first_of("<(", 1), pattern.size());
  if (!format::symbol_matches(pattern.substr(0, cut), symbol)) {
    return false;
  }
  const std::vector<std::string> wanted = words_in(pattern.substr(cut));
  const std::string name = wanted.empty() ? "" : demangled(symbol);
  const std::vector<std::string> words =
      words_in(name.substr(std::min(name.find('<'), name.size())));
  if (name == symbol) {
    // A symbol that cannot be demangled still has its identifiers in it.
    return std::ranges::all_of(wanted, [&symbol](const std::string& one) {
      return format::glob_matches('*' + one + '*', symbol);
    });
  }
  size_t found = 0;
  for (const std::string& word : words) {
    found += found < wanted.size() && format::glob_matches(wanted[found], word) ? 1 : 0;
  }
  return found == wanted.size();
}

}  // namespace kerntap::probes
