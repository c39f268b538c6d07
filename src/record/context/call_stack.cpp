#include "record/context/call_stack.hpp"

#include <link.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>

#include "format/codec.hpp"

namespace kerntap::record {
namespace {

struct Stack {
  /// How many libraries had been unloaded, after which an address may mean something else.
  uint64_t unloads = 0;
  std::array<uintptr_t, format::kMaxStackFrames> addresses;
  size_t size = 0;
};

Stack unwind() {
  Stack stack;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* out) {
        auto& found = *static_cast<Stack*>(out);
        found.addresses[found.size++] = _Unwind_GetIP(context) - 1;
        return found.size < found.addresses.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &stack);
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* out) {
        static_cast<Stack*>(out)->unloads = info->dlpi_subs;
        return 1;
      },
      &stack);
  return stack;
}

std::string_view build_id_of(const dl_phdr_info& module) {
  for (const Elf64_Phdr& segment : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
    const size_t step = std::max<size_t>(segment.p_align, 4);
    const auto padded = [step](size_t bytes) { return (bytes + step - 1) / step * step; };
    const auto* notes = reinterpret_cast<const char*>(module.dlpi_addr + segment.p_vaddr);
    for (size_t at = 0; segment.p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) <= segment.p_memsz;) {
      const auto& note = *reinterpret_cast<const Elf64_Nhdr*>(notes + at);
      const std::string_view owner(notes + at + sizeof note, note.n_namesz);
      at += padded(sizeof note + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
        return {notes + at, note.n_descsz};
      }
      at += padded(note.n_descsz);
    }
  }
  return {};
}

/// The module that holds `address`. It cannot be unloaded meanwhile, since it is on the stack.
std::optional<dl_phdr_info> module_at(uintptr_t address) {
  struct Search {
    uintptr_t address;
    std::optional<dl_phdr_info> found;
  } search{.address = address};
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* out) {
        auto& state = *static_cast<Search*>(out);
        for (const Elf64_Phdr& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          if (segment.p_type == PT_LOAD &&
              state.address - (info->dlpi_addr + segment.p_vaddr) < segment.p_memsz) {
            state.found = *info;
          }
        }
        return state.found ? 1 : 0;
      },
      &search);
  return search.found;
}

std::string path_of(const dl_phdr_info& module) {
  const std::unique_ptr<char, decltype(&std::free)> path(
      realpath(*module.dlpi_name != '\0' ? module.dlpi_name : "/proc/self/exe", nullptr),
      std::free);
  return path ? path.get() : module.dlpi_name;
}

uint32_t define_stack(Session& session, const Stack& stack) {
  format::ListBuilder frames;
  for (const uintptr_t address : std::span(stack.addresses).first(stack.size)) {
    if (const auto module = module_at(address)) {
      const uint32_t id = session.define(
          format::ModuleRecord{.path = path_of(*module), .build_id = build_id_of(*module)});
      frames.add(format::FrameItem{.module = id, .address = address - module->dlpi_addr});
    }
  }
  return session.define(format::StackRecord{.frames = frames.bytes()});
}

}  // namespace

uint32_t stack_context(Session& session, const kerntap_launch& launch) {
  if (std::ranges::count(std::span(launch.facts, launch.fact_count), KERNTAP_FACT_SEEN_LATE,
                         &kerntap_fact::key) > 0) {
    return 0;
  }
  const Stack stack = unwind();
  const std::string key(reinterpret_cast<const char*>(&stack),
                        offsetof(Stack, addresses) + (stack.size * sizeof(uintptr_t)));
  return session.context_id(key, [&] {
    format::ListBuilder facts;
    facts.add(format::FactItem{.key = KERNTAP_FACT_STACK, .value = define_stack(session, stack)});
    return session.define(format::ContextRecord{.facts = facts.bytes()});
  });
}

}  // namespace kerntap::record
