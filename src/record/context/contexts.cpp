#include "record/context/contexts.hpp"

#include <pthread.h>

#include <algorithm>
#include <set>

#include "record/fields.hpp"

namespace kerntap::record {
namespace {

/// A recursive program can have a new stack at nearly every launch, and the recorder remembers
/// each. So past this many, a stack keeps only the innermost of the frames that it repeats.
constexpr uint32_t kMostWholeStacks = 1 << 16;

/// The same goes for a program whose tensors have new sizes in every step.
constexpr uint32_t kMostContextsWithTensors = 1 << 18;

void drop_repeats(std::vector<format::FrameItem>& frames) {
  std::set<std::pair<uint64_t, uint64_t>> seen;
  std::erase_if(frames, [&seen](format::FrameItem frame) {
    return !seen.emplace(frame.module, frame.address).second;
  });
}

}  // namespace

Contexts& Contexts::instance() {
  static Contexts& contexts = *new Contexts;
  return contexts;
}

Contexts::Contexts() {
  const auto unlock = [] { instance().mutex_.unlock(); };
  pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
}

uint32_t Contexts::define(Session& session, Context context, bool is_kept) {
  const std::scoped_lock lock(mutex_);
  format::ListBuilder facts;
  if (stack_count_ >= kMostWholeStacks) {
    drop_repeats(context.frames);
  }
  context.frames.resize(std::min(context.frames.size(), format::kMaxStackFrames));
  if (!context.frames.empty()) {
    format::ListBuilder frames;
    for (const format::FrameItem frame : context.frames) {
      frames.add(frame);
    }
    const uint32_t stack = session.define_for_later(format::StackRecord{.frames = frames.bytes()});
    stack_count_ = std::max(stack_count_, stack & ~format::kTransientId);
    facts.add(format::FactItem{.key = KERNTAP_FACT_STACK, .value = stack});
  }
  const auto add_text = [&](uint64_t key, const std::string& text) {
    if (!text.empty()) {
      facts.add(format::FactItem{
          key, session.define_for_later(format::TextRecord{.text = BoundedText(text).view()})});
    }
  };
  const auto key_of = [&session](std::string_view name) {
    return KERNTAP_FACT_FIRST_NAMED + session.define_for_later(format::AttributeRecord{
                                          .name = name, .type = KERNTAP_ATTRIBUTE_TEXT});
  };
  add_text(KERNTAP_FACT_OPERATOR, context.op);
  add_text(KERNTAP_FACT_INNER_OPERATOR, context.inner_op);
  if (!context.tensors.empty()) {
    if (context_count_ >= kMostContextsWithTensors) {
      context.tensors = context.inner_tensors = format::kTruncationMark;
    }
    add_text(key_of("tensors"), context.tensors);
    add_text(key_of("inner_tensors"), context.inner_tensors);
  }
  if (facts.bytes().empty()) {
    return 0;
  }
  const uint32_t id = session.define_for_later(format::ContextRecord{.facts = facts.bytes()});
  context_count_ = std::max(context_count_, id & ~format::kTransientId);
  if (is_kept || session.wants_captures()) {
    kept_.try_emplace(id, std::move(context));
  }
  return id;
}

Context Contexts::kept(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = kept_.find(id);
  return found != kept_.end() ? found->second : Context();
}

}  // namespace kerntap::record
