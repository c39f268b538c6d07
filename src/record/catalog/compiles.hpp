// Records a compile as a span in the catalog, where every command finds it without a scan.
#pragma once

#include "kerntap/trace_runtime.h"
#include "record/recorder.h"
#include "record/session.hpp"

namespace kerntap::record {

/// `runtime`, unless it is null, has what only a kernel runtime knows of the compile. Returns false
/// if the file has no room.
bool add_compile(Session& session, const kerntap_build& build, const kerntap_compile* runtime);

}  // namespace kerntap::record
