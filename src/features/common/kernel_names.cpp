#include "features/common/kernel_names.hpp"

#include "features/common/short_names.hpp"
#include "output/text.hpp"

namespace kerntap::tool {

const std::string& KernelNames::of(const read::Kernel& kernel, size_t width) {
  if (!by_width_[width].contains(kernel.key())) {  // The trace may have grown.
    name_all(width);
  }
  return by_width_[width].at(kernel.key());
}

const std::string* KernelNames::of_own(const read::Kernel& kernel, size_t width) {
  if (!by_width_.contains(width)) {
    name_all(width);
  }
  const auto found = by_width_[width].find(kernel.key());
  return found != by_width_[width].end() ? &found->second : nullptr;
}

void KernelNames::name_all(size_t width) {
  const std::vector<const read::Kernel*> kernels = all();
  std::vector<std::string> names =
      names_ == Names::kDefault ? short_names(kernels, width) : std::vector<std::string>();
  auto& by_key = by_width_[width];
  for (size_t index = 0; const read::Kernel* kernel : kernels) {
    by_key[kernel->key()] =
        names_ == Names::kDefault ? std::move(names[index++]) : long_label(*kernel, names_);
  }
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
  std::map<read::Kernel::Key, const read::Kernel*> distinct;
  for (const read::Trace* trace : traces_) {
    for (const auto& process : trace->processes()) {
      for (const auto& [id, kernel] : process->catalog().kernels()) {
        distinct.emplace(kernel.key(), &kernel);
      }
    }
  }
  std::vector<const read::Kernel*> kernels;
  for (const auto& [key, kernel] : distinct) {
    kernels.push_back(kernel);
  }
  return kernels;
}

}  // namespace kerntap::tool
