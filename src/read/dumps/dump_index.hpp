#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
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

/// All that a record says of its launch.
struct DumpTag {
  uint64_t launch;
  std::array<uint32_t, KERNTAP_DUMP_TICKETS> tickets;

  static DumpTag of(const kerntap_dump_header& header) {
    return {header.launch, std::to_array(header.tickets)};
  }
  auto operator<=>(const DumpTag&) const = default;
};

/// A process's dumps without their values: whose they are, and what went wrong.
class DumpIndex {
 public:
  /// What `launch_of` gives for a launch that is unknown, and for one that was not recorded.
  static constexpr uint64_t kUnknown = 0;
  static constexpr uint64_t kUnrecorded = UINT64_MAX;

  explicit DumpIndex(const Process& process) : process_(process), scanner_(process) {}

  /// Catches up with the process's last update.
  void update();

  [[nodiscard]] uint64_t launch_of(const DumpTag& tag) const;

  /// Null if the launch has no dumps.
  [[nodiscard]] const std::set<std::string>* labels_of(uint64_t launch) const;
  [[nodiscard]] const std::set<std::string>& labels() const { return labels_; }

  /// One for each line and subject.
  [[nodiscard]] std::vector<DumpMistake> mistakes() const;
  [[nodiscard]] const DumpScanner& scanner() const { return scanner_; }

 private:
  using Site = std::tuple<std::string, std::string, uint32_t>;

  void add(const format::Dump& dump);
  [[nodiscard]] uint64_t launch_among(const std::vector<uint64_t>& candidates,
                                      uint64_t grid_id) const;

  const Process& process_;
  DumpScanner scanner_;
  std::unordered_map<uint64_t, std::vector<uint64_t>> by_ticket_;
  std::unordered_map<uint64_t, uint64_t> grid_ids_;
  std::unordered_map<uint64_t, uint64_t> by_grid_id_;  ///< kUnknown where several share one.
  std::map<DumpTag, std::set<std::string, std::less<>>> unplaced_;
  std::unordered_map<uint64_t, std::set<std::string>> by_launch_;
  std::set<std::string> labels_;
  std::set<Site> tiles_;
  std::map<std::pair<Site, int64_t>, kerntap_dump_mistake> mistakes_;
};

}  // namespace kerntap::read
