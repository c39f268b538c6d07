#include "taps/blas/jumps.hpp"

#include <array>
#include <bit>
#include <csetjmp>
#include <string_view>
#include <utility>
#include <vector>

#include "taps/hook/redirect.hpp"

namespace kerntap::blas {
namespace {

using Jump = void (*)(__jmp_buf_tag* target, int value);

constexpr std::array<std::string_view, 4> kJumpNames = {"longjmp", "_longjmp", "siglongjmp",
                                                        "__longjmp_chk"};
/// Up to four libraries may define the jump functions.
constexpr size_t kMostJumps = 4 * kJumpNames.size();

// Where glibc saves two registers in a jmp_buf on x86-64.
constexpr size_t kSavedFramePointer = 1;
constexpr size_t kSavedStackPointer = 6;

constinit std::array<Jump, kMostJumps> real_jumps{};
void (*jump_listener)(uintptr_t) = nullptr;
uintptr_t jump_secret = 0;

/// glibc hides a saved pointer by xor with a secret of the process, and a rotation.
uintptr_t saved_pointer(const __jmp_buf_tag& buffer, size_t place) {
  constexpr int kRotation = 17;
  return std::rotr(static_cast<uintptr_t>(buffer.__jmpbuf[place]), kRotation) ^ jump_secret;
}

/// Finds that secret, by saving a pointer whose value is known.
[[gnu::noinline]] void find_jump_secret() {
  std::jmp_buf buffer;
  setjmp(buffer);  // NOLINT(modernize-avoid-setjmp-longjmp): nothing jumps here.
  jump_secret = saved_pointer(buffer[0], kSavedFramePointer) ^
                reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
}

template <size_t Which>
void watched_jump(__jmp_buf_tag* target, int value) {
  jump_listener(saved_pointer(*target, kSavedStackPointer));
  real_jumps[Which](target, value);
}

template <size_t... Which>
constexpr std::array<Jump, sizeof...(Which)> watched_jumps(std::index_sequence<Which...> /*all*/) {
  return {watched_jump<Which>...};
}

}  // namespace

void watch_jumps(void (*before_jump)(uintptr_t stack_pointer)) {
  constexpr std::array kWatched = watched_jumps(std::make_index_sequence<kMostJumps>());
  jump_listener = before_jump;
  find_jump_secret();
  std::vector<hook::LoadedObject> objects;
  hook::for_each_loaded_object(
      [&objects](const hook::LoadedObject& object) { objects.push_back(object); });
  // A sanitizer defines these functions too, and has long since looked up the C library's.
  size_t used = 0;
  for (const hook::LoadedObject& object : objects) {
    std::vector<hook::Redirection> redirections;
    for (const std::string_view name : kJumpNames) {
      Elf64_Sym* definition = object.find_function(name);
      if (definition != nullptr && used < kMostJumps) {
        real_jumps[used] = reinterpret_cast<Jump>(object.base() + definition->st_value);
        redirections.push_back({definition, reinterpret_cast<void*>(kWatched[used++])});
      }
    }
    hook::redirect(object, redirections);
    if (object.file_name().starts_with("libc.so.")) {
      break;  // No call is bound to a definition that comes later.
    }
  }
}

}  // namespace kerntap::blas
