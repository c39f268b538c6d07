#include "record/marks/flop_ledger.hpp"

#include <algorithm>

namespace kerntap::record {

void FlopLedger::undo(uint32_t trail_size) {
  for (; trail_size_ > trail_size; --trail_size_) {
    const Saved& saved = trail_.back();
    saved.account->set_flops(saved.flops);
    saved.account->saved_at = saved.saved_at;
    trail_.pop_back();
  }
}

void FlopLedger::keep(uint32_t trail_size, uint64_t enclosing) {
  const auto saved_before = [enclosing](const Saved& saved) { return saved.saved_at >= enclosing; };
  trail_.erase(std::remove_if(trail_.begin() + trail_size, trail_.end(), saved_before),
               trail_.end());
  trail_size_ = static_cast<uint32_t>(trail_.size());
}

void FlopLedger::save(Account& account, uint64_t mark) {
  trail_.push_back({.account = &account, .flops = account.flops(), .saved_at = account.saved_at});
  ++trail_size_;
  account.saved_at = mark;
}

const Group* FlopLedger::add_group(NameKey key, std::string_view name) {
  Group& group = group_storage_.emplace_back(Group{.key = key, .name = std::string(name)});
  groups_.add(group);
  return &group;
}

const Group* FlopLedger::add_group(NameKey key, int64_t number) {
  return add_group(key, std::to_string(number));
}

Account& FlopLedger::add_account(kerntap_mark_kind kind, std::string_view name,
                                 const Group* group) {
  Account& account = account_storage_.emplace_back();
  account.key = key_of(kind, name, group);
  account.kind = kind;
  account.name = name;
  account.group = group;
  account.older = newest();
  accounts_.add(account);
  newest_.store(&account, std::memory_order_release);
  return account;
}

}  // namespace kerntap::record
