#include "read/joins/open_marks.hpp"

#include <algorithm>
#include <iterator>

#include "format/layout.hpp"
#include "read/process.hpp"

namespace kerntap::read {

OwnedAmounts Surroundings::enter(KernelEntry definition, const Amounts& stated, bool ends) {
  if ((from_leader.flops_taken || from_leader.bytes_taken || from_leader.group != nullptr) &&
      definition.kernel->facts.find(KERNTAP_FACT_LIBRARY)) {
    flops_taken = flops_taken || from_leader.flops_taken;
    bytes_taken = bytes_taken || from_leader.bytes_taken;
    group = group != nullptr ? group : from_leader.group;
  }
  const OwnedAmounts claim{
      .stated = stated, .owns_flops = ends && !flops_taken, .owns_bytes = ends && !bytes_taken};
  flops_taken = flops_taken || claim.flops();
  bytes_taken = bytes_taken || claim.bytes();
  group = definition.group != nullptr ? definition.group : group;
  return claim;
}

std::shared_ptr<Work> Surroundings::enter_work(uint64_t id, KernelEntry definition,
                                               const Amounts& stated, const Facts& facts,
                                               bool ends) {
  auto entered = std::make_shared<Work>(Work{.id = id,
                                             .definition = definition.kernel,
                                             .claim = enter(definition, stated, ends),
                                             .facts = facts});
  const bool outer_stays =
      work && (work->claim.stated.flops() || (work->claim.stated.bytes() && !stated.flops()));
  if (!outer_stays) {
    work = entered;
    launch_within_work = false;
  }
  return entered;
}

void Surroundings::describe(Launch& launch) const {
  const Kernel& kernel = launch.kernel();
  launch.group = launch.description->group != nullptr ? launch.description->group : group;
  launch.parent = parent;
  launch.work = work;
  launch.is_in_flops = flops_taken || from_leader.flops_taken;
  launch.is_in_bytes = bytes_taken || from_leader.bytes_taken;
  launch.is_member =
      work && kernel.kind == KERNTAP_KIND_KERNEL &&
      (kernel.backend != KERNTAP_BACKEND_CPU ||
       (!launch_within_work && (work->claim.stated.flops() || launch.own_claim.stated.empty())));
  if (launch.is_member) {
    ++work->pending;
  }
}

const Surroundings& OpenMarks::surroundings_in_replay(const Launch& launch) {
  // All launches of one replay have the same time.
  if (std::exchange(replayed_ns_, launch.recorded_ns) != launch.recorded_ns) {
    end_replay();
  }
  return replay(launch, launch.description->captured_work, 0);
}

// NOLINTNEXTLINE(misc-no-recursion): at most as deep as marks nest.
const Surroundings& OpenMarks::replay(const Launch& launch, uint64_t captured, size_t depth) {
  const CapturedWork* work = launch.process->catalog().captured_work(captured);
  if (work == nullptr || depth == format::kMaxMarkDepth) {
    return surroundings();
  }
  const auto [entry, is_new] = replayed_.try_emplace(captured);
  Mark& mark = entry->second;
  if (is_new) {
    mark.inside = replay(launch, work->outer, depth + 1);
    mark.work =
        mark.inside.enter_work(launch.id, work->definition, work->stated, work->facts, true);
  }
  return mark.inside;
}

void OpenMarks::close_replayed() {
  for (const auto& [captured, mark] : replayed_) {
    mark.work->open = false;
  }
  replayed_.clear();
}

OpenMarks::Mark& OpenMarks::push(uint64_t id, kerntap_kind kind) {
  end_replay();
  return marks_.emplace_back(Mark{.id = id, .kind = kind, .inside = surroundings()});
}

OpenMarks::Mark OpenMarks::pop() {
  end_replay();
  Mark mark = std::move(marks_.back());
  marks_.pop_back();
  return mark;
}

FromLeader OpenMarks::for_workers(uint64_t last_id) const {
  const auto later =
      std::ranges::find_if(marks_, [=](const Mark& mark) { return mark.id > last_id; });
  const Surroundings& around = later == marks_.begin() ? outside_ : std::prev(later)->inside;
  return {.flops_taken = around.flops_taken || around.from_leader.flops_taken,
          .bytes_taken = around.bytes_taken || around.from_leader.bytes_taken,
          .group = around.group != nullptr ? around.group : around.from_leader.group};
}

bool OpenMarks::is_timing(const Kernel& kernel) const {
  return std::ranges::any_of(marks_, [&kernel](const Mark& mark) {
    return mark.timed_kernel != nullptr && mark.timed_kernel->symbol == kernel.symbol;
  });
}

}  // namespace kerntap::read
