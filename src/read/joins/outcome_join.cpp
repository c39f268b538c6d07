#include "read/joins/outcome_join.hpp"

#include "read/dumps/dump_index.hpp"

namespace kerntap::read {

using Delivery = IssueSource::Delivery;

void OutcomeJoin::resume() {
  dumps_ = extras_.contents ? &process_.dumps() : nullptr;
  for (const auto& [key, lane] : process_.lanes()) {
    if (!lanes_.insert(&lane).second) {
      continue;
    }
    if (key.first == format::LaneKind::kIssues) {
      issues_.add(std::make_unique<IssueSource>(plan_, lane, waiting_, extras_));
    } else if (key.first == format::LaneKind::kOutcomes) {
      outcomes_.add(std::make_unique<OutcomeSource>(process_, lane, plan_.wanted_outcomes()));
    }
  }
  for (const auto& source : issues_.sources()) {
    source->resume();
  }
  issues_.resume();
  outcomes_.resume();
}

const Launch* OutcomeJoin::next() {
  Launch* launch = join_next();
  if (launch != nullptr && memory_) {
    launch->dumps = dumps_->labels_of(launch->id);
    // Without a fault, no untimed launch has followed a stray pointer either.
    if (has_run_to_its_end(*launch) ||
        (launch->status == Status::kUntimed && !launch->process->catalog().fault())) {
      pointers_.note_finished(*launch);
    }
    pointers_.clear_harmless(*launch);
  }
  return launch;
}

Launch* OutcomeJoin::join_next() {
  while (true) {
    if (!unparked_.empty()) {
      late_ = std::move(unparked_.front());
      unparked_.pop_front();
      return &late_;
    }
    const Delivery delivery = holding_ ? Delivery::kIssued : read_issue();
    if (delivery == Delivery::kComplete) {
      return &issued_;
    }
    if (delivery == Delivery::kNothing) {
      if (!unpark_one()) {
        return nullptr;
      }
      continue;
    }
    const Search search = find_outcome();
    holding_ = search == Search::kNotYet && waiting_.waits_for(issued_.recorded_ns);
    if (search == Search::kFound || (search == Search::kNotYet && !waiting_.more_may_come())) {
      return &issued_;
    }
    if (holding_) {
      if (unparked_.empty()) {
        return nullptr;
      }
      continue;
    }
    Launch& parked = parked_.insert_or_assign(issued_.id, issued_).first->second;
    if (waiting_.rule == InFlight::kAnnounce && waiting_.more_may_come()) {
      parked.announced = true;
      return &issued_;
    }
  }
}

Delivery OutcomeJoin::read_issue() {
  while (IssueSource* source = issues_.next()) {
    if (const Delivery delivery = source->deliver(ranges_, issued_);
        delivery != Delivery::kNothing) {
      if (memory_) {
        memory_->describe(issued_);
      }
      return delivery;
    }
  }
  if (!waiting_.more_may_come() && plan_.part().is_last) {
    ranges_.end_all();
  }
  return Delivery::kNothing;
}

OutcomeJoin::Search OutcomeJoin::find_outcome() {
  if (!early_.empty()) {
    if (const auto found = early_.find(issued_.id); found != early_.end()) {
      set_outcome(issued_, &found->second);
      early_.erase(found);
      return Search::kFound;
    }
  }
  // For a launch that was timed, at least one is read. So outcomes whose launches were lost cannot
  // jam this.
  const bool is_untimed = issued_.description->is_untimed;
  Search search = Search::kTooFar;
  for (bool must_read = !is_untimed; must_read || early_.size() < kMaxEarlyOutcomes;
       must_read = false) {
    const OutcomeSource* source = outcomes_.next();
    if (source == nullptr) {
      search = Search::kNotYet;
      break;
    }
    if (source->key() == issued_.id) {
      set_outcome(issued_, &source->outcome());
      return Search::kFound;
    }
    place(source->outcome());
  }
  set_outcome(issued_, nullptr);
  // An untimed launch has an outcome only if it failed, which the driver says at once.
  const bool is_settled = search == Search::kTooFar || !waiting_.waits_for(issued_.recorded_ns);
  return is_untimed && is_settled ? Search::kFound : search;
}

void OutcomeJoin::place(const Outcome& outcome) {
  if (auto parked = parked_.extract(outcome.launch)) {
    set_outcome(parked.mapped(), &outcome);
    unparked_.push_back(std::move(parked.mapped()));
  } else {
    early_.emplace(outcome.launch, outcome);
  }
}

bool OutcomeJoin::unpark_one() {
  while (!parked_.empty() && unparked_.empty()) {
    if (const OutcomeSource* source = outcomes_.next()) {
      place(source->outcome());
    } else if (waiting_.more_may_come()) {
      return false;
    } else {
      unparked_.push_back(std::move(parked_.extract(parked_.begin()).mapped()));
    }
  }
  return !unparked_.empty();
}

}  // namespace kerntap::read
