// The probe for --pinpoint. Behind each launch, the device writes that launch's id into a page of
// host memory. The page shows how far each stream has come, even after a fault has wiped out the
// driver's own records.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "format/side_files.hpp"
#include "probes/probe.hpp"

namespace kerntap::probes {

class ProgressMarkers final : public Probe {
 public:
  ProgressMarkers() : Probe(KERNTAP_COUNTER_LOST_OUTCOMES) {}

  /// Maps the page if need be, so that no set-up comes between a launch and its marker.
  std::any before(Stream& stream, std::span<const Launch> launches) override;
  void after(Stream& stream, const Response& response, const std::any& kept) override;

  /// Writes into the trace how far the streams have come, in case the page is lost.
  void collect_periodically() override;
  void forget(Context context) override;

 private:
  static constexpr size_t kSlots = format::ProgressPage::kSlots;

  void map_page(const Stream& stream);
  std::optional<size_t> slot_for(Stream& stream);
  void give_up(const Stream& stream, const Refusal& refusal);

  std::mutex mutex_;
  format::ProgressPage* page_ = nullptr;
  Context context_ = nullptr;        ///< The one that mapped the page.
  std::atomic<Memory> address_ = 0;  ///< The page's address on the device, or 0.
  std::atomic<bool> given_up_ = false;
  size_t next_slot_ = 0;
  std::vector<uint64_t> written_;  ///< By slot, the last launch that went into the trace.
};

}  // namespace kerntap::probes
