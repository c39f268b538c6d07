// What a process recorded once: its devices, kernels, texts, stacks, compiles and so on.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "format/format1.hpp"
#include "format/layout.hpp"
#include "format/vocabulary.h"
#include "read/amounts.hpp"
#include "read/facts.hpp"
#include "read/joins/clock_map.hpp"
#include "read/support/id_table.hpp"
#include "read/vocabulary.hpp"

namespace kerntap::read {

class LaneCursor;
class Process;
struct StackSites;

struct Device {
  kerntap_backend backend;
  uint64_t index;
  std::string name;
  std::string identity;
  const ClockMap* clock;
  uint64_t traits = 0;
  Facts facts;

  [[nodiscard]] bool has(kerntap_device_trait trait) const { return (traits & trait) != 0; }
};

struct Parameter {
  std::string name;  ///< Empty where unknown, as is the type.
  std::string type;
  uint64_t size = 0;  ///< 0 where unknown.
};

/// A kernel, the API function behind a copy or a fill, or the name of a span.
struct Kernel {
  /// The symbol and the variant. Entries of one back end with equal keys are the same kernel,
  /// whichever processes recorded them.
  using Key = std::pair<std::string_view, std::string_view>;

  kerntap_backend backend;
  kerntap_kind kind;
  std::string symbol;
  std::string name;  ///< Demangled, without its parameters.
  std::vector<Parameter> parameters;
  Facts facts;
  /// Eight hexadecimal digits that identify its code, or empty if nothing does. They come from the
  /// hash that the tap stated or, failing that, from a CUDA kernel's resources.
  std::string code;
  /// Empty unless the trace has different kernels with this symbol, and then the code that tells
  /// this one from the others. The trace sets it, since that takes all processes' catalogs.
  mutable std::string_view variant;

  [[nodiscard]] Key key() const { return {symbol, variant}; }

  /// What users see as its `build`. Resources identify the code too weakly to be shown, except
  /// where they are what sets variants apart.
  [[nodiscard]] std::string_view build() const {
    return facts.find(KERNTAP_FACT_CODE) ? code : variant;
  }

  /// What follows its name wherever people read it: `@3fa2c1d9` for a variant, or else nothing.
  [[nodiscard]] std::string suffix() const {
    return variant.empty() ? "" : '@' + std::string(variant);
  }
  [[nodiscard]] std::string label() const { return name + suffix(); }
};

/// What the id of a kernel stands for. The marks of one name share a Kernel, whatever their groups.
struct KernelEntry {
  const Kernel* kernel = nullptr;
  const std::string* group = nullptr;
};

/// What the facts of a named key mean. See read/attributes.hpp.
struct Attribute {
  std::string name;
  kerntap_attribute_type type;
  std::string unit;  ///< "ns", "bytes", another word, or empty.

  auto operator<=>(const Attribute&) const = default;
};

/// The program or a shared library, as call stacks refer to it.
struct Module {
  std::string path;
  std::string build_id;

  auto operator<=>(const Module&) const = default;
};

struct SourceLine {
  std::string function;
  std::string file;
  uint64_t line;

  auto operator<=>(const SourceLine&) const = default;
};

/// A native frame has a module, and a symbolic one has a line.
struct Frame {
  const Module* module = nullptr;
  uint64_t address = 0;  ///< As the module's file numbers it.
  const SourceLine* line = nullptr;

  bool operator==(const Frame&) const = default;
};

/// A trace may hold a million stacks, so their frames stay encoded until `Catalog::frames` is
/// asked.
struct Stack {
  explicit Stack(std::string_view frames) : encoded_frames(frames) {}

  std::string encoded_frames;
  mutable std::atomic<const StackSites*> sites = nullptr;  ///< What `sites_of` found, once it has.
};

/// A mark of device work inside which a graph's nodes were captured.
struct CapturedWork {
  uint64_t outer;  ///< The id of the one around it, which is lower; or 0.
  KernelEntry definition;
  Amounts stated;
  Facts facts;
};

struct Build {
  kerntap_backend backend;
  int64_t start_ns;
  int64_t duration_ns;
  std::string function;
  std::string options;
  std::string_view source;
  std::string error;  ///< Empty if it succeeded.
  std::string_view log;
  std::string_view code;  ///< That of the kernels that were made from it, or empty if none were.
  // Only a runtime states these.
  std::optional<bool> is_from_disk;
  std::optional<uint64_t> device;
  std::string kernels;
  // Who asked for it. Older traces do not say.
  std::optional<uint64_t> tid;
  const Facts* context = nullptr;

  [[nodiscard]] Status status() const { return error.empty() ? Status::kDone : Status::kFailed; }
};

struct Note {
  kerntap_backend backend;
  kerntap_note_code code;
  int64_t time_ns;
  std::string detail;
};

/// The first time that a driver said its device had faulted.
struct Fault {
  kerntap_backend backend;
  int64_t time_ns;
  std::string error;
  std::string function;  ///< The call that returned it; empty if none did.
};

/// All but builds and notes keep their addresses as it grows.
class Catalog {
 public:
  explicit Catalog(const Process& process) : process_(process) {}

  /// Takes the cursor's remaining records. In an issue lane, it takes only the catalog's entries.
  void extend(LaneCursor& cursor, format::LaneKind lane);

  /// Null if there is none.
  [[nodiscard]] const Device* device(std::optional<uint64_t> id) const;
  [[nodiscard]] KernelEntry kernel(uint64_t id) const { return kernel_entries_[id]; }
  [[nodiscard]] const std::string* text(std::optional<uint64_t> id) const;
  [[nodiscard]] const Stack* stack(std::optional<uint64_t> id) const;
  [[nodiscard]] const Facts* context(uint64_t id) const { return contexts_by_id_[id]; }
  [[nodiscard]] bool has_contexts() const { return !contexts_.empty(); }
  /// It is false for a process that made none, and for a trace from before they were recorded.
  [[nodiscard]] bool has_host_calls() const { return !host_functions_.empty(); }
  [[nodiscard]] const CapturedWork* captured_work(uint64_t id) const;

  /// Innermost first.
  [[nodiscard]] std::vector<Frame> frames(const Stack& stack) const;

  /// Reads a blob from the file. If the file lacks it, the result is a sentence that says so.
  [[nodiscard]] std::string blob(uint64_t id) const;

  /// The named attributes, each with the key that its facts have in this process.
  [[nodiscard]] const std::map<Attribute, kerntap_fact_key>& attributes() const {
    return attributes_;
  }

  [[nodiscard]] const std::map<uint64_t, Device>& devices() const { return devices_; }
  [[nodiscard]] const std::map<uint64_t, Module>& modules() const { return modules_; }
  [[nodiscard]] const std::deque<Stack>& stacks() const { return stacks_; }

  /// By the first id of each. The functions of host calls are left out, except for collectives.
  [[nodiscard]] const std::map<uint64_t, Kernel>& kernels() const { return kernels_; }
  [[nodiscard]] const std::vector<Build>& builds() const { return builds_; }
  [[nodiscard]] const std::map<uint64_t, ClockMap>& clocks() const { return clocks_; }
  [[nodiscard]] const std::vector<Note>& notes() const { return notes_; }
  [[nodiscard]] const std::optional<Fault>& fault() const { return fault_; }

 private:
  /// Returns false if the record is malformed.
  bool take(format::RecordKind kind, std::string_view payload);

  void add(const format::DeviceRecord& record);
  void add(const format::KernelRecord& record);
  void add(const format::ClockPairRecord& record);
  void add(const format::SpanBeginRecord& record);
  void add(const format::SpanEndRecord& record);
  void add(const format::version1::BuildRecord& record);
  void add(const format::NoteRecord& record);
  void add(const format::TextRecord& record);
  void add(const format::ModuleRecord& record);
  void add(const format::SourceLineRecord& record);
  void add(const format::StackRecord& record);
  void add(const format::ContextRecord& record);
  void add(const format::AttributeRecord& record);
  void add(const format::BlobRecord& record);
  void add(const format::CapturedWorkRecord& record);
  void add(const format::FaultRecord& record);
  const Kernel* add_kernel(const format::KernelRecord& record);
  void add_build(Build build, uint64_t cache_use);
  std::string_view kept_blob(std::optional<uint64_t> id);
  void link_builds();

  const Process& process_;
  std::map<uint64_t, Device> devices_;
  std::map<uint64_t, Kernel> kernels_;
  std::map<uint64_t, Kernel> host_functions_;
  IdTable<KernelEntry> kernel_entries_;
  std::unordered_map<std::string, const Kernel*> grouped_kernels_;  ///< By all but their groups.
  std::map<uint64_t, ClockMap> clocks_;
  std::deque<std::string> texts_;
  IdTable<const std::string*> texts_by_id_;
  std::deque<Facts> contexts_;
  IdTable<const Facts*> contexts_by_id_;
  std::map<Attribute, kerntap_fact_key> attributes_;
  std::map<uint64_t, format::BlobRecord> blobs_;
  std::map<uint64_t, std::string> kept_blobs_;
  std::map<uint64_t, Module> modules_;
  std::deque<SourceLine> source_lines_;
  IdTable<const SourceLine*> source_lines_by_id_;
  std::deque<Stack> stacks_;
  IdTable<const Stack*> stacks_by_id_;
  std::map<uint64_t, CapturedWork> captured_works_;
  std::optional<format::SpanBeginRecord> open_compile_;
  std::vector<Build> builds_;
  std::map<int64_t, size_t> builds_by_start_;
  std::vector<const Kernel*> unlinked_;  ///< Those whose build has not been read yet.
  std::vector<Note> notes_;
  std::optional<Fault> fault_;
};

}  // namespace kerntap::read
