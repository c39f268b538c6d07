// The document that `blame` prints. This file writes its lines for people.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>
#include <unordered_set>
#include <utility>

#include "features/blame/blame.hpp"
#include "features/blame/blame_fields.hpp"
#include "features/common/notices.hpp"
#include "features/common/process_text.hpp"
#include "features/common/shared_columns.hpp"
#include "features/log/log.hpp"
#include "output/prose.hpp"
#include "output/text.hpp"
#include "output/units.hpp"
#include "read/memory/pointer_history.hpp"
#include "read/symbols/call_sites.hpp"

namespace kerntap::tool {
namespace {

using enum Unit;
using read::Launch;

constexpr size_t kMaxProcesses = 8;
constexpr size_t kMaxStreams = 8;
constexpr size_t kMaxSuspectKernels = 40;
// The rows for one stream's launches in flight.
constexpr size_t kSuspectRows = 10;
constexpr size_t kOtherRows = 3;

/// Pointers to the `most` items that weigh most, with the heaviest first.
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

/// The suspects that are launches of one kernel from one site.
struct SuspectKernel {
  const Launch* first = nullptr;
  size_t launches = 0;
};

/// In the order of their first launches.
std::vector<SuspectKernel> group_by_kernel(const std::vector<const Launch*>& suspects) {
  std::vector<SuspectKernel> kernels;
  std::map<std::pair<read::Kernel::Key, const read::Site*>, size_t> places;
  for (const Launch* suspect : suspects) {
    const auto [entry, is_new] = places.try_emplace(
        {suspect->kernel().key(), read::sites_of(*suspect).site}, kernels.size());
    if (is_new) {
      kernels.push_back({.first = suspect});
    }
    ++kernels[entry->second].launches;
  }
  return kernels;
}

class BlameWriter {
 public:
  BlameWriter(const Blame& blame, const Style& style) : blame_(blame), style_(style) {}

  Document write() && {
    add_blame_fields(document_, blame_, names_);
    const auto shown =
        weightiest(blame_.processes, kMaxProcesses, [this](const ProcessBlame& process) {
          return std::tuple(
              blame_.hangs_in_collective && blame_.collectives.lacks(*process.process),
              !process.suspects.empty(), process.cause);
        });
    add_program();
    for (const ProcessBlame* process : shown) {
      add_process(*process);
    }
    add_more(blame_.processes.size() - shown.size(), "process", "processes");
    for (const std::string& notice : notices(*blame_.trace, blame_.loss, false)) {
      flush_lines();
      document_.notice(notice);
    }
    add_collective_problems();
    if (!blame_.hangs_in_collective) {
      add_verdict();
    }
    flush_lines();
    return std::move(document_);
  }

 private:
  /// Lines that follow each other go into the document as one block.
  void flush_lines() { document_.lines(std::exchange(lines_, {})); }

  void say(std::string sentence) {
    flush_lines();
    document_.sentence(std::move(sentence));
  }

  void gap() {
    flush_lines();
    document_.gap();
  }

  void add_more(size_t count, std::string_view one, std::string_view many) {
    if (count > 0) {
      lines_ += fmt::format("{:10}… {} not shown; --format json has all\n", "",
                            counted(count, one, many));
    }
  }

  /// Says how the program ended, unless it is one of the traced processes.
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
      gap();
    }
  }

  void add_process(const ProcessBlame& blame) {
    say(ending_sentence(blame));
    if (const auto& fault = blame.process->catalog().fault()) {
      say(fault_sentence(*fault));
    }
    if (blame.shortage && &blame != blame_.first_out_of_memory()) {
      say(blame.cause == Cause::kOutOfMemory ? shortage_sentence(*blame.shortage)
                                             : outlived_sentence(*blame.shortage));
    }
    // Where its streams stood has no bearing on a lack of memory.
    if (blame_.cause == Cause::kOutOfMemory) {
      gap();
      return;
    }
    add_open_calls(blame);
    const auto shown = weightiest(blame.streams, kMaxStreams, [this](const StreamProgress& stream) {
      return std::pair(!stream.running.empty() && suspects_.contains(stream.running.front()),
                       !stream.in_flight.empty());
    });
    if (!shown.empty()) {
      gap();
      lines_ += fmt::format("{:10}{}", "", LaunchTable::header());
    }
    for (const StreamProgress* stream : shown) {
      add_stream(*stream);
    }
    add_more(blame.streams.size() - shown.size(), "stream or thread", "streams or threads");
    if (blame.streams_from_ns) {
      lines_ += fmt::format("{:10}Streams and threads with no launch since {} are not listed.\n",
                            "", duration_text(blame.streams_from_ns));
    }
    gap();
  }

  /// A call that waits is no suspect, but it shows where the program stands.
  void add_open_calls(const ProcessBlame& blame) {
    const std::vector<Launch> calls = open_calls_of(blame, *blame_.trace);
    const size_t shown = std::min(calls.size(), kOtherRows);
    for (const Launch& call : std::span(calls).first(shown)) {
      const kerntap_kind kind = call.kernel().kind;
      const bool waits = kind == KERNTAP_KIND_WAIT || kind == KERNTAP_KIND_BLOCKING_COPY;
      say(fmt::format("{} {} {}in {}, which it entered {} into the run{}",
                      call.recorded_tid == blame.process->pid()
                          ? "The main thread"
                          : fmt::format("Thread {}", call.recorded_tid),
                      blame.process->alive() ? "is" : "was", waits ? "waiting " : "",
                      literal(printable(call.kernel().name)), duration_text(call.recorded_ns),
                      read::sites_of(call).site != nullptr ? ":" : "."));
      add_origin(call);
    }
    add_more(calls.size() - shown, "thread in such a call", "threads in such calls");
  }

  void add_stream(const StreamProgress& stream) {
    if (stream.last_finished) {
      add_row("finished", *stream.last_finished);
    }
    add_lost_ends(stream.end_not_recorded);
    // Of many suspects, the first few, the last and those with a suspicious pointer tell the most.
    const char* other_role = stream.may_be_idle ? "issued" : "in flight";
    size_t suspects = 0;
    size_t others = 0;
    size_t flagged = 0;
    size_t skipped_suspects = 0;
    size_t skipped_others = 0;
    const auto add_skipped = [&] {
      add_more(std::exchange(skipped_suspects, 0), "suspect", "suspects");
      add_more(std::exchange(skipped_others, 0),
               stream.may_be_idle ? "issued launch" : "launch in flight",
               stream.may_be_idle ? "issued launches" : "launches in flight");
    };
    for (const Launch& launch : stream.in_flight) {
      const bool suspect = suspects_.contains(&launch);
      const bool fits =
          suspect ? ++suspects < kSuspectRows || &launch == stream.running.back() ||
                        (read::has_suspicious_pointer(launch) && ++flagged <= kSuspectRows)
                  : ++others <= kOtherRows || stream.is_thread;
      if (fits) {
        add_skipped();
        add_row(suspect ? "SUSPECT" : other_role, launch);
      } else {
        ++(suspect ? skipped_suspects : skipped_others);
      }
    }
    add_skipped();
  }

  /// It shows the last few, which are the nearest to where recording stopped.
  void add_lost_ends(std::span<const Launch> launches) {
    const size_t shown = std::min(launches.size(), kOtherRows);
    add_more(launches.size() - shown, "launch with no recorded end",
             "launches with no recorded end");
    for (const Launch& launch : launches.last(shown)) {
      add_row("end lost", launch);
    }
  }

  void add_row(std::string_view role, const Launch& launch) {
    lines_ += fmt::format("{:10}", role);
    launches_.append(lines_, launch);
  }

  void add_collective_problems() {
    if (blame_.hangs_in_collective) {
      say(strong(verdict_text(blame_)));
    }
    const bool suspects_nccl = std::ranges::any_of(
        blame_.suspects, [](const Launch* suspect) { return is_collective(*suspect); });
    for (std::string& sentence :
         collective_details(blame_.collectives, blame_.hangs_in_collective, suspects_nccl)) {
      say(std::move(sentence));
    }
    if (blame_.collectives.was_examined) {
      gap();
    }
  }

  void add_verdict() {
    say(strong(verdict_text(blame_)));
    if (const ProcessBlame* process = blame_.first_out_of_memory()) {
      add_out_of_memory(*process);
    } else if (blame_.suspects.size() == 1) {
      add_suspect(*blame_.suspects.front());
    } else if (!blame_.suspects.empty()) {
      if (blame_.suspects.size() > kSuspectRows) {
        add_suspect_kernels();
      }
      add_first_origin();
    }
    for (const Doubt doubt : blame_.doubts) {
      say(std::string(wording_of(doubt).sentence));
    }
    const auto& manifest = blame_.trace->manifest();
    if (const std::optional<Rerun> rerun = rerun_advice(blame_)) {
      say(std::string(rerun->sentence));
      lines_ += "  " + printable(rerun->command) + '\n';
    } else if (!blame_.suspects.empty() && manifest && !manifest->stacks &&
               !suspects_have_sites(blame_)) {
      say("Record with --stacks to see where each launch was called from.");
    }
  }

  void add_out_of_memory(const ProcessBlame& process) {
    if (blame_.processes.size() > 1) {
      say(fmt::format("That was in {}.", process_text(*process.process)));
    }
    add_shortage(document_, process.fatal_shortage(), style_);
    if (process.growth) {
      document_.paragraph(growth_text(*process.growth) + ' ' + growth_remedy(*process.growth));
    }
  }

  /// The rows above leave out most suspects. Users know their kernels by name, so all get a line.
  void add_suspect_kernels() {
    using Row = SuspectKernel;
    std::vector<Row> kernels = group_by_kernel(blame_.suspects);
    const size_t left_out = kernels.size() - std::min(kernels.size(), kMaxSuspectKernels);
    kernels.resize(kernels.size() - left_out);
    ColumnList<Row> counts = {{"", "SUSPECTS", kCount, &Row::launches},
                              prose_column<Row>("FIRST ID", kInteger, [](const Row& row) {
                                return id_text(row.first->id);
                              })};
    if (suspects_have_sites(blame_)) {
      counts += prose_column<Row>("LINE", kText, [](const Row& row) {
        const read::Site* site = read::sites_of(*row.first).site;
        return literal(site != nullptr ? printable(site->place) : std::string(kUnknownText));
      });
    }
    const auto kernel = [](const Row& row) { return &row.first->kernel(); };
    document_.table(
        counts + kernel_columns(*blame_.trace, names_).showing_only({"name"}).within<Row>(kernel),
        std::move(kernels));
    add_more(left_out, "kernel", "kernels");
    gap();
  }

  void add_suspect(const Launch& launch) {
    lines_ += "  " + launches_.describe_without_origin(launch) + '\n';
    add_origin(launch);
  }

  void add_origin(const Launch& launch) {
    for (const std::string& line : origin_lines(launch, *blame_.trace)) {
      lines_ += "    " + line + '\n';
    }
  }

  /// The user's line may be certain even when the launch is not.
  void add_first_origin() {
    const Launch& first = *blame_.suspects.front();
    if (read::sites_of(first).site == nullptr) {
      return;
    }
    const auto has_same_origin = [&first](const Launch* other) {
      return read::calls_fingerprint(*other) == read::calls_fingerprint(first) &&
             operator_text(*other) == operator_text(first);
    };
    say(std::ranges::all_of(blame_.suspects, has_same_origin)
            ? "All suspects were launched from the same place:"
            : fmt::format("The first suspect, {}, was launched from here:", id_text(first.id)));
    add_origin(first);
  }

  Document document_;
  const Blame& blame_;
  Style style_;
  Names names_ = style_.names;
  LaunchTable launches_{*blame_.trace, names_};
  std::unordered_set<const Launch*> suspects_{blame_.suspects.begin(), blame_.suspects.end()};
  std::string lines_;
};

}  // namespace

Document blame_document(const Blame& blame, const Style& style) {
  return BlameWriter(blame, style).write();
}

}  // namespace kerntap::tool
