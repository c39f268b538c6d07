#include "probes/hooks.hpp"

#include <algorithm>
#include <mutex>

#include "taps/common/survive.hpp"

namespace kerntap::probes {
namespace {

/// An entry is written once, before `probe_count` covers it.
constinit std::array<Probe*, kMaxProbes> probes_on{};

template <typename Call>
void for_each_probe(Call call) {
  for (Probe* probe : std::span(probes_on).first(probe_count.load(std::memory_order_acquire))) {
    taps::or_count(probe->loss, [&] { call(*probe); });
  }
}

}  // namespace

void turn_on(Probe& probe) {
  static constinit std::mutex mutex;
  const std::scoped_lock lock(mutex);
  const size_t count = probe_count;
  if (std::ranges::count(std::span(probes_on).first(count), &probe) == 0) {
    probes_on.at(count) = &probe;
    probe_count = count + 1;
  }
}

ProbedCall::ProbedCall(Stream& stream, std::span<const Launch> launches) noexcept
    : stream_(stream), count_(probe_count.load(std::memory_order_acquire)) {
  for (size_t index = 0; index < count_; ++index) {
    Probe& probe = *probes_on[index];
    taps::or_count(probe.loss, [&] { kept_[index] = probe.before(stream, launches); });
  }
}

void ProbedCall::finish(const Response& response) noexcept {
  for (size_t index = count_; index-- > 0;) {
    Probe& probe = *probes_on[index];
    taps::or_count(probe.loss, [&] { probe.after(stream_, response, kept_[index]); });
  }
}

void collect() noexcept {
  for_each_probe([](Probe& probe) { probe.collect(); });
}

bool collect_last() noexcept {
  bool needs_records = false;
  for_each_probe([&](Probe& probe) { needs_records = probe.collect_last() || needs_records; });
  return needs_records;
}

void forget(Context context) noexcept {
  for_each_probe([context](Probe& probe) { probe.forget(context); });
}

}  // namespace kerntap::probes
