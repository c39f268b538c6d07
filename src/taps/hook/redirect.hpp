// Intercepts a loaded library's functions. It changes their addresses in the library's own symbol
// table, and in the tables of the objects that are already bound to them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "taps/hook/loaded_object.hpp"

namespace kerntap::hook {

/// Stores `value` in a word that may be on a read-only page of a loaded object.
bool overwrite(uintptr_t* word, uintptr_t value);

/// The address of the function `name` that `library` defines, or null.
void* function_address(const LoadedObject& library, std::string_view name);

/// Sends calls of `library`'s function `name` to `replacement`: from objects that are linked to it
/// now or later, and through later calls of dlsym. Pointers that were stored before stay as they
/// are.
bool redirect(const LoadedObject& library, std::string_view name, void* replacement);

/// Sets `function` to the library's function `name`. Returns false if it has none.
template <typename Function>
bool find_function(const LoadedObject& library, std::string_view name, Function& function) {
  function = reinterpret_cast<Function>(function_address(library, name));
  return function != nullptr;
}

/// Keeps the library's function in `original`, and then redirects it, if the library has it.
template <typename Function>
void intercept(const LoadedObject& library, std::string_view name, Function& original,
               Function replacement) {
  if (Function found = nullptr; find_function(library, name, found)) {
    original = found;
    redirect(library, name, reinterpret_cast<void*>(replacement));
  }
}

struct Redirection {
  Elf64_Sym* definition;
  void* replacement;
};

/// The same for many of a library's functions, in one pass.
bool redirect(const LoadedObject& library, std::span<const Redirection> redirections);

}  // namespace kerntap::hook
