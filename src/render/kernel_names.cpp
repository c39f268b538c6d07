#include "render/kernel_names.hpp"

#include "render/short_names.hpp"
#include "render/text.hpp"

namespace kerntap::render {

const std::string& KernelNames::of(const read::Kernel& kernel, size_t width) {
  auto& by_symbol = by_width_[width];
  if (!by_symbol.contains(kernel.symbol)) {  // The trace may have grown.
    std::vector<const read::Kernel*> kernels = all();
    kernels.push_back(&kernel);
    std::vector<std::string> names = table_names(kernels, names_, width);
    for (size_t index = 0; index < kernels.size(); ++index) {
      by_symbol[kernels[index]->symbol] = std::move(names[index]);
    }
  }
  return by_symbol.at(kernel.symbol);
}

const read::Kernel* KernelNames::find(std::string_view shown) {
  // A name that was cut fills its width, and one that was not needs no more than its own.
  const size_t width = display_width(shown);
  for (const read::Kernel* kernel : all()) {
    if (of(*kernel, width) == shown) {
      return kernel;
    }
  }
  return nullptr;
}

std::vector<const read::Kernel*> KernelNames::all() const {
  std::map<std::string_view, const read::Kernel*> distinct;
  for (const auto& process : trace_.processes()) {
    for (const auto& [id, kernel] : process->catalog().kernels()) {
      if (read::is_launch(kernel.kind) || kernel.kind == KERNTAP_KIND_WORK) {
        distinct.emplace(kernel.symbol, &kernel);
      }
    }
  }
  std::vector<const read::Kernel*> kernels;
  for (const auto& [symbol, kernel] : distinct) {
    kernels.push_back(kernel);
  }
  return kernels;
}

}  // namespace kerntap::render
