// For a command that has something to finish when the user stops it.
#pragma once

namespace kerntap::tool {

/// From now on, a first SIGINT or SIGTERM is only noted. A second one ends the command.
void catch_interruptions();

bool is_interrupted();

}  // namespace kerntap::tool
