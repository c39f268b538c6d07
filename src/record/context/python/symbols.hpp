// Finds the symbols of an interpreter in the program or in a library, without the loader's lock.
#pragma once

#include <link.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "taps/hook/dynamic_section.hpp"

namespace kerntap::record::python {

class Symbols {
 public:
  /// A program that links CPython statically need not export its symbols. So if `object` is the
  /// program, and does not export `telltale`, this also searches the full symbol table in its file.
  Symbols(const dl_phdr_info& object, std::string_view telltale);
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  Symbols(Symbols&&) = delete;
  Symbols& operator=(Symbols&&) = delete;
  ~Symbols();

  /// The bytes of a function or variable. They are null if the object does not define it.
  [[nodiscard]] std::span<char> find(std::string_view name) const;

  /// Whether the program's file has the section in which CPython keeps its state. That tells of an
  /// interpreter even when its symbols have been stripped.
  [[nodiscard]] bool has_runtime_section() const { return has_runtime_section_; }

 private:
  void read_sections(std::string_view telltale);

  uintptr_t base_;
  hook::DynamicSection exported_;
  std::span<char> file_;
  std::span<const Elf64_Sym> all_;
  std::string_view names_;
  bool has_runtime_section_ = false;
};

}  // namespace kerntap::record::python
