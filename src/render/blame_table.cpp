// The blame for a terminal.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "render/blame.hpp"
#include "render/launch_table.hpp"
#include "render/notices.hpp"
#include "render/table.hpp"
#include "render/text.hpp"
#include "render/units.hpp"
#include "render/verdict.hpp"

namespace kerntap::render {
namespace {

using analysis::ProcessBlame;
using analysis::Stream;
using read::Launch;

constexpr size_t kMaxProcesses = 8;
constexpr size_t kMaxStreams = 8;
constexpr size_t kMaxFrames = 12;
// The rows for one stream's launches in flight.
constexpr size_t kSuspectRows = 10;
constexpr size_t kOtherRows = 3;

bool has_bad_pointer(const Launch& launch) {
  return launch.pointees && std::ranges::any_of(*launch.pointees, [](const read::Pointee& pointee) {
           return pointee.freed || !pointee.buffer;
         });
}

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

class BlameTable {
 public:
  BlameTable(const analysis::Blame& blame, const Style& style, read::CallSites& sites)
      : blame_(blame),
        width_(style.width),
        sites_(sites),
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
    // The front, the back and a bad pointer tell the most.
    size_t suspects = 0;
    size_t others = 0;
    size_t flagged = 0;
    size_t skipped = 0;
    for (const Launch& launch : stream.in_flight) {
      const bool suspect = suspects_.contains(&launch);
      const bool fits = suspect ? ++suspects < kSuspectRows || &launch == stream.running.back() ||
                                      (has_bad_pointer(launch) && ++flagged <= kSuspectRows)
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

  void add_row(std::string_view role, const Launch& launch) {
    out_ += fmt::format("{:10}", role);
    launches_.append(out_, launch);
  }

  void add_verdict() {
    say(verdict_text(blame_));
    if (blame_.suspects.size() == 1) {
      add_suspect(*blame_.suspects.front());
    }
    for (const analysis::Doubt doubt : blame_.doubts) {
      say(std::string(wording_of(doubt).sentence));
    }
    const auto& manifest = blame_.trace->manifest();
    if (const auto command = rerun_command(blame_)) {
      out_ += "To find the very launch, run it again with progress markers:\n  " +
              printable(*command) + '\n';
    } else if (!blame_.suspects.empty() && manifest && !manifest->stacks) {
      say("Record with --stacks to see where each launch was called from.");
    }
  }

  void add_suspect(const Launch& launch) {
    out_ += "  " + launches_.describe(launch) + '\n';
    const std::vector<read::Site>& stack = sites_.of(launch);
    for (size_t index = 1; index < std::min(stack.size(), kMaxFrames); ++index) {
      out_ += "    from " + site_text(stack[index]) + '\n';
    }
  }

  const analysis::Blame& blame_;
  size_t width_;
  read::CallSites& sites_;
  LaunchTable launches_;
  std::unordered_set<const Launch*> suspects_;
  std::string out_;
};

}  // namespace

std::string blame_table(const analysis::Blame& blame, const Style& style, read::CallSites& sites) {
  return BlameTable(blame, style, sites).render();
}

}  // namespace kerntap::render
