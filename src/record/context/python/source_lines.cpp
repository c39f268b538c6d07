#include "record/context/python/source_lines.hpp"

#include <pthread.h>

#include "record/context/publication.hpp"
#include "record/fields.hpp"

namespace kerntap::record::python {

SourceLines& SourceLines::instance() {
  static SourceLines& lines = *new SourceLines;
  return lines;
}

SourceLines::SourceLines() {
  const auto unlock = [] { instance().mutex_.unlock(); };
  pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
}

uint32_t SourceLines::line_of(Session& session, const Interpreter& python, Frame frame, Frame top) {
  if (!python.runs_python_code(frame)) {
    return 0;
  }
  Object object = python.code_of(frame);
  const int64_t offset = python.offset_in(frame);
  const std::scoped_lock lock(mutex_);
  auto known = codes_.find(object);
  if (known == codes_.end()) {
    watch_frees(python);
    known = codes_
                .emplace(object, Code{.function = python.function_of(object),
                                      .file = cells_.name_of(python.file_of(object), python, top)})
                .first;
  }
  Code& code = known->second;
  uint32_t& id = code.lines[offset];
  if (const uint32_t line = id == 0 ? python.line_table_of(object).line_at(offset) : 0; line != 0) {
    id = session.define_for_later(
        format::SourceLineRecord{.function = BoundedText(code.function).view(),
                                 .file = BoundedText(code.file).view(),
                                 .line = line});
    if (session.wants_captures()) {
      by_id_.try_emplace(id, Line{code.function, code.file, line});
    }
  }
  return id;
}

void SourceLines::describe(uint32_t id, void (*visit)(const kerntap_source_line*, void*),
                           void* user) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_id_.find(id); found != by_id_.end()) {
    const auto& [function, file, number] = found->second;
    const kerntap_source_line line{function.c_str(), file.c_str(), number};
    visit(&line, user);
  }
}

void SourceLines::forget_all() {
  const std::scoped_lock lock(mutex_);
  codes_.clear();
  Publication::forget_python();
  ++epoch_;
}

/// Another tool may wrap the wrapper in its turn. The slot holds the original again only if the
/// interpreter has been unloaded and loaded anew.
void SourceLines::watch_frees(const Interpreter& python) {
  Interpreter::Deallocator& slot = python.code_deallocator();
  if (&slot != wrapped_slot_ || slot == original_) {
    wrapped_slot_ = &slot;
    original_ = slot;
    std::atomic_ref(slot).store(free_code);
  }
  Publication::set_python(python.description());
}

void SourceLines::free_code(Object code) {
  Publication::count_freed_code(code);
  SourceLines& lines = instance();
  std::unique_lock lock(lines.mutex_);
  if (lines.codes_.erase(code) > 0) {
    ++epoch_;
  }
  const Interpreter::Deallocator original = lines.original_;
  lock.unlock();
  original(code);
}

}  // namespace kerntap::record::python
