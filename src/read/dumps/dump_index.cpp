#include "read/dumps/dump_index.hpp"

#include <algorithm>
#include <cstring>

#include "read/process.hpp"

namespace kerntap::read {
namespace {

/// Records mostly come in order already.
template <typename Items, typename KeyOf = std::identity>
void sort_if_needed(Items& items, KeyOf key_of = {}) {
  if (!std::ranges::is_sorted(items, {}, key_of)) {
    std::ranges::sort(items, {}, key_of);
  }
}

/// Sorts the counts, and leaves one for each owner and label.
template <typename Count>
void add_up(std::vector<Count>& counts) {
  const auto key_of = [](const Count& count) { return std::pair(count.owner, count.label); };
  sort_if_needed(counts, key_of);
  size_t kept = 0;
  for (const Count& count : counts) {
    if (kept > 0 && key_of(counts[kept - 1]) == key_of(count)) {
      counts[kept - 1].records += count.records;
    } else {
      counts[kept++] = count;
    }
  }
  counts.resize(kept);
}

auto pairs_with(const std::vector<std::pair<uint64_t, uint64_t>>& pairs, uint64_t first) {
  return std::ranges::equal_range(pairs, first, {}, &std::pair<uint64_t, uint64_t>::first);
}

}  // namespace

void DumpIndex::update() {
  scanner_.scan({.dump = [this](const format::Dump& dump, int64_t /*time_ns*/) { add(dump); },
                 .ticket =
                     [this](const format::DumpTicketRecord& record) {
                       launches_by_ticket_.emplace_back(record.ticket, record.launch);
                     },
                 .grid =
                     [this](const format::DumpGridRecord& record) {
                       launches_by_grid_id_.emplace_back(record.grid_id, record.launch);
                       grid_ids_by_launch_.emplace_back(record.launch, record.grid_id);
                     }});
  for (SortedPairs* pairs : {&launches_by_ticket_, &launches_by_grid_id_, &grid_ids_by_launch_}) {
    sort_if_needed(*pairs);
  }
  add_up(by_tag_);
  std::erase_if(by_tag_, [this](const RecordCount<DumpTag>& count) {
    const uint64_t launch = launch_of(count.owner);
    if (launch == kUnrecorded) {
      return false;  // A grid id that comes later may yet show that a recorded launch made it.
    }
    list_label(count.label);
    if (launch != kUnknown) {
      by_launch_.push_back({launch, count.label, count.records});
    }
    return launch != kUnknown;
  });
  by_tag_.shrink_to_fit();
  add_up(by_launch_);
}

void DumpIndex::add(const format::Dump& dump) {
  const kerntap_dump_header& header = dump.header;
  const auto site = std::tuple(dump.label, source_file(dump), header.line);
  if (header.kind == KERNTAP_DUMP_MISTAKE) {
    kerntap_dump_mistake mistake{};
    std::memcpy(&mistake, dump.values.data(), std::min(sizeof mistake, dump.values.size()));
    mistakes_.emplace(std::pair(Site(site), mistake.subject), mistake);
    return;
  }
  if (header.kind == KERNTAP_DUMP_TILE && !tiles_.contains(site)) {
    tiles_.emplace(site);
  }
  const uint32_t label = number_of(dump.label);
  label_uses_[label].calls += dump.threads();
  const DumpTag tag = DumpTag::of(header);
  if (tag.tickets.front() != 0) {
    count_record(by_tag_, tag, label);
  } else if (const uint64_t launch = launch_of(tag); launch != kUnrecorded) {
    list_label(label);
    if (launch != kUnknown) {
      count_record(by_launch_, launch, label);
    }
  }
}

uint32_t DumpIndex::number_of(std::string_view label) {
  if (label_uses_.empty() || label_uses_[last_label_].name != label) {
    auto known = label_numbers_.find(label);
    if (known == label_numbers_.end()) {
      known = label_numbers_.emplace(label, static_cast<uint32_t>(label_uses_.size())).first;
      label_uses_.push_back({.name = known->first});
    }
    last_label_ = known->second;
  }
  return last_label_;
}

void DumpIndex::list_label(uint32_t label) {
  if (LabelUse& use = label_uses_[label]; !std::exchange(use.is_listed, true)) {
    labels_.emplace(use.name);
  }
}

template <typename Owner>
void DumpIndex::count_record(std::vector<RecordCount<Owner>>& counts, const Owner& owner,
                             uint32_t label) {
  size_t& last = label_uses_[label].last_count;
  if (last >= counts.size() || counts[last].owner != owner || counts[last].label != label) {
    last = counts.size();
    counts.push_back({owner, label, 0});
  }
  ++counts[last].records;
}

uint64_t DumpIndex::launch_of(const DumpTag& tag) const {
  uint64_t launch = tag.launch;
  if (tag.tickets.front() != 0) {
    std::vector<uint64_t> candidates;
    for (const uint32_t ticket : tag.tickets) {
      const auto holders = pairs_with(launches_by_ticket_, ticket);
      for (const auto& [held, holder] : holders) {
        candidates.push_back(holder);
      }
      if (holders.empty() && ticket != 0) {
        candidates.push_back(kUnrecorded);  // Its record was lost, or the list is not whole.
      }
    }
    launch = launch_among(candidates, tag.launch);
  }
  return launch == kUnknown || launch == kUnrecorded ? launch : process_.first_id() + launch;
}

/// `candidates` are the launches that were running when a dump was made, and `grid_id` is the
/// dump's. A candidate of 0 was left out of the trace on purpose, and one of kUnrecorded could be
/// any launch.
uint64_t DumpIndex::launch_among(const std::vector<uint64_t>& candidates, uint64_t grid_id) const {
  std::vector<uint64_t> possible;
  for (const uint64_t launch : candidates) {
    const auto known = pairs_with(grid_ids_by_launch_, launch);
    if (known.empty()) {
      possible.push_back(launch);
    } else if (known.back().second == grid_id) {
      return launch;
    }
  }
  if (std::ranges::count(possible, kUnrecorded) > 0) {
    const auto owners = pairs_with(launches_by_grid_id_, grid_id);
    return owners.size() == 1 ? owners.front().second : kUnknown;
  }
  if (!possible.empty() && std::ranges::count(possible, 0) == std::ssize(possible)) {
    return kUnrecorded;
  }
  // A launch that crashed or hung has no grid id, and is known by ruling the others out.
  return possible.size() == 1 ? possible.front() : kUnknown;
}

std::vector<uint64_t> DumpIndex::launches() const {
  std::vector<uint64_t> ids;
  ids.reserve(by_launch_.size());
  for (const RecordCount<uint64_t>& count : by_launch_) {
    if (ids.empty() || ids.back() != count.owner) {
      ids.push_back(count.owner);
    }
  }
  return ids;
}

const std::set<std::string>* DumpIndex::labels_of(uint64_t launch) const {
  std::vector<uint32_t> numbers;
  for (const auto& count :
       std::ranges::equal_range(by_launch_, launch, {}, &RecordCount<uint64_t>::owner)) {
    numbers.push_back(count.label);
  }
  if (numbers.empty()) {
    return nullptr;
  }
  const std::scoped_lock lock(label_sets_mutex_);
  std::set<std::string>& labels = label_sets_[numbers];
  for (size_t index = labels.size(); index < numbers.size(); ++index) {
    labels.emplace(label_uses_[numbers[index]].name);
  }
  return &labels;
}

uint64_t DumpIndex::records_of(uint64_t launch) const {
  uint64_t records = 0;
  for (const auto& count :
       std::ranges::equal_range(by_launch_, launch, {}, &RecordCount<uint64_t>::owner)) {
    records += count.records;
  }
  return records;
}

uint64_t DumpIndex::calls_of(std::string_view label) const {
  const auto known = label_numbers_.find(label);
  return known != label_numbers_.end() ? label_uses_[known->second].calls : 0;
}

std::vector<DumpMistake> DumpIndex::mistakes() const {
  // A thread that leaves its tile to another is a mistake only if that tile never came. This is
  // certain only if no dump was lost.
  const bool whole = scanner_.lost_in_buffers() == 0 &&
                     process_.counter(KERNTAP_COUNTER_LOST_DUMPS) == 0 &&
                     process_.counter(KERNTAP_COUNTER_DUMPS_PAST_BUFFER) == 0;
  std::vector<DumpMistake> all;
  for (const auto& [key, what] : mistakes_) {
    const auto& [label, file, line] = key.first;
    if (what.subject != KERNTAP_DUMP_BAD_BYSTANDER || (whole && !tiles_.contains(key.first))) {
      all.push_back({.label = label, .file = file, .line = line, .what = what});
    }
  }
  return all;
}

}  // namespace kerntap::read
