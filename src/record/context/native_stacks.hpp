// Recognizes a thread's native call stack without unwinding it.
//
// Unwinding looks up every frame in its library's tables, which takes microseconds. But a program
// launches from the same few hundred stacks over and over. So each stack is unwound only once, and
// is remembered as a list of checks: where on the stack each return address lay, and what it was.
// A return address fixes the size of its frame, and so the place of the next one. A frame whose
// size can vary, as with alloca, gets a check of its frame pointer too. So a stack that passes all
// the checks is the remembered one, and no check reads outside the stack.
//
// Stacks that begin alike form a tree. When a check fails, the value that it found leads to the
// branch with which to go on. A loop repeats its stacks in order, so each stack also remembers
// which one came next. That one is prefetched, and is tried before the tree is searched.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "record/context/hash_cache.hpp"

namespace kerntap::record {

struct NativeStack {
  struct Check {
    const uintptr_t* word;
    uintptr_t value;

    bool operator==(const Check&) const = default;
  };

  std::vector<Check> checks;
  const uintptr_t* frame = nullptr;  ///< The checks are valid only for a search that starts here.
  NativeStack* follower = nullptr;
  size_t shared_checks = 0;  ///< How many of those have passed when the search branches to it.
  uint64_t hash = 0;         ///< Of `calls`.
  /// An address within each call instruction, innermost first.
  std::vector<uintptr_t> calls;
};

/// The stacks of one thread.
class NativeStacks {
 public:
  /// A stack ends before the first frame for which `is_past_end(address)` holds.
  explicit NativeStacks(std::function<bool(uintptr_t)> is_past_end)
      : is_past_end_(std::move(is_past_end)) {}

  /// The stack of the caller. It is valid until the next call.
  [[gnu::noinline]] const NativeStack& current();

  void clear();

 private:
  /// Returns the remembered stack that matches the thread's call stack. If none does, it unwinds
  /// the call stack and remembers it. `frame` is the address of the stack frame of `current()`,
  /// where the checks begin.
  NativeStack& search(const uintptr_t* frame);
  /// Unwinds a stack that the search did not find, and adds it to the tree under `key`. `parent` is
  /// the last stack that the search tried, or null, and `passed` of that one's checks held.
  [[gnu::cold, gnu::noinline]] NativeStack& learn(const uintptr_t* frame, uint64_t key,
                                                  const NativeStack* parent, size_t passed);

  std::function<bool(uintptr_t)> is_past_end_;
  HashCache<NativeStack*> branches_;
  NativeStack* last_ = nullptr;
  std::deque<NativeStack> stacks_;
  size_t check_count_ = 0;
};

}  // namespace kerntap::record
