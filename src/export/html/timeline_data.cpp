// A row's blocks are one list of numbers, which page/timeline_rows.js unpacks.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "export/html/allowance.hpp"
#include "export/html/parts.hpp"
#include "features/common/lane_text.hpp"
#include "features/common/process_text.hpp"
#include "features/log/launch_table.hpp"
#include "read/process_reader.hpp"

namespace kerntap::tool::html {
namespace {

/// The words on the blocks, each once. Where not all fit, the names and the longest blocks' win.
class TextPool {
 public:
  struct Entry {
    bool is_name = false;
    double weight = 0;
    int64_t number = -1;  ///< Its place in the list, once that is made and if it fits.
  };

  const Entry* add(std::string text, const TimeBlock& block, bool is_name) {
    Entry& entry = entries_[std::move(text)];
    entry.is_name = entry.is_name || is_name || block.status != read::Status::kDone;
    entry.weight += static_cast<double>(block.duration_ns) + 1;
    return &entry;
  }

  List finish() {
    std::vector<std::pair<const std::string, Entry>*> ranked;
    for (auto& entry : entries_) {
      ranked.push_back(&entry);
    }
    std::ranges::sort(ranked, std::greater(), [](const auto* entry) {
      return std::tie(entry->second.is_name, entry->second.weight, entry->first);
    });
    Allowance allowance(kTextBytes);
    List texts;
    for (auto* entry : ranked) {
      entry->second.number = allowance.add(texts, entry->first) ? std::ssize(texts) - 1 : -1;
    }
    return texts;
  }

 private:
  std::unordered_map<std::string, Entry> entries_;
};

class TimelineWriter {
 public:
  TimelineWriter(const Timeline& timeline, const KernelIndex& index)
      : timeline_(timeline), index_(index) {
    for (const Timeline::LaneRows& lane : timeline.lanes) {
      for (const Timeline::Row& row : lane.rows) {
        for (const TimeBlock& block : row) {
          Words& words = words_[&block] = std::visit(
              [&](const auto& subject) { return words_of(*subject, block); }, block.subject);
          if (block.id != 0) {
            by_launch_.emplace(block.id, std::pair(&block, &words));
          }
        }
      }
    }
  }

  void describe(const read::Launch& launch, LaunchTable& launches) {
    constexpr size_t kMostDetailColumns = 500;
    const auto [first, last] = by_launch_.equal_range(launch.id);
    if (first == last) {
      return;
    }
    const std::string text = elide(
        launches.describe(launch) + (launch.error.empty() ? "" : ": " + printable(launch.error)),
        kMostDetailColumns);
    for (const auto& [id, entry] : std::ranges::subrange(first, last)) {
      entry.second->details = texts_.add(text, *entry.first, false);
    }
  }

  Record finish() {
    List texts = texts_.finish();
    List processes;
    List lanes;
    const read::Process* process = nullptr;
    for (const Timeline::LaneRows& lane : timeline_.lanes) {
      if (std::exchange(process, lane.process) != lane.process) {
        processes.emplace_back(
            Record{{"name", elide(fmt::format("{} · {} · {}", worker_text(*process),
                                              program_name(*process), printable(process->host())),
                                  64)},
                   {"number", process->first_id() / read::kIdsPerProcess}});
      }
      lanes.emplace_back(Record{
          {"process", processes.size() - 1},
          {"name", lane_text(lane.lane)},
          {"is_calls", lane.lane.use == Lane::Use::kCalls},
          {"is_untimed", lane.lane.use == Lane::Use::kUntimed},
          {"rows", records_of(lane.rows, [this](const auto& row) { return row_data(row); })}});
    }
    Record data = {{"grain_ns", timeline_.grain_ns},
                   {"left_out", timeline_.left_out},
                   {"cut_processes", timeline_.cut_processes.size()}};
    data.push_back({"processes", std::move(processes)});
    data.push_back({"texts", std::move(texts)});
    data.push_back({"lanes", std::move(lanes)});
    return data;
  }

 private:
  /// What a block is of. From 0 on, it is a kernel's place.
  enum Sort : int8_t { kTransfer = -1, kRange = -2, kBuild = -3 };

  struct Words {
    int64_t sort = 0;
    const TextPool::Entry* name = nullptr;
    const TextPool::Entry* details = nullptr;
  };

  const TextPool::Entry* add_words(std::string_view text, const TimeBlock& block, bool is_name) {
    return texts_.add(elide(printable(text), kColumns), block, is_name);
  }

  Words words_of(const read::Kernel& kernel, const TimeBlock& block) {
    if (const std::optional<size_t> place = index_.place_of(kernel)) {
      return {static_cast<int64_t>(*place), texts_.add(index_.name_at(*place), block, true)};
    }
    return {kTransfer, add_words(kernel.name, block, true)};
  }

  Words words_of(const read::RangePath& path, const TimeBlock& block) {
    return {kRange, add_words(path.name, block, true), add_words(path.text(), block, false)};
  }

  Words words_of(const read::Build& build, const TimeBlock& block) {
    return {kBuild, add_words(build.kernels.empty() ? build.function : build.kernels, block, true),
            add_words(fmt::format("{} {} {}", build.function, build.options, build.error), block,
                      false)};
  }

  /// Times and ids are differences from the block before, which makes them short.
  [[nodiscard]] List row_data(const Timeline::Row& row) const {
    List numbers;
    int64_t end_ns = 0;
    int64_t id = 0;
    for (const TimeBlock& block : row) {
      const Words& words = words_.at(&block);
      const auto own_id = static_cast<int64_t>(block.id % read::kIdsPerProcess);
      numbers.insert(numbers.end(),
                     {(block.count * 3) + status_number(block.status),
                      block.begin_ns - std::exchange(end_ns, block.end_ns),
                      block.end_ns - block.begin_ns, own_id - std::exchange(id, own_id), words.sort,
                      words.name->number, words.details != nullptr ? words.details->number : -1});
      if (block.count > 1) {
        numbers.insert(numbers.end(), {block.busy_ns, block.duration_ns});
      }
    }
    return numbers;
  }

  static uint64_t status_number(read::Status status) {
    return (status == read::Status::kFailed ? 1 : 0) + (status == read::Status::kUnknown ? 2 : 0);
  }

  const Timeline& timeline_;
  const KernelIndex& index_;
  TextPool texts_;
  std::unordered_map<const TimeBlock*, Words> words_;
  std::unordered_multimap<uint64_t, std::pair<const TimeBlock*, Words*>> by_launch_;
};

}  // namespace

Record timeline_data(const Timeline& timeline, const KernelIndex& index, read::Trace& trace,
                     Names names, read::CallSites& sites) {
  TimelineWriter writer(timeline, index);
  LaunchTable launches(trace, names, sites);
  read::for_each_launch(trace, "describing the launches",
                        [&](const read::Launch& launch) { writer.describe(launch, launches); },
                        {.contents = true});
  return writer.finish();
}

}  // namespace kerntap::tool::html
