#include "record/launches/launch_counter.hpp"

#include "record/file/count_lane.hpp"
#include "record/session.hpp"

namespace kerntap::record {
namespace {

/// A process with this many cells counts new places by their kernel alone. With twice as many, it
/// counts all that is new in one cell. So the cells take about 2 MiB at most.
constexpr size_t kMostCellsWithContext = size_t{1} << 14;

}  // namespace

format::CountCell& LaunchCounter::add_cell(uint32_t kernel, uint32_t context) {
  CountLane& lane = CountLane::current();
  context = lane.cell_count() < kMostCellsWithContext ? context : 0;
  if (cells_.find(key_of(kernel, context)) == nullptr &&
      lane.cell_count() >= 2 * kMostCellsWithContext) {
    kernel = 0;
  }
  format::CountCell* cell = cells_.find(key_of(kernel, context));
  if (cell == nullptr) {
    Session::instance()->make_lasting({format::RecordKind::kKernel, kernel});
    Session::instance()->make_lasting({format::RecordKind::kContext, context});
    cell = lane.add_cell(
        {.kind = format::CountCell::Kind::kLaunches, .kernel = kernel, .context = context});
    if (cell == nullptr) {
      return nowhere_;
    }
    cells_.insert(key_of(kernel, context), cell);
  }
  return *cell;
}

}  // namespace kerntap::record
