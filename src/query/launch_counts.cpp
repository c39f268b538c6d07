#include "query/launch_counts.hpp"

#include <memory>

#include "read/file/count_cells.hpp"

namespace kerntap::tool {

Origins count_all_launches(const Selection& selection) {
  Origins origins;
  read::Launch launch{.description = std::make_shared<read::Description>()};
  for (const auto& process : selection.trace().processes()) {
    if (!process->is_light() || !selection.admits(*process)) {
      continue;
    }
    launch.process = process.get();
    for (const format::CountCell& cell : read::read_count_cells(*process)) {
      if (cell.kind != format::CountCell::Kind::kLaunches || cell.calls == 0) {
        continue;
      }
      launch.definition = process->catalog().kernel(cell.kernel).kernel;
      launch.context = process->catalog().context(cell.context);
      origins.push_back({launch.definition != nullptr ? Origin::of(launch) : Origin(), cell.calls});
    }
  }
  return origins;
}

}  // namespace kerntap::tool
