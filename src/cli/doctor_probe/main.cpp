// The small program that `kerntap doctor` traces. It does one piece of work on the back end that
// its argument names.
#include <unistd.h>

#include <cstdio>
#include <string_view>

#include "cli/doctor_probe/probe.hpp"

int main(int argc, char** argv) {
  constexpr unsigned kPatienceSeconds = 120;
  alarm(kPatienceSeconds);
  const std::string_view tap = argc > 1 ? argv[1] : "";
  auto* probe = tap == "cuda" ? kerntap::probe::probe_cuda : kerntap::probe::probe_opencl;
  const kerntap::probe::Verdict verdict = tap == "blas" ? kerntap::probe::probe_blas() : probe();
  std::printf("%s\n%s\n", verdict.problem.c_str(), verdict.remedy.c_str());
  return verdict.status;
}
