#include "probes/progress_markers.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace kerntap::probes {
namespace {

/// Reads a slot that the device and other threads may be writing.
format::ProgressPage::Slot read(format::ProgressPage& page, size_t index) {
  const uint32_t finished = std::atomic_ref(page.finished[index]).load();
  return {.issued = std::atomic_ref(page.issued[index]).load(), .finished = finished};
}

}  // namespace

std::any ProgressMarkers::before(Stream& stream, std::span<const Launch> /*launches*/) {
  if (address_.load(std::memory_order_acquire) == 0 && !given_up_) {
    map_page(stream);
  }
  return {};
}

void ProgressMarkers::forget(Context context) {
  const std::scoped_lock lock(mutex_);
  if (context == context_) {
    address_ = 0;
  }
}

void ProgressMarkers::give_up(const Stream& stream, const Refusal& refusal) {
  if (!refusal.stops_program_too && !given_up_.exchange(true)) {
    kerntap_recorder_note(stream.backend, KERNTAP_NOTE_NO_MARKERS, refusal.cause.c_str());
  }
}

void ProgressMarkers::map_page(const Stream& stream) {
  auto* page = static_cast<format::ProgressPage*>(kerntap_recorder_progress_page());
  if (page == nullptr) {
    const char* error = strerrorname_np(errno);
    give_up(stream, {std::string("making a file in /dev/shm gave ") + error});
    return;
  }
  Mapping mapping;
  if (const Result refusal =
          stream.device()->map(page, sizeof *page, Reach::kEveryContext, mapping)) {
    give_up(stream, *refusal);
    return;
  }
  const std::scoped_lock lock(mutex_);
  page_ = page;
  context_ = mapping.is_new ? stream.context() : context_;
  address_.store(mapping.memory, std::memory_order_release);
}

/// A slot passes to another stream only when all have been used, and its last marker has landed.
std::optional<size_t> ProgressMarkers::slot_for(Stream& stream) {
  const auto is_own = [&](size_t index) {
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the page is set before the address.
    return std::atomic_ref(page_->streams[index]).load(std::memory_order_relaxed) == stream.number;
  };
  if (const size_t place = stream.notes.marker_place; place > 0 && is_own(place - 1)) {
    return place - 1;
  }
  const std::scoped_lock lock(mutex_);
  if (const size_t place = stream.notes.marker_place; place > 0 && is_own(place - 1)) {
    return place - 1;
  }
  for (size_t tries = 0; tries < kSlots; ++tries) {
    const size_t index = next_slot_++ % kSlots;
    if (const auto seen = read(*page_, index); seen.finished_launch() == seen.issued) {
      kerntap_recorder_finished(seen.issued);
      std::atomic_ref(page_->streams[index]).store(static_cast<uint32_t>(stream.number));
      stream.notes.marker_place = index + 1;
      return index;
    }
  }
  return std::nullopt;
}

void ProgressMarkers::after(Stream& stream, const Response& response, const std::any& /*kept*/) {
  const uint64_t launch = response.accepted ? response.last_launch : 0;
  const Memory address = address_.load(std::memory_order_acquire);
  if (address == 0 || launch == 0 || given_up_.load(std::memory_order_relaxed)) {
    return;
  }
  const std::optional<size_t> slot = slot_for(stream);
  if (!slot) {
    give_up(stream, {"looking for a free marker gave none: 4,095 streams are busy"});
    return;
  }
  std::atomic_ref(page_->issued[*slot]).store(launch, std::memory_order_release);
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(&page_->finished[*slot]) - reinterpret_cast<uintptr_t>(page_);
  if (const Result refusal = stream.write32(address + offset, static_cast<uint32_t>(launch))) {
    give_up(stream, *refusal);
  }
}

void ProgressMarkers::collect_periodically() {
  const std::scoped_lock lock(mutex_);
  written_.resize(page_ != nullptr ? std::min(next_slot_, kSlots) : 0);
  for (size_t index = 0; index < written_.size(); ++index) {
    const uint64_t launch = read(*page_, index).finished_launch();
    if (std::exchange(written_[index], launch) != launch) {
      kerntap_recorder_finished(launch);
    }
  }
}

}  // namespace kerntap::probes
