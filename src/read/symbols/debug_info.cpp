#include "read/symbols/debug_info.hpp"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>
#include <filesystem>
#include <span>

#include "read/symbols/symbol.hpp"

namespace kerntap::read {
namespace {

void* libdw() {
  static void* const library = dlopen("libdw.so.1", RTLD_NOW);
  return library;
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define KERNTAP_DW(function) reinterpret_cast<decltype(&function)>(dlsym(libdw(), #function))

using Scopes = std::unique_ptr<Dwarf_Die, decltype(&std::free)>;

std::string text_or_empty(const char* text) {
  return text != nullptr ? text : "";
}

std::string function_name(Dwarf_Die& function) {
  for (const unsigned key : {DW_AT_linkage_name, DW_AT_name}) {
    Dwarf_Attribute attribute;
    if (const char* name = KERNTAP_DW(dwarf_formstring)(
            KERNTAP_DW(dwarf_attr_integrate)(&function, key, &attribute))) {
      return demangle(name).name;
    }
  }
  return "";
}

std::optional<uint64_t> number(Dwarf_Die& entry, unsigned key) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return KERNTAP_DW(dwarf_formudata)(KERNTAP_DW(dwarf_attr)(&entry, key, &attribute), &value) == 0
             ? std::optional(value)
             : std::nullopt;
}

CodeLine caller_of(Dwarf_Die& inlined, Dwarf_Die& unit) {
  CodeLine site{.line = number(inlined, DW_AT_call_line)};
  Dwarf_Files* files = nullptr;
  if (const auto file = number(inlined, DW_AT_call_file);
      file && KERNTAP_DW(dwarf_getsrcfiles)(&unit, &files, nullptr) == 0) {
    site.file = text_or_empty(KERNTAP_DW(dwarf_filesrc)(files, *file, nullptr, nullptr));
  }
  return site;
}

void add_lines(std::vector<CodeLine>& sites, Dwarf_Die& unit, Dwarf_Addr address) {
  Dwarf_Line* line = KERNTAP_DW(dwarf_getsrc_die)(&unit, address);
  if (int row = 0; line != nullptr && KERNTAP_DW(dwarf_lineno)(line, &row) == 0 && row > 0) {
    sites.back().file = text_or_empty(KERNTAP_DW(dwarf_linesrc)(line, nullptr, nullptr));
    sites.back().line = row;
  }
  // dwarf_getscopes gives the scopes around an inlined function's definition. Those around its call
  // are wanted, and dwarf_getscopes_die finds them from the innermost one.
  Dwarf_Die* found = nullptr;
  if (KERNTAP_DW(dwarf_getscopes)(&unit, address, &found) <= 0) {
    return;
  }
  const Scopes innermost(found, std::free);
  const int count = KERNTAP_DW(dwarf_getscopes_die)(innermost.get(), &found);
  if (count <= 0) {
    return;
  }
  const Scopes scopes(found, std::free);
  for (Dwarf_Die& scope : std::span(scopes.get(), static_cast<size_t>(count))) {
    const int tag = KERNTAP_DW(dwarf_tag)(&scope);
    if (tag == DW_TAG_subprogram) {
      sites.back().function = function_name(scope);
      return;
    }
    if (tag == DW_TAG_inlined_subroutine) {
      sites.back().function = function_name(scope);
      sites.push_back(caller_of(scope, unit));
    }
  }
}

}  // namespace

DebugInfo::DebugInfo(const Module& module) {
  if (libdw() == nullptr) {
    problem_ = "libdw.so.1 is not installed";
    return;
  }
  // Unlike the standard search, this one never asks a server.
  static const Dwfl_Callbacks callbacks{.find_debuginfo = KERNTAP_DW(dwfl_build_id_find_debuginfo)};
  session_.reset(KERNTAP_DW(dwfl_begin)(&callbacks), KERNTAP_DW(dwfl_end));
  Dwfl_Module* opened = nullptr;
  if (std::error_code ignored; session_ && std::filesystem::is_regular_file(module.path, ignored)) {
    opened = KERNTAP_DW(dwfl_report_elf)(session_.get(), "", module.path.c_str(), -1, 0, true);
    KERNTAP_DW(dwfl_report_end)(session_.get(), nullptr, nullptr);
  }
  if (opened == nullptr) {
    problem_ = module.path + " cannot be read";
    return;
  }
  const unsigned char* bits = nullptr;
  GElf_Addr unused = 0;
  const int size = KERNTAP_DW(dwfl_module_build_id)(opened, &bits, &unused);
  if (module.build_id != std::string(bits, bits + std::max(size, 0))) {
    problem_ = module.path + " has changed since it was traced";
    return;
  }
  module_ = opened;
}

std::vector<CodeLine> DebugInfo::lines_at(uint64_t address) const {
  std::vector<CodeLine> sites(1);
  if (module_ == nullptr) {
    return sites;
  }
  // Clang writes no table of the compilation units' addresses, so each unit has to be asked.
  Dwarf_Addr bias = 0;
  const auto next_unit = KERNTAP_DW(dwfl_module_nextcu);
  const auto has_address = KERNTAP_DW(dwarf_haspc);
  for (Dwarf_Die* unit = nullptr; (unit = next_unit(module_, unit, &bias)) != nullptr;) {
    if (has_address(unit, address - bias) > 0) {
      add_lines(sites, *unit, address - bias);
      break;
    }
  }
  // A C++ function's symbol has its class and namespaces, which its debug information may lack.
  const std::string symbol = text_or_empty(KERNTAP_DW(dwfl_module_addrname)(module_, address));
  if (sites.back().function.empty() || symbol.starts_with("_Z")) {
    sites.back().function = demangle(symbol).name;
  }
  return sites;
}

#undef KERNTAP_DW

}  // namespace kerntap::read
