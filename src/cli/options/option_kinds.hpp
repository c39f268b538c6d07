// The kinds of option that commands take.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/options/quantities.hpp"
#include "features/dumps/dump_rows.hpp"
#include "output/style.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

/// An option that takes one of a few words, and stores what the word stands for.
template <typename Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Value& value,
                        const std::map<std::string, Value>& choices, const std::string& help) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) {
    words.push_back(choice.first);
  }
  const auto store = [&value, choices](const std::string& word) { value = choices.at(word); };
  return command.add_option_function<std::string>(name, store, help)->check(CLI::IsMember(words));
}

/// An option that can be repeated, or given a comma-separated list.
template <typename Value>
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<Value>& values,
                      const std::string& help) {
  return command.add_option(name, values, help)->allow_extra_args(false)->delimiter(',');
}

template <typename Words>
CLI::Validator one_of(const Words& words) {
  return CLI::IsMember(std::vector<std::string>(words.begin(), words.end()));
}

/// An option whose text `store` takes, or refuses by throwing Failure.
inline CLI::Option* add_parsed(CLI::App& command, const std::string& name,
                               const std::function<void(const std::string&)>& store,
                               const std::string& help) {
  const auto checked = [name, store](const std::string& text) {
    try {
      store(text);
    } catch (const Failure& failure) {
      throw CLI::ValidationError(name, failure.what());
    }
  };
  return command.add_option_function<std::string>(name, checked, help);
}

template <typename Target, typename Number>
CLI::Option* add_quantity(CLI::App& command, const std::string& name, Target& number,
                          Number (*parse)(const std::string&), const std::string& help) {
  return add_parsed(
      command, name, [&number, parse](const std::string& text) { number = parse(text); }, help);
}

/// An option that takes a whole number of 0 or more. `noun` names it in the refusal.
template <typename Number>
void add_not_negative(CLI::App& command, const std::string& name, std::optional<Number>& number,
                      const std::string& noun, const std::string& help) {
  using Signed = std::make_signed_t<Number>;
  const auto store = [&number, name, noun](Signed given) {
    if (given < 0) {
      throw CLI::ValidationError(name, "the " + noun + " must be 0 or more");
    }
    number = static_cast<Number>(given);
  };
  command.add_option_function<Signed>(name, store, help)->type_name("N");
}

inline CLI::Option* add_text(CLI::App& command, const std::string& name,
                             std::optional<std::string>& text, const std::string& help) {
  return add_parsed(command, name, [&text](const std::string& given) { text = given; }, help);
}

inline void add_numbers(CLI::App& command, const std::string& name, Numbers& numbers,
                        const std::string& help) {
  const auto store = [&numbers, of_launches = name.ends_with("launch")](const std::string& text) {
    numbers.runs = parse_numbers(text, of_launches);
  };
  add_parsed(command, name, store, help)->type_name("LIST")->join(',');
}

inline void add_time(CLI::App& command, const std::string& name, std::optional<int64_t>& time_ns,
                     const std::string& help) {
  add_quantity(command, name, time_ns, parse_time_ns, help)->type_name("TIME");
}

using MoreFormats = std::map<std::string, Format>;

/// Adds `--format` with every text format, and with `more` that only this command has.
inline void add_format(CLI::App& command, Format& format, const MoreFormats& more = {}) {
  std::map<std::string, Format> formats = {{"table", Format::kTable},
                                           {"csv", Format::kCsv},
                                           {"json", Format::kJson},
                                           {"jsonl", Format::kJsonLines},
                                           {"markdown", Format::kMarkdown}};
  formats.insert(more.begin(), more.end());
  add_choice(command, "--format", format, formats, "How to print the result; table by default");
}

/// Adds `--format` and `--names`.
inline void add_style(CLI::App& command, Style& style, const MoreFormats& more = {}) {
  add_format(command, style.format, more);
  add_choice(command, "--names", style.names,
             {{"short", Names::kDefault}, {"full", Names::kFull}, {"mangled", Names::kMangled}},
             "Kernel names; only tables shorten them");
}

inline void add_trace(CLI::App& command, std::string& trace) {
  command.add_option("TRACE", trace, "The trace's folder; the latest by default");
}

}  // namespace kerntap::tool
