#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "analysis/blame.hpp"
#include "render/style.hpp"

namespace kerntap::cli {

/// A trace with its blame, for `blame` and for `run`.
class Examination {
 public:
  /// If a live process has launches in flight, it calls `pause`, if there is one, and looks again.
  Examination(const std::filesystem::path& folder, const std::function<void()>& pause,
              std::optional<uint32_t> only_task = std::nullopt);

  /// The usual pause.
  static void wait_a_second();

  [[nodiscard]] const analysis::Blame& blame() const { return blame_; }

  void print(std::FILE* stream, render::Style style) const;

 private:
  std::unique_ptr<read::Trace> trace_;
  analysis::Blame blame_;
};

}  // namespace kerntap::cli
