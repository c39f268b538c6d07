// What the process has that can say where a launch comes from: a Python interpreter, a framework's
// tap, or native stacks if the user asked for them.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "record/context/python/interpreter.hpp"
#include "record/recorder.h"
#include "record/session.hpp"
#include "taps/hook/new_objects.hpp"

namespace kerntap::record {

/// The process has one, which is never destroyed.
class ContextSources {
 public:
  /// If it is false, launches have no context, and this test is all that they pay. It is true at
  /// first, and after each load of a library, until a launch has looked for an interpreter.
  static bool may_have_any() { return may_have_any_.load(std::memory_order_relaxed); }

  static ContextSources& instance(Session& session);

  /// Looks for an interpreter if libraries have come or gone.
  void refresh() {
    if (requests_.load(std::memory_order_relaxed) != answered_.load(std::memory_order_acquire) ||
        (minds_unloads_.load(std::memory_order_relaxed) && hook::load_counts().unloads != unloads_))
        [[unlikely]] {
      look();
    }
  }

  /// Writes a note if the process has an interpreter that kerntap does not know. Only a process
  /// that launches something should call it, since a note makes a file in the trace.
  void tell_of_unknown_interpreter() {
    if (has_untold_note_.load(std::memory_order_relaxed)) [[unlikely]] {
      write_note();
    }
  }

  void set_framework(const kerntap_framework* framework);

  /// Call it when a tap has stated an operation.
  void expect_operations();

  // Each of these may be null.
  [[nodiscard]] const python::Interpreter* python() const { return python_.load(); }
  [[nodiscard]] const kerntap_framework* framework() const { return framework_.load(); }

  /// It changes whenever a native stack may have got a new meaning.
  [[nodiscard]] uint64_t generation() const { return generation_.load(); }

 private:
  explicit ContextSources(Session& session);

  static void ask_for_look();
  [[gnu::cold, gnu::noinline]] void look();
  void look_for_interpreter();
  [[gnu::cold, gnu::noinline]] void write_note();

  // NOLINTBEGIN(readability-identifier-naming)
  static inline constinit std::atomic<bool> may_have_any_ = true;
  static inline constinit std::atomic<uint64_t> requests_ = 1;  ///< For a look.
  // NOLINTEND(readability-identifier-naming)

  Session& session_;
  std::atomic<const python::Interpreter*> python_ = nullptr;
  std::atomic<const kerntap_framework*> framework_ = nullptr;
  std::atomic<uint64_t> answered_ = 0;
  std::atomic<uint64_t> generation_ = 1;
  std::atomic<uint64_t> unloads_ = 0;
  std::atomic<bool> minds_unloads_ = false;
  std::atomic<bool> has_operations_ = false;
  std::atomic<bool> has_untold_note_ = false;

  std::mutex mutex_;
  bool has_searched_program_ = false;
  std::string unknown_interpreter_;
  /// All that were ever found, because another thread may still be using an earlier one.
  std::deque<std::unique_ptr<python::Interpreter>> interpreters_;
};

}  // namespace kerntap::record
