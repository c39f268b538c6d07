// Reads the headers of an image of device code, such as the sections of a cubin.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace kerntap::cuda {

/// The driver is not told the size of an image in memory, so there `size` is only a bound.
struct ImageBytes {
  const char* data;
  uint64_t size = INT64_MAX;

  [[nodiscard]] std::string_view part(uint64_t offset, uint64_t bytes) const {
    return offset < size ? std::string_view(data + offset, std::min(bytes, size - offset)) : "";
  }

  /// What lies past the end reads as zeros.
  template <typename T>
  [[nodiscard]] T read(uint64_t offset) const {
    T value{};
    part(offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  // The next two are only for a cubin.

  [[nodiscard]] Elf64_Shdr section(uint64_t index) const {
    const auto header = read<Elf64_Ehdr>(0);
    return read<Elf64_Shdr>(header.e_shoff + (index * header.e_shentsize));
  }

  /// A count that is too large for the header is in the first section.
  [[nodiscard]] uint64_t section_count() const {
    const uint64_t count = read<Elf64_Ehdr>(0).e_shnum;
    return count != 0 ? count : std::min(section(0).sh_size, size);
  }
};

}  // namespace kerntap::cuda
