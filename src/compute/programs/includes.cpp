#include "compute/programs/includes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <filesystem>
#include <optional>
#include <set>
#include <utility>

#include "compute/library.hpp"
#include "compute/whole_file.hpp"

namespace kerntap::compute {
namespace {

namespace fs = std::filesystem;

/// The value of the option at `at`, if that is one of `names`: joined, after `=`, or the next
/// word.
std::optional<std::string> value_of(const std::vector<std::string>& words, size_t at,
                                    std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (words[at] == name) {
      return at + 1 < words.size() ? words[at + 1] : "";
    }
    if (words[at].starts_with(name)) {
      return words[at].substr(name.size() + (words[at][name.size()] == '=' ? 1 : 0));
    }
  }
  return std::nullopt;
}

class Search {
 public:
  Includes run(const std::string& source, const std::string& options) {
    const std::vector<std::string> words = words_of(options);
    std::vector<std::string> forced;
    for (size_t at = 0; at < words.size(); ++at) {
      if (const auto folder = value_of(words, at, {"-I", "--include-path", "-isystem"})) {
        folders_.emplace_back(*folder);
      } else if (const auto file = value_of(words, at, {"-include", "--pre-include"})) {
        forced.push_back(*file);
      }
    }
    folders_.emplace_back(dump_header_folder());
    for (const std::string& name : forced) {
      follow(name, ".");
    }
    scan(source, ".");
    while (!unread_.empty()) {
      const fs::path path = std::move(unread_.back());
      unread_.pop_back();
      const std::string text = whole_file(path);
      found_.digest += fmt::format("{} {:x}\n", path.string(), std::hash<std::string>()(text));
      scan(text, path.parent_path());
    }
    return found_;
  }

 private:
  /// It follows every include directive, even in code that the preprocessor would skip.
  void scan(std::string_view text, const fs::path& beside) {
    constexpr std::string_view kBlank = " \t\\\r\n(";
    for (size_t at = 0; (at = text.find("include", at)) != std::string_view::npos;) {
      const size_t before = at > 0 ? text.find_last_not_of(" \t", at - 1) : std::string_view::npos;
      const bool is_directive = before != std::string_view::npos && text[before] == '#';
      at += text.substr(at).starts_with("include_next") ? 12 : 7;
      const size_t open = text.find_first_not_of(kBlank, at);
      if (open != std::string_view::npos && (text[open] == '"' || text[open] == '<')) {
        const std::string_view rest = text.substr(open + 1, PATH_MAX);
        follow(std::string(rest.substr(0, rest.find_first_of("\">\n"))), beside);
      } else if (is_directive) {
        found_.is_complete = false;
      }
    }
  }

  void follow(const std::string& name, const fs::path& beside) {
    found_.has_dumps |= name.ends_with("kerntap/dump.cl") || name.ends_with("kerntap/dump.cuh");
    consider(beside / name);
    for (const fs::path& folder : folders_) {
      consider(folder / name);
    }
  }

  void consider(const fs::path& path) {
    std::error_code ignored;
    if (fs::is_regular_file(path, ignored) &&
        seen_.insert(fs::canonical(path.parent_path(), ignored) / path.filename()).second) {
      unread_.push_back(path);
    }
  }

  std::vector<fs::path> folders_ = {"."};
  std::set<fs::path> seen_;
  std::vector<fs::path> unread_;
  Includes found_;
};

}  // namespace

std::vector<std::string> words_of(std::string_view options) {
  std::vector<std::string> words(1);
  bool is_quoted = false;
  for (const char letter : options) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (is_quoted || std::isspace(static_cast<unsigned char>(letter)) == 0) {
      words.back() += letter;
    } else {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

const std::string& dump_header_folder() {
  static const std::string& folder =
      *new std::string(library_of(&words_of).parent_path() / "kerntap/include");
  return folder;
}

Includes find_includes(const std::string& source, const std::string& options) {
  return Search().run(source, options);
}

}  // namespace kerntap::compute
