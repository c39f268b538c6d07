// Opens a trace and finds its blame, for `blame`, `run` and the page.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "features/blame/blame.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

class Examination {
 public:
  /// A hang shows only in two looks. So if a live process has launches in flight and `pause` is not
  /// empty, this calls `pause` and then reads the trace again.
  Examination(const std::filesystem::path& folder, const std::function<void()>& pause,
              std::optional<uint32_t> only_task = std::nullopt);

  /// The usual pause.
  static void wait_a_second();

  [[nodiscard]] const Blame& blame() const { return blame_; }

  void print(std::FILE* stream, Style style) const;

 private:
  std::unique_ptr<read::Trace> trace_;
  Blame blame_;
};

}  // namespace kerntap::tool
