// A view of the program or of one shared library, as the dynamic loader has mapped it.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "taps/hook/dynamic_section.hpp"
#include "taps/hook/new_objects.hpp"

namespace kerntap::hook {

/// The program or a shared library, as the dynamic loader laid it out in memory.
class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info);

  /// Empty for the program itself.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string_view file_name() const;
  [[nodiscard]] uintptr_t base() const { return base_; }
  [[nodiscard]] uintptr_t end() const;
  [[nodiscard]] const DynamicSection& dynamic() const { return dynamic_; }

  /// The PROT_ flags of the page that holds `address`, or 0 if this object does not hold it.
  [[nodiscard]] int protection_at(uintptr_t address) const;

  /// The functions that it exports.
  [[nodiscard]] std::vector<std::string_view> function_names() const;

  /// The entry of the dynamic symbol table that defines the function `name`, or null.
  [[nodiscard]] Elf64_Sym* find_function(std::string_view name) const;

 private:
  std::string path_;
  uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
  DynamicSection dynamic_;
};

/// Calls `visit` for each loaded object, while none can be unloaded. It must not call dlopen.
template <typename Visit>
void for_each_loaded_object(Visit visit) {
  for_each_object_info([&visit](const dl_phdr_info& info) { visit(LoadedObject(info)); });
}

}  // namespace kerntap::hook
