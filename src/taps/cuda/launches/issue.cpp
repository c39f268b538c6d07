#include "taps/cuda/launches/issue.hpp"

#include <array>
#include <cstdlib>
#include <span>
#include <string_view>
#include <utility>

#include "taps/common/looked_up.hpp"
#include "taps/common/survive.hpp"
#include "taps/cuda/capture/kernel_capture.hpp"
#include "taps/cuda/cupti/stream_numbers.hpp"
#include "taps/cuda/cupti/timing.hpp"
#include "taps/cuda/graphs/node_origin.hpp"
#include "taps/cuda/host_calls.hpp"
#include "taps/cuda/launches/probing.hpp"

namespace kerntap::cuda {
namespace {

/// The launches of the call that a thread is in. Only a launch on several devices has more than
/// one.
struct IssuedLaunches {
  struct Launch {
    Destination destination;
    uint64_t id;
    bool is_kernel;
    bool is_incomplete;
    bool dumps;
    bool is_chosen;  ///< Whether it is to be captured.
  };
  size_t count;
  std::array<Launch, 32> launches;
};
thread_local IssuedLaunches issued{};

/// This is the only copy function that always waits until the copy is done.
constexpr std::string_view kBlockingCopy = "cuMemcpyDtoH_v2";

bool launches_block() {
  static const bool blocking = [] {
    const char* setting = std::getenv("CUDA_LAUNCH_BLOCKING");
    return setting != nullptr && std::string_view(setting) == "1";
  }();
  return blocking;
}

/// Whether the call's work has finished by the time that it returns.
bool blocks(const Call& call, bool is_kernel) {
  return is_kernel ? launches_block() && std::string_view(call.name).starts_with("cuLaunchKernel")
                   : call.name == kBlockingCopy;
}

/// It is out of line, so that it costs the launches that are not probed nothing.
[[gnu::noinline]] void probe_launch(const Destination& destination, const Work& work, uint64_t id) {
  const probes::Launch launch{
      .id = id, .dump_port = work.dump_port, .details = [&work] { return work.details(); }};
  begin_probing(destination, {&launch, 1});
}

[[gnu::noinline]] bool capture_if_chosen(const Destination& destination, const Work& work,
                                         uint64_t id) {
  std::optional<capture::Start> start = work.candidate->count(id);
  if (start) {
    begin_capture(std::move(*start), destination, work);
  }
  return start.has_value();
}

}  // namespace

std::optional<Destination> Destination::of(const Call& call, CUstream handle, const void* kernel) {
  if (may_be_capturing(call, handle)) [[unlikely]] {
    expect_captured_node(explicit_handle(call, handle), kernel);
    return std::nullopt;
  }
  Stream* stream = Stream::of(call, handle);
  return Destination{.stream = stream,
                     .handle = explicit_handle(call, handle),
                     .raced = stream != nullptr && stream->overlap.enter(),
                     .is_timed = are_launches_timed.load(std::memory_order_relaxed)};
}

void Destination::enter(size_t launches) const {
  if (stream != nullptr && launches > 0 && stream->markers.unmarked.is_due(launches)) [[unlikely]] {
    // If the stream is full, the marker waits in the driver as the launch would have.
    HostCall::of_thread().enter_driver();
    stream->markers.mark(*stream, handle);
  }
}

void Destination::leave(std::span<const uint64_t> last, size_t launches) const {
  if (stream == nullptr) {
    return;
  }
  if (!last.empty()) {
    stream->advance(last);
  }
  if (!last.empty() && launches > 0) {
    stream->markers.unmarked.add(last.front(), launches);
    if (marks_every_launch()) [[unlikely]] {
      const int64_t begin_ns = kerntap_recorder_now_ns();
      stream->markers.mark(*stream, handle);
      taps::note_overhead(KERNTAP_BACKEND_CUDA, "a progress marker", begin_ns);
    }
  }
  stream->overlap.leave();
}

void Destination::add_facts(taps::FactList& facts) const {
  if (stream != nullptr) {
    facts.add(KERNTAP_FACT_DEVICE, stream->device());
    facts.add(KERNTAP_FACT_STREAM, stream->number());
    if (stream->has_unseen_work()) {
      facts.add(KERNTAP_FACT_BEHIND_UNSEEN, 1);
    }
  }
  if (raced) {
    facts.add(KERNTAP_FACT_RACED, 1);
  }
  if (!is_timed) {
    facts.add(KERNTAP_FACT_UNTIMED, 1);
  }
}

PendingLaunch Destination::pending() const {
  if (stream == nullptr) {
    return {};
  }
  return {.stream = number_in_records(*stream, handle),
          .ordinal = static_cast<uint16_t>(stream->ordinal())};
}

void issue(const Destination& destination, Work& work) {
  destination.add_facts(work.facts);
  if (const kerntap_labeller* labeller = kerntap_recorder_labeller()) {
    const char* symbol = work.symbol != nullptr ? work.symbol->c_str() : nullptr;
    if (kerntap_label label;
        labeller->label(destination.handle, destination.ordinal(), symbol, &label) != 0) {
      work.facts.add(label);
    }
  }
  const uint64_t id = work.write(work.facts, HostCall::of_thread().issue_to(destination.stream),
                                 destination.awaited());
  const bool is_chosen =
      probes::is_open(work.candidate) && capture_if_chosen(destination, work, id);
  if (IssuedLaunches& own = taps::looked_up(issued); own.count < own.launches.size()) {
    own.launches[own.count++] = {.destination = destination,
                                 .id = id,
                                 .is_kernel = work.symbol != nullptr,
                                 .is_incomplete = work.incomplete,
                                 .dumps = work.dump_port != 0,
                                 .is_chosen = is_chosen};
  }
  if (probes::any_on()) {
    probe_launch(destination, work, id);
  }
  destination.enter(id != 0 ? 1 : 0);
}

void expect_launch_records(const Call& call) {
  IssuedLaunches& own = taps::looked_up(issued);
  for (const IssuedLaunches::Launch& launch : std::span(own.launches).first(own.count)) {
    PendingLaunch pending = launch.destination.pending();
    pending.launch = launch.destination.is_timed ? launch.id : 0;
    pending.incomplete = launch.is_incomplete;
    pending.dumps = launch.dumps;
    taps::immortal<PendingLaunches>().add(call.correlation, pending);
  }
}

[[gnu::flatten]] void finish_issuing(const Call& call) {
  IssuedLaunches& own = taps::looked_up(issued);
  const bool taken = call.result == CUDA_SUCCESS;
  if (own.count == 0) [[unlikely]] {
    note_captured_node(call);
  }
  for (const auto& launch : std::span(own.launches).first(std::exchange(own.count, 0))) {
    const Destination& destination = launch.destination;
    const uint64_t id = launch.id;
    destination.leave({&id, taken ? 1U : 0U}, id != 0 ? 1 : 0);
    if (launch.is_chosen) [[unlikely]] {
      finish_capture(call);
    }
    if (!taken) {
      if (!call.met_fault && call.correlation != 0) {
        taps::immortal<PendingLaunches>().withdraw(call.correlation);
      }
      write_failure(id, call);
    } else if (destination.stream != nullptr && blocks(call, launch.is_kernel)) {
      destination.stream->note_finished(id);
    }
  }
}

[[gnu::noinline]] void write_failure(uint64_t launch, const Call& call) {
  const CUresult error = call.result;
  const bool on_device = launches_block() && is_fault(error) &&
                         std::string_view(call.name).find("Launch") != std::string_view::npos;
  const kerntap_fact fact{.key = KERNTAP_FACT_FAILED_ON_DEVICE, .value = 1};
  const kerntap_outcome outcome{.launch = launch,
                                .error = error_name(error),
                                .facts = &fact,
                                .fact_count = on_device ? 1U : 0U};
  kerntap_recorder_outcome(&outcome);
}

}  // namespace kerntap::cuda
