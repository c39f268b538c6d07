// Prose is text for people that both a terminal and Markdown can show: a document's sentences, and
// the cells of its tables.
//
// It is printable text (see output/text.hpp), in which backticks enclose commands. `literal` and
// `strong` add control characters as marks, which printable text cannot hold, so a user's text can
// never pose as a mark. Do not put their results into a Value.
#pragma once

#include <string>
#include <string_view>

namespace kerntap::tool {

/// Makes a user's text printable, and marks it so that Markdown shows it as code.
std::string literal(std::string_view text);

/// Marks prose so that Markdown shows it in bold.
std::string strong(std::string_view prose);

/// Prose for a terminal, without its marks.
std::string plain_text(std::string prose);

/// Prose as one line of Markdown. A word that a renderer could take for markup, a link or a mention
/// becomes code, even if it is not marked as literal.
std::string markdown_text(std::string_view prose);

/// Printable lines as a block of code in Markdown.
std::string markdown_block(std::string_view lines);

}  // namespace kerntap::tool
