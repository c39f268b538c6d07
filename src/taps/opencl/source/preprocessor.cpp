#include "taps/opencl/source/preprocessor.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "taps/common/whole_file.hpp"
#include "taps/opencl/source/condition.hpp"

namespace kerntap::opencl {
namespace {

constexpr size_t kDeepestInclude = 200;

/// Every driver defines these, with values that depend on it.
constexpr std::string_view kCommonMacros =
    "#define __OPENCL_VERSION__ __OPENCL_VERSION__\n"
    "#define __OPENCL_C_VERSION__ __OPENCL_C_VERSION__\n";

/// Whether a driver may have defined a macro that the source has not.
bool may_be_drivers(std::string_view name) {
  constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"_", "cl_", "cles_", "CL_", "CLK_", "FP_", "FLT_", "DBL_", "HALF_", "CHAR_", "SHRT_",
       "USHRT_", "INT_M", "UINT_M", "LONG_M", "ULONG_M", "POCL_", "LLVM_"});
  // Headers that also serve other languages test for these.
  constexpr auto kForeign =
      std::to_array<std::string_view>({"__cplusplus", "__CUDACC__", "__CUDACC_RTC__",
                                       "__CUDA_ARCH__", "__HIPCC__", "_MSC_VER", "_OPENMP"});
  return std::ranges::any_of(kPrefixes, [=](auto prefix) { return name.starts_with(prefix); }) &&
         std::ranges::count(kForeign, name) == 0;
}

/// Takes the first line off `tokens`.
std::span<const Token> take_line(std::span<const Token>& tokens) {
  const auto end = std::ranges::find_if(tokens.subspan(1), &Token::starts_line);
  const std::span line(tokens.begin(), end);
  tokens = tokens.subspan(line.size());
  return line;
}

}  // namespace

SourceFiles::SourceFiles(Compilable given) : budget(given.most_tokens), options_(given.options) {
  main_.text = kCommonMacros;
  for (const Token& extension : tokens_of(given.extensions)) {
    main_.text.append("#define ").append(extension.text).append(" 1\n");
  }
  main_.text += options_.directives;
  main_.text.append(given.source, given.source.starts_with("\xef\xbb\xbf") ? 3 : 0);
  main_.tokens = tokens_of(main_.text);
  for (auto& [name, text] : given.headers) {
    File& header = headers_[name] = {.text = std::move(text)};
    header.tokens = tokens_of(header.text);
  }
}

const SourceFiles::File* SourceFiles::find(const std::string& name, const File& includer) {
  if (name.starts_with('/')) {
    return file_at(name);
  }
  const File* file = includer.folder.empty() ? nullptr : file_at(includer.folder + '/' + name);
  if (const auto header = headers_.find(name); file == nullptr && header != headers_.end()) {
    return &header->second;
  }
  for (const std::string& folder : options_.folders) {
    file = file != nullptr ? file : file_at(std::string(folder).append("/").append(name));
  }
  return file;
}

const SourceFiles::File* SourceFiles::file_at(const std::string& path) {
  const auto [known, is_new_path] = by_path_.try_emplace(path);
  if (struct stat status{};
      is_new_path && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
    const auto [entry, is_new] = by_inode_.try_emplace({status.st_dev, status.st_ino});
    File& file = entry->second;
    budget.spend(is_new ? static_cast<size_t>(status.st_size) / 4 : 0);
    if (is_new && !budget.is_spent()) {
      file = {.folder = path.substr(0, path.rfind('/')), .text = taps::read_whole_file(path)};
      file.tokens = tokens_of(file.text);
    }
    known->second = &file;
  }
  return known->second;
}

Pass::Pass(SourceFiles& files, const Conditions& taken_as_true)
    : files_(files),
      taken_as_true_(taken_as_true),
      macros_(files.budget),
      open_files_{{&files.main(), files.main().tokens}} {
  while (!open_files_.empty() && !has_failed_ && !files.budget.is_spent()) {
    if (open_files_.back().rest.empty()) {
      open_files_.pop_back();
      continue;
    }
    const std::span<const Token> line = take_line(open_files_.back().rest);
    files.budget.spend(line.size());
    if (line.front() != "#") {
      unexpanded_.insert(unexpanded_.end(), line.begin(), is_active() ? line.end() : line.begin());
    } else if (line.size() > 1 && !follow_conditional(line[1].text, line.subspan(2)) &&
               is_active()) {
      follow(line[1].text, line.subspan(2));
    }
  }
  flush();
}

bool Pass::is_active() const {
  return branches_.empty() || branches_.back() == Branch::kTaken;
}

/// Expands the text so far. That must happen before a macro changes.
void Pass::flush() {
  const Tokens expanded = macros_.expand_outside_braces(unexpanded_);
  tokens_.insert(tokens_.end(), expanded.begin(), expanded.end());
  unexpanded_.clear();
}

/// Returns false for a directive of any other kind.
bool Pass::follow_conditional(std::string_view directive, std::span<const Token> line) {
  if (directive == "if" || directive == "ifdef" || directive == "ifndef") {
    branches_.push_back(is_active() ? Branch::kNoneTakenYet : Branch::kOver);
  } else if (branches_.empty() ||
             (directive != "endif" && directive != "else" && !directive.starts_with("elif"))) {
    return false;
  }
  if (directive == "endif") {
    branches_.pop_back();
  } else if (branches_.back() != Branch::kNoneTakenYet) {
    branches_.back() = Branch::kOver;
  } else if (directive == "else" || is_true(directive, line)) {
    branches_.back() = Branch::kTaken;
  }
  return true;
}

void Pass::follow(std::string_view directive, std::span<const Token> line) {
  if (directive == "error") {
    has_failed_ = true;
  } else if (line.empty()) {
    return;
  } else if (directive == "define") {
    flush();
    macros_.define(line);
  } else if (directive == "undef") {
    flush();
    macros_.undefine(line.front().text);
  } else if (directive == "include") {
    include(line);
  } else if (directive == "pragma" && line.front() == "once") {
    only_once_.insert(open_files_.back().file);
  }
}

void Pass::include(std::span<const Token> line) {
  const std::string quoted =
      text_of(line.front() == "<" ? Tokens(line.begin(), line.end()) : macros_.expand(line));
  const size_t end = quoted.find_first_of("\">", 1);
  const SourceFiles::File* file =
      end != std::string::npos ? files_.find(quoted.substr(1, end - 1), *open_files_.back().file)
                               : nullptr;
  if (open_files_.size() > kDeepestInclude) {
    has_failed_ = true;
  } else if (file != nullptr && !only_once_.contains(file)) {
    open_files_.push_back({file, file->tokens});
  }
}

bool Pass::is_true(std::string_view directive, std::span<const Token> line) {
  if (!directive.ends_with("def") || line.empty()) {
    return decide(with_defined_replaced(macros_.expand(with_defined_replaced(line))));
  }
  const bool is_negated = directive.ends_with("ndef");
  if (is_negated && !macros_.has(line.front().text) && is_guard(line.front().text)) {
    return true;
  }
  return decide(with_defined_replaced(std::array{Token{"defined"}, line.front()})) != is_negated;
}

/// Whether the next line only defines `name`, as a header's guard does. Guards often begin with an
/// underscore, as the drivers' macros do.
bool Pass::is_guard(std::string_view name) const {
  std::span<const Token> rest = open_files_.back().rest;
  const std::span<const Token> line = rest.empty() ? rest : take_line(rest);
  return line.size() == 3 && line[1] == "define" && line[2] == name;
}

/// Puts 1 or 0 in the place of each `defined NAME`. Where the driver may define it, the name stays,
/// and counts as an unknown number.
Tokens Pass::with_defined_replaced(std::span<const Token> line) const {
  Tokens result;
  for (size_t at = 0; at < line.size(); ++at) {
    const size_t brackets = at + 1 < line.size() && line[at + 1] == "(" ? 1 : 0;
    if (line[at] != "defined" || at + 1 + brackets >= line.size()) {
      result.push_back(line[at]);
      continue;
    }
    const std::string_view name = line[at + 1 + brackets].text;
    const std::string_view if_missing = may_be_drivers(name) ? name : "0";
    result.push_back({.text = macros_.has(name) ? "1" : if_missing});
    at += 1 + (2 * brackets);
  }
  return result;
}

bool Pass::decide(const Tokens& expression) {
  Tokens values = expression;
  for (Token& value : values) {
    if (value.is_identifier() && !may_be_drivers(value.text)) {
      value.text = value == "true" ? "1" : "0";
    }
    value.follows_space = true;
  }
  if (const std::optional<bool> truth = truth_of(values)) {
    return *truth;
  }
  return taken_as_true_.contains(*undecided_.insert(text_of(values)).first);
}

}  // namespace kerntap::opencl
