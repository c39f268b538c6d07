// The counted calls of BLAS level 1, as a table, as JSON and in sentences.
#pragma once

#include <string>

#include "output/result_table.hpp"
#include "output/value.hpp"
#include "query/counted_calls.hpp"

namespace kerntap::tool {

/// A table for people, with a row for each routine. It refers to `calls`.
ResultTable counted_calls_table(const CountedCalls& calls);

Record counted_calls_record(const CountedCalls& calls);

/// The table's facts as one sentence, for the page. There must be some counted calls.
std::string counted_calls_sentence(const CountedCalls& calls);

}  // namespace kerntap::tool
