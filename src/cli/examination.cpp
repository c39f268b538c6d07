#include "cli/examination.hpp"

#include <chrono>
#include <thread>

#include "cli/output.hpp"
#include "cli/start/progress_pages.hpp"
#include "render/blame.hpp"
#include "render/notices.hpp"

namespace kerntap::cli {

Examination::Examination(const std::filesystem::path& folder, const std::function<void()>& pause,
                         std::optional<uint32_t> only_task)
    : trace_(std::make_unique<read::Trace>(folder, only_task)),
      blame_(analysis::find_blame(*trace_)) {
  if (pause && !blame_.standings.empty() && blame_.cause < analysis::Cause::kCrash) {
    const analysis::Standings earlier = std::move(blame_.standings);
    blame_ = {};
    pause();
    trace_ = std::make_unique<read::Trace>(folder, only_task);
    blame_ = analysis::find_blame(*trace_, earlier);
  }
  adopt_progress_pages(folder);
}

void Examination::wait_a_second() {
  std::this_thread::sleep_for(std::chrono::seconds(1));
}

void Examination::print(std::FILE* stream, render::Style style) const {
  read::CallSites sites;
  style.width = terminal_width(stream);
  if (style.format == render::Format::kTable) {
    write_to(stream, render::blame_table(blame_, style, sites));
  } else {
    const auto text = style.format == render::Format::kCsv ? render::blame_csv : render::blame_json;
    write_to(stream, text(blame_, style.names, sites));
    tell(render::notices(*trace_, blame_.loss, false));
  }
  tell_problems(sites);
}

}  // namespace kerntap::cli
