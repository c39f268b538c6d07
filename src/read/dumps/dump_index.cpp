#include "read/dumps/dump_index.hpp"

#include <algorithm>
#include <cstring>

#include "read/process.hpp"

namespace kerntap::read {

void DumpIndex::update() {
  const auto add_grid = [this](const format::DumpGridRecord& record) {
    grid_ids_[record.launch] = record.grid_id;
    if (const auto [entry, is_new] = by_grid_id_.emplace(record.grid_id, record.launch); !is_new) {
      entry->second = kUnknown;
    }
  };
  scanner_.scan({.dump = [this](const format::Dump& dump, int64_t /*time_ns*/) { add(dump); },
                 .ticket =
                     [this](const format::DumpTicketRecord& record) {
                       by_ticket_[record.ticket].push_back(record.launch);
                     },
                 .grid = add_grid});
  std::erase_if(unplaced_, [this](const auto& entry) {
    const auto& [tag, labels] = entry;
    const uint64_t launch = launch_of(tag);
    if (launch == kUnrecorded) {
      return false;  // A grid id that comes later may yet show that it is another's.
    }
    labels_.insert(labels.begin(), labels.end());
    if (launch != kUnknown) {
      by_launch_[launch].insert(labels.begin(), labels.end());
    }
    return launch != kUnknown;
  });
}

void DumpIndex::add(const format::Dump& dump) {
  const kerntap_dump_header& header = dump.header;
  if (header.kind == KERNTAP_DUMP_MISTAKE) {
    kerntap_dump_mistake mistake{};
    std::memcpy(&mistake, dump.values.data(), std::min(sizeof mistake, dump.values.size()));
    mistakes_.emplace(std::pair(Site(dump.label, source_file(dump), header.line), mistake.subject),
                      mistake);
    return;
  }
  if (auto& labels = unplaced_[DumpTag::of(header)]; !labels.contains(dump.label)) {
    labels.emplace(dump.label);
  }
  if (header.kind == KERNTAP_DUMP_TILE) {
    tiles_.emplace(dump.label, source_file(dump), header.line);
  }
}

uint64_t DumpIndex::launch_of(const DumpTag& tag) const {
  uint64_t launch = tag.launch;
  if (tag.tickets.front() != 0) {
    std::vector<uint64_t> candidates;
    for (const uint32_t ticket : tag.tickets) {
      if (const auto found = by_ticket_.find(ticket); found != by_ticket_.end()) {
        candidates.insert(candidates.end(), found->second.begin(), found->second.end());
      } else if (ticket != 0) {
        candidates.push_back(kUnrecorded);  // Its record was lost, or the list is not whole.
      }
    }
    launch = launch_among(candidates, tag.launch);
  }
  return launch == kUnknown || launch == kUnrecorded ? launch : process_.first_id() + launch;
}

uint64_t DumpIndex::launch_among(const std::vector<uint64_t>& candidates, uint64_t grid_id) const {
  std::vector<uint64_t> possible;
  for (const uint64_t launch : candidates) {
    const auto known = grid_ids_.find(launch);
    if (known == grid_ids_.end()) {
      possible.push_back(launch);
    } else if (known->second == grid_id) {
      return launch;
    }
  }
  if (std::ranges::count(possible, kUnrecorded) > 0) {
    const auto only = by_grid_id_.find(grid_id);
    return only != by_grid_id_.end() ? only->second : kUnknown;
  }
  if (!possible.empty() && std::ranges::count(possible, 0) == std::ssize(possible)) {
    return kUnrecorded;
  }
  // A launch that crashed or hung has no grid id, and is known by ruling the others out.
  return possible.size() == 1 ? possible.front() : kUnknown;
}

const std::set<std::string>* DumpIndex::labels_of(uint64_t launch) const {
  const auto found = by_launch_.find(launch);
  return found != by_launch_.end() ? &found->second : nullptr;
}

std::vector<DumpMistake> DumpIndex::mistakes() const {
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
