#include "features/models/model_names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "features/common/kernel_names.hpp"
#include "output/text.hpp"
#include "read/symbols/name_match.hpp"

namespace kerntap::tool {
namespace {

/// Splits a model's kernel, such as `scale@3fa2c1d9`, into its name and its variant, if it has one.
std::pair<std::string_view, std::string_view> split_variant(std::string_view label) {
  const size_t at = label.find_last_not_of("0123456789abcdef");
  if (at == std::string_view::npos || label[at] != '@' || at + 1 == label.size()) {
    return {label, {}};
  }
  return {label.substr(0, at), label.substr(at + 1)};
}

std::map<std::string, std::string> shorten_models(const std::set<std::string>& kernels,
                                                  size_t width) {
  std::vector<read::Kernel> named;
  std::vector<const read::Kernel*> pointers;
  named.reserve(kernels.size());
  pointers.reserve(kernels.size());
  for (const std::string& label : kernels) {
    const auto [name, variant] = split_variant(label);
    // A name is shortened as one of C++ only if its symbol differs from it.
    pointers.push_back(&named.emplace_back(read::Kernel{
        .symbol = '_' + std::string(name), .name = std::string(name), .variant = variant}));
  }
  std::map<std::string, std::string> names;
  for (size_t index = 0; std::string& name : short_names(pointers, width)) {
    names.emplace(named[index++].label(), std::move(name));
  }
  return names;
}

bool matches_loosely(const std::string& typed, const std::string& kernel) {
  const auto [stem, variant] = split_variant(typed);
  const std::vector<std::string> endings =
      variant.empty() ? std::vector<std::string>{"", "<*", "@*"}
                      : std::vector{fmt::format("@{}", variant), fmt::format("<*@{}", variant)};
  return std::ranges::any_of(endings, [&kernel, name = std::string(stem)](const std::string& end) {
    return format::glob_matches(name + end, kernel) ||
           format::glob_matches("*::" + name + end, kernel);
  });
}

}  // namespace

ModelNames::ModelNames(std::set<std::string> kernels)
    : kernels_(std::move(kernels)), short_names_(shorten_models(kernels_, kMaxModelNameColumns)) {}

const std::string& ModelNames::of(const std::string& kernel) const {
  return display_width(printable(kernel)) > kMaxModelNameColumns ? short_names_.at(kernel) : kernel;
}

std::vector<std::string> ModelNames::matching(const std::string& typed) const {
  if (kernels_.contains(typed)) {
    return {typed};
  }
  std::vector<std::string> matches;
  std::ranges::copy_if(kernels_, std::back_inserter(matches),
                       [&typed](const std::string& one) { return matches_loosely(typed, one); });
  if (matches.size() == 1) {
    return matches;
  }
  // A wide table shows a name without its namespaces, and a narrow one cuts it further.
  for (const auto& names : {short_names_, shorten_models(kernels_, SIZE_MAX)}) {
    for (const auto& [kernel, name] : names) {
      if (name == typed) {
        return {kernel};
      }
    }
  }
  return matches;
}

}  // namespace kerntap::tool
