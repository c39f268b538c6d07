#include "taps/cuda/capture/cubins.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>
#include <thread>

#include "probes/capture/capture_files.hpp"
#include "probes/capture/chooser.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/code/image_bytes.hpp"

namespace kerntap::cuda {
namespace {

struct LoadedCubin {
  uint32_t module;
  CUcontext context;
  std::thread::id loader;
  uint64_t image = 0;
  std::shared_ptr<const Cubin> cubin;
};

struct LoadedCubins {
  std::mutex mutex;
  std::vector<LoadedCubin> all;  ///< The oldest comes first.
};

std::string_view text_at(const ImageBytes& image, const Elf64_Shdr& table, uint64_t offset) {
  const std::string_view rest = image.part(table.sh_offset + offset, table.sh_size - offset);
  return rest.substr(0, rest.find('\0'));
}

/// The compiler's own texts never change. The variables of kerntap's dumps must stay empty in a
/// replay, which has no dump buffer.
bool is_programs_variable(std::string_view name, std::string_view section) {
  return (section.starts_with(".nv.global") || section.starts_with(".nv.constant3")) &&
         !name.starts_with("$") && !name.starts_with("__unnamed_") &&
         !name.starts_with("kerntap_dump_");
}

/// The offsets that the loader patches, for each section that has any.
std::multimap<uint64_t, uint64_t> relocations_in(const ImageBytes& image) {
  std::multimap<uint64_t, uint64_t> offsets;
  for (uint64_t index = 0; index < image.section_count(); ++index) {
    const Elf64_Shdr table = image.section(index);
    const bool is_for_data = (table.sh_type == SHT_REL || table.sh_type == SHT_RELA) &&
                             (image.section(table.sh_info).sh_flags & SHF_EXECINSTR) == 0;
    for (uint64_t at = 0; is_for_data && table.sh_entsize > 0 && at < table.sh_size;
         at += table.sh_entsize) {
      offsets.emplace(table.sh_info, image.read<Elf64_Rel>(table.sh_offset + at).r_offset);
    }
  }
  return offsets;
}

/// Fills in all but the bytes.
Cubin symbols_of(const ImageBytes& image) {
  Cubin cubin;
  const Elf64_Shdr section_names = image.section(image.read<Elf64_Ehdr>(0).e_shstrndx);
  const std::multimap<uint64_t, uint64_t> relocations = relocations_in(image);
  for (uint64_t index = 0; index < image.section_count(); ++index) {
    const Elf64_Shdr table = image.section(index);
    for (uint64_t at = 0; table.sh_type == SHT_SYMTAB && at < table.sh_size;
         at += sizeof(Elf64_Sym)) {
      const auto symbol = image.read<Elf64_Sym>(table.sh_offset + at);
      const std::string_view name = text_at(image, image.section(table.sh_link), symbol.st_name);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) {
        cubin.functions.emplace_back(name);
      } else if (symbol.st_size > 0 && symbol.st_shndx < image.section_count() &&
                 is_programs_variable(
                     name, text_at(image, section_names, image.section(symbol.st_shndx).sh_name))) {
        Cubin::Variable& variable = cubin.variables.emplace_back(std::string(name));
        for (auto [one, end] = relocations.equal_range(symbol.st_shndx); one != end; ++one) {
          if (one->second - symbol.st_value < symbol.st_size) {
            variable.loaded_addresses.push_back(one->second - symbol.st_value);
          }
        }
      }
    }
  }
  std::ranges::sort(cubin.functions);
  return cubin;
}

}  // namespace

void note_loaded_cubin(CUcontext context, const CUpti_ModuleResourceData& module) {
  if (module.pCubin == nullptr) {
    return;
  }
  Cubin cubin = symbols_of({module.pCubin, module.cubinSize});
  if (std::ranges::none_of(cubin.functions, probes::may_be_chosen)) {
    return;
  }
  cubin.bytes.assign(module.pCubin, module.cubinSize);
  auto& loaded = taps::immortal<LoadedCubins>();
  const std::scoped_lock lock(loaded.mutex);
  loaded.all.push_back({.module = module.moduleId,
                        .context = context,
                        .loader = std::this_thread::get_id(),
                        .cubin = std::make_shared<const Cubin>(std::move(cubin))});
}

void note_unloaded_cubin(const CUpti_ModuleResourceData& module) {
  auto& loaded = taps::immortal<LoadedCubins>();
  const std::scoped_lock lock(loaded.mutex);
  std::erase_if(loaded.all, [&](const LoadedCubin& one) { return one.module == module.moduleId; });
}

void claim_cubins_for(uint64_t image) {
  auto& loaded = taps::immortal<LoadedCubins>();
  const std::scoped_lock lock(loaded.mutex);
  for (LoadedCubin& one : loaded.all) {
    if (one.image == 0 && one.loader == std::this_thread::get_id()) {
      one.image = image;
    }
  }
}

std::shared_ptr<const Cubin> cubin_of(CUcontext context, uint64_t image,
                                      const std::string& symbol) {
  auto& loaded = taps::immortal<LoadedCubins>();
  const std::scoped_lock lock(loaded.mutex);
  std::shared_ptr<const Cubin> found;
  bool is_ambiguous = false;
  for (const LoadedCubin& one : loaded.all | std::views::reverse) {
    if (one.context != context || !std::ranges::binary_search(one.cubin->functions, symbol)) {
      continue;
    }
    if (image != 0 && one.image == image) {
      return one.cubin;
    }
    is_ambiguous = is_ambiguous || (found && found->bytes != one.cubin->bytes);
    found = one.cubin;
  }
  if (!found) {
    throw probes::Refused(
        "its code is unknown, because CUPTI is missing or another profiler is using it; `kerntap "
        "doctor` checks that");
  }
  if (is_ambiguous) {
    throw probes::Refused(
        "several modules have a kernel of its name, and nothing tells which it is");
  }
  return found;
}

}  // namespace kerntap::cuda
