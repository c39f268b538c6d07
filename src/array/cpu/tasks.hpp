// How the CPU's work is divided. That goes by sizes alone, so a sum does not depend on the threads.
#pragma once

#include "array/cpu/walker.hpp"

namespace kerntap::fusion {

/// Into how many parts a reduction is split.
int64_t count_parts(const Slabs& slabs);

int64_t count_tasks(const CpuWork& work);
void run_task(const CpuWork& work, int64_t task, Walker& walker);

}  // namespace kerntap::fusion
