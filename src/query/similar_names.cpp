#include "query/similar_names.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "read/support/folded.hpp"

namespace kerntap::tool {
namespace {

/// The edit distance: how many letters must be added, dropped, changed or swapped with the next.
size_t slips_between(std::string_view a, std::string_view b) {
  std::vector<size_t> two_back(b.size() + 1);
  std::vector<size_t> one_back(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    two_back.swap(one_back);
    one_back.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min(
          {one_back[j] + 1, row[j - 1] + 1, one_back[j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_back[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> similar_names(std::string_view typed, const std::set<std::string>& words) {
  constexpr size_t kMostNames = 3;
  constexpr size_t kLongestTyped = 256;
  const std::string wanted = read::folded(typed.substr(0, kLongestTyped));
  const size_t allowed = std::min<size_t>(wanted.size() / 3, 3);
  std::set<std::tuple<size_t, size_t, std::string_view>> ranked;
  for (const std::string& word : words) {
    const std::string lower = read::folded(word);
    const bool is_alike_in_length =
        lower.size() <= wanted.size() + allowed && wanted.size() <= lower.size() + allowed;
    const size_t slips = is_alike_in_length ? slips_between(wanted, lower) : allowed + 1;
    if (slips <= allowed || (wanted.size() >= 3 && lower.find(wanted) != std::string::npos)) {
      ranked.emplace(std::min(slips, allowed + 1), word.size(), word);
    }
  }
  std::vector<std::string> names;
  for (const auto& [slips, length, word] : ranked) {
    if (names.size() < kMostNames && slips == std::get<0>(*ranked.begin())) {
      names.emplace_back(word);
    }
  }
  return names;
}

std::string bare_name(std::string_view name) {
  std::string outside;
  size_t depth = 0;
  for (const char letter : name) {
    depth += letter == '<' ? 1 : 0;
    outside.append(depth == 0 ? 1 : 0, letter);
    depth -= letter == '>' && depth > 0 ? 1 : 0;
  }
  const size_t scope = outside.rfind("::");
  outside.erase(0, scope == std::string::npos ? 0 : scope + 2);
  return outside.empty() || depth > 0 ? std::string(name) : outside;
}

}  // namespace kerntap::tool
