#include "cli/support/examination.hpp"

#include <chrono>
#include <thread>

#include "cli/support/output.hpp"
#include "features/blame/blame.hpp"
#include "features/common/notices.hpp"
#include "run/progress_pages.hpp"

namespace kerntap::tool {

Examination::Examination(const std::filesystem::path& folder, const std::function<void()>& pause,
                         std::optional<uint32_t> only_task)
    : trace_(std::make_unique<read::Trace>(folder, only_task)), blame_(find_blame(*trace_)) {
  if (pause && !blame_.standings.empty() && blame_.cause < Cause::kCrash) {
    const Standings earlier = std::move(blame_.standings);
    blame_ = {};
    pause();
    trace_ = std::make_unique<read::Trace>(folder, only_task);
    blame_ = find_blame(*trace_, earlier);
  }
  adopt_progress_pages(folder);
}

void Examination::wait_a_second() {
  std::this_thread::sleep_for(std::chrono::seconds(1));
}

void Examination::print(std::FILE* stream, Style style) const {
  read::CallSites sites;
  style.width = terminal_width(stream);
  if (style.format == Format::kTable) {
    write_to(stream, blame_table(blame_, style, sites));
  } else {
    const auto text = style.format == Format::kCsv ? blame_csv : blame_json;
    write_to(stream, text(blame_, style.names, sites));
    tell(notices(*trace_, blame_.loss, false));
  }
  tell_problems(sites);
}

}  // namespace kerntap::tool
