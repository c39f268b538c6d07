// Reads a loaded object's symbols and relocations from its ELF dynamic section. This calls nothing
// in the C or C++ library, so the watcher, which links to neither, can use it.
#pragma once

#include <link.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace kerntap::hook {

inline bool is_defined(const Elf64_Sym& symbol, int type = STT_FUNC) {
  return symbol.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == type;
}

/// The symbols from `first_hashed` on are sorted into chains. A bucket names the start of a chain.
struct GnuHashTable {
  explicit GnuHashTable(const uint32_t* words)
      : first_hashed(words[1]), buckets(words + 4 + (size_t{2} * words[2]), words[0]) {}

  [[nodiscard]] uint32_t end_of_chain(uint32_t symbol) const {
    const uint32_t* chains = buckets.data() + buckets.size();
    while ((chains[symbol - first_hashed] & 1) == 0) {
      ++symbol;
    }
    return symbol + 1;
  }

  uint32_t first_hashed;
  std::span<const uint32_t> buckets;
};

/// The tables by which the dynamic loader links one loaded object.
class DynamicSection {
 public:
  explicit DynamicSection(const dl_phdr_info& info) : base_(info.dlpi_addr) {
    for (const Elf64_Phdr& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      if (segment.p_type == PT_DYNAMIC) {
        entries_ = reinterpret_cast<const Elf64_Dyn*>(base_ + segment.p_vaddr);
      }
    }
    names_ = table<const char>(DT_STRTAB);
    symbols_ = table<Elf64_Sym>(DT_SYMTAB);
  }

  [[nodiscard]] std::span<Elf64_Sym> symbols() const { return {symbols_, symbol_count()}; }
  [[nodiscard]] const char* name_of(const Elf64_Sym& symbol) const {
    return names_ + symbol.st_name;
  }
  [[nodiscard]] const char* name_of(const Elf64_Rela& relocation) const {
    return name_of(symbols_[ELF64_R_SYM(relocation.r_info)]);
  }

  /// The symbol that it exports under a name, or null. This uses the loader's hash table.
  [[nodiscard]] Elf64_Sym* find(std::string_view name) const {
    for (Elf64_Sym& symbol : candidates_for(name)) {
      if (symbol.st_shndx != SHN_UNDEF && equals(name_of(symbol), name)) {
        return &symbol;
      }
    }
    return nullptr;
  }

  /// Whether it links directly to the library of that name.
  [[nodiscard]] bool needs(std::string_view library) const {
    for (const Elf64_Dyn* entry = entries_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED && equals(names_ + entry->d_un.d_val, library)) {
        return true;
      }
    }
    return false;
  }

  /// A library is listed as soon as it is mapped, but its functions may only be called once the
  /// loader has done its relocations. The loader does those of calls last.
  [[nodiscard]] bool is_relocated() const {
    const auto [data, calls] = relocations();
    const std::span<const Elf64_Rela> last = calls.empty() ? data : calls;
    // In the file, such a word holds zero or an offset within the library. A few stay zero, because
    // they refer to weak symbols that nothing defines.
    return std::ranges::any_of(
        last.last(std::min<size_t>(last.size(), 8)), [this](const auto& one) {
          const uintptr_t word = *reinterpret_cast<const uintptr_t*>(base_ + one.r_offset);
          return word > UINT32_MAX || word >= base_;
        });
  }

  /// The name that programs link to it by. It is empty if the object has none.
  [[nodiscard]] const char* soname() const {
    return names_ != nullptr ? names_ + value(DT_SONAME) : "";
  }

  /// The version under which it defines one of its `symbols()`, or null if that has none.
  [[nodiscard]] const char* version_of(const Elf64_Sym& symbol) const {
    constexpr unsigned kIndexBits = 0x7fff;
    const auto* indices = table<const Elf64_Versym>(DT_VERSYM);
    const char* entry = indices != nullptr ? table<const char>(DT_VERDEF) : nullptr;
    for (uint64_t left = value(DT_VERDEFNUM); entry != nullptr && left > 0; --left) {
      const auto& version = *reinterpret_cast<const Elf64_Verdef*>(entry);
      if (version.vd_ndx == (indices[&symbol - symbols_] & kIndexBits) &&
          (version.vd_flags & VER_FLG_BASE) == 0) {
        return names_ + reinterpret_cast<const Elf64_Verdaux*>(entry + version.vd_aux)->vda_name;
      }
      entry += version.vd_next;
    }
    return nullptr;
  }

  /// Leaves out the relative relocations, which name no symbol. A large library has millions.
  [[nodiscard]] std::array<std::span<const Elf64_Rela>, 2> relocations() const {
    const std::span data(table<const Elf64_Rela>(DT_RELA), value(DT_RELASZ) / sizeof(Elf64_Rela));
    const std::span calls(table<const Elf64_Rela>(DT_JMPREL),
                          value(DT_PLTRELSZ) / sizeof(Elf64_Rela));
    return {data.subspan(std::min(value(DT_RELACOUNT), data.size())), calls};
  }

 private:
  /// It does not measure `text` first, since C++ symbols are long and seldom match.
  static bool equals(const char* text, std::string_view name) {
    for (const char letter : name) {
      if (*text++ != letter) {
        return false;
      }
    }
    return *text == '\0';
  }

  /// The symbols in the name's bucket of the GNU hash table, or all of them if there is none.
  [[nodiscard]] std::span<Elf64_Sym> candidates_for(std::string_view name) const {
    const auto* table_words = table<const uint32_t>(DT_GNU_HASH);
    if (table_words == nullptr || table_words[0] == 0) {
      return symbols();
    }
    uint32_t hash = 5381;
    for (const char letter : name) {
      hash = (hash * 33) + static_cast<unsigned char>(letter);
    }
    const GnuHashTable index(table_words);
    const uint32_t first = index.buckets[hash % index.buckets.size()];
    if (first < index.first_hashed) {
      return {};
    }
    return {symbols_ + first, index.end_of_chain(first) - first};
  }

  [[nodiscard]] uint64_t value(int64_t tag) const {
    for (const Elf64_Dyn* entry = entries_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) {
        return entry->d_un.d_val;
      }
    }
    return 0;
  }

  template <typename T>
  [[nodiscard]] T* table(int64_t tag) const {
    // glibc adds the base to these entries, except where they are read-only, as in the vDSO.
    const uint64_t address = value(tag);
    return reinterpret_cast<T*>(address != 0 && address < base_ ? base_ + address : address);
  }

  [[nodiscard]] size_t symbol_count() const {
    if (const auto* hash = table<const uint32_t>(DT_HASH)) {
      return hash[1];
    }
    // The GNU table has no count: the last symbol ends the chain of the highest bucket.
    const auto* hash = table<const uint32_t>(DT_GNU_HASH);
    if (hash == nullptr || hash[0] == 0) {
      return 0;
    }
    const GnuHashTable index(hash);
    const uint32_t last = std::ranges::max(index.buckets);
    return last < index.first_hashed ? index.first_hashed : index.end_of_chain(last);
  }

  uintptr_t base_;
  const Elf64_Dyn* entries_ = nullptr;
  const char* names_;
  Elf64_Sym* symbols_;
};

}  // namespace kerntap::hook
