// Works out where the calling thread's launch comes from: its Python frames, its operator, its
// native frames on request, and those of the thread that it works for.
//
// Nearly every launch comes from a place that the thread has launched from before. So a launch only
// hashes the addresses in its frames, and looks its context up by that hash. Names and lines are
// read once for each new place.
#pragma once

#include <cstdint>

#include "record/context/contexts.hpp"
#include "record/context/hash_cache.hpp"
#include "record/context/native_stacks.hpp"
#include "record/context/sources.hpp"
#include "record/recorder.h"
#include "record/session.hpp"

namespace kerntap::record {

/// Each thread has its own.
class Caller {
 public:
  /// What a context is for.
  enum class Use : uint8_t {
    kLaunch,
    kHostCall,  ///< Like a launch, but it has native frames if the process has no Python.
    /// Like a host call, but for a pool's small block. To save time, one Python instruction that is
    /// at the same depth of the native stack is taken to be in the same operator as before.
    kSmallBlock,
    kWorkers,  ///< The launches of other threads build on it.
    kLater,    ///< A later launch builds on its frames. It has no operator.
  };

  static Caller& current(Session& session) {
    return current_ != nullptr ? *current_ : create(session);
  }

  /// The id of the thread's context, or 0 if nothing is known.
  uint32_t context(Use use);

  /// From now on the thread works for another, which had this context for its workers.
  void work_for(uint32_t leader) { leader_ = leader; }

  void begin_operation(kerntap_operation& operation);
  void end_operation(const kerntap_operation& operation);

 private:
  /// What was read of the thread for one context. The pointers may be null.
  struct Reading {
    const python::Interpreter* python = nullptr;
    python::Frame top = nullptr;
    const NativeStack* native = nullptr;
    const kerntap_framework* framework = nullptr;
    bool is_described = false;  ///< Whether the framework has operators to describe.
    bool has_operators_on_stack = false;
    bool has_native_frames = false;  ///< Whether the context is to list them.
    /// Whether the operation has called other Python code, such as a hook or a checkpoint's
    /// function.
    bool is_in_callback = false;
  };

  explicit Caller(Session& session);
  [[gnu::cold, gnu::noinline]] static Caller& create(Session& session);

  /// Forgets the contexts that newly loaded code has outdated. Returns whether the use is a host
  /// call of a native program, which always gets a stack.
  bool catch_up(Use use);
  /// Returns whether the operation now has the name of a class.
  bool name_operation_by_class(const Reading& reading);
  [[nodiscard]] bool looks_for_operators_on_stack(const Reading& reading) const;
  [[gnu::cold, gnu::noinline]] uint32_t define(const Reading& reading, Use use);
  void add_frames(Context& context, const Reading& reading, const Context& leader);
  void add_operators(Context& context, const Reading& reading, const Context& leader) const;

  // NOLINTNEXTLINE(readability-identifier-naming)
  static inline constinit thread_local Caller* current_ = nullptr;

  Session& session_;
  ContextSources& sources_;
  uint64_t generation_ = 0;
  uint64_t unloads_ = 0;  ///< How many libraries had been unloaded at its last host call.
  uint32_t leader_ = 0;
  const char* python_state_ = nullptr;      ///< The one that the sampler has been told of.
  kerntap_operation* operation_ = nullptr;  ///< The innermost one.
  HashCache<uint32_t> contexts_;            ///< One more than their ids.
  NativeStacks native_stacks_;
};

/// The context of a launch that the calling thread is issuing. It is 0 for one that no thread
/// issued.
uint32_t context_of(Session& session, const kerntap_launch& launch);

}  // namespace kerntap::record
