#include "array/context.hpp"

#include <algorithm>
#include <atomic>

#include "array/graph/snapshots.hpp"
#include "compute/memory/buffer_state.hpp"
#include "compute/queues/queue_state.hpp"

namespace kerntap::fusion {
namespace {

/// It has no lock that a fork could leave held.
std::atomic<Context*> newest_context = nullptr;

constinit thread_local Context* current_context = nullptr;

}  // namespace

Context::Context(compute::DeviceState& device)
    : device_(device), planner_(walk_, device), launcher_(device) {}

Context* Context::newest() {
  return newest_context.load(std::memory_order_acquire);
}

Context& Context::of(compute::DeviceState& device) {
  for (;;) {
    Context* head = newest();
    for (Context* known = head; known != nullptr; known = known->older_) {
      if (&known->device_ == &device) {
        return *known;
      }
    }
    std::unique_ptr<Context> fresh(new Context(device));
    fresh->older_ = head;
    if (newest_context.compare_exchange_strong(head, fresh.get())) {
      device.reclaimer = fresh.get();
      return *fresh.release();
    }
  }
}

Context& Context::current() {
  if (current_context == nullptr || current_context->device_.is_inherited()) {
    const std::string id = current_context != nullptr ? current_context->device_.info.id : "";
    current_context = &of(Device::open(id).state());
  }
  return *current_context;
}

void Context::set_current(Context& context) {
  current_context = &context;
}

std::unique_lock<std::mutex> Context::lock() {
  device_.check_own();
  return std::unique_lock(mutex_);
}

template <typename Run>
void Context::for_each_job(std::span<Node* const> roots, kerntap_cut cut, bool will_run, Run run) {
  planner_.plan(roots, max_jit_length(device_.info.backend), cut);
  for (size_t kernel = 0; kernel < planner_.kernels(); ++kernel) {
    const std::span<Node* const> results = planner_.results(kernel);
    Job& job = builder_.build(results, will_run);
    job.parts = job.formula.reduction != nullptr ? launcher_.target().parts_for(job) : 1;
    if (job.parts == 1) [[likely]] {
      run(job, results);
      continue;
    }
    Node& result = *results.front();
    const Slabs rest{1, job.parts, job.slabs.results(), job.slabs.divisor, 0};
    const Array totals =
        make_node(*this, Node::Role::kData, result.work, {rest.length, rest.inner});
    run(job, std::array{&totals.node()});

    const Array ending = make_node(*this, Node::Role::kReduction, result.dtype, result.shape);
    Node& last = ending.node();
    last.work = result.work;
    last.fold = {result.fold.reduction, rest};
    last.add_operand(totals.node());
    run(builder_.build(std::array{&last}, will_run), std::array{&last});
    if (last.buffer) {
      result.store(last.buffer);
    }
  }
}

void Context::launch(std::span<Node* const> roots, kerntap_cut cut) {
  for_each_job(roots, cut, true, [this](const Job& job, std::span<Node* const> results) {
    launcher_.launch(job, results);
  });
}

void Context::store(std::span<Node* const> roots, kerntap_cut cut) {
  if (!may_reclaim()) {
    launch(roots, cut);
    return;
  }
  size_t bytes = 0;
  for (const Node* root : roots) {
    bytes += root->holder().buffer ? 0 : root->holder().bytes();
  }
  device_.allocator.with_room_for(
      bytes, [this] { cut_heavy_trees(); }, [&] { launch(roots, cut); });
}

void Context::evaluate(std::span<Node* const> roots) {
  if (std::ranges::none_of(roots, [](const Node* root) { return root->follows_user.load(); }))
      [[likely]] {
    const auto held = lock();
    store(roots, KERNTAP_CUT_EVAL);
    return;
  }
  Snapshots snapshots(roots);
  const auto held = lock();
  store(snapshots.roots(), KERNTAP_CUT_EVAL);
  snapshots.adopt();
}

std::vector<PlannedKernel> Context::plan(std::span<Node* const> roots) {
  const Snapshots snapshots(roots);
  const auto held = lock();
  std::vector<PlannedKernel> kernels;
  for_each_job(snapshots.roots(), KERNTAP_CUT_EVAL, false,
               [&](const Job& job, std::span<Node* const> results) {
                 kernels.push_back(launcher_.describe(job, results));
               });
  return kernels;
}

void Context::read(Node& node, size_t offset_bytes, std::span<std::byte> target) {
  auto held = lock();
  store(std::array{&node}, KERNTAP_CUT_EVAL);
  const Buffer<std::byte> buffer(node.buffer);
  held.unlock();
  buffer.sync();
  buffer.read(target, {.offset = offset_bytes, .queue = Queue(device_.copy_queue())}).wait();
}

std::shared_ptr<compute::BufferState> Context::lend(Node& node) {
  const auto held = lock();
  store(std::array{&node}, KERNTAP_CUT_EVAL);
  node.is_lent = true;
  return node.buffer;
}

}  // namespace kerntap::fusion
