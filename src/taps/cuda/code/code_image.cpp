#include "taps/cuda/code/code_image.hpp"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <string_view>

#include "taps/cuda/code/image_bytes.hpp"
#include "taps/hook/new_objects.hpp"

namespace kerntap::cuda {
namespace {

constexpr uint32_t kElfMagic = 0x464c457f;
constexpr uint32_t kFatbinMagic = 0xba55ed50;
/// nvcc puts a struct that begins with this in front of each translation unit's fatbin.
constexpr uint32_t kFatbinWrapperMagic = 0x466243b1;

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t body_bytes;
};

/// Traces are compared across releases, so this function must never change. It takes eight bytes
/// at a time, because libraries unpack and load images of several megabytes.
uint64_t add_to_hash(uint64_t hash, std::string_view bytes) {
  const auto mix = [&hash](uint64_t word) {
    hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15U, 31);
  };
  mix(bytes.size());
  uint64_t word = 0;
  for (; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    mix(word);
  }
  word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof word);
  mix(word);
  return hash;
}

/// Only instructions and data count. Notes and debug information name files and lines, which differ
/// between builds of equal code.
uint64_t hash_of_cubin(const ImageBytes& image) {
  uint64_t hash = kElfMagic;
  for (uint64_t index = 0; index < image.section_count(); ++index) {
    const Elf64_Shdr section = image.section(index);
    if (section.sh_type == SHT_PROGBITS && (section.sh_flags & SHF_ALLOC) != 0) {
      hash = add_to_hash(hash, image.part(section.sh_offset, section.sh_size));
    }
  }
  return hash;
}

/// A cubin ends with its tables of sections and segments.
std::string_view whole_cubin(const ImageBytes& image) {
  const auto header = image.read<Elf64_Ehdr>(0);
  return image.part(0, std::max(header.e_shoff + (uint64_t{header.e_shnum} * header.e_shentsize),
                                header.e_phoff + (uint64_t{header.e_phnum} * header.e_phentsize)));
}

CodeImage describe_image(const ImageBytes& image) {
  switch (image.read<uint32_t>(0)) {
    case kElfMagic:
      return {.hash = hash_of_cubin(image), .cubin = whole_cubin(image)};
    case kFatbinMagic: {
      const auto header = image.read<FatbinHeader>(0);
      return {.hash =
                  add_to_hash(kFatbinMagic, image.part(header.header_bytes, header.body_bytes))};
    }
    default: {
      // PTX ends at a zero byte. A binary format that is not known here has no end to be found.
      const std::string_view text(image.data, strnlen(image.data, image.size));
      return {.hash = text.find(".version") != std::string_view::npos ? add_to_hash(0, text) : 0};
    }
  }
}

bool is_in_loaded_object(const void* pointer) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  bool found = false;
  hook::for_each_object_info([&](const dl_phdr_info& object) {
    for (const Elf64_Phdr& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
      found |= segment.p_type == PT_LOAD &&
               address - (object.dlpi_addr + segment.p_vaddr) < segment.p_filesz;
    }
  });
  return found;
}

}  // namespace

CodeImage image_at(const void* start) {
  const ImageBytes bytes{.data = static_cast<const char*>(start)};
  const auto magic = bytes.read<uint32_t>(0);
  const bool is_compiled_in =
      magic == kFatbinWrapperMagic || (magic == kFatbinMagic && is_in_loaded_object(start));
  return is_compiled_in ? CodeImage() : describe_image(bytes);
}

bool is_text(const void* start) {
  // PTX begins with white space, a comment or a directive.
  return start != nullptr && std::string_view(" \t\r\n/.").find(*static_cast<const char*>(start)) !=
                                 std::string_view::npos;
}

CodeImage image_in_file(std::string_view contents) {
  return describe_image({.data = contents.data(), .size = contents.size()});
}

}  // namespace kerntap::cuda
