// Dumps: values that a kernel or the host wrote into the trace. This is the feature's public
// header.
//
// A DumpOriginCollector takes the launches that dumped from a scan. With those, DumpRows reads the
// dumps themselves, which the trace keeps apart from the launches. Summaries and the search for a
// NaN work on the rows as they pass. Printing, saving, comparing and drawing need the rows in
// order, and work on a DumpSet.
#pragma once

#include "features/dumps/dump_comparison.hpp"
#include "features/dumps/dump_results.hpp"
#include "features/dumps/dump_text.hpp"
#include "features/dumps/dump_values.hpp"
#include "features/dumps/heat_maps.hpp"
