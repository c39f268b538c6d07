#include "read/joins/lane_slots.hpp"

#include <cstring>

namespace kerntap::read {
namespace {

std::shared_ptr<const StoredArguments> from_version1(std::string_view list) {
  auto stored = std::make_shared<StoredArguments>();
  std::vector<uint64_t>& words = stored->words;
  format::for_each_item<format::version1::ArgumentItem>(list, [&words](const auto& item) {
    const bool has_bytes = !item.bytes.empty();
    words.push_back(format::ArgumentHead::pack(item.form, has_bytes ? item.bytes.size() : item.size,
                                               has_bytes));
    const size_t at = words.size();
    words.resize(at + format::words_for(item.bytes.size()));
    std::ranges::copy(item.bytes, reinterpret_cast<char*>(words.data() + at));
  });
  return stored;
}

}  // namespace

void LaneSlots::take_description(LaneCursor& cursor) {
  format::version1::DescriptionRecord record;
  if (!cursor.decode(record) || record.slot >= format::kDescriptionSlots) {
    return;
  }
  descriptions_.resize(std::max<size_t>(descriptions_.size(), record.slot + 1));
  DescriptionSlot& slot = descriptions_[record.slot];
  slot.arguments = record.arguments.empty() ? nullptr : from_version1(record.arguments);
  slot.description = std::make_shared<Description>();

  Description& description = *slot.description;
  if (const auto [kernel, group] = catalog_.kernel(record.kernel);
      kernel != nullptr && is_launch(kernel->kind)) {
    description.kernel = kernel;
    description.group = group;
  }
  description.facts.assign(record.facts);
  format::for_each_item<format::FactItem>(record.facts, [&](const format::FactItem& fact) {
    if (fact.key == KERNTAP_FACT_DEVICE) {
      description.device = catalog_.device(fact.value);
    } else if (fact.key == KERNTAP_FACT_SEEN_LATE) {
      description.seen_late = true;
    } else if (fact.key == KERNTAP_FACT_CAPTURED_WORK) {
      description.captured_work = fact.value;
    } else if (fact.key == KERNTAP_FACT_STREAM) {
      description.stream = fact.value;
    } else if (fact.key == KERNTAP_FACT_GRAPH) {
      description.is_in_graph = true;
    } else if (fact.key == KERNTAP_FACT_UNTIMED) {
      description.is_untimed = true;
    }
  });
}

void LaneSlots::take_arguments(LaneCursor& cursor) {
  format::ArgumentsRecord record;
  if (!cursor.decode(record)) {
    return;
  }
  const uint64_t slot = cursor.slot_after(record.slot_gap);
  if (slot == 0) {
    arguments_.clear();
    argument_bytes_ = 0;
  }
  // A list whose base was lost is lost too. Its changes may have gone into the dictionary.
  const uint64_t base = slot - record.base_distance;
  const bool has_base = base < arguments_.size() && arguments_[base].arguments;
  const uint64_t words = (has_base ? arguments_[base].arguments->words.size() : 0) +
                         static_cast<uint64_t>(record.more_words);
  constexpr uint64_t kMostBytes = 2 * format::kMaxArgumentTableBytes;
  if (slot >= format::kDescriptionSlots || slot < arguments_.size() ||
      has_base != (record.base_distance != 0) ||
      words > (kMostBytes - argument_bytes_) / sizeof(uint64_t)) {
    changes_.clear();
    return;
  }
  auto stored = std::make_shared<StoredArguments>();
  if (has_base) {
    stored->words = arguments_[base].arguments->words;
  }
  stored->words.resize(words);
  argument_bytes_ += words * sizeof(uint64_t);
  if (!changes_.apply(record.changes, stored->words)) {
    changes_.clear();
    return;
  }
  arguments_.resize(slot + 1);
  arguments_[slot] = {std::move(stored), has_base ? arguments_[base].last_use : References()};
}

bool LaneSlots::resolve_slots(LaneCursor& cursor, const auto& record) {
  const uint64_t slot = cursor.slot_after(format::wrapping_add(record.slot_gap, 1)) - 1;
  if (slot >= arguments_.size() || !arguments_[slot].arguments) {
    return false;
  }
  References& use = arguments_[slot].last_use;
  last_ = use = {.description = record.description != 0 ? record.description - 1 : use.description,
                 .arguments = slot,
                 .context = record.context != 0 ? record.context - 1 : use.context};
  return last_is_described();
}

bool LaneSlots::last_is_described() const {
  return last_.description < descriptions_.size() && descriptions_[last_.description].description &&
         descriptions_[last_.description].description->kernel != nullptr;
}

void LaneSlots::take_graph_node(LaneCursor& cursor) {
  format::GraphNodeRecord record;
  if (!cursor.decode(record)) {
    return;
  }
  GraphNode node{.dependencies = std::string(record.dependencies)};
  if (resolve_slots(cursor, record)) {
    node.description = descriptions_[last_.description].description;
    node.arguments = arguments_[last_.arguments].arguments;
    node.context = last_.context;
  }
  // A graph that the writer could not finish is replaced by the next, which has the same slot.
  if (record.begins_graph != 0 && record.begins_graph <= format::kMaxGraphNodes) {
    graphs_.resize(record.begins_graph - 1);
    graphs_.emplace_back();
  }
  if (!graphs_.empty()) {
    graphs_.back().push_back(std::move(node));
  }
}

bool LaneSlots::resolve(IssueCursor& cursor) {
  last_node_ = nullptr;
  switch (cursor.records.kind()) {
    case format::RecordKind::kReplay:
      if (const uint64_t slot = cursor.replay.graph;
          slot < graphs_.size() && graphs_[slot].size() == cursor.replay.nodes.size()) {
        last_node_ = &graphs_[slot][cursor.node()];
      }
      return last_node_ != nullptr && last_node_->description;
    case format::RecordKind::kVersion1Launch:
      last_ = {.description = cursor.launch.description - 1};
      return last_is_described();
    default:
      return resolve_slots(cursor.records, cursor.launch);
  }
}

void LaneSlots::describe(Launch& launch, const IssueCursor& cursor) const {
  using format::DependencyItem;
  const auto add_from = [&launch](uint64_t id) {
    return [&launch, id](const DependencyItem& item) {
      launch.deps.push_back(id - static_cast<uint64_t>(item.distance));
    };
  };
  if (last_node_ == nullptr) {
    describe(launch, last_);
    format::for_each_item<DependencyItem>(cursor.launch.dependencies, add_from(launch.id));
    return;
  }
  launch.description = last_node_->description;
  launch.arguments = last_node_->arguments;
  const uint64_t context = last_node_->context != 0 ? last_node_->context : cursor.replay.context;
  launch.context = context != 0 ? catalog_.context(context) : nullptr;
  format::for_each_item<DependencyItem>(last_node_->dependencies, [&](const DependencyItem& item) {
    if (item.distance != 0) {
      add_from(launch.id)(item);
    } else {
      format::for_each_item<DependencyItem>(cursor.replay.dependencies,
                                            add_from(launch.id - cursor.node()));
    }
  });
}

void LaneSlots::describe(Launch& launch, const References& references) const {
  const bool is_known = references.description < descriptions_.size() &&
                        descriptions_[references.description].description;
  const DescriptionSlot& slot = is_known ? descriptions_[references.description] : empty_;
  // Counting a reference is an atomic operation, so an equal pointer is left alone.
  if (launch.description != slot.description) {
    launch.description = slot.description;
  }
  launch.arguments = references.arguments < arguments_.size()
                         ? arguments_[references.arguments].arguments
                         : slot.arguments;
  launch.context = references.context != 0 ? catalog_.context(references.context) : nullptr;
}

void LaneSlots::clear() {
  descriptions_.clear();
  arguments_.clear();
  graphs_.clear();
  argument_bytes_ = 0;
  changes_.clear();
}

}  // namespace kerntap::read
