// A launch as the reader hands it out: its record, joined with its outcome and the spans around it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "read/catalog.hpp"
#include "read/facts.hpp"
#include "read/joins/open_ranges.hpp"
#include "read/memory/pointee.hpp"
#include "read/support/hashing.hpp"
#include "read/vocabulary.hpp"
#include "read/work.hpp"

namespace kerntap::read {

class Process;

/// A kernel with its geometry and other facts. Launches that differ only in their arguments or
/// their context share one.
struct Description {
  const Kernel* kernel = nullptr;
  const std::string* group = nullptr;  ///< The one that the kernel was defined with, if any.
  Facts facts;

  // These are copies of the facts that are asked of every launch.
  const Device* device = nullptr;
  bool seen_late = false;
  bool is_in_graph = false;
  bool is_untimed = false;
  uint64_t captured_work = 0;
  std::optional<uint64_t> stream;  ///< The one that it was issued to.
};

/// A list of arguments, which launches with equal arguments share. read/arguments.hpp decodes it.
struct StoredArguments {
  std::vector<uint64_t> words;  ///< See format/argument_words.hpp.

  // What MemoryMap last found for them, for which kernel, and in which of its states.
  mutable std::shared_ptr<const Pointees> pointees;
  mutable std::pair<const Kernel*, uint64_t> pointees_as_of;
};

/// One kernel launch, copy or fill, on any back end. Times are on the host's clock, in nanoseconds
/// since the start of the trace. It is valid as long as its Trace is.
struct Launch {
  uint64_t id = 0;
  const Process* process = nullptr;
  uint64_t recorded_tid = 0;
  int64_t recorded_ns = 0;
  const Kernel* definition = nullptr;
  std::shared_ptr<const Description> description;
  std::shared_ptr<const StoredArguments> arguments;  ///< It may be null if there are none.
  const Facts* context = nullptr;  ///< Where it comes from, such as its stack. It may be null.
  std::vector<uint64_t> deps;
  std::shared_ptr<const Pointees> pointees;  ///< Null unless the reader was asked for them.
  /// The labels of its dumps. It is null if it has none, or the reader was not asked for them.
  const std::set<std::string>* dumps = nullptr;

  // The marks around it. The pointers may be null.
  std::shared_ptr<const RangePath> range;
  std::shared_ptr<Work> work;
  bool is_member = false;    ///< Whether it is one of the kernels that compute `work`.
  bool is_in_flops = false;  ///< Whether its own mark, or one around it, counts its flops.
  bool is_in_bytes = false;  ///< The same for its bytes.
  const std::string* group = nullptr;
  std::optional<uint64_t> parent;  ///< The id of the enclosing CPU launch.

  // Only for a CPU launch.
  OwnedAmounts own_claim;
  uint64_t level = 0;
  int64_t inner_ns = 0;    ///< The time of the CPU launches inside it.
  bool recursive = false;  ///< Whether its time is within that of a launch of the same name.
  bool abandoned = false;  ///< Whether its thread left it by a jump, an exception or by ending.

  Status status = Status::kUnknown;
  /// Only when following a trace: whether it was handed out before, while it was still in flight.
  bool announced = false;
  bool is_lead_in = false;  ///< It belongs to the part before, and is never handed out.
  const Device* device = nullptr;
  std::optional<int64_t> queued_ns;
  std::optional<int64_t> submitted_ns;
  std::optional<int64_t> start_ns;
  std::optional<int64_t> duration_ns;
  int64_t overlap_ns = 0;  ///< How long it ran together with those ahead of it on its stream.
  std::string error;
  Facts outcome_facts;

  [[nodiscard]] const Kernel& kernel() const { return *definition; }

  /// Whether it ran on the thread that made it, as a mark does, and waited in no queue.
  [[nodiscard]] bool is_on_its_thread() const {
    return kernel().backend == KERNTAP_BACKEND_CPU && description->device == nullptr;
  }

  /// When the host issued it and on which thread. Unknown for a launch that no host call issued.
  [[nodiscard]] std::optional<int64_t> host_ns() const {
    return description->seen_late ? std::nullopt : std::optional(recorded_ns);
  }
  [[nodiscard]] std::optional<uint64_t> tid() const {
    return description->seen_late ? std::nullopt : std::optional(recorded_tid);
  }

  [[nodiscard]] std::optional<int64_t> end_ns() const {
    return start_ns && duration_ns ? std::optional(format::wrapping_add(*start_ns, *duration_ns))
                                   : std::nullopt;
  }

  /// The latest statement of a fact: the outcome's, the launch's, its context's, the kernel's or
  /// its work's.
  [[nodiscard]] std::optional<uint64_t> fact(kerntap_fact_key key) const;

  /// The stream that it ran on. The driver runs a graph's branches on other streams than the one
  /// that they were issued to, and the outcome then says on which.
  [[nodiscard]] std::optional<uint64_t> stream() const {
    return outcome_facts.empty() ? description->stream : fact(KERNTAP_FACT_STREAM);
  }
  /// A hash of its kernel, its work, its device and all its facts except for its context. It is
  /// cheap, so collectors use it to find what they worked out for an earlier launch of that kind.
  /// It is made of addresses, and so differs from process to process.
  [[nodiscard]] uint64_t fingerprint() const {
    const uint64_t hash =
        mix_all(description->facts.hash(), definition, device, outcome_facts.hash());
    return is_member ? mix_all(hash, work->definition, work->facts.hash()) : hash;
  }
  /// The facts from `x` on, of which there are at most three.
  [[nodiscard]] std::vector<uint64_t> extents(kerntap_fact_key x) const;

  /// The text that a fact refers to, or null.
  [[nodiscard]] const std::string* text(kerntap_fact_key key) const;

  /// What it computes, or helps to: by its work if it is a member, else by its own mark.
  [[nodiscard]] const Amounts& stated() const {
    return (is_member ? work->claim : own_claim).stated;
  }

  /// The amounts that it adds to a total. Of a work's members only the longest carries the work's
  /// amounts, and for the others this is null.
  [[nodiscard]] const OwnedAmounts* claim() const {
    if (!is_member) {
      return &own_claim;
    }
    return work->members().longest == id && work->members().any_ran ? &work->claim : nullptr;
  }

  /// The time in which the stated amounts were computed: its work's, or else its own.
  [[nodiscard]] std::optional<int64_t> stated_ns() const {
    return is_member ? work->duration_ns() : duration_ns;
  }

  /// The time that is no other launch's: without the CPU launches inside it, and without its
  /// overlap with those ahead of it on its stream.
  [[nodiscard]] std::optional<int64_t> self_ns() const {
    return duration_ns ? std::optional(*duration_ns - inner_ns - overlap_ns) : std::nullopt;
  }

  /// Summed over all launches, these count each flop and each byte once.
  [[nodiscard]] std::optional<double> flops() const;
  [[nodiscard]] std::optional<uint64_t> bytes() const;
};

}  // namespace kerntap::read
