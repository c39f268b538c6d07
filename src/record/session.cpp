#include "record/session.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "format/name_pattern.hpp"
#include "format/settings.hpp"
#include "record/context/publication.hpp"

namespace kerntap::record {
namespace {

std::string_view setting(const char* variable) {
  const char* value = secure_getenv(variable);
  return value != nullptr ? value : "";
}

template <typename Number>
bool read_number(const char* variable, Number& number) {
  const std::string_view text = setting(variable);
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
}

}  // namespace

Session* Session::instance() {
  static Session* const session = []() -> Session* {
    const std::string_view folder = setting(format::kTraceVariable);
    return folder.empty() ? nullptr : new Session(std::string(folder));
  }();
  return session;
}

Session::Session(std::string folder)
    : folder_(std::move(folder)),
      wants_stacks_(!setting(format::kStacksVariable).empty()),
      wants_lines_(setting(format::kNoLinesVariable).empty()),
      wants_captures_(!setting(format::kCaptureVariable).empty()),
      is_light_(!setting(format::kLightVariable).empty()) {
  limit_.bytes = is_light_ ? format::kLightKeepLastBytes : limit_.bytes;
  read_number(format::kLevelVariable, level_);
  limit_.keeps_last = read_number(format::kKeepLastVariable, limit_.bytes) ||
                      !read_number(format::kMaxSizeVariable, limit_.bytes);
  read_number(format::kDumpBufferVariable, dump_buffer_bytes_);
  dump_buffer_bytes_ =
      std::clamp(dump_buffer_bytes_, format::kLeastDumpBufferBytes, format::kMostDumpBufferBytes);
  recorded_level_ = setting(format::kPausedVariable).empty() ? level_ : -1;
  if (wants_lines_) {
    Publication::begin();
    Publication::set_paused(recorded_level_ < 0);
  }
  std::string_view only = setting(format::kOnlyVariable);
  while (!only.empty()) {
    const size_t comma = std::min(only.find(','), only.size());
    only_.emplace_back(only.substr(0, comma));
    only.remove_prefix(std::min(comma + 1, only.size()));
  }
  // Unlike a thread_local's destructor, a key's does not run at exit, when handlers still launch.
  pthread_key_create(&writer_key_, release_writer);
  pthread_atfork([] { instance()->mutex_.lock(); }, [] { instance()->mutex_.unlock(); },
                 forget_parent);
  on_exit(note_exit, this);
}

void Session::note_exit(int status, void* session) {
  if (Output* open = static_cast<Session*>(session)->output_) {
    open->file.note_exit(status);
    open->dumps.remove_idle_buffers();
    if (open->progress) {
      open->progress->settle();
    }
  }
}

format::ProgressPage* Session::progress_page(uint32_t spacing) {
  const std::scoped_lock lock(mutex_);
  Output& open = output();
  open.file.set_marker_spacing(spacing);
  return (open.progress ? *open.progress : open.progress.emplace(open.file)).page();
}

void Session::pause() {
  Publication::set_paused(true);
  if (recorded_level_.exchange(-1) >= 0) {
    count(KERNTAP_COUNTER_PAUSES);
  }
}

void Session::resume() {
  const auto write = [this](uint64_t range, std::string_view name, uint64_t tid) {
    if (!writer().begin_range(range, name, tid)) {
      count(KERNTAP_COUNTER_LOST_RANGES);
    }
  };
  open_output().held_ranges.release(write, [this] { recorded_level_ = level_; });
  Publication::set_paused(false);
}

uint64_t Session::begin_range(std::string_view name) {
  const uint64_t range = writer().new_range_id();
  const auto is_paused = [] { return recorded_level() < 0; };
  const bool held = is_paused() && open_output().held_ranges.hold(range, name, is_paused);
  return held || writer().begin_range(range, name) ? range : 0;
}

bool Session::end_range(uint64_t range) {
  return open_output().held_ranges.drop(range) || writer().end_range(range);
}

bool Session::wants(kerntap_kind kind, std::string_view symbol) const {
  const auto matches = [symbol](const std::string& pattern) {
    return format::symbol_matches(pattern, symbol);
  };
  return only_.empty() || kind == KERNTAP_KIND_WORK || kind == KERNTAP_KIND_RANGE ||
         kind == KERNTAP_KIND_COLLECTIVE ||
         (kind == KERNTAP_KIND_KERNEL && std::ranges::any_of(only_, matches));
}

void Session::count(kerntap_counter counter, uint64_t amount) {
  open_output().file.count(counter, amount);
}

/// A catalog that has once been full stays so, or a lasting definition could refer to a transient
/// one.
bool Session::is_catalog_full(size_t bytes) {
  if (Output& open = output(); !has_transients_ && open.catalog.is_full(bytes)) {
    open.file.set_flag(format::kHasEntriesInLanes);
    has_transients_ = true;
  }
  return has_transients_;
}

uint32_t Session::new_captured_work() {
  const std::scoped_lock lock(mutex_);
  return definitions_.new_id(format::RecordKind::kCapturedWork, is_catalog_full(0));
}

void Session::add_captured_work(const format::CapturedWorkRecord& work) {
  if (const Reference own{format::RecordKind::kCapturedWork, work.id}; own.is_transient()) {
    const std::scoped_lock lock(mutex_);
    definitions_.keep(own, format::encode(work));
  } else {
    make_lasting({format::RecordKind::kKernel, work.kernel});
    add_to_catalog(work);
  }
}

uint64_t Session::add_blob(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  return output().catalog.add_blob(definitions_.new_id(format::RecordKind::kBlob, false), bytes);
}

void Session::make_lasting(Reference reference) {
  const std::scoped_lock lock(mutex_);
  Output& open = output();
  definitions_.for_each_needed(
      reference, [&open](Reference one) { return open.made_lasting.insert(one.key()).second; },
      [&open](Reference one, const std::string& payload) { open.catalog.add(one.kind, payload); });
}

bool Session::add_entries(std::span<const format::CatalogEntryRecord> entries,
                          std::span<const Reference> needs) {
  std::unique_lock lock(mutex_);
  if (is_catalog_full(0)) {
    lock.unlock();
    return writer().add_entries(entries, needs);
  }
  for (const auto& [kind, payload] : entries) {
    output().catalog.add(static_cast<format::RecordKind>(kind), payload);
  }
  return true;
}

bool Session::add_clock_pair(const format::ClockPairRecord& pair) {
  // Without any pair, a clock's times would mean nothing. So its first one is never dropped.
  if (const std::scoped_lock lock(mutex_); output().paired_clocks.insert(pair.clock).second) {
    output().catalog.add(pair);
    return true;
  }
  const std::string payload = format::encode(pair);
  return add_entries(std::array{format::CatalogEntryRecord::of<format::ClockPairRecord>(payload)});
}

Session::Output& Session::open_output() {
  if (Output* open = output_.load(std::memory_order_acquire)) {
    return *open;
  }
  const std::scoped_lock lock(mutex_);
  return output();
}

Session::Output& Session::output() {
  if (output_ == nullptr) {
    auto* created = new Output(folder_, limit_);
    created->file.set_live_threads(Publication::claim_for(created->file.start_unix_ns()));
    definitions_.for_each_lasting([created](Reference reference, const std::string& payload) {
      created->catalog.add(reference.kind, payload);
    });
    if (is_light_) {
      created->file.set_flag(format::kIsLight);
    }
    if (has_transients_) {
      created->file.set_flag(format::kHasEntriesInLanes);
    }
    output_ = created;
  }
  return *output_;
}

Writer& Session::acquire_writer() {
  const std::scoped_lock lock(mutex_);
  Output& open = output();
  if (open.idle_writers.empty()) {
    const auto number = static_cast<uint32_t>(open.writers.size() + 1);
    open.idle_writers.reserve(number);  // So that release_writer cannot fail.
    open.writers.push_back(std::make_unique<Writer>(
        open.file, ids_, open.open_ranges, StatedEntries(definitions_, mutex_), number, is_light_));
    open.idle_writers.push_back(open.writers.back().get());
  }
  thread_writer_ = open.idle_writers.back();
  open.idle_writers.pop_back();
  thread_writer_->adopt();
  Publication::set_last_record(&thread_writer_->last_record_ns());
  pthread_setspecific(writer_key_, thread_writer_);
  return *thread_writer_;
}

void Session::release_writer(void* writer) {
  Session& session = *instance();
  const std::scoped_lock lock(session.mutex_);
  session.output().idle_writers.push_back(static_cast<Writer*>(writer));
  thread_writer_ = nullptr;
}

void Session::forget_parent() {
  // The parent's mappings do not exist here, and its other threads may have been in mid-record, so
  // its state is set aside untouched. It stays reachable, which keeps leak checkers quiet.
  Session& session = *instance();
  if (Output* parents = session.output_.exchange(nullptr)) {
    parents->inherited = std::exchange(session.inherited_, parents);
  }
  thread_writer_ = nullptr;
  pthread_setspecific(session.writer_key_, nullptr);
  session.mutex_.unlock();
}

}  // namespace kerntap::record
