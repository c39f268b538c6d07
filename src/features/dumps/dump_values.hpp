// The values of a label, in pieces that go to `write` as they are made.
#pragma once

#include <functional>
#include <string_view>

#include "features/dumps/dump_set.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

using Write = std::function<void(std::string_view)>;

/// For people, a table for each block: threads by elements, or a tile's rows by columns. CSV has a
/// row for each value, and JSON an object for each thread's call.
void write_dump_values(const DumpSet& set, const Style& style, bool hex, const Write& write);

/// A .npy file. A type that NumPy lacks becomes the next wider one, which changes no value. With
/// `hex`, it holds the values' bits as unsigned integers.
void write_npy(const DumpSet& set, const DumpShape& shape, bool hex, const Write& write);

}  // namespace kerntap::tool
