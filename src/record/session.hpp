// The recorder's state in one process: its settings, its file, its definitions and its writers.
#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "format/records.hpp"
#include "record/catalog/catalog_log.hpp"
#include "record/catalog/definitions.hpp"
#include "record/context/held_ranges.hpp"
#include "record/dump_log.hpp"
#include "record/file/lane.hpp"
#include "record/file/process_file.hpp"
#include "record/file/progress_file.hpp"
#include "record/launches/writer.hpp"
#include "record/memory/memory_log.hpp"

namespace kerntap::record {

/// The recorder's state in this process. It is never destroyed, so exit handlers can still record.
/// The file is created by the first record, and again in a forked child.
class Session {
 public:
  /// Null if the process was not asked to record.
  static Session* instance();

  /// The calling thread's writer.
  Writer& writer() { return thread_writer_ != nullptr ? *thread_writer_ : acquire_writer(); }

  /// The same, or null if it has none yet.
  static Writer* existing_writer() { return thread_writer_; }

  /// The highest level that is being recorded, once there is an instance. It is -1 in a pause.
  static int32_t recorded_level() { return recorded_level_.load(std::memory_order_acquire); }

  /// The same when it is not paused.
  [[nodiscard]] int32_t level() const { return level_; }

  void pause();
  void resume();

  /// A range that any thread may end. These return 0 or false if the file has no room.
  uint64_t begin_range(std::string_view name);
  bool end_range(uint64_t range);

  [[nodiscard]] bool wants_stacks() const { return wants_stacks_; }

  /// Whether the user wants Python's lines and the frameworks' operators.
  [[nodiscard]] bool wants_lines() const { return wants_lines_; }

  /// Whether the user has asked to capture launches, which may be chosen by their Python frames.
  [[nodiscard]] bool wants_captures() const { return wants_captures_; }

  /// Whether the launches of this moment are to get their times on the device.
  bool wants_times() { return !is_light_ || file().is_asked_for_times(); }

  /// Whether the user wants launches of this kernel. Choosing kernels leaves out host calls too.
  [[nodiscard]] bool wants(kerntap_kind kind, std::string_view symbol) const;

  /// Gives a record its id, which is the same for the same contents. A new one goes into the
  /// catalog or, if that is full, becomes transient.
  template <typename Record>
  uint32_t define(Record record) {
    // There are few of these, and records that are never restated refer to them.
    constexpr bool kLasts = Record::kKind == format::RecordKind::kDevice ||
                            Record::kKind == format::RecordKind::kAttribute;
    const std::scoped_lock lock(mutex_);
    const bool is_transient = !kLasts && is_catalog_full(format::max_bytes(record));
    if (definitions_.assign_id(record, is_transient) && !is_transient) {
      output().catalog.add(record);
    }
    return static_cast<uint32_t>(record.id);
  }

  /// The same, but it does not make the process's file. If there is none yet, the record is written
  /// when a launch makes it.
  template <typename Record>
  uint32_t define_for_later(Record record) {
    if (const std::scoped_lock lock(mutex_); output_ == nullptr && !has_transients_) {
      definitions_.assign_id(record, false);
      return static_cast<uint32_t>(record.id);
    }
    return define(record);
  }

  /// A captured work has its id from its beginning, and is written at its end.
  uint32_t new_captured_work();
  void add_captured_work(const format::CapturedWorkRecord& work);

  uint64_t add_blob(std::string_view bytes);

  /// Puts a transient definition into the catalog all the same, for a record that is never dropped.
  void make_lasting(Reference reference);

  /// Adds a record that the reader needs however old it is, even to a catalog that is full.
  template <typename Record>
  void add_to_catalog(const Record& record) {
    const std::scoped_lock lock(mutex_);
    output().catalog.add(record);
  }

  /// Adds records to the catalog or, if that is full, to the calling thread's lane, where they last
  /// as long as its launches. `needs` are the definitions that they refer to.
  bool add_entries(std::span<const format::CatalogEntryRecord> entries,
                   std::span<const Reference> needs = {});

  bool add_clock_pair(const format::ClockPairRecord& pair);

  ProcessFile& file() { return open_output().file; }
  MemoryLog& memory() { return open_output().memory; }
  DumpLog& dumps() { return open_output().dumps; }
  [[nodiscard]] uint64_t dump_buffer_bytes() const { return dump_buffer_bytes_; }
  format::ProgressPage* progress_page(uint32_t spacing);

  void count(kerntap_counter counter, uint64_t amount = 1);

 private:
  /// All that a forked child must not share with its parent.
  struct Output {
    Output(const std::string& folder, SizeLimit limit) : file(folder, limit) {}

    ProcessFile file;
    CatalogLog catalog{file};
    std::unordered_set<uint64_t> paired_clocks;
    std::unordered_set<uint64_t> made_lasting;  ///< By Reference::key.
    MemoryLog memory{file};
    DumpLog dumps{file};
    std::optional<ProgressFile> progress;
    HeldRanges held_ranges;
    OpenRanges open_ranges;
    std::vector<std::unique_ptr<Writer>> writers;
    std::vector<Writer*> idle_writers;
    Output* inherited = nullptr;
  };

  explicit Session(std::string folder);

  /// The caller of these two holds the mutex.
  Output& output();
  bool is_catalog_full(size_t bytes);

  Output& open_output();
  Writer& acquire_writer();
  static void release_writer(void* writer);
  static void forget_parent();
  static void note_exit(int status, void* session);

  // NOLINTBEGIN(readability-identifier-naming)
  static inline constinit thread_local Writer* thread_writer_ = nullptr;
  static inline constinit std::atomic<int32_t> recorded_level_ = -1;
  // NOLINTEND(readability-identifier-naming)

  std::string folder_;
  std::vector<std::string> only_;
  int32_t level_ = INT32_MAX;
  bool wants_stacks_;
  bool wants_lines_;
  bool wants_captures_;
  bool is_light_;
  SizeLimit limit_;
  uint64_t dump_buffer_bytes_ = format::kDefaultDumpBufferBytes;
  pthread_key_t writer_key_{};
  IdCounters ids_;
  std::mutex mutex_;
  std::atomic<Output*> output_ = nullptr;
  Output* inherited_ = nullptr;  ///< A list of the outputs of ancestors.
  Definitions definitions_;
  bool has_transients_ = false;
};

}  // namespace kerntap::record
