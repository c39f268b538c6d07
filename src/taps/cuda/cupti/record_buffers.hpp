// The buffers that CUPTI writes its records into. CUPTI would clear each on the thread that
// launches, so the thread that has read one clears it and keeps it for the next request.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kerntap::cuda {

/// One unfinished record holds back its whole buffer, so buffers are not large.
inline constexpr size_t kRecordBufferBytes = size_t{1} << 20;

/// Returns a buffer that is all zeros, or null if there is no memory.
uint8_t* take_record_buffer();
void return_record_buffer(uint8_t* buffer);

/// Tells CUPTI whether buffers come cleared. Another profiler's do not.
void promise_cleared_buffers(bool are_cleared);

}  // namespace kerntap::cuda
