// The timeline's lanes, and the words on its blocks. A row's blocks are one string of numbers,
// which page/timeline_rows.js unpacks.
#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "export/html/allowance.hpp"
#include "export/html/parts.hpp"
#include "features/common/process_text.hpp"
#include "features/log/log.hpp"

namespace kerntap::tool::html {
namespace {

/// The texts that the blocks show. Each is stored once, and none is added after the page's
/// allowance for them has run out.
class TextPool {
 public:
  static constexpr int64_t kMissing = -1;

  /// The text's place in the list.
  int64_t add(std::string text) {
    const auto [entry, is_new] = places_.try_emplace(std::move(text), kMissing);
    if (is_new && !is_full_) {
      is_full_ = !allowance_.add(texts_, entry->first);
      entry->second = is_full_ ? kMissing : std::ssize(texts_) - 1;
    }
    return entry->second;
  }

  [[nodiscard]] bool is_full() const { return is_full_; }
  List finish() { return std::move(texts_); }

 private:
  std::unordered_map<std::string, int64_t> places_;
  Allowance allowance_{kTextBytes};
  List texts_;
  bool is_full_ = false;
};

class TimelineWriter {
 public:
  TimelineWriter(const Timeline& timeline, const KernelIndex& index, LaunchTable& launches)
      : timeline_(timeline), index_(index), launches_(launches) {}

  Record write() {
    choose_words();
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
    data.push_back({"texts", texts_.finish()});
    data.push_back({"lanes", std::move(lanes)});
    return data;
  }

 private:
  /// What a block is of. From 0 on, it is a kernel's place.
  enum Sort : int8_t { kTransfer = -1, kRange = -2, kBuild = -3 };

  struct Words {
    int64_t sort = 0;
    int64_t name = TextPool::kMissing;
    int64_t details = TextPool::kMissing;
    int64_t launch_id = 0;  ///< Within its process.
  };

  /// Where not all words fit, the names come first, and then the details of the blocks that went
  /// wrong and of the longest.
  void choose_words() {
    std::vector<const TimeBlock*> blocks;
    for (const Timeline::LaneRows& lane : timeline_.lanes) {
      for (const Timeline::Row& row : lane.rows) {
        for (const TimeBlock& block : row) {
          blocks.push_back(&block);
        }
      }
    }
    std::vector<std::tuple<bool, int64_t, size_t>> order;
    for (const TimeBlock* block : blocks) {
      order.emplace_back(block->status == read::Status::kDone, -block->duration_ns, order.size());
    }
    std::ranges::sort(order);
    words_.resize(blocks.size());
    for (const auto& [is_done, shortness, place] : order) {
      words_[place] = std::visit([this](const auto& subject) { return name_of(*subject); },
                                 blocks[place]->subject);
    }
    for (const auto& [is_done, shortness, place] : order) {
      if (!texts_.is_full()) {
        words_[place].details = texts_.add(
            std::visit([this](const auto& subject) { return this->details_of(*subject); },
                       blocks[place]->subject));
      }
    }
  }

  static std::string short_text(std::string_view text) { return elide(printable(text), kColumns); }

  Words name_of(const read::Launch& launch) {
    const auto [known, is_new] = by_kernel_.try_emplace(&launch.kernel());
    if (is_new) {
      const std::optional<size_t> place = index_.place_of(launch.kernel());
      known->second = place
                          ? Words{static_cast<int64_t>(*place), texts_.add(index_.name_at(*place))}
                          : Words{kTransfer, texts_.add(short_text(launch.kernel().name))};
    }
    Words words = known->second;
    words.launch_id = static_cast<int64_t>(launch.id % read::kIdsPerProcess);
    return words;
  }

  Words name_of(const read::RangePath& path) { return {kRange, texts_.add(short_text(path.name))}; }

  Words name_of(const read::Build& build) {
    return {kBuild, texts_.add(short_text(build.kernels.empty() ? build.function : build.kernels))};
  }

  std::string details_of(const read::Launch& launch) {
    constexpr size_t kMostColumns = 500;
    const std::string error = launch.error.empty() ? "" : ": " + printable(launch.error);
    return elide(launches_.describe(launch) + error, kMostColumns);
  }

  static std::string details_of(const read::RangePath& path) { return short_text(path.text()); }

  static std::string details_of(const read::Build& build) {
    return short_text(fmt::format("{} {} {}", build.function, build.options, build.error));
  }

  /// Times and ids are differences from the block before, which makes them short. The rows must
  /// come in the timeline's order.
  std::string row_data(const Timeline::Row& row) {
    std::string numbers;
    const auto append = [&numbers](std::initializer_list<int64_t> more) {
      for (const int64_t number : more) {
        const fmt::format_int digits(number);
        numbers.append(numbers.empty() ? "" : " ").append(digits.data(), digits.size());
      }
    };
    int64_t end_ns = 0;
    int64_t id = 0;
    for (const TimeBlock& block : row) {
      const Words& words = words_[written_++];
      append({(static_cast<int64_t>(block.count) * 3) + status_number(block.status),
              block.begin_ns - std::exchange(end_ns, block.end_ns), block.end_ns - block.begin_ns,
              words.launch_id - std::exchange(id, words.launch_id), words.sort, words.name,
              words.details});
      if (block.count > 1) {
        append({block.busy_ns, block.duration_ns});
      }
    }
    return numbers;
  }

  static int64_t status_number(read::Status status) {
    return (status == read::Status::kFailed ? 1 : 0) + (status == read::Status::kUnknown ? 2 : 0);
  }

  const Timeline& timeline_;
  const KernelIndex& index_;
  LaunchTable& launches_;
  TextPool texts_;
  std::unordered_map<const read::Kernel*, Words> by_kernel_;
  std::vector<Words> words_;  ///< For each block, in the timeline's order.
  size_t written_ = 0;
};

}  // namespace

Record timeline_data(const Timeline& timeline, const KernelIndex& index, const read::Trace& trace,
                     Names names) {
  LaunchTable launches(trace, names);
  return TimelineWriter(timeline, index, launches).write();
}

}  // namespace kerntap::tool::html
