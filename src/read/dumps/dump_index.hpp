// What a process's dumps say apart from their values: which launch made each, and what went wrong.
//
// A dump from the host or from OpenCL names its launch. A CUDA kernel does not know its launch, so
// its dump names a grid id and the tickets that were running on the device. Other records say which
// launches those belong to, and they may come after the dump.
//
// Every command builds the index, so it holds only 16 bytes for each launch and label. Between
// updates, any number of threads may read it.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "read/dumps/dump_scanner.hpp"

namespace kerntap::read {

/// The file of a dump's call. It is empty for a program's own text on PoCL, which compiles that
/// under a random name.
inline std::string_view source_file(const format::Dump& dump) {
  return dump.file.starts_with("tempfile_") && dump.file.ends_with(".cl") ? "" : dump.file;
}

/// A call that a kernel or the host got wrong. See kerntap_dump_mistake.
struct DumpMistake {
  std::string label;
  std::string file;
  uint32_t line = 0;
  kerntap_dump_mistake what{};
};

/// All that a record says of its launch. With tickets, `launch` is a CUDA grid id. Without, it is
/// the launch's number in its process.
struct DumpTag {
  uint64_t launch;
  std::array<uint32_t, KERNTAP_DUMP_TICKETS> tickets;

  static DumpTag of(const kerntap_dump_header& header) {
    return {header.launch, std::to_array(header.tickets)};
  }
  auto operator<=>(const DumpTag&) const = default;
};

class DumpIndex {
 public:
  /// What `launch_of` gives for a launch that is unknown, and for one that was not recorded.
  static constexpr uint64_t kUnknown = 0;
  static constexpr uint64_t kUnrecorded = UINT64_MAX;

  explicit DumpIndex(const Process& process) : process_(process), scanner_(process) {}

  /// Catches up with the process's last update.
  void update();

  [[nodiscard]] uint64_t launch_of(const DumpTag& tag) const;

  /// The ids of the launches that have dumps, in order.
  [[nodiscard]] std::vector<uint64_t> launches() const;

  /// Null if the launch has no dumps. The set lasts as long as the index.
  [[nodiscard]] const std::set<std::string>* labels_of(uint64_t launch) const;
  [[nodiscard]] const std::set<std::string>& labels() const { return labels_; }

  /// How many records a launch has, and how many threads' calls a label has. Both may be too high,
  /// since each update counts again what is still in a buffer.
  [[nodiscard]] uint64_t records_of(uint64_t launch) const;
  [[nodiscard]] uint64_t calls_of(std::string_view label) const;

  /// One for each line and subject.
  [[nodiscard]] std::vector<DumpMistake> mistakes() const;
  [[nodiscard]] const DumpScanner& scanner() const { return scanner_; }

 private:
  using Site = std::tuple<std::string, std::string, uint32_t>;  ///< The label, file and line.
  using SortedPairs = std::vector<std::pair<uint64_t, uint64_t>>;

  /// The number of records with one label and one owner, which is a launch's id or a tag.
  template <typename Owner>
  struct RecordCount {
    Owner owner;
    uint32_t label;  ///< An index into `label_uses_`.
    uint32_t records;
  };

  struct LabelUse {
    std::string_view name;
    uint64_t calls = 0;
    bool is_listed = false;        ///< Whether it is in `labels_`.
    size_t last_count = SIZE_MAX;  ///< Where its last record was counted, if that has not moved.
  };

  void add(const format::Dump& dump);
  uint32_t number_of(std::string_view label);
  void list_label(uint32_t label);
  template <typename Owner>
  void count_record(std::vector<RecordCount<Owner>>& counts, const Owner& owner, uint32_t label);
  [[nodiscard]] uint64_t launch_among(const std::vector<uint64_t>& candidates,
                                      uint64_t grid_id) const;

  const Process& process_;
  DumpScanner scanner_;
  SortedPairs launches_by_ticket_;
  SortedPairs launches_by_grid_id_;
  SortedPairs grid_ids_by_launch_;
  std::vector<RecordCount<uint64_t>> by_launch_;  ///< Sorted, as is the next.
  std::vector<RecordCount<DumpTag>> by_tag_;      ///< Those whose launch is not known yet.
  std::map<std::string, uint32_t, std::less<>> label_numbers_;
  std::vector<LabelUse> label_uses_;
  uint32_t last_label_ = 0;
  std::set<std::string> labels_;
  std::set<Site, std::less<>> tiles_;
  std::map<std::pair<Site, int64_t>, kerntap_dump_mistake> mistakes_;

  /// What `labels_of` has handed out. Launches with the same labels share a set.
  mutable std::map<std::vector<uint32_t>, std::set<std::string>> label_sets_;
  mutable std::mutex label_sets_mutex_;
};

}  // namespace kerntap::read
