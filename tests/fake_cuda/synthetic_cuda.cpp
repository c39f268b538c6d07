// Plays one of the scenarios in scenarios/ to the real CUDA tap, with no GPU.
#include "fake_cuda/scenarios/player.hpp"

int main(int argc, char** argv) {
  using namespace test;
  for (const auto list :
       {dump_scenarios, fault_scenarios, host_call_scenarios, launch_scenarios, load_scenarios,
        long_run_scenarios, memory_scenarios, other_tool_scenarios}) {
    for (const Scenario& scenario : list()) {
      if (argc > 1 && scenario.name == argv[1]) {
        return run_scenario(argc, argv, {scenario});
      }
    }
  }
  return run_scenario(argc, argv, {});
}
