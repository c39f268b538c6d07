#include "record/context/modules.hpp"

#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>

namespace kerntap::record {
namespace {

std::string_view build_id_of(const dl_phdr_info& module) {
  for (const Elf64_Phdr& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    const size_t step = std::max<size_t>(segment.p_align, 4);
    const auto padded = [step](size_t bytes) { return (bytes + step - 1) / step * step; };
    const auto* notes = reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr);
    for (size_t at = 0; segment.p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) <= segment.p_memsz;) {
      const auto& note = *reinterpret_cast<const Elf64_Nhdr*>(notes + at);
      const std::string_view owner(notes + at + sizeof note, note.n_namesz);
      at += padded(sizeof note + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
        return {notes + at, note.n_descsz};
      }
      at += padded(note.n_descsz);
    }
  }
  return {};
}

/// The module that holds `address`. It cannot be unloaded meanwhile, since it is on the stack.
std::optional<dl_phdr_info> module_at(uintptr_t address) {
  struct Search {
    uintptr_t address;
    std::optional<dl_phdr_info> found;
  } search{.address = address};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* out) {
        auto& state = *static_cast<Search*>(out);
        for (const Elf64_Phdr& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (segment.p_type == PT_LOAD &&
              state.address - (info->dlpi_addr + segment.p_vaddr) < segment.p_memsz) {
            state.found = *info;
          }
        }
        return state.found ? 1 : 0;
      },
      &search);
  return search.found;
}

std::string path_of(const dl_phdr_info& module) {
  const std::unique_ptr<char, decltype(&std::free)> path(
      realpath(*module.dlpi_name != '\0' ? module.dlpi_name : "/proc/self/exe", nullptr),
      std::free);
  return path ? path.get() : module.dlpi_name;
}

}  // namespace

std::optional<format::FrameItem> native_frame(Session& session, uintptr_t address) {
  const std::optional<dl_phdr_info> module = module_at(address);
  if (!module) {
    return std::nullopt;
  }
  const uint32_t id = session.define_for_later(
      format::ModuleRecord{.path = path_of(*module), .build_id = build_id_of(*module)});
  return format::FrameItem{.module = id, .address = address - module->dlpi_addr};
}

}  // namespace kerntap::record
