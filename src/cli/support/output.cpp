#include "cli/support/output.hpp"

#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "cli/support/ticker.hpp"
#include "features/common/notices.hpp"
#include "output/style.hpp"
#include "output/text.hpp"
#include "run/failure.hpp"

namespace kerntap::tool {

namespace {

void require_written(bool written) {
  if (!written && errno == EPIPE) {
    throw ClosedPipe();
  }
  if (!written) {
    throw Failure(std::string("cannot write the output: ") + std::strerror(errno));
  }
}

}  // namespace

void print_document(const Document& document, const Style& style) {
  print_document(document, at_terminal_width(style),
                 [](std::string_view text) { write_to(stdout, text); });
}

void print_document(const Document& document, const Style& style, const Sink& sink) {
  write_document(document, style, sink);
  if (!is_for_people(style.format)) {
    tell(document.notices());
  }
}

Style at_terminal_width(Style style) {
  style.width = terminal_width(stdout);
  return style;
}

void buffer_to(std::FILE* stream, std::string_view text) {
  const auto room = Ticker::make_room(stream);
  require_written(std::fwrite(text.data(), 1, text.size(), stream) == text.size());
}

void write_to(std::FILE* stream, std::string_view text) {
  buffer_to(stream, text);
  require_written(std::fflush(stream) == 0);
}

void tell(std::string_view message) {
  const auto room = Ticker::make_room(stderr);
  std::fputs(("kerntap: " + printable(message) + '\n').c_str(), stderr);
}

void tell(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) {
    tell(message);
  }
}

void tell_of_light_mode(const read::Trace& trace) {
  if (trace.manifest().value_or(read::Manifest()).light && !trace.is_excerpt() &&
      std::ranges::any_of(trace.processes(), &read::Process::has_untimed_launches)) {
    tell(trace.folder().string() + ": " + untimed_notice(trace, {}));
  }
}

void tell_loss(const read::Trace& trace) {
  tell_of_light_mode(trace);
  for (const std::string& notice : notices(trace, measure_loss(trace), false)) {
    tell(trace.folder().string() + ": " + notice);
  }
}

void tell_problems(const read::Trace& trace) {
  for (const std::string& problem : trace.site_problems()) {
    tell("some call sites have only an address: " + problem);
  }
}

size_t terminal_width(std::FILE* stream) {
  const char* columns = std::getenv("COLUMNS");
  if (const long wanted = columns != nullptr ? std::strtol(columns, nullptr, 10) : 0; wanted > 0) {
    return static_cast<size_t>(wanted);
  }
  winsize size{};
  return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col
                                                                          : Style().width;
}

}  // namespace kerntap::tool
