// The probe for kernels that find their dump buffer through a variable of their module, the port.
// It keeps one TicketBuffer for each context, and puts its writes around each launch that may dump.
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "probes/dumps/dumps.hpp"
#include "probes/dumps/ticket_buffer.hpp"
#include "probes/probe.hpp"
#include "taps/common/survive.hpp"

namespace kerntap::probes {
namespace {

/// A forked child has no use of its parent's buffers.
std::atomic<bool> has_buffers = false;

/// Stands for one call's launches: a kernel, or the nodes of a graph.
struct Ticket {
  Context context = nullptr;
  Memory slot = 0;  ///< It is 0 if no slot was free.
  uint32_t number = 0;
};

/// The launches' ports on the stream's own device, with their contexts. A graph may span several
/// devices.
std::map<Memory, Context> ports_of(const Stream& stream, std::span<const Launch> launches) {
  std::set<Memory> distinct;
  for (const Launch& launch : launches) {
    if (launch.dump_port != 0) {
      distinct.insert(launch.dump_port);
    }
  }
  std::map<Memory, Context> ports;
  for (const Memory port : distinct) {
    if (const std::optional<Context> owner = stream.owner_of(port)) {
      ports.emplace(port, *owner);
    }
  }
  return ports;
}

/// Records which launches the ticket stands for. Returns the value that its slot has while they
/// run.
uint32_t record_ticket(uint32_t ticket, std::span<const Launch> launches) {
  bool is_recorded = false;
  for (const Launch& launch : launches) {
    if (launch.dump_port != 0) {
      kerntap_recorder_dump_ticket(ticket, launch.id);
      is_recorded = is_recorded || launch.id != 0;
    }
  }
  return ticket | KERNTAP_DUMP_RUNNING | (is_recorded ? 0U : uint32_t{KERNTAP_DUMP_MUTED});
}

class TicketProbe final : public Probe {
 public:
  TicketProbe() : Probe(KERNTAP_COUNTER_LOST_DUMPS) {
    pthread_atfork(nullptr, nullptr, [] { has_buffers = false; });
  }

  std::any before(Stream& stream, std::span<const Launch> launches) override {
    const std::map<Memory, Context> ports = ports_of(stream, launches);
    if (ports.empty()) {
      return {};
    }
    // Green contexts share their primary context's modules, and so must share its buffer.
    Ticket ticket{.context = ports.begin()->second};
    create_buffer_once(ticket.context, stream);
    Memory address = 0;
    with_buffer(ticket.context, [&](TicketBuffer& buffer) {
      buffer.collect(false);
      ticket.number = last_ticket_ = std::max(last_ticket_ + 4, 4U);
      ticket.slot = buffer.open_slot(stream.number, ticket.number);
      address = buffer.address();
    });
    if (ticket.number == 0) {
      return {};  // With no buffer, the kernels print their values.
    }
    const uint32_t running = record_ticket(ticket.number, launches);
    // Each launch's stream sets the ports, since another stream's write may not have happened yet.
    Result refusal;
    for (auto port = ports.begin(); port != ports.end() && !refusal; ++port) {
      refusal = stream.write64(port->first, address);
    }
    if (!refusal && ticket.slot != 0) {
      refusal = stream.write32(ticket.slot, running);
    }
    if (refusal) {
      close(ticket, false);
      note_refusal(stream, *refusal);
      return {};
    }
    return ticket;
  }

  void after(Stream& stream, const Response& /*response*/, const std::any& kept) override {
    if (const auto* ticket = std::any_cast<Ticket>(&kept); ticket != nullptr && ticket->slot != 0) {
      stream.write32(ticket->slot, ticket->number);
      close(*ticket, true);
    }
  }

  void collect() override { collect_all(false); }
  bool collect_last() override { return collect_all(true); }

  void forget(Context context) override {
    if (has_buffers) {
      with_buffer(context, [](TicketBuffer& buffer) { buffer.collect(true); });
      const std::scoped_lock lock(mutex_);
      buffers_.erase(context);
    }
  }

 private:
  void create_buffer_once(Context context, const Stream& stream) {
    const std::scoped_lock creating(creation_);
    if (const std::scoped_lock lock(mutex_); buffers_.contains(context)) {
      return;
    }
    std::unique_ptr<TicketBuffer> buffer = TicketBuffer::create(stream);
    const std::scoped_lock lock(mutex_);
    buffers_.emplace(context, std::move(buffer));
    has_buffers = true;
  }

  /// Calls `use` under the lock, if the context has a buffer.
  template <typename Use>
  void with_buffer(Context context, Use use) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = buffers_.find(context); found != buffers_.end() && found->second) {
      use(*found->second);
    }
  }

  void close(const Ticket& ticket, bool started) {
    with_buffer(ticket.context,
                [&](TicketBuffer& buffer) { buffer.close_slot(ticket.number, started); });
  }

  bool collect_all(bool is_last) {
    if (!has_buffers.load(std::memory_order_relaxed)) {
      return false;
    }
    const std::scoped_lock lock(mutex_);
    for (const auto& [context, buffer] : buffers_) {
      if (buffer) {
        buffer->collect(is_last);
      }
    }
    return true;
  }

  std::mutex mutex_;  ///< The driver is never called under it, since its callbacks take it.
  std::map<Context, std::unique_ptr<TicketBuffer>> buffers_;  ///< Null where none could be made.
  uint32_t last_ticket_ = 0;
  std::mutex creation_;
};

}  // namespace

void turn_on_ticket_dumps() {
  turn_on(taps::immortal<TicketProbe>());
}

}  // namespace kerntap::probes
