// The counted calls of BLAS level 1, as a table, as JSON and in sentences.
#pragma once

#include <cstddef>
#include <string>

#include "output/table.hpp"
#include "output/value.hpp"
#include "query/counted_calls.hpp"

namespace kerntap::tool {

/// It has a row for each routine.
Table counted_calls_table(const CountedCalls& calls, size_t width);

Record counted_calls_record(const CountedCalls& calls);

/// The same facts as the table, for a page. It needs some counted calls.
std::string counted_calls_sentence(const CountedCalls& calls);

/// Why a trace has no launches although its program called BLAS. It needs some counted calls.
std::string only_counted_reason(const CountedCalls& calls);

}  // namespace kerntap::tool
