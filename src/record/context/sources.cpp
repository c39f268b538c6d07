#include "record/context/sources.hpp"

#include <pthread.h>

#include "record/context/python/source_lines.hpp"

// The watcher defines it, where that is preloaded. See taps/common/watch_loads.h.
extern "C" [[gnu::weak, gnu::visibility("default")]] void kerntap_watch_loads(void (*on_load)());

namespace kerntap::record {

ContextSources& ContextSources::instance(Session& session) {
  static ContextSources& sources = *new ContextSources(session);
  return sources;
}

ContextSources::ContextSources(Session& session) : session_(session) {
  // A fork takes the locks in the reverse order of these two steps, as `look` does.
  python::SourceLines::instance();
  pthread_atfork([] { instance(*Session::instance()).mutex_.lock(); },
                 [] { instance(*Session::instance()).mutex_.unlock(); },
                 [] {
                   ContextSources& sources = instance(*Session::instance());
                   sources.has_untold_note_ = !sources.unknown_interpreter_.empty();
                   sources.mutex_.unlock();
                 });
  if (kerntap_watch_loads != nullptr && session.wants_lines()) {
    kerntap_watch_loads(ask_for_look);
  }
}

void ContextSources::ask_for_look() {
  ++requests_;
  may_have_any_ = true;
}

void ContextSources::set_framework(const kerntap_framework* framework) {
  framework_ = framework;
  ++generation_;
  ask_for_look();
}

void ContextSources::expect_operations() {
  if (!has_operations_) {
    has_operations_ = true;
    ask_for_look();
  }
}

void ContextSources::look() {
  const std::scoped_lock lock(mutex_);
  const uint64_t request = requests_;
  const uint64_t unloads = hook::load_counts().unloads;
  const bool has_unloaded = unloads != unloads_;
  const python::Interpreter* before = python_;
  if (session_.wants_lines() &&
      (before == nullptr || (has_unloaded && before->may_be_unloaded()))) {
    look_for_interpreter();
  }
  const python::Interpreter* python = python_;
  generation_ += has_unloaded || python != before ? 1 : 0;
  minds_unloads_ = session_.wants_stacks() || (python != nullptr && python->may_be_unloaded());
  unloads_ = unloads;
  answered_ = request;
  may_have_any_ = python != nullptr || session_.wants_stacks() || framework_ != nullptr ||
                  has_operations_ || !unknown_interpreter_.empty();
  if (request != requests_) {
    may_have_any_ = true;  // Another library has arrived meanwhile.
  }
}

void ContextSources::look_for_interpreter() {
  python::Interpreter::Found found;
  hook::for_each_object_info([&](const dl_phdr_info& object) {
    const bool is_program = *object.dlpi_name == '\0';
    if (!found.known && found.unknown.empty() &&
        !(is_program && std::exchange(has_searched_program_, true))) {
      found = python::Interpreter::find_in(object);
    }
  });
  if (python_ != nullptr) {
    python::SourceLines::instance().forget_all();
  }
  python_ = found.known ? interpreters_.emplace_back(std::move(found.known)).get() : nullptr;
  if (!found.unknown.empty() && found.unknown != unknown_interpreter_) {
    unknown_interpreter_ = found.unknown;
    has_untold_note_ = true;
  }
}

void ContextSources::write_note() {
  const std::scoped_lock lock(mutex_);
  if (has_untold_note_.exchange(false)) {
    kerntap_recorder_note(KERNTAP_BACKEND_CPU, KERNTAP_NOTE_NO_PYTHON_LINES,
                          unknown_interpreter_.c_str());
  }
}

}  // namespace kerntap::record
