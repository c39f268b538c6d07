#include "record/catalog/definitions.hpp"

#include "format/vocabulary.h"

namespace kerntap::record {

using format::RecordKind;

void Definitions::keep(Reference reference, std::string payload) {
  if (format::AttributeRecord attribute;
      reference.kind == RecordKind::kAttribute && format::decode(payload, attribute)) {
    is_text_attribute_.resize(reference.id + 1);
    is_text_attribute_[reference.id] = attribute.type == KERNTAP_ATTRIBUTE_TEXT;
  }
  if (reference.is_transient()) {
    transient_.emplace(reference.key(), std::move(payload));
  } else {
    lasting_.emplace_back(reference, std::move(payload));
  }
}

void Definitions::for_each_lasting(const Visit& visit) const {
  for (const auto& [reference, payload] : lasting_) {
    visit(reference, payload);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): at most as deep as captured works nest.
void Definitions::for_each_needed(Reference reference,
                                  const std::function<bool(Reference)>& is_wanted,
                                  const Visit& visit) const {
  const auto found = transient_.find(reference.key());
  if (found == transient_.end() || !is_wanted(reference)) {
    return;
  }
  for (const Reference inner : references_in(reference.kind, found->second)) {
    for_each_needed(inner, is_wanted, visit);
  }
  visit(reference, found->second);
}

std::optional<Reference> Definitions::reference_in(format::FactItem fact) const {
  switch (fact.key) {
    case KERNTAP_FACT_GROUP:
    case KERNTAP_FACT_LIBRARY:
    case KERNTAP_FACT_TYPES:
    case KERNTAP_FACT_EXPRESSION:
    case KERNTAP_FACT_OPTIONS:
    case KERNTAP_FACT_KERNEL_NAMES:
    case KERNTAP_FACT_OPERATOR:
    case KERNTAP_FACT_INNER_OPERATOR:
      return Reference{RecordKind::kText, fact.value};
    case KERNTAP_FACT_STACK:
      return Reference{RecordKind::kStack, fact.value};
    case KERNTAP_FACT_CAPTURED_WORK:
      return Reference{RecordKind::kCapturedWork, fact.value};
    default:
      const uint64_t id = fact.key - KERNTAP_FACT_FIRST_NAMED;
      return id < is_text_attribute_.size() && is_text_attribute_[id]
                 ? std::optional(Reference{RecordKind::kText, fact.value})
                 : std::nullopt;
  }
}

std::vector<Reference> Definitions::references_in(RecordKind kind, std::string_view payload) const {
  std::vector<Reference> all;
  const auto is = [&]<typename Record>(Record& record) {
    return kind == Record::kKind && format::decode(payload, record);
  };
  std::string_view facts;
  if (format::KernelRecord kernel; is(kernel)) {
    facts = kernel.facts;
  } else if (format::ContextRecord context; is(context)) {
    facts = context.facts;
  } else if (format::CapturedWorkRecord work; is(work)) {
    all = {{RecordKind::kKernel, work.kernel}, {RecordKind::kCapturedWork, work.outer}};
    facts = work.facts;
  } else if (format::StackRecord stack; is(stack)) {
    format::for_each_item<format::FrameItem>(stack.frames, [&all](format::FrameItem frame) {
      all.push_back(frame.module != 0 ? Reference{RecordKind::kModule, frame.module}
                                      : Reference{RecordKind::kSourceLine, frame.address});
    });
  }
  format::for_each_item<format::FactItem>(facts, [&](format::FactItem fact) {
    if (const std::optional<Reference> reference = reference_in(fact)) {
      all.push_back(*reference);
    }
  });
  return all;
}

}  // namespace kerntap::record
