// How to tell the recorder that the taps use from a copy that the program carries.
#pragma once

namespace kerntap::taps {

/// The taps' recorder, relative to their folder.
inline constexpr const char* kRecorderFromTaps = "../libkerntap_trace.so.1";

/// Every copy's soname begins with this. Tools that bundle libraries into wheels append a hash.
inline constexpr const char* kRecorderSonamePrefix = "libkerntap_trace";

}  // namespace kerntap::taps
