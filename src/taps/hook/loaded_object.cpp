#include "taps/hook/loaded_object.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace kerntap::hook {

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : path_(info.dlpi_name),
      base_(info.dlpi_addr),
      segments_(info.dlpi_phdr, info.dlpi_phnum),
      dynamic_(info) {}

std::string_view LoadedObject::file_name() const {
  return std::string_view(path_).substr(path_.rfind('/') + 1);
}

uintptr_t LoadedObject::end() const {
  uintptr_t bytes = 0;
  for (const Elf64_Phdr& segment : segments_) {
    bytes = std::max(bytes, segment.p_type == PT_LOAD ? segment.p_vaddr + segment.p_memsz : 0);
  }
  return base_ + bytes;
}

int LoadedObject::protection_at(uintptr_t address) const {
  const auto page_mask = ~static_cast<uintptr_t>(getpagesize() - 1);
  int protection = 0;
  for (const Elf64_Phdr& segment : segments_) {
    const uintptr_t start = base_ + segment.p_vaddr;
    const uintptr_t end = start + segment.p_memsz;
    // The loader makes the whole pages of this segment read-only after relocating them.
    if (segment.p_type == PT_GNU_RELRO && address >= (start & page_mask) &&
        address < (end & page_mask)) {
      return PROT_READ;
    }
    if (segment.p_type == PT_LOAD && address >= start && address < end) {
      protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                   ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    }
  }
  return protection;
}

std::vector<std::string_view> LoadedObject::function_names() const {
  std::vector<std::string_view> found;
  for (const Elf64_Sym& symbol : dynamic_.symbols()) {
    if (is_defined(symbol)) {
      found.emplace_back(dynamic_.name_of(symbol));
    }
  }
  return found;
}

Elf64_Sym* LoadedObject::find_function(std::string_view name) const {
  Elf64_Sym* symbol = dynamic_.find(name);
  return symbol != nullptr && is_defined(*symbol) ? symbol : nullptr;
}

}  // namespace kerntap::hook
