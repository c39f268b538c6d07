#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "kerntap/trace.h"
#include "record/marks/name_table.hpp"

namespace kerntap::record {

struct Group {
  NameKey key;
  std::string name;
};

/// A sum with what rounding has taken from it, so that it stays exact far beyond 2^53.
struct FlopSum {
  double rounded = 0;
  double remainder = 0;

  [[nodiscard]] FlopSum plus(double flops) const {
    const double sum = rounded + flops;
    const double taken = sum - rounded;
    return {sum, remainder + ((rounded - (sum - taken)) + (flops - taken))};
  }
};

/// One thread's marks of one name, kind and group. Any thread may read its name, group and flops.
struct alignas(64) Account {
  NameKey key;
  std::atomic<double> rounded = 0;
  std::atomic<double> remainder = 0;
  uint64_t saved_at = 0;  ///< The mark whose end last put the flops on the trail.
  uint32_t kernel = 0;    ///< Its id in the trace, or 0 until it has one.
  kerntap_mark_kind kind{};
  std::string name;
  const Group* group = nullptr;
  const Account* older = nullptr;

  [[nodiscard]] FlopSum flops() const {
    return {rounded.load(std::memory_order_relaxed), remainder.load(std::memory_order_relaxed)};
  }
  void add(double more) { set_flops(flops().plus(more)); }
  void set_flops(FlopSum sum) {
    rounded.store(sum.rounded, std::memory_order_relaxed);
    remainder.store(sum.remainder, std::memory_order_relaxed);
  }
};

/// One thread's flop totals. Only that thread writes them, so it needs no lock.
///
/// A mark may state its flops as late as its end, and then owns those of the marks inside it, which
/// were added long before. So an account's value goes on a trail when it first changes inside a
/// mark, from where that mark can restore it. Marks are named by serial numbers that rise.
class FlopLedger {
 public:
  const Group* group(std::string_view name) {
    const NameKey key(name, 0);
    const Group* known = groups_.find(key, name);
    return known != nullptr ? known : add_group(key, name);
  }

  const Group* group(int64_t number) {
    const NameKey key({reinterpret_cast<const char*>(&number), sizeof number}, 1);
    const Group* known = groups_.find(key, {});
    return known != nullptr ? known : add_group(key, number);
  }

  Account& account(kerntap_mark_kind kind, std::string_view name, const Group* group) {
    Account* known = accounts_.find(key_of(kind, name, group), name);
    return known != nullptr ? *known : add_account(kind, name, group);
  }

  /// The account of a CPU launch with a short name, or null if there is none yet.
  [[nodiscard]] Account* find_launch(uint64_t head, uint64_t tail, const Group* group) const {
    return accounts_.find_short({head, tail, scope_of(KERNTAP_MARK_CPU_LAUNCH, group)});
  }

  /// Adds the flops of `mark`, which is inside the mark `enclosing` (0 for none).
  void add(Account& account, double flops, uint64_t enclosing, uint64_t mark) {
    if (account.saved_at < enclosing) {
      save(account, mark);
    }
    account.add(flops);
  }

  [[nodiscard]] uint32_t trail_size() const { return trail_size_; }

  /// Takes back all that was added since the trail had that size.
  [[gnu::noinline]] void undo(uint32_t trail_size);

  /// Keeps it, and of its trail only what the mark `enclosing` would need.
  [[gnu::noinline]] void keep(uint32_t trail_size, uint64_t enclosing);

  /// The head of a list of all accounts, for any thread.
  [[nodiscard]] const Account* newest() const { return newest_.load(std::memory_order_acquire); }

 private:
  struct Saved {
    Account* account;
    FlopSum flops;
    uint64_t saved_at;
  };

  static uint64_t scope_of(kerntap_mark_kind kind, const Group* group) {
    return reinterpret_cast<uintptr_t>(group) + kind;
  }
  static NameKey key_of(kerntap_mark_kind kind, std::string_view name, const Group* group) {
    return {name, scope_of(kind, group)};
  }

  [[gnu::cold, gnu::noinline]] const Group* add_group(NameKey key, std::string_view name);
  [[gnu::cold, gnu::noinline]] const Group* add_group(NameKey key, int64_t number);
  [[gnu::cold, gnu::noinline]] Account& add_account(kerntap_mark_kind kind, std::string_view name,
                                                    const Group* group);
  [[gnu::noinline]] void save(Account& account, uint64_t mark);

  uint32_t trail_size_ = 0;
  NameTable<Account> accounts_;
  NameTable<Group> groups_;
  std::vector<Saved> trail_;
  std::deque<Account> account_storage_;
  std::deque<Group> group_storage_;
  std::atomic<const Account*> newest_ = nullptr;
};

}  // namespace kerntap::record
