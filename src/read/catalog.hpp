#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "format/vocabulary.h"
#include "read/amounts.hpp"
#include "read/facts.hpp"
#include "read/joins/clock_map.hpp"
#include "read/vocabulary.hpp"

namespace kerntap::read {

class LaneCursor;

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

/// A kernel, the API function behind a copy or a fill, or the name and group of a mark.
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
  const std::string* group = nullptr;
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

/// The program or a shared library, as call stacks refer to it.
struct Module {
  std::string path;
  std::string build_id;
};

struct Frame {
  const Module* module;
  uint64_t address;  ///< As the module's file numbers it.
};

/// Innermost frame first.
using Stack = std::vector<Frame>;

/// A mark of device work inside which a graph's nodes were captured.
struct CapturedWork {
  uint64_t outer;  ///< The id of the one around it, which is lower; or 0.
  const Kernel* definition;
  Amounts stated;
  Facts facts;
};

struct Build {
  kerntap_backend backend;
  int64_t start_ns;
  int64_t duration_ns;
  std::string function;
  std::string options;
  std::string source;
  std::string error;  ///< Empty if it succeeded.
  std::string log;
  std::string_view code;  ///< That of the kernels that were made from it, or empty if none were.
  // Only a runtime states these.
  std::optional<bool> is_from_disk;
  std::optional<uint64_t> device;
  std::string kernels;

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

/// What a process recorded once. All but builds and notes keep their addresses as it grows.
class Catalog {
 public:
  /// Takes the cursor's remaining records. `host_offset_ns` turns host times into trace times.
  void extend(LaneCursor& cursor, int64_t host_offset_ns);

  /// Null if there is none.
  [[nodiscard]] const Device* device(std::optional<uint64_t> id) const;
  [[nodiscard]] const Kernel* kernel(uint64_t id) const;
  [[nodiscard]] const std::string* text(std::optional<uint64_t> id) const;
  [[nodiscard]] const Stack* stack(std::optional<uint64_t> id) const;
  [[nodiscard]] const CapturedWork* captured_work(uint64_t id) const;

  [[nodiscard]] const std::map<uint64_t, Kernel>& kernels() const { return kernels_; }
  [[nodiscard]] const std::vector<Build>& builds() const { return builds_; }
  [[nodiscard]] const std::vector<Note>& notes() const { return notes_; }
  [[nodiscard]] const std::optional<Fault>& fault() const { return fault_; }

 private:
  void add(const format::DeviceRecord& record);
  void add(const format::KernelRecord& record);
  void add(const format::ClockPairRecord& record);
  void add(const format::BuildRecord& record);
  void add(const format::NoteRecord& record);
  void add(const format::TextRecord& record);
  void add(const format::ModuleRecord& record);
  void add(const format::StackRecord& record);
  void add(const format::CapturedWorkRecord& record);
  void add(const format::FaultRecord& record);

  void link_builds();

  int64_t host_offset_ns_ = 0;
  std::map<uint64_t, Device> devices_;
  std::map<uint64_t, Kernel> kernels_;
  std::map<uint64_t, ClockMap> clocks_;
  std::map<uint64_t, std::string> texts_;
  std::map<uint64_t, Module> modules_;
  std::map<uint64_t, Stack> stacks_;
  std::map<uint64_t, CapturedWork> captured_works_;
  std::vector<Build> builds_;
  std::map<int64_t, size_t> builds_by_start_;
  std::vector<const Kernel*> unlinked_;  ///< Those whose build has not been read yet.
  std::vector<Note> notes_;
  std::optional<Fault> fault_;
};

}  // namespace kerntap::read
