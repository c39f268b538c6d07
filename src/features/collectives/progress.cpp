#include "features/collectives/progress.hpp"

#include <unordered_map>

#include "query/sums/durations.hpp"
#include "read/joins/process_reader.hpp"

namespace kerntap::tool {
namespace {

struct CallVisitor {
  /// Each span of NCCL, as it begins.
  std::function<void(const IssuedCall&, const read::Launch&)> on_span;
  /// Each call that the other ranks must match, once it is issued. A call in a group is issued only
  /// when the group ends, and then this comes before `on_span` for that end.
  std::function<void(const IssuedCall&, const Channel&)> on_issue;
  std::function<void(const read::Launch&)> on_launch;
};

/// Returns the calls that were never issued, because their groups did not end.
std::vector<IssuedCall> visit_calls(const read::Trace& trace, read::Process& process,
                                    const CallVisitor& visitor) {
  using Flags = format::CollectiveFlags;
  const CollectiveReader reader(process, trace.run_of(process));
  std::map<uint64_t, std::vector<IssuedCall>> groups_by_thread;
  const auto issue = [&visitor](const IssuedCall& call) {
    if (const std::optional<Channel> channel = Channel::of(call)) {
      visitor.on_issue(call, *channel);
    }
  };
  read::Extras extras;
  extras.on_host_span = [&](const read::Launch& span) {
    if (span.kernel().kind != KERNTAP_KIND_COLLECTIVE) {
      return;
    }
    const IssuedCall call{reader.call_of(span), Origin::of(span), span.recorded_ns, span.error};
    std::vector<IssuedCall>& group = groups_by_thread[span.recorded_tid];
    // ncclGroupSimulateEnd drops a group, and has no span.
    if (!group.empty() && call.has(Flags::kInGroup | Flags::kEndsGroup) &&
        group.front().group != call.group) {
      group.clear();
    }
    if (call.has(Flags::kEndsGroup)) {
      if (!was_refused(span)) {
        std::ranges::for_each(group, issue);
      }
      group.clear();
    } else if (!was_refused(span) && call.has(Flags::kInGroup)) {
      group.push_back(call);
    } else if (!was_refused(span)) {
      issue(call);
    }
    visitor.on_span(call, span);
  };
  for (read::ProcessReader launches({&process}, read::InFlight::kReport, extras);
       launches.advance();) {
    visitor.on_launch(launches.launch());
  }
  std::vector<IssuedCall> unissued;
  for (const auto& [thread, group] : groups_by_thread) {
    unissued.insert(unissued.end(), group.begin(), group.end());
  }
  return unissued;
}

bool leaves_communicator(const CollectiveCall& call) {
  return call.function->name == "ncclCommDestroy" || call.function->name == "ncclCommAbort";
}

}  // namespace

std::optional<Channel> Channel::of(const CollectiveCall& call) {
  if (!call.operation || !call.sequence || !call.can_be_matched()) {
    return std::nullopt;
  }
  if (!call.is_message()) {
    return Channel{call.communicator_key, call.moves_data() ? Kind::kCollectives : Kind::kSetup};
  }
  if (!call.peer || call.peer == call.rank || call.peer >= call.size) {
    return std::nullopt;
  }
  return Channel{call.communicator_key, Kind::kMessages, call.ends()};
}

ProcessProgress read_progress(const read::Trace& trace, read::Process& process) {
  ProcessProgress progress;
  const auto member_of = [&progress](const CollectiveCall& call) -> MemberProgress& {
    return progress.members[{call.communicator_key, call.rank.value_or(0)}];
  };
  CallVisitor visitor;
  visitor.on_span = [&](const IssuedCall& call, const read::Launch& /*span*/) {
    progress.first_call_ns = std::min(progress.first_call_ns, call.time_ns);
    if (call.moves_data()) {
      progress.last_transfer_ns = call.time_ns;
    }
    if (call.can_be_matched()) {
      MemberProgress& member = member_of(call);
      const std::optional<uint64_t> device = call.device ? call.device : member.last_call.device;
      member.last_call = call;
      member.last_call.device = device;
      if (!member.left_ns && leaves_communicator(call)) {
        member.left_ns = call.time_ns;
      }
    }
  };
  visitor.on_issue = [&](const IssuedCall& call, const Channel& channel) {
    const uint64_t sequence = call.sequence.value_or(0);
    ChannelProgress& own = member_of(call).channels[channel];
    own.next = std::max(own.next, sequence + 1);
    own.digest += read::mix(sequence, call.signature());
  };
  visitor.on_launch = [&progress](const read::Launch& launch) {
    const read::Device* device = launch.device;
    progress.last_launches[device != nullptr ? std::optional(device->index) : std::nullopt] = {
        launch.id, Origin::of(launch), launch.recorded_ns, launch.status == read::Status::kDone};
  };
  for (const IssuedCall& call : visit_calls(trace, process, visitor)) {
    if (call.can_be_matched()) {
      member_of(call).has_open_group = true;
    }
  }
  return progress;
}

std::vector<CallOutcome> read_calls(
    const read::Trace& trace, read::Process& process,
    const std::function<bool(const Channel&, uint64_t)>& is_wanted) {
  struct GroupOutcome {
    bool is_unfinished = false;
    int64_t duration_ns = 0;
  };
  std::vector<CallOutcome> calls;
  std::unordered_map<uint64_t, GroupOutcome> groups;
  const auto add_part = [&groups](const read::Launch& part) {
    if (const auto found = groups.find(collective_group_of(part)); found != groups.end()) {
      GroupOutcome& group = found->second;
      group.is_unfinished |=
          part.status == read::Status::kFailed || part.status == read::Status::kUnknown;
      group.duration_ns = saturating_add(group.duration_ns, part.duration_ns.value_or(0));
    }
  };
  CallVisitor visitor;
  visitor.on_issue = [&](const IssuedCall& call, const Channel& channel) {
    if (is_wanted(channel, call.sequence.value_or(0))) {
      calls.push_back({call});
      groups.try_emplace(call.group);
    }
  };
  visitor.on_span = [&](const IssuedCall& /*call*/, const read::Launch& span) { add_part(span); };
  visitor.on_launch = add_part;
  visit_calls(trace, process, visitor);
  for (CallOutcome& call : calls) {
    const GroupOutcome& group = groups[call.group];
    call.is_unfinished = group.is_unfinished;
    call.duration_ns = group.duration_ns;
  }
  return calls;
}

}  // namespace kerntap::tool
