// Shortens the long names that C++ templates give to kernels.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <set>
#include <string_view>

#include "features/common/kernel_names.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

struct ParsedName {
  std::string plain;               ///< Without namespaces.
  std::string base;                ///< The same, up to its template arguments.
  std::vector<std::string> words;  ///< Of its template arguments, namespaces and parameters.
  std::vector<std::string> marks;  ///< The words that set it apart.
};

/// Names that have the same base.
using Namesakes = std::vector<ParsedName*>;

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::string without_namespaces(std::string_view name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  std::string out;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name.substr(at, 2) == "::" && out.ends_with(kAnonymous)) {
      out.resize(out.size() - kAnonymous.size());
      ++at;
    } else if (name.substr(at, 2) == "::" && !out.empty() && is_word_letter(out.back())) {
      out.erase(std::find_if_not(out.rbegin(), out.rend(), is_word_letter).base(), out.end());
      ++at;
    } else if (name.substr(at, 2) != " >") {
      out += name[at];
    }
  }
  return out;
}

void add_words(std::vector<std::string>& words, std::string_view text) {
  for (const char* at = text.data(); at != text.end();) {
    const char* start = std::find_if(at, text.end(), is_word_letter);
    at = std::find_if_not(start, text.end(), is_word_letter);
    if (start != at) {
      words.emplace_back(start, at);
    }
  }
}

ParsedName parse(const read::Kernel& kernel) {
  const std::string full = printable(kernel.name);
  ParsedName name;
  const bool is_cpp = kernel.name != kernel.symbol;
  name.plain = is_cpp ? without_namespaces(full) : full;
  name.base = is_cpp ? name.plain.substr(0, name.plain.find('<')) : name.plain;
  add_words(name.words, std::string_view(name.plain).substr(name.base.size()));
  add_words(name.words, full);
  for (const read::Parameter& parameter : kernel.parameters) {
    add_words(name.words, printable(parameter.type));
  }
  return name;
}

bool is_number_type(std::string_view word) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"bool", "char", "short", "int", "long", "signed", "unsigned", "const", "float", "double",
       "complex", "Half", "BFloat16", "__half", "__nv_bfloat16"});
  return std::ranges::count(kTypes, word) > 0;
}

/// Picks the word that says most about `name`. A word such as `float` is the last resort. Among the
/// others, it picks the first of those that the fewest names in the group have.
std::string_view telling_word(const ParsedName& name,
                              const std::map<std::string_view, size_t>& users, size_t group_size) {
  std::string_view best;
  std::pair<bool, size_t> weakest(true, group_size);
  for (const std::string& word : name.words) {
    if (const std::pair weakness(is_number_type(word), users.at(word));
        weakness < weakest && weakness.second < group_size &&
        std::isdigit(static_cast<unsigned char>(word.front())) == 0) {
      weakest = weakness;
      best = word;
    }
  }
  return best;
}

/// Chooses the words that tell apart names with the same base. Each name first gets its rarest
/// word. Names that still look alike then get the first word in which they differ.
void set_apart(const Namesakes& group) {
  std::map<std::string_view, size_t> users;
  for (const ParsedName* name : group) {
    for (const std::string_view word :
         std::set<std::string_view>(name->words.begin(), name->words.end())) {
      ++users[word];
    }
  }
  std::map<std::string_view, Namesakes> alike;
  for (ParsedName* name : group) {
    const std::string_view word = telling_word(*name, users, group.size());
    if (!word.empty()) {
      name->marks.emplace_back(word);
    }
    alike[word].push_back(name);
  }
  std::vector<std::pair<Namesakes, size_t>> open;
  for (auto& [word, names] : alike) {
    open.emplace_back(std::move(names), 0);
  }
  while (!open.empty()) {
    const auto [names, position] = std::move(open.back());
    open.pop_back();
    std::map<std::string_view, Namesakes> parts;
    for (ParsedName* name : names) {
      parts[position < name->words.size() ? std::string_view(name->words[position]) : ""].push_back(
          name);
    }
    parts.erase("");  // These names have no more words.
    for (auto& [word, part] : parts) {
      if (part.size() < names.size()) {
        std::ranges::for_each(part,
                              [mark = word](ParsedName* name) { name->marks.emplace_back(mark); });
      }
      if (part.size() > 1) {
        open.emplace_back(std::move(part), position + 1);
      }
    }
  }
}

std::string shorten(const ParsedName& name, bool plain_is_distinct, size_t width) {
  if (name.marks.empty() || (plain_is_distinct && display_width(name.plain) <= width)) {
    return name.plain == name.base ? elide(name.plain, width) : elide_end(name.plain, width);
  }
  // The marks matter more than the base, so the base gives up room first.
  const std::string marks = fmt::format("<…{}…>", fmt::join(name.marks, "…"));
  const size_t base_width = std::max(width - std::min(width, display_width(marks)), width / 3);
  const std::string base = elide_end(name.base, base_width);
  return base + elide(marks, width - std::min(width, display_width(base)));
}

/// As a last resort, numbers the names that still look the same.
void number_twins(std::vector<std::string>& names, size_t width) {
  std::map<std::string, size_t> uses;
  for (const std::string& name : names) {
    ++uses[name];
  }
  std::map<std::string, size_t> numbered;
  size_t spare = 0;  // For different names that become equal once they are cut.
  for (std::string& name : names) {
    if (uses[name] > 1) {
      const std::string twin = name;
      const auto with_number = [&](size_t number) {
        const std::string tail = fmt::format(" #{}", number);
        return elide(twin, width - std::min(width, tail.size())) + tail;
      };
      name = with_number(++numbered[twin]);
      while (!uses.emplace(name, 1).second) {
        name = with_number(++spare);
      }
    }
  }
}

}  // namespace

std::vector<std::string> short_names(std::span<const read::Kernel* const> kernels, size_t width) {
  std::vector<ParsedName> names;
  names.reserve(kernels.size());
  std::map<std::string_view, Namesakes> by_base;
  std::map<std::string_view, size_t> plain_uses;
  // The variants of a kernel share one ParsedName.
  std::map<std::pair<std::string_view, std::string_view>, const ParsedName*> parsed;
  for (const read::Kernel* kernel : kernels) {
    if (const ParsedName*& known = parsed[{kernel->symbol, kernel->name}]; known == nullptr) {
      ParsedName& name = names.emplace_back(parse(*kernel));
      by_base[name.base].push_back(&name);
      ++plain_uses[name.plain];
      known = &name;
    }
  }
  for (const auto& [base, group] : by_base) {
    set_apart(group);
  }
  std::vector<std::string> shortened;
  shortened.reserve(kernels.size());
  for (const read::Kernel* kernel : kernels) {
    const ParsedName& name = *parsed[{kernel->symbol, kernel->name}];
    const std::string suffix = kernel->suffix();
    const size_t room = width - std::min(width, suffix.size());
    shortened.push_back(shorten(name, plain_uses[name.plain] == 1, room) + suffix);
  }
  number_twins(shortened, width);
  return shortened;
}

}  // namespace kerntap::tool
