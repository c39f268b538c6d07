// The functions of trace.h that add up the ledgers of all threads.
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "kerntap/trace.h"
#include "record/guarded.hpp"
#include "record/marks/thread_marks.hpp"

namespace kerntap::record {
namespace {

template <typename Visit>
void for_each_account(Visit visit) {
  for (const ThreadMarks* marks = ThreadMarks::newest(); marks != nullptr; marks = marks->older()) {
    for (const Account* one = marks->ledger().newest(); one != nullptr; one = one->older) {
      visit(*one);
    }
  }
}

void add(FlopSum& sum, const Account& account) {
  const FlopSum flops = account.flops();
  sum = sum.plus(flops.rounded).plus(flops.remainder);
}

template <typename Admit>
double total_of(Admit admit) {
  FlopSum sum;
  for_each_account([&](const Account& account) {
    if (admit(account)) {
      add(sum, account);
    }
  });
  return sum.rounded + sum.remainder;
}

using NameAndGroup = std::pair<std::string_view, std::optional<std::string_view>>;

std::map<NameAndGroup, FlopSum> all_totals() {
  std::map<NameAndGroup, FlopSum> totals;
  for_each_account([&totals](const Account& account) {
    if (account.flops().rounded != 0) {
      NameAndGroup key(account.name, std::nullopt);
      if (account.group != nullptr) {
        key.second = account.group->name;
      }
      add(totals[key], account);
    }
  });
  return totals;
}

}  // namespace
}  // namespace kerntap::record

using namespace kerntap::record;

double kerntap_total_flops() {
  return total_of([](const Account& /*account*/) { return true; });
}

double kerntap_kernel_flops(const char* name) {
  return total_of(
      [name](const Account& account) { return name != nullptr && account.name == name; });
}

double kerntap_group_flops(const char* group) {
  return total_of([group](const Account& account) {
    return account.group != nullptr && group != nullptr
               ? account.group->name == group
               : account.group == nullptr && group == nullptr;
  });
}

void kerntap_flop_totals(void (*visit)(const char* name, const char* group, double flops,
                                       void* context),
                         void* context) {
  for (const auto& [key, sum] : or_lose(KERNTAP_COUNTER_LOST_CATALOG, all_totals)) {
    if (visit != nullptr) {
      // Both views are of whole strings.
      visit(key.first.data(), key.second ? key.second->data() : nullptr,
            sum.rounded + sum.remainder, context);
    }
  }
}
