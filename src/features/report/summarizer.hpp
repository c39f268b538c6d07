// The running sums behind a summary.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "features/report/setup_times.hpp"
#include "features/report/summary.hpp"

namespace kerntap::tool {

/// It reads one process, and takes in the summarizers of others.
class Summarizer {
 public:
  explicit Summarizer(View view) : view_(view) {}

  void read(read::Process& process);
  void take_in(Summarizer& other);

  /// Sets the summary's rows and findings.
  void finish(Summary& summary);

 private:
  /// Tallies by key, where many catalog entries can have the same key.
  template <typename Entry, typename Key, typename Tally>
  class Tallies {
   public:
    template <typename KeyOf>
    Tally& of(const Entry& entry, KeyOf key_of) {
      if (&entry != last_entry_) {
        Tally*& tally = by_entry_[&entry];
        if (tally == nullptr) {
          tally = &by_key_[key_of(entry)];
        }
        last_entry_ = &entry;
        last_tally_ = tally;
      }
      return *last_tally_;
    }

    std::map<Key, Tally>& all() { return by_key_; }

   private:
    std::map<Key, Tally> by_key_;
    std::unordered_map<const Entry*, Tally*> by_entry_;
    const Entry* last_entry_ = nullptr;
    Tally* last_tally_ = nullptr;
  };

  struct KernelTally {
    KernelSummary summary;
    Durations durations;
  };
  struct DeviceTally {
    DeviceSummary summary;
    BusyTime kernels;
    BusyTime transfers;

    /// It also tells `setups` how much of their time they shared with other kernels.
    DeviceSummary finish(SetupTimes& setups);
  };
  using KernelKey = std::pair<kerntap_backend, read::Kernel::Key>;
  using TransferKey = std::tuple<kerntap_backend, kerntap_kind, uint64_t>;
  using DeviceKey = std::tuple<std::string_view, kerntap_backend, std::string_view, uint64_t>;

  [[nodiscard]] bool has(View view) const { return view_ == view || view_ == View::kPage; }
  void add(const read::Launch& launch);
  void add(const read::RangeSpan& span);
  void add_kernel(const read::Launch& launch);
  void add_transfer(const read::Launch& launch);
  void add_device_time(const read::Launch& launch, uint32_t setup_tag);
  GroupSummary& group_of(const std::string* name);
  DeviceTally& device_of(const read::Process& process, const read::Device& entry);
  void finish_views(Summary& summary);

  View view_;
  Costs in_ranges_;
  uint64_t untimed_ = 0;
  std::optional<int64_t> without_flops_ns_;  ///< Nothing if all kernels' flops are known.
  SetupTimes setups_;
  ShapeTally shapes_;
  RangeTally ranges_;
  std::map<std::optional<std::string_view>, GroupSummary> groups_;
  Tallies<read::Kernel, KernelKey, KernelTally> kernels_;
  std::map<TransferKey, TransferSummary> transfers_;
  Tallies<read::Device, DeviceKey, DeviceTally> devices_;
  std::vector<ProcessSummary> processes_;
};

}  // namespace kerntap::tool
