#pragma once

#include "read/tables/sample_table.hpp"

namespace kerntap::read {

/// Replaces PaStiX's kernel ids in the table by their names. If there are any, it also sets the
/// table's `pastix_version`.
void name_pastix_kernels(SampleTable& table, pastix::Version version);

}  // namespace kerntap::read
