#include "taps/pytorch/operator_symbols.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "taps/common/survive.hpp"
#include "taps/hook/redirect.hpp"

namespace kerntap::pytorch {
namespace {

const hook::LoadedObject* core_library = nullptr;

struct EntryPoint {
  uintptr_t begin;
  uintptr_t end;
  std::string name;
};

/// The `add_Tensor` in the symbol of at::_ops::add_Tensor::call, or nothing for another symbol.
std::optional<std::string_view> struct_in(const char* symbol) {
  constexpr std::string_view kNamespace = "_ZN2at4_ops";
  if (std::strncmp(symbol, kNamespace.data(), kNamespace.size()) != 0) {
    return std::nullopt;
  }
  const std::string_view rest = symbol + kNamespace.size();
  size_t size = 0;
  const std::string_view name = std::from_chars(rest.data(), rest.data() + rest.size(), size).ptr;
  const std::string_view function = name.substr(std::min(size, name.size()));
  return function.starts_with("4callE") || function.starts_with("10redispatchE")
             ? std::optional(name.substr(0, size))
             : std::nullopt;
}

/// A struct's name joins those of an operator and its overload with an underscore, so it does not
/// show where one ends: `sum_dim_IntList` is aten::sum, but `sum_to_size` is aten::sum_to_size. The
/// dispatcher's own list of operators does. This maps each struct's name to its operator.
std::unordered_map<std::string, std::string> registered_operators(
    const hook::LoadedObject& library) {
  // A std::vector of pairs of strings. It is not freed, since that takes PyTorch's own C++ library.
  static struct {
    const char* const* begin;
    const char* const* end;
    const char* const* capacity;
  } list{};
  void* (*dispatcher)() = nullptr;
  void (*get_names)(void* result, void* dispatcher) = nullptr;
  if (hook::find_function(library, "_ZN3c1010Dispatcher13realSingletonEv", dispatcher) &&
      hook::find_function(library, "_ZN3c1010Dispatcher13getAllOpNamesEv", get_names)) {
    get_names(&list, dispatcher());
  }
  // Wheels up to 2.6 have the older kind of string. Both kinds begin with a pointer to their text.
  const size_t string_words =
      library.find_function("_ZNK5torch8autograd4Node4nameB5cxx11Ev") != nullptr ? 4 : 1;
  constexpr std::string_view kPrefix = "aten::";
  std::unordered_map<std::string, std::string> operators;
  for (const char* const* pair = list.begin; pair < list.end; pair += 2 * string_words) {
    const std::string_view name = pair[0];
    const std::string_view overload = pair[string_words];
    if (name.starts_with(kPrefix)) {
      std::string joined(name.substr(kPrefix.size()));
      operators.emplace(joined.append(overload.empty() ? "" : "_").append(overload), name);
    }
  }
  return operators;
}

std::vector<EntryPoint> entry_points_of(const hook::LoadedObject& library) {
  const auto operators = registered_operators(library);
  std::vector<EntryPoint> entries;
  for (const Elf64_Sym& symbol : library.dynamic().symbols()) {
    if (const auto name = hook::is_defined(symbol) ? struct_in(library.dynamic().name_of(symbol))
                                                   : std::nullopt) {
      const auto known = operators.find(std::string(*name));
      const uintptr_t begin = library.base() + symbol.st_value;
      entries.push_back({begin, begin + symbol.st_size,
                         known != operators.end() ? known->second : "aten::" + std::string(*name)});
    }
  }
  std::ranges::sort(entries, {}, &EntryPoint::begin);
  return entries;
}

}  // namespace

AddressRange range_of_entry_points(const hook::LoadedObject& library) {
  AddressRange range{.begin = UINTPTR_MAX};
  for (const Elf64_Sym& symbol : library.dynamic().symbols()) {
    if (hook::is_defined(symbol) && struct_in(library.dynamic().name_of(symbol))) {
      range.begin = std::min(range.begin, library.base() + symbol.st_value);
      range.end = std::max(range.end, library.base() + symbol.st_value + symbol.st_size);
    }
  }
  return range;
}

void find_operators_in(const hook::LoadedObject& library) {
  core_library = new hook::LoadedObject(library);
}

const char* operator_at(uintptr_t address) {
  // Waiting for a frame inside the library ensures that its operators have been registered.
  const hook::LoadedObject& library = *core_library;
  static const uintptr_t end = library.end();
  const char* name = nullptr;
  if (address >= library.base() && address < end) {
    taps::or_count(KERNTAP_COUNTER_LOST_CATALOG, [&] {
      static const auto& entries = *new std::vector(entry_points_of(library));
      const auto later = std::ranges::upper_bound(entries, address, {}, &EntryPoint::begin);
      if (later != entries.begin() && address < std::prev(later)->end) {
        name = std::prev(later)->name.c_str();
      }
    });
  }
  return name;
}

}  // namespace kerntap::pytorch
