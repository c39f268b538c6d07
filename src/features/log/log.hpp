// What `log` lists: launches, builds and events, as columns for programs and as lines for people.
// Other features include only this header.
#pragma once

#include "features/log/attribute_columns.hpp"
#include "features/log/builds.hpp"
#include "features/log/events.hpp"
#include "features/log/frame.hpp"
#include "features/log/launch_columns.hpp"
#include "features/log/launch_table.hpp"
