// Prints or saves a label's values. There may be gigabytes of them, so they go out piece by piece.
#pragma once

#include "features/dumps/dump_set.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

/// For people, a table for each block: threads by elements, or a tile's rows by columns. CSV has a
/// row for each value, and JSON an object for each thread's call.
void write_dump_values(const DumpSet& set, const Style& style, bool hex, const Sink& write);

/// A .npy file. A type that NumPy lacks becomes the next wider one, which changes no value. With
/// `hex`, it holds the values' bits as unsigned integers.
void write_npy(const DumpSet& set, const DumpShape& shape, bool hex, const Sink& write);

}  // namespace kerntap::tool
