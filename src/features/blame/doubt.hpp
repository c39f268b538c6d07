// The reasons why `blame` may not be certain.
#pragma once

#include <cstdint>

namespace kerntap::tool {

/// verdict.cpp has a sentence for each, in this order.
enum class Doubt : uint8_t {
  // The recorded launches leave more than one answer.
  kNoMarkers,     ///< CUDA reports finished launches only in batches.
  kLateOutcomes,  ///< An OpenCL driver may report them late too.
  kOutOfOrder,
  kDisordered,
  kGraph,
  kSeveralStreams,
  // The trace lacks work that may have been running.
  kStopped,  ///< The process's file could not grow.
  kLoss,
  kLostProcess,
  kFiltered,
  kPaused,
  kLevel,
  kCounted,  ///< Calls of BLAS level 1 were only counted.
  kTapLeftOut,
  kTapFailed,
  kOverwritten,
  kUnseenWork,
  // Something other than a launch may have gone wrong.
  kOpenGate,
  kMainThread,  ///< The main thread took the signal, and the suspect did not run there.
  kWhichThread,
  kAbort,
  kEndingUnknown,
  kExit,
};

}  // namespace kerntap::tool
