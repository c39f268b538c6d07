#include "render/model_names.hpp"

#include <vector>

#include "render/short_names.hpp"

namespace kerntap::render {

std::map<std::string, std::string> short_model_names(const std::set<std::string>& kernels,
                                                     size_t width) {
  std::vector<read::Kernel> named;
  std::vector<const read::Kernel*> pointers;
  named.reserve(kernels.size());
  pointers.reserve(kernels.size());
  for (const std::string& name : kernels) {
    pointers.push_back(&named.emplace_back(read::Kernel{.name = name}));
  }
  std::map<std::string, std::string> names;
  for (size_t index = 0; std::string& name : short_names(pointers, width)) {
    names.emplace(std::move(named[index++].name), std::move(name));
  }
  return names;
}

}  // namespace kerntap::render
