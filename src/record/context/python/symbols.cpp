#include "record/context/python/symbols.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace kerntap::record::python {
namespace {

std::span<char> map_program() {
  const int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return {};
  }
  const auto size = static_cast<size_t>(lseek(file, 0, SEEK_END));
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  return bytes != MAP_FAILED ? std::span(static_cast<char*>(bytes), size) : std::span<char>();
}

/// The array at a place in the file. It is empty if the file does not hold it whole.
template <typename Item>
std::span<const Item> array_at(std::span<char> file, uint64_t offset, uint64_t bytes) {
  if (offset > file.size() || bytes > file.size() - offset || offset % alignof(Item) != 0) {
    return {};
  }
  return {reinterpret_cast<const Item*>(file.data() + offset), bytes / sizeof(Item)};
}

bool has_name(std::string_view names, size_t offset, std::string_view name) {
  return offset < names.size() && names.substr(offset).starts_with(name) &&
         names.substr(offset + name.size()).starts_with('\0');
}

}  // namespace

Symbols::Symbols(const dl_phdr_info& object, std::string_view telltale)
    : base_(object.dlpi_addr), exported_(object) {
  if (*object.dlpi_name == '\0' && exported_.find(telltale) == nullptr) {
    file_ = map_program();
    read_sections(telltale);
  }
}

Symbols::~Symbols() {
  if (!file_.empty()) {
    munmap(file_.data(), file_.size());
  }
}

void Symbols::read_sections(std::string_view telltale) {
  const auto header = array_at<Elf64_Ehdr>(file_, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) {
    return;
  }
  const auto sections =
      array_at<Elf64_Shdr>(file_, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  const auto strings = [&](size_t index) {
    const auto bytes = index < sections.size() ? array_at<char>(file_, sections[index].sh_offset,
                                                                sections[index].sh_size)
                                               : std::span<const char>();
    return std::string_view(bytes.data(), bytes.size());
  };
  for (const Elf64_Shdr& section : sections) {
    has_runtime_section_ |= has_name(strings(header[0].e_shstrndx), section.sh_name, ".PyRuntime");
    // Searching the names is much faster than going through the symbols of a large program.
    if (const std::string_view names = strings(section.sh_link);
        section.sh_type == SHT_SYMTAB && !names.empty() &&
        memmem(names.data(), names.size(), telltale.data(), telltale.size()) != nullptr) {
      names_ = names;
      all_ = array_at<Elf64_Sym>(file_, section.sh_offset, section.sh_size);
    }
  }
}

std::span<char> Symbols::find(std::string_view name) const {
  const auto listed = std::ranges::find_if(all_, [&](const Elf64_Sym& symbol) {
    return symbol.st_shndx != SHN_UNDEF && has_name(names_, symbol.st_name, name);
  });
  const Elf64_Sym* symbol = listed != all_.end() ? &*listed : exported_.find(name);
  if (symbol == nullptr) {
    return {};
  }
  return {reinterpret_cast<char*>(base_ + symbol->st_value), symbol->st_size};
}

}  // namespace kerntap::record::python
