#include "run/preload.hpp"

#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

namespace kerntap::tool {
namespace {

template <typename Struct>
bool read_at(std::ifstream& file, uint64_t offset, Struct& value) {
  return file.seekg(static_cast<std::streamoff>(offset))
      .read(reinterpret_cast<char*>(&value), sizeof value)
      .good();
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
  Elf64_Ehdr header{};
  if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) {
    return {};
  }
  const std::string name = program.filename();
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) {
    return {name + " is no x86-64 program", true};
  }
  if (changes_identity(program)) {
    return {name + " runs as another user or group"};
  }
  // The loader has none either, when it is run by name.
  if (!has_interpreter(file, header) && !name.starts_with("ld-")) {
    return {name + " is linked statically; a BLAS inside it needs marks"};
  }
  return {};
}

}  // namespace kerntap::tool
