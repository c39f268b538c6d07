// The probe for kernels that take their dump buffer as arguments. A stream's launches share one
// ArgumentBuffer for as long as any of them is in flight. Then it is collected and released.
#include <pthread.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "probes/dumps/argument_buffer.hpp"
#include "probes/dumps/dumps.hpp"
#include "probes/probe.hpp"
#include "taps/common/survive.hpp"

namespace kerntap::probes {
namespace {

/// The mutex of OpenBuffers guards the members that change.
struct OpenBuffer {
  OpenBuffer(const Stream& user, Context owner)
      : stream(user.number), context(owner), buffer(user.device()) {}

  uint64_t stream;
  Context context;
  ArgumentBuffer buffer;
  std::deque<std::unique_ptr<Completion>> in_flight;
  size_t holders =
      1;  ///< The threads that are launching with it, or asking whether a launch has ended.
};

/// The buffers that are in use. The driver is never called under the lock, since its callbacks may
/// come for it.
class OpenBuffers {
 public:
  /// The stream's buffer, which stays open at least until `let_go`.
  std::shared_ptr<OpenBuffer> hold(const Stream& stream) {
    const Context context = stream.context();
    std::unique_lock lock(mutex_);
    for (const auto& open : all_) {
      if (open->stream == stream.number && open->context == context) {
        ++open->holders;
        return open;
      }
    }
    lock.unlock();
    auto open = std::make_shared<OpenBuffer>(stream, context);
    lock.lock();
    all_.push_back(open);
    return open;
  }

  /// `launched` is null if no kernel got the buffer.
  void let_go(OpenBuffer& open, std::unique_ptr<Completion> launched) {
    const std::scoped_lock lock(mutex_);
    if (launched) {
      open.in_flight.push_back(std::move(launched));
      open.buffer.count_launch();
    }
    --open.holders;
  }

  /// Collects and closes the buffers whose launches have all ended.
  void collect() {
    std::unique_lock lock(mutex_);
    const std::vector<std::shared_ptr<OpenBuffer>> all = all_;
    lock.unlock();
    for (const auto& open : all) {
      if (close_if_idle(open)) {
        open->buffer.collect();
      }
    }
  }

 private:
  bool close_if_idle(const std::shared_ptr<OpenBuffer>& open) {
    std::unique_lock lock(mutex_);
    while (!open->in_flight.empty()) {
      std::unique_ptr<Completion> oldest = std::move(open->in_flight.front());
      open->in_flight.pop_front();
      ++open->holders;
      lock.unlock();
      if (oldest->has_ended()) {
        oldest.reset();
      }
      lock.lock();
      --open->holders;
      if (oldest) {
        open->in_flight.push_front(std::move(oldest));
        return false;
      }
    }
    return open->holders == 0 && std::erase(all_, open) > 0;
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<OpenBuffer>> all_;
};

/// Null until a kernel dumps, and again in a forked child.
std::atomic<OpenBuffers*> current_buffers = nullptr;

OpenBuffers& open_buffers() {
  if (OpenBuffers* none = nullptr; current_buffers == nullptr) {
    if (auto* fresh = new OpenBuffers; !current_buffers.compare_exchange_strong(none, fresh)) {
      delete fresh;
    }
  }
  return *current_buffers;
}

class ArgumentProbe final : public Probe {
 public:
  ArgumentProbe() : Probe(KERNTAP_COUNTER_LOST_DUMPS) {
    pthread_atfork(nullptr, nullptr, [] { current_buffers = nullptr; });
  }

  std::any before(Stream& stream, std::span<const Launch> launches) override {
    if (launches.size() != 1 || !launches.front().takes_dump_buffer || launches.front().id == 0) {
      return {};
    }
    collect();
    const std::shared_ptr<OpenBuffer> open = open_buffers().hold(stream);
    if (const Result& refusal = open->buffer.refusal()) {
      open_buffers().let_go(*open, nullptr);
      note_refusal(stream, *refusal);
      return {};
    }
    stream.pass_dump_buffer(open->buffer.control(), open->buffer.records());
    return open.get();  // While it is held, the list keeps it alive.
  }

  void after(Stream& stream, const Response& response, const std::any& kept) override {
    if (const auto* open = std::any_cast<OpenBuffer*>(&kept)) {
      open_buffers().let_go(**open, response.accepted ? stream.completion() : nullptr);
    }
  }

  void collect() override {
    if (OpenBuffers* buffers = current_buffers.load(std::memory_order_acquire)) {
      buffers->collect();
    }
  }
};

}  // namespace

void turn_on_argument_dumps() {
  turn_on(taps::immortal<ArgumentProbe>());
}

}  // namespace kerntap::probes
