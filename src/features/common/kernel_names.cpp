#include "features/common/kernel_names.hpp"

#include <ranges>

#include "output/text.hpp"

namespace kerntap::tool {

const std::string& long_name(const read::Kernel& kernel, Names names) {
  return names == Names::kMangled ? kernel.symbol : kernel.name;
}

std::string long_label(const read::Kernel& kernel, Names names) {
  return printable(long_name(kernel, names)) + kernel.suffix();
}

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
  // The table's width is unknown, but the name's own width gives the same result. A name that was
  // cut fills its column exactly, and one that was not cut needs no more room than it takes.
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
  const auto kernels = std::views::values(distinct);
  return {kernels.begin(), kernels.end()};
}

}  // namespace kerntap::tool
