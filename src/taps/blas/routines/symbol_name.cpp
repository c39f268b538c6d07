#include "taps/blas/routines/symbol_name.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace kerntap::blas {
namespace {

bool drop_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

bool drop_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  text.remove_suffix(found ? suffix.size() : 0);
  return found;
}

std::string name_of(const Routine& routine, char precision) {
  std::string name(routine.name);
  std::ranges::replace(name, '?', precision);
  return name;
}

std::optional<Variant> look_up(std::string_view name, Interface interface, bool wide) {
  static const auto& by_name = *[] {
    auto* table = new std::unordered_map<std::string, Variant>;
    for (const std::span<const Routine> routines :
         {blas_routines(), lapack_routines(), vendor_routines(), openmp_routines()}) {
      for (const Routine& routine : routines) {
        for (const char precision : routine.precisions) {
          table->emplace(name_of(routine, precision), Variant{&routine, precision});
        }
      }
    }
    return table;
  }();
  const auto found = by_name.find(std::string(name));
  if (found == by_name.end()) {
    return std::nullopt;
  }
  const Family family = found->second.routine->family;
  if ((family == Family::kCublas) != (interface == Interface::kCublas) ||
      (family == Family::kOpenMp) != (interface == Interface::kOpenMp) ||
      (family == Family::kLapack && interface == Interface::kCblas)) {
    return std::nullopt;
  }
  return Variant{found->second.routine, found->second.precision, interface, wide};
}

constexpr size_t kLongestFortranName = std::string_view("gemm_bf16bf16f32_compute_64").size();

}  // namespace

std::string Variant::plain_name() const {
  const std::string name = name_of(*routine, precision);
  return name.substr(0, name.find("_v2"));
}

std::optional<Variant> recognize(std::string_view symbol) {
  if (symbol.starts_with("cublas")) {
    const bool wide = drop_suffix(symbol, "_64");
    return look_up(symbol, Interface::kCublas, wide);
  }
  if (symbol.starts_with("GOMP_parallel") || symbol.starts_with("__kmpc_fork_")) {
    return look_up(symbol, Interface::kOpenMp, false);
  }
  if (symbol.starts_with('_')) {
    return std::nullopt;
  }
  drop_prefix(symbol, "scipy_");
  if (drop_prefix(symbol, "cblas_")) {
    const bool wide = drop_suffix(symbol, "_64") || drop_suffix(symbol, "64_");
    drop_suffix(symbol, "_sub");  // The complex dot products, which add where the result goes.
    return look_up(symbol, Interface::kCblas, wide);
  }
  if (!drop_suffix(symbol, "_") || symbol.size() > kLongestFortranName) {
    return std::nullopt;
  }
  const bool wide = drop_suffix(symbol, "_64") || drop_suffix(symbol, "64");
  return look_up(symbol, Interface::kFortran, wide);
}

std::optional<Variant> recognize_undecorated(std::string_view symbol) {
  if (symbol.size() > kLongestFortranName) {
    return std::nullopt;
  }
  std::string decorated = std::string(symbol) + '_';
  for (char& letter : decorated) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return recognize(decorated);
}

bool has_wide_integers(std::string_view file_name) {
  return std::ranges::any_of(
      std::array{"blas64", "blis64", "lapack64", "ilp64"},
      [file_name](const char* part) { return file_name.find(part) != std::string_view::npos; });
}

}  // namespace kerntap::blas
