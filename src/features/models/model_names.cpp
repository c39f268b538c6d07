#include "features/models/model_names.hpp"

#include <vector>

#include "features/common/short_names.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

std::map<std::string, std::string> shorten_models(const std::set<std::string>& kernels,
                                                  size_t width) {
  std::vector<read::Kernel> named;
  std::vector<const read::Kernel*> pointers;
  named.reserve(kernels.size());
  pointers.reserve(kernels.size());
  for (const std::string& label : kernels) {
    const auto [name, variant] = split_variant(label);
    // A symbol that differs from the name has the name shortened as C++.
    pointers.push_back(&named.emplace_back(read::Kernel{
        .symbol = '_' + std::string(name), .name = std::string(name), .variant = variant}));
  }
  std::map<std::string, std::string> names;
  for (size_t index = 0; std::string& name : short_names(pointers, width)) {
    names.emplace(named[index++].label(), std::move(name));
  }
  return names;
}

}  // namespace

std::pair<std::string_view, std::string_view> split_variant(std::string_view label) {
  const size_t at = label.find_last_not_of("0123456789abcdef");
  if (at == std::string_view::npos || label[at] != '@' || at + 1 == label.size()) {
    return {label, {}};
  }
  return {label.substr(0, at), label.substr(at + 1)};
}

ModelNames::ModelNames(std::set<std::string> kernels)
    : kernels_(std::move(kernels)), cut_(shorten_models(kernels_, kMaxModelNameColumns)) {}

const std::string& ModelNames::of(const std::string& kernel) const {
  return display_width(printable(kernel)) > kMaxModelNameColumns ? cut_.at(kernel) : kernel;
}

const std::string* ModelNames::find(std::string_view shown) const {
  const auto whole = shorten_models(kernels_, SIZE_MAX);
  for (const auto* names : {&cut_, &whole}) {
    for (const auto& [kernel, name] : *names) {
      if (name == shown) {
        return &*kernels_.find(kernel);
      }
    }
  }
  return nullptr;
}

}  // namespace kerntap::tool
