#include "run/preload.hpp"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>
#include <optional>
#include <string_view>

namespace kerntap::tool {
namespace {

template <typename Struct>
bool read_at(std::ifstream& file, uint64_t offset, Struct& value) {
  return file.seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char*>(&value), sizeof value)
      .good();
}

std::optional<Elf64_Ehdr> elf_header(std::ifstream& file) {
  Elf64_Ehdr header{};
  const bool is_elf = read_at(file, 0, header) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;
  return is_elf ? std::optional(header) : std::nullopt;
}

/// `names` is the string table that the `dynamic` section refers to.
bool needs_kerntap(std::ifstream& file, const Elf64_Shdr& dynamic, const Elf64_Shdr& names) {
  constexpr std::string_view kPrefix = "libkerntap_";
  Elf64_Dyn entry{};
  for (uint64_t at = dynamic.sh_offset; read_at(file, at, entry) && entry.d_tag != DT_NULL;
       at += sizeof entry) {
    if (std::array<char, kPrefix.size()> name{};
        entry.d_tag == DT_NEEDED && read_at(file, names.sh_offset + entry.d_un.d_val, name) &&
        std::string_view(name.data(), name.size()) == kPrefix) {
      return true;
    }
  }
  return false;
}

bool has_interpreter(std::ifstream& file, const Elf64_Ehdr& header) {
  for (uint64_t index = 0; index < header.e_phnum; ++index) {
    if (Elf64_Phdr segment{};
        read_at(file, header.e_phoff + (index * header.e_phentsize), segment) &&
        segment.p_type == PT_INTERP) {
      return true;
    }
  }
  return false;
}

bool changes_identity(const std::filesystem::path& program) {
  struct stat status{};
  return stat(program.c_str(), &status) == 0 &&
         (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
          ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()));
}

}  // namespace

PreloadObstacle find_preload_obstacle(const std::filesystem::path& library,
                                      const std::filesystem::path& program) {
  if (library.string().find(' ') != std::string::npos) {
    return {"LD_PRELOAD cannot name " + library.string() + ", which has a space; move kerntap",
            true};
  }
  std::ifstream file(program, std::ios::binary);
  const std::optional<Elf64_Ehdr> header = elf_header(file);
  if (!header) {
    return {};
  }
  const std::string name = program.filename();
  if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_X86_64) {
    return {name + " is no x86-64 program", true};
  }
  if (changes_identity(program)) {
    return {name + " runs as another user or group"};
  }
  // The dynamic loader has no interpreter either, but it does preload when it is run by name.
  if (!has_interpreter(file, *header) && !name.starts_with("ld-")) {
    return {name + " is linked statically; a BLAS inside it needs marks"};
  }
  return {};
}

bool links_to_kerntap(const std::filesystem::path& program) {
  std::ifstream file(program, std::ios::binary);
  const Elf64_Ehdr header = elf_header(file).value_or(Elf64_Ehdr{});
  const auto read_section = [&](uint64_t index, Elf64_Shdr& section) {
    return read_at(file, header.e_shoff + (index * sizeof section), section);
  };
  Elf64_Shdr section{};
  for (uint64_t index = 0; index < header.e_shnum && read_section(index, section); ++index) {
    if (Elf64_Shdr names{}; section.sh_type == SHT_DYNAMIC) {
      return read_section(section.sh_link, names) && needs_kerntap(file, section, names);
    }
  }
  return false;
}

}  // namespace kerntap::tool
