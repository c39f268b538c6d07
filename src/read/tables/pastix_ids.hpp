#pragma once

#include "read/tables/sample_table.hpp"

namespace kerntap::read {

/// Names the kernels that the table has under PaStiX's ids, and sets its `pastix_version` if there
/// are any.
void name_pastix_kernels(SampleTable& table, pastix::Version version);

}  // namespace kerntap::read
