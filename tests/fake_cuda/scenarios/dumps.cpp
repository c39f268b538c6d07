// Kernels that dump. The host plays the kernel, and writes the record that dump.cuh would.
#include <kerntap/dump/wire.h>

#include <array>
#include <atomic>
#include <cstring>
#include <utility>

#include "fake_cuda/scenarios/player.hpp"

namespace test {
namespace {

fake::Kernel dumper{.symbol = "_Z6dumperi", .includes_dump_header = true};
int value = 0;

/// Dumps `value` under the label "x". With no running ticket, it prints the value.
void run_kernel() {
  auto* control = reinterpret_cast<kerntap_dump_control*>(dumper.dump_port);
  const unsigned state = control != nullptr ? control->slots[0] : 0;
  if ((state & KERNTAP_DUMP_RUNNING) == 0) {
    std::printf("printed %d\n", value);
  }
  if ((state & (KERNTAP_DUMP_RUNNING | KERNTAP_DUMP_MUTED)) != KERNTAP_DUMP_RUNNING) {
    return;
  }
  static unsigned epoch = 0;
  static unsigned cursor = 0;
  cursor = std::exchange(epoch, control->epoch) == control->epoch ? cursor : 0;
  kerntap_dump_header header{.position = cursor,
                             .kind = KERNTAP_DUMP_FRAGMENT,
                             .type = KERNTAP_TYPE_INT32,
                             .label_bytes = 1,
                             .count = 1,
                             .stride = 1,
                             .grid_x = 1,
                             .grid_y = 1,
                             .lanes = 1,
                             .tickets = {state & ~3U}};
  header.units = KERNTAP_DUMP_FRONT_UNITS(header) + 1;
  char* record = reinterpret_cast<char*>(control) + KERNTAP_DUMP_RECORDS_OFFSET +
                 (size_t{cursor} * KERNTAP_DUMP_UNIT);
  cursor += header.units;
  std::memcpy(record, &header, sizeof header);
  record[sizeof header] = 'x';
  std::memcpy(record + (size_t{header.units - 1} * KERNTAP_DUMP_UNIT), &value, sizeof value);
  std::atomic_ref(reinterpret_cast<kerntap_dump_header*>(record)->epoch).store(epoch);
}

void launch_dumper(int tag, CUresult result = CUDA_SUCCESS) {
  value = tag;
  void* parameter = &tag;
  cuLaunchKernel_params call = launch_of(dumper, first);
  call.kernelParams = &parameter;
  fake::call("cuLaunchKernel", &call, result,
             result == CUDA_ERROR_INVALID_VALUE ? nullptr : run_kernel);
}

/// Launches 1 and 4 dump, 2 is another kernel, and the driver refuses 3. Then a graph runs the
/// other kernel as launch 5 and dumps as launch 6. Launch 7 dumps and faults, and the program dies.
/// With an argument, the driver refuses the stream's writes.
void dumps(Arguments arguments) {
  start_driver();
  first.refuses_writes = !arguments.empty();
  launch_dumper(1);
  launch(2);
  launch_dumper(3, CUDA_ERROR_INVALID_VALUE);
  launch_dumper(4);

  std::array<int, 2> tags = {5, 6};
  std::array<void*, 2> parameters = {tags.data(), &tags[1]};
  fake::Graph nodes = {
      {.kernel = {.func = handle<CUfunction>(mark), .kernelParams = parameters.data()}},
      {.kernel = {.func = handle<CUfunction>(dumper), .kernelParams = &parameters[1]}}};
  auto* executable = handle<CUgraphExec>(tags);
  const cuGraphInstantiateWithFlags_params instantiate{&executable, handle<CUgraph>(nodes)};
  fake::call("cuGraphInstantiateWithFlags", &instantiate);
  const cuGraphLaunch_params replay{executable, handle<CUstream>(first)};
  value = 6;
  fake::call("cuGraphLaunch", &replay, CUDA_SUCCESS, run_kernel);

  launch_dumper(7, CUDA_ERROR_ILLEGAL_ADDRESS);
  std::_Exit(0);
}

}  // namespace

std::vector<Scenario> dump_scenarios() {
  return {{"dumps", dumps}};
}

}  // namespace test
