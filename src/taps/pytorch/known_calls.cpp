#include "taps/pytorch/known_calls.hpp"

#include <algorithm>

namespace kerntap::pytorch {
namespace {

constexpr auto kViews = std::to_array<std::string_view>(
    {"aten::_reshape_alias", "aten::_unsafe_view", "aten::alias", "aten::as_strided",
     "aten::detach", "aten::expand", "aten::narrow", "aten::permute", "aten::result_type",
     "aten::select", "aten::slice", "aten::squeeze", "aten::t", "aten::transpose",
     "aten::unsqueeze", "aten::view"});

}  // namespace

KnownCall& KnownCalls::look_up(std::string_view name) {
  // Only an operator's name has a namespace and no spaces.
  if (name.find(' ') != std::string_view::npos || name.find("::") == std::string_view::npos) {
    return no_operator_;
  }
  auto known = operators_.find(name);
  if (known == operators_.end()) {
    known = operators_
                .emplace(name, KnownCall{.name = std::string(name),
                                         .hash = std::hash<std::string_view>()(name),
                                         .is_operator = true,
                                         .is_view = std::ranges::count(kViews, name) > 0,
                                         .costs = CostRule::of(name)})
                .first;
  }
  return known->second;
}

}  // namespace kerntap::pytorch
