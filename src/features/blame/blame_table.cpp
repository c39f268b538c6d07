// The blame for a terminal.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <unordered_set>

#include "features/blame/blame.hpp"
#include "features/blame/verdict.hpp"
#include "features/common/notices.hpp"
#include "features/log/launch_table.hpp"
#include "output/table.hpp"
#include "output/text.hpp"
#include "output/units.hpp"
#include "read/memory/pointer_history.hpp"

namespace kerntap::tool {
namespace {

using read::Launch;

constexpr size_t kMaxProcesses = 8;
constexpr size_t kMaxStreams = 8;
constexpr size_t kMaxFrames = 12;
constexpr size_t kMaxSuspectKernels = 40;
// The rows for one stream's launches in flight.
constexpr size_t kSuspectRows = 10;
constexpr size_t kOtherRows = 3;

/// Pointers to the first `most` of `all`, those that matter first.
template <typename Item, typename Weigh>
std::vector<const Item*> weightiest(const std::vector<Item>& all, size_t most, Weigh weigh) {
  std::vector<const Item*> items;
  for (const Item& item : all) {
    items.push_back(&item);
  }
  std::ranges::stable_sort(items, std::greater(),
                           [&weigh](const Item* item) { return weigh(*item); });
  items.resize(std::min(items.size(), most));
  return items;
}

/// The suspects that are launches of one kernel.
struct SuspectKernel {
  const Launch* first;
  size_t launches = 0;
};

/// In the order of their first launches.
std::vector<SuspectKernel> group_by_kernel(const std::vector<const Launch*>& suspects) {
  std::vector<SuspectKernel> kernels;
  std::map<read::Kernel::Key, size_t> places;
  for (const Launch* suspect : suspects) {
    const auto [entry, is_new] = places.try_emplace(suspect->kernel().key(), kernels.size());
    if (is_new) {
      kernels.push_back({.first = suspect});
    }
    ++kernels[entry->second].launches;
  }
  return kernels;
}

class BlameTable {
 public:
  BlameTable(const Blame& blame, const Style& style, read::CallSites& sites)
      : blame_(blame),
        width_(style.width),
        sites_(sites),
        names_(*blame.trace, style.names),
        launches_(*blame.trace, style.names, sites),
        suspects_(blame.suspects.begin(), blame.suspects.end()) {}

  std::string render() {
    const auto shown = weightiest(blame_.processes, kMaxProcesses, [](const ProcessBlame& process) {
      return std::pair(!process.suspects.empty(), process.cause);
    });
    add_program();
    for (const ProcessBlame* process : shown) {
      add_process(*process);
    }
    add_more(blame_.processes.size() - shown.size(), "process", "processes");
    for (const std::string& notice : notices(*blame_.trace, blame_.loss, false)) {
      say(notice);
    }
    add_verdict();
    return out_;
  }

 private:
  void say(const std::string& sentence) { out_ += wrap(sentence, width_); }

  void add_more(size_t count, std::string_view one, std::string_view many) {
    if (count > 0) {
      out_ += fmt::format("{:10}… {} not shown; --format json has all\n", "",
                          counted(count, one, many));
    }
  }

  /// Only where no traced process is the program itself.
  void add_program() {
    const read::Program& program = blame_.program;
    const auto& manifest = blame_.trace->manifest();
    // Its pid is known only at its end, so until then any live process may be it.
    const bool is_running = program.ending.kind == read::Ending::Kind::kRunning;
    if (manifest && (is_running ? !manifest->command.empty() : program.pid != 0) &&
        std::ranges::none_of(blame_.processes, [&](const ProcessBlame& one) {
          return is_running ? one.process->alive() : program.is(*one.process);
        })) {
      // The manifest has one rank's command, and the others' may differ.
      say(program.task ? fmt::format("The program of rank {} {}.", *program.task,
                                     ending_text(program.ending))
                       : fmt::format("The program ({}) {}.", command_text(manifest->command),
                                     ending_text(program.ending)));
      out_ += '\n';
    }
  }

  void add_process(const ProcessBlame& blame) {
    say(ending_sentence(blame));
    if (const auto& fault = blame.process->catalog().fault()) {
      say(fault_sentence(*fault));
    }
    const auto shown = weightiest(blame.streams, kMaxStreams, [this](const Stream& stream) {
      return std::pair(!stream.running.empty() && suspects_.contains(stream.running.front()),
                       !stream.in_flight.empty());
    });
    out_ += shown.empty() ? "" : fmt::format("\n{:10}{}", "", LaunchTable::header());
    for (const Stream* stream : shown) {
      add_stream(*stream);
    }
    add_more(blame.streams.size() - shown.size(), "stream or thread", "streams or threads");
    out_ += '\n';
  }

  void add_stream(const Stream& stream) {
    if (stream.last_finished) {
      add_row("finished", *stream.last_finished);
    }
    add_lost_ends(stream.end_not_recorded);
    // The front, the back and a bad pointer tell the most.
    size_t suspects = 0;
    size_t others = 0;
    size_t flagged = 0;
    size_t skipped = 0;
    for (const Launch& launch : stream.in_flight) {
      const bool suspect = suspects_.contains(&launch);
      const bool fits =
          suspect ? ++suspects < kSuspectRows || &launch == stream.running.back() ||
                        (read::has_suspicious_pointer(launch) && ++flagged <= kSuspectRows)
                  : ++others <= kOtherRows || stream.is_thread;
      if (fits) {
        add_more(std::exchange(skipped, 0), "launch in flight", "launches in flight");
        add_row(suspect ? "SUSPECT" : "in flight", launch);
      } else {
        ++skipped;
      }
    }
    add_more(skipped, "launch in flight", "launches in flight");
  }

  /// The last ones are the nearest to where recording stopped.
  void add_lost_ends(std::span<const Launch> launches) {
    const size_t shown = std::min(launches.size(), kOtherRows);
    add_more(launches.size() - shown, "launch with no recorded end",
             "launches with no recorded end");
    for (const Launch& launch : launches.last(shown)) {
      add_row("end lost", launch);
    }
  }

  void add_row(std::string_view role, const Launch& launch) {
    out_ += fmt::format("{:10}", role);
    launches_.append(out_, launch);
  }

  void add_verdict() {
    say(verdict_text(blame_));
    if (blame_.suspects.size() == 1) {
      add_suspect(*blame_.suspects.front());
    } else if (blame_.suspects.size() > kSuspectRows) {
      add_suspect_kernels();
    }
    for (const Doubt doubt : blame_.doubts) {
      say(std::string(wording_of(doubt).sentence));
    }
    const auto& manifest = blame_.trace->manifest();
    if (const std::optional<Rerun> rerun = rerun_advice(blame_)) {
      say(std::string(rerun->sentence));
      out_ += "  " + printable(rerun->command) + '\n';
    } else if (!blame_.suspects.empty() && manifest && !manifest->stacks) {
      say("Record with --stacks to see where each launch was called from.");
    }
  }

  /// The rows above leave out most suspects. Users know their kernels by name, so all get a line.
  void add_suspect_kernels() {
    const std::vector<SuspectKernel> kernels = group_by_kernel(blame_.suspects);
    Table table({{"SUSPECTS"}, {"FIRST ID"}, {.title = "KERNEL", .left_aligned = true}}, 2, width_);
    const size_t shown = std::min(kernels.size(), kMaxSuspectKernels);
    for (const SuspectKernel& kernel : std::span(kernels).first(shown)) {
      table.add_row({count_text(kernel.launches), id_text(kernel.first->id), ""});
    }
    const size_t room = table.fit();
    for (size_t row = 0; row < shown; ++row) {
      table.set_label(row, names_.of(kernels[row].first->kernel(), room));
    }
    out_ += '\n' + table.render();
    add_more(kernels.size() - shown, "kernel", "kernels");
    out_ += '\n';
  }

  void add_suspect(const Launch& launch) {
    out_ += "  " + launches_.describe(launch) + '\n';
    const std::vector<read::Site>& stack = sites_.of(launch);
    for (size_t index = 1; index < std::min(stack.size(), kMaxFrames); ++index) {
      out_ += "    from " + site_text(stack[index]) + '\n';
    }
  }

  const Blame& blame_;
  size_t width_;
  read::CallSites& sites_;
  KernelNames names_;
  LaunchTable launches_;
  std::unordered_set<const Launch*> suspects_;
  std::string out_;
};

}  // namespace

std::string blame_table(const Blame& blame, const Style& style, read::CallSites& sites) {
  return BlameTable(blame, style, sites).render();
}

}  // namespace kerntap::tool
