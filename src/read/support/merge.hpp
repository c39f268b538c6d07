// Merges several sorted streams into one.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

namespace kerntap::read {

/// Interleaves sources by key. A source has `bool advance()`, which loads its next item, and
/// `key()`. One that has run dry is tried again by `resume`, since a trace can grow.
template <typename Source>
class Merge {
 public:
  Source& add(std::unique_ptr<Source> source) {
    dry_.push_back(source.get());
    return *sources_.emplace_back(std::move(source));
  }

  void resume() {
    for (Source* source : std::exchange(dry_, {})) {
      enter(source);
    }
  }

  /// The source with the smallest item, or null. The item lasts until the next call.
  Source* next() {
    if (current_ != nullptr && !current_->advance()) {
      dry_.push_back(std::exchange(current_, nullptr));
    }
    if (ready_.empty() || (current_ != nullptr && !later(current_, ready_.front()))) {
      return current_;
    }
    std::ranges::pop_heap(ready_, later);
    std::swap(current_, ready_.back());
    if (ready_.back() == nullptr) {
      ready_.pop_back();
    } else {
      std::ranges::push_heap(ready_, later);
    }
    return current_;
  }

  [[nodiscard]] const std::vector<std::unique_ptr<Source>>& sources() const { return sources_; }

 private:
  static bool later(const Source* a, const Source* b) { return a->key() > b->key(); }

  void enter(Source* source) {
    if (source->advance()) {
      ready_.push_back(source);
      std::ranges::push_heap(ready_, later);
    } else {
      dry_.push_back(source);
    }
  }

  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<Source*> ready_;
  std::vector<Source*> dry_;
  Source* current_ = nullptr;
};

}  // namespace kerntap::read
