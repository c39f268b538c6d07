#include "compute/cpu/object_code.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <vector>

namespace kerntap::compute {
namespace {

/// A library may lie further away than a call reaches, so each symbol has a jump within reach.
struct Jump {
  std::array<uint8_t, 8> code = {0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc};  // jmp *2(%rip)
  uintptr_t target = 0;
};

class ObjectCode final : public Module {
 public:
  explicit ObjectCode(std::string_view object) : object_(object) {
    const auto header = read<Elf64_Ehdr>(0);
    for (size_t index = 0; index < header.e_shnum; ++index) {
      auto section = read<Elf64_Shdr>(header.e_shoff + (index * sizeof(Elf64_Shdr)));
      if ((section.sh_flags & SHF_ALLOC) != 0) {
        section.sh_addr = take_room(section.sh_size, section.sh_addralign);
      } else if (section.sh_type == SHT_SYMTAB) {
        symbols_ = section;
      }
      sections_.push_back(section);
    }
    jumps_ = take_room(symbols_.sh_size / sizeof(Elf64_Sym) * sizeof(Jump), sizeof(Jump));
  }
  ObjectCode(const ObjectCode&) = delete;
  ObjectCode& operator=(const ObjectCode&) = delete;
  ~ObjectCode() override {
    if (memory_ != nullptr) {
      munmap(memory_, bytes_);
    }
  }

  void place() {
    void* mapped =
        mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check_mapping(mapped != MAP_FAILED);
    memory_ = static_cast<char*>(mapped);
    for (const Elf64_Shdr& section : sections_) {
      if ((section.sh_flags & SHF_ALLOC) != 0) {
        part(section.sh_offset, section.sh_size).copy(memory_ + section.sh_addr, section.sh_size);
      }
    }
    const std::vector<uintptr_t> addresses = bind_symbols();
    for (const Elf64_Shdr& section : sections_) {
      for (size_t at = 0; section.sh_type == SHT_RELA && at < section.sh_size;
           at += sizeof(Elf64_Rela)) {
        relocate(sections_.at(section.sh_info), read<Elf64_Rela>(section.sh_offset + at),
                 addresses);
      }
    }
    check_mapping(mprotect(memory_, bytes_, PROT_READ | PROT_EXEC) == 0);
    object_ = {};
  }

 private:
  static void check_mapping(bool is_done) {
    if (!is_done) {
      throw ComputeError(fmt::format("mapping its code failed: {}", std::strerror(errno)));
    }
  }

  [[nodiscard]] std::string_view part(size_t offset, size_t bytes) const {
    if (offset > object_.size() || bytes > object_.size() - offset) {
      throw ComputeError("its object file is cut short");
    }
    return object_.substr(offset, bytes);
  }

  template <typename Record>
  [[nodiscard]] Record read(size_t offset) const {
    Record record{};
    std::memcpy(&record, part(offset, sizeof record).data(), sizeof record);
    return record;
  }

  size_t take_room(size_t bytes, size_t alignment) {
    const size_t step = std::max<size_t>(alignment, 1);
    const size_t start = divide_up(bytes_, step) * step;
    bytes_ = start + bytes;
    return start;
  }

  [[nodiscard]] char* jump_of(size_t symbol) const {
    return memory_ + jumps_ + (symbol * sizeof(Jump));
  }

  /// Returns an address for each symbol that the code's calls can reach.
  std::vector<uintptr_t> bind_symbols() {
    const Elf64_Shdr& names = sections_.at(symbols_.sh_link);
    std::vector<uintptr_t> addresses;
    for (size_t at = 0; at < symbols_.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = read<Elf64_Sym>(symbols_.sh_offset + at);
      const std::string_view rest = part(names.sh_offset, names.sh_size).substr(symbol.st_name);
      const std::string name(rest.substr(0, rest.find('\0')));
      char* own = jump_of(addresses.size());
      void* target = nullptr;
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < sections_.size()) {
        target = own = memory_ + sections_[symbol.st_shndx].sh_addr + symbol.st_value;
      } else if (symbol.st_shndx == SHN_UNDEF && !name.empty()) {
        target = host_function(name);
        if (target == nullptr) {
          throw ComputeError("the C library lacks " + name);
        }
      }
      const Jump jump{.target = reinterpret_cast<uintptr_t>(target)};
      std::memcpy(jump_of(addresses.size()), &jump, sizeof jump);
      addresses.push_back(reinterpret_cast<uintptr_t>(own));
      if (symbol.st_info == ELF64_ST_INFO(STB_GLOBAL, STT_FUNC)) {
        Function& function = *functions.emplace_back(std::make_unique<Function>());
        function.name = function.symbol = name;
        function.native = target;
      }
    }
    return addresses;
  }

  void relocate(const Elf64_Shdr& section, const Elf64_Rela& entry,
                const std::vector<uintptr_t>& addresses) {
    const size_t symbol = ELF64_R_SYM(entry.r_info);
    const size_t type = ELF64_R_TYPE(entry.r_info);
    uintptr_t target = addresses.at(symbol);
    if (type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX) {
      target = reinterpret_cast<uintptr_t>(jump_of(symbol) + offsetof(Jump, target));
    } else if (type != R_X86_64_PC32 && type != R_X86_64_PLT32) {
      throw ComputeError(fmt::format("its object file has a relocation of type {}", type));
    }
    char* place = memory_ + section.sh_addr + entry.r_offset;
    const auto distance = static_cast<uint32_t>(target + static_cast<uintptr_t>(entry.r_addend) -
                                                reinterpret_cast<uintptr_t>(place));
    std::memcpy(place, &distance, sizeof distance);
  }

  std::string_view object_;
  std::vector<Elf64_Shdr> sections_;  ///< Their addresses count from `memory_`.
  Elf64_Shdr symbols_{};
  size_t jumps_ = 0;
  size_t bytes_ = 0;
  char* memory_ = nullptr;
};

}  // namespace

std::shared_ptr<Module> load_object_code(std::string_view object) {
  auto module = std::make_shared<ObjectCode>(object);
  module->place();
  return module;
}

void* host_function(const std::string& symbol) {
  if (!symbol.starts_with("_ZGV")) {
    return dlsym(RTLD_DEFAULT, symbol.c_str());
  }
  static void* const vector_math = dlopen("libmvec.so.1", RTLD_NOW | RTLD_LOCAL);
  return vector_math != nullptr ? dlsym(vector_math, symbol.c_str()) : nullptr;
}

}  // namespace kerntap::compute
