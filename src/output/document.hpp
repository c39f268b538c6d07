// A command's result, described once for every format.
//
// A document is a sequence of parts, and each format prints those that it has a place for:
//
//                        terminal, Markdown   JSON            CSV, JSON lines
//     field                                   under its key
//     table              its titled columns   under its key   the rows of a main table
//     sentence, lines    yes
//     notice             yes                  the command prints it on standard error
//
// If no part has a key, the JSON is an array of the main table's rows. If there is no main table,
// CSV and JSON lines print the fields as their only row.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "output/prose.hpp"
#include "output/result_table.hpp"
#include "output/style.hpp"

namespace kerntap::tool {

class Document {
 public:
  struct Text {
    enum class Kind : uint8_t { kGap, kSentence, kNotice, kLines };
    Kind kind;
    std::string prose;
  };
  using Part = std::variant<Field, ResultTable, Text>;

  /// Keys must outlive the document, as literals do.
  void field(std::string_view key, Value value);
  void fields(Record record);

  /// ResultTable explains what `rows` may be, and how long they must live.
  template <typename Row, typename Rows>
  void table(const ColumnList<Row>& columns, Rows&& rows, TableOptions options = {}) {
    table(ResultTable(columns, std::forward<Rows>(rows), std::move(options)));
  }
  void table(ResultTable table);

  // These take prose; see output/prose.hpp. They ignore empty text.

  /// Starts a new line, and is wrapped to the width.
  void sentence(std::string prose);
  /// A sentence after a gap.
  void paragraph(std::string prose);
  /// A sentence that must not be missed in any format, such as that the trace lacks something.
  void notice(std::string prose);
  /// Lines that are laid out already, each with its newline. Markdown shows them as code.
  void lines(std::string prose);

  /// Puts a blank line between what was shown before and what is shown next, if there are both.
  void gap();

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }

  /// The notices, as plain text.
  [[nodiscard]] std::vector<std::string> notices() const;

 private:
  void add_text(Text::Kind kind, std::string prose);

  std::vector<Part> parts_;
};

/// Prints the document in any format but kHtml. The sink gets pieces of some ten kilobytes.
void write_document(const Document& document, const Style& style, const Sink& sink);

std::string document_text(const Document& document, const Style& style);

}  // namespace kerntap::tool
