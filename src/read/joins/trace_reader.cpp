#include "read/joins/trace_reader.hpp"

namespace kerntap::read {

TraceReader::TraceReader(Trace& trace, InFlight in_flight, Extras extras, WindowOf window_of)
    : trace_(trace),
      in_flight_(in_flight),
      extras_(std::move(extras)),
      window_of_(std::move(window_of)) {
  resume();
}

const Launch* TraceReader::next() {
  const ProcessReader* process = processes_.next();
  return process != nullptr ? &process->launch() : nullptr;
}

void TraceReader::update() {
  trace_.update();
  resume();
}

void TraceReader::update_for_last_time() {
  in_flight_ = InFlight::kReport;
  for (const auto& process : processes_.sources()) {
    process->stop_waiting();
  }
  update();
}

void TraceReader::resume() {
  for (size_t place = processes_.sources().size(); place < trace_.processes().size(); ++place) {
    Part part{trace_.processes()[place].get()};
    if (window_of_ && in_flight_ == InFlight::kReport) {
      part.window = window_of_(*part.process);
    }
    processes_.add(std::make_unique<ProcessReader>(part, in_flight_, extras_));
  }
  for (const auto& process : processes_.sources()) {
    process->resume(trace_.updated_ns());
  }
  processes_.resume();
}

}  // namespace kerntap::read
