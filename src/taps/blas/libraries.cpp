// Sends the routines of each new library through stubs.
//
// It repoints the library's own definitions, and does not define their names a second time. So the
// loader binds every caller to the library that it would have chosen untapped.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "format/settings.hpp"
#include "taps/blas/calls.hpp"
#include "taps/blas/jumps.hpp"
#include "taps/blas/openmp.hpp"
#include "taps/blas/slots.hpp"
#include "taps/common/survive.hpp"
#include "taps/common/watch_loads.h"
#include "taps/hook/redirect.hpp"

namespace kerntap::blas {
namespace {

struct TappedLibrary {
  Library library;
  uintptr_t base;
  const Elf64_Sym* witness = nullptr;  ///< One of its repointed definitions.
};

uintptr_t stub_of(size_t slot) {
  return reinterpret_cast<uintptr_t>(&kerntap_blas_stubs) + (slot * KERNTAP_STUB_BYTES);
}

bool is_stub(uintptr_t address) {
  return address >= stub_of(0) && address < stub_of(KERNTAP_STUB_COUNT);
}

void note_gap(const std::string& path, const char* cause) {
  kerntap_recorder_note(KERNTAP_BACKEND_CPU, KERNTAP_NOTE_NOT_TAPPED, (path + cause).c_str());
}

class Libraries {
 public:
  void tap_new(bool too_late) {
    forget_unloaded();
    std::vector<hook::LoadedObject> fresh;
    new_libraries_.visit([&fresh](const dl_phdr_info& info) { fresh.emplace_back(info); });
    for (const hook::LoadedObject& object : fresh) {
      if (std::ranges::count(tapped_, object.base(), &TappedLibrary::base) > 0) {
        continue;
      }
      if (!too_late) {
        tap(object);
      } else if (!find_routines(object).empty()) {
        note_gap(object.path(), " was loaded without the usual start-up code");
      }
    }
  }

 private:
  using Found = std::vector<std::pair<Elf64_Sym*, Variant>>;

  [[nodiscard]] bool wants(const Variant& variant) const {
    switch (variant.routine->family) {
      case Family::kOpenMp:
        return !wanted_.empty();
      case Family::kCublas:
        return has_letter('c');
      default:
        return has_letter('b');
    }
  }

  [[nodiscard]] bool has_letter(char letter) const {
    return wanted_.find(letter) != std::string::npos;
  }

  /// Whether a routine's calls are only counted. A batch takes long enough to be recorded as a
  /// launch.
  [[nodiscard]] bool is_counted(const Variant& variant) const {
    const Routine& routine = *variant.routine;
    return routine.family == Family::kLevel1 && !routine.is_batched() && !has_letter('1');
  }

  /// The definitions of the routines that are to be tapped.
  [[nodiscard]] Found find_routines(const hook::LoadedObject& object) const {
    const hook::DynamicSection& dynamic = object.dynamic();
    Found found;
    std::multimap<uintptr_t, Variant> by_address;
    bool indirect = false;
    for (Elf64_Sym& symbol : dynamic.symbols()) {
      const char* name = dynamic.name_of(symbol);
      if (symbol.st_shndx == SHN_UNDEF) {
        continue;
      }
      if (const auto variant = recognize(name); variant && wants(*variant)) {
        indirect = indirect || hook::is_defined(symbol, STT_GNU_IFUNC);
        if (hook::is_defined(symbol)) {
          found.emplace_back(&symbol, *variant);
          by_address.emplace(symbol.st_value, *variant);
        }
      }
    }
    if (indirect) {
      note_gap(object.path(), " picks its routines as it loads (IFUNC)");
    }
    // `dgemm` and `DGEMM` count where they are other names of `dgemm_`.
    for (Elf64_Sym& symbol : found.empty() ? std::span<Elf64_Sym>() : dynamic.symbols()) {
      auto [twin, end] = by_address.equal_range(symbol.st_value);
      for (; twin != end && hook::is_defined(symbol); ++twin) {
        if (recognize_undecorated(dynamic.name_of(symbol)) == twin->second) {
          found.emplace_back(&symbol, twin->second);
          break;
        }
      }
    }
    return found;
  }

  void tap(const hook::LoadedObject& object) {
    const Found found = find_routines(object);
    if (found.empty()) {
      return;
    }
    if (found.front().second.interface != Interface::kOpenMp &&
        !std::exchange(watches_jumps_, true)) {
      watch_jumps(abandon_call_below);
    }
    TappedLibrary& tapped = tapped_.emplace_back(TappedLibrary{describe(object), object.base()});
    const bool wide = has_wide_integers(object.file_name());
    std::multimap<uintptr_t, size_t> slots_by_address;
    std::vector<hook::Redirection> redirections;
    size_t next = 0;
    for (auto [symbol, variant] : found) {
      variant.wide = variant.wide || wide;
      // The names of one function share a stub, so that their addresses stay equal.
      const auto [first, end] = slots_by_address.equal_range(symbol->st_value);
      auto shared = std::find_if(first, end, [&variant](const auto& other) {
        return slots[other.second].variant == variant;
      });
      if (shared == end) {
        while (next < slots.size() && slots[next].library != nullptr) {
          ++next;
        }
        if (next == slots.size()) {
          note_gap(tapped.library.path,
                   " came after the 16,384 routines that a process can have tapped");
          break;
        }
        slots[next].function = reinterpret_cast<void*>(object.base() + symbol->st_value);
        slots[next].library = &tapped.library;
        slots[next].variant = variant;
        slots[next].is_counted = is_counted(variant);
        shared = slots_by_address.emplace(symbol->st_value, next);
      }
      redirections.push_back({symbol, reinterpret_cast<void*>(stub_of(shared->second))});
    }
    if (!hook::redirect(object, redirections)) {
      note_gap(tapped.library.path, " has tables that may not be changed");
    }
    for (const hook::Redirection& done : redirections) {
      tapped.witness =
          is_stub(object.base() + done.definition->st_value) ? done.definition : tapped.witness;
    }
  }

  static Library describe(const hook::LoadedObject& object) {
    const auto getter = [&object](const char* name) {
      return reinterpret_cast<Library::Getter>(hook::function_address(object, name));
    };
    std::error_code error;
    const std::string path = std::filesystem::canonical(object.path(), error);
    return {.path = error ? object.path() : path,
            .begin = object.base(),
            .end = object.end(),
            .conjugates = path.find("openblas") != std::string::npos,
            .math_mode = reinterpret_cast<decltype(Library::math_mode)>(
                hook::function_address(object, "cublasGetMathMode")),
            .operation_attribute = getter("cublasLtMatmulDescGetAttribute"),
            .layout_attribute = getter("cublasLtMatrixLayoutGetAttribute")};
  }

  /// Whether a tapped library is still loaded. One that was unloaded and loaded again at the same
  /// address has its own definitions back, and counts as new.
  static bool is_loaded(const TappedLibrary& tapped) {
    bool loaded = false;
    hook::for_each_loaded_object([&](const hook::LoadedObject& object) {
      loaded =
          loaded || (object.base() == tapped.base &&
                     (tapped.witness == nullptr ||
                      (object.protection_at(reinterpret_cast<uintptr_t>(tapped.witness)) != 0 &&
                       is_stub(tapped.base + tapped.witness->st_value))));
    });
    return loaded;
  }

  void forget_unloaded() {
    tapped_.remove_if([](const TappedLibrary& tapped) {
      if (is_loaded(tapped)) {
        return false;
      }
      for (Slot& slot : slots) {
        if (slot.library == &tapped.library) {
          slot.library = nullptr;
          delete slot.prepared.exchange(nullptr);
        }
      }
      return true;
    });
  }

  static std::string wanted_letters() {
    const char* letters = std::getenv(format::kBlasVariable);
    return letters != nullptr && kerntap_recorder_enabled() != 0 ? letters : "";
  }

  std::string wanted_ = wanted_letters();
  bool watches_jumps_ = false;
  hook::NewLibraries new_libraries_;
  std::list<TappedLibrary> tapped_;
};

}  // namespace
}  // namespace kerntap::blas

void kerntap_blas_tap_new_libraries(int too_late) {
  using namespace kerntap;
  taps::or_count(KERNTAP_COUNTER_LOST_CATALOG,
                 [=] { taps::immortal<blas::Libraries>().tap_new(too_late != 0); });
}
