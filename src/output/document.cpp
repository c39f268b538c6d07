#include "output/document.hpp"

#include <algorithm>
#include <iterator>

#include "output/json.hpp"
#include "output/row_printer.hpp"
#include "output/shown_table.hpp"
#include "output/text.hpp"

namespace kerntap::tool {
namespace {

using TextKind = Document::Text::Kind;

/// The key that a part has in JSON, if any.
std::string_view key_of(const Document::Part& part) {
  if (const auto* table = std::get_if<ResultTable>(&part)) {
    return table->options.key;
  }
  const auto* field = std::get_if<Field>(&part);
  return field != nullptr ? field->key : "";
}

class Printer {
 public:
  Printer(const Document& document, const Style& style, const Sink& sink)
      : parts_(document.parts()), style_(style), sink_(sink) {}

  void print() {
    const bool has_keys =
        std::ranges::any_of(parts_, [](const auto& part) { return !key_of(part).empty(); });
    if (is_for_people(style_.format)) {
      print_for_people();
    } else if (style_.format == Format::kJson && has_keys) {
      print_json_object();
    } else if (!print_main_rows()) {
      print_fields_as_row();
    }
    sink_(out_);
  }

 private:
  void flush_if_full() {
    constexpr size_t kFlushBytes = size_t{64} << 10;
    if (out_.size() >= kFlushBytes) {
      sink_(out_);
      out_.clear();
    }
  }

  /// Markdown needs a blank line between any two blocks.
  void begin_block() {
    out_ += has_shown_ && (wants_gap_ || style_.format == Format::kMarkdown) ? "\n" : "";
    has_shown_ = true;
    wants_gap_ = false;
  }

  void show(const ResultTable& table) {
    const ShownTable shown(table, style_.width, style_.format);
    if (!shown.columns().empty() && shown.row_count() > 0) {
      wants_gap_ |= table.options.has_gap;
      begin_block();
      shown.write([this](std::string_view text) {
        out_ += text;
        flush_if_full();
      });
    }
  }

  void show(const Document::Text& text) {
    if (text.kind == TextKind::kGap) {
      wants_gap_ = true;
      return;
    }
    begin_block();
    const std::string plain = plain_text(text.prose);
    if (style_.format == Format::kMarkdown) {
      out_ +=
          text.kind == TextKind::kLines ? markdown_block(plain) : markdown_text(text.prose) + '\n';
    } else {
      out_ += text.kind == TextKind::kLines ? plain : wrap(plain, style_.width);
    }
    flush_if_full();
  }

  void print_for_people() {
    for (const Document::Part& part : parts_) {
      if (const auto* text = std::get_if<Document::Text>(&part)) {
        show(*text);
      } else if (const auto* table = std::get_if<ResultTable>(&part);
                 table != nullptr && table->options.is_shown) {
        show(*table);
      }
    }
  }

  /// Each field gets a line, and so does each item of a list.
  void print_json_object() {
    const char* before_key = "{\n  \"";
    for (const Document::Part& part : parts_) {
      if (key_of(part).empty()) {
        continue;
      }
      out_.append(std::exchange(before_key, ",\n  \"")).append(key_of(part)).append("\": ");
      size_t items = 0;
      const auto begin_item = [&] {
        flush_if_full();
        out_ += items++ == 0 ? "[\n    " : ",\n    ";
      };
      if (const auto* table = std::get_if<ResultTable>(&part)) {
        const RowFormatter formatter(Format::kJson, table->columns);
        table->for_each_row([&](const void* row) {
          begin_item();
          formatter.append(out_, row);
        });
      } else if (const Value& value = std::get<Field>(part).value;
                 const auto* list = std::get_if<List>(&value.variant())) {
        for (const Value& item : *list) {
          begin_item();
          append_json(out_, item);
        }
      } else {
        append_json(out_, value);
        continue;
      }
      out_ += items == 0 ? "[]" : "\n  ]";
    }
    out_ += "\n}\n";
  }

  /// Returns whether the document has a main table.
  bool print_main_rows() {
    RowSequence sequence(style_.format);
    bool has_begun = false;
    for (const Document::Part& part : parts_) {
      const auto* table = std::get_if<ResultTable>(&part);
      if (table == nullptr || !table->options.is_main) {
        continue;
      }
      const RowFormatter formatter(style_.format, table->columns);
      if (!std::exchange(has_begun, true)) {
        sequence.begin(out_, formatter);
      }
      table->for_each_row([&](const void* row) {
        sequence.add(out_, formatter, row);
        flush_if_full();
      });
    }
    if (has_begun) {
      sequence.end(out_);
    }
    return has_begun;
  }

  void print_fields_as_row() {
    AnyColumns columns;
    for (const Document::Part& part : parts_) {
      if (const auto* field = std::get_if<Field>(&part)) {
        columns.push_back(
            {.key = field->key, .value = [field](const void* /*row*/) { return field->value; }});
      }
    }
    const RowFormatter formatter(style_.format, std::move(columns));
    out_ += formatter.heading();
    formatter.append(out_, nullptr);
    out_ += '\n';
  }

  const std::vector<Document::Part>& parts_;
  const Style& style_;
  const Sink& sink_;
  std::string out_;
  bool has_shown_ = false;
  bool wants_gap_ = false;
};

}  // namespace

void Document::field(std::string_view key, Value value) {
  parts_.emplace_back(Field{key, std::move(value)});
}

void Document::fields(Record record) {
  std::ranges::move(record, std::back_inserter(parts_));
}

void Document::table(ResultTable table) {
  parts_.emplace_back(std::move(table));
}

void Document::add_text(TextKind kind, std::string prose) {
  if (!prose.empty() || kind == TextKind::kGap) {
    parts_.emplace_back(Text{kind, std::move(prose)});
  }
}

void Document::sentence(std::string prose) {
  add_text(TextKind::kSentence, std::move(prose));
}

void Document::paragraph(std::string prose) {
  if (!prose.empty()) {
    gap();
  }
  sentence(std::move(prose));
}

void Document::notice(std::string prose) {
  add_text(TextKind::kNotice, std::move(prose));
}

void Document::lines(std::string prose) {
  add_text(TextKind::kLines, std::move(prose));
}

void Document::gap() {
  add_text(TextKind::kGap, "");
}

std::vector<std::string> Document::notices() const {
  std::vector<std::string> found;
  for (const Part& part : parts_) {
    if (const auto* text = std::get_if<Text>(&part);
        text != nullptr && text->kind == TextKind::kNotice) {
      found.push_back(plain_text(text->prose));
    }
  }
  return found;
}

void write_document(const Document& document, const Style& style, const Sink& sink) {
  Printer(document, style, sink).print();
}

std::string document_text(const Document& document, const Style& style) {
  std::string out;
  write_document(document, style, [&out](std::string_view part) { out += part; });
  return out;
}

}  // namespace kerntap::tool
