#include "read/tables/sample_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "read/support/folded.hpp"
#include "read/tables/csv_rows.hpp"
#include "read/tables/sample_header.hpp"
#include "read/tables/typed_number.hpp"
#include "read/tables/unread_columns.hpp"

namespace kerntap::read {
namespace {

using Column = SampleHeader::Column;
using enum SampleHeader::Column;
using Rows = std::vector<SampleTable::Row>;

constexpr size_t kMaxLineBytes = size_t{1} << 20;
constexpr uint64_t kMaxTitleLines = 1000;
constexpr double kMaxSize = 0x1p53;
constexpr double kMinSeconds = 1e-15;
constexpr double kMaxSeconds = 1e9;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::array kSampleColumns = {kKernel, kM, kN, kK, kTime};
constexpr auto kBlanks = std::to_array<std::string_view>(
    {"", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none"});

bool is_blank(std::string_view cell) {
  return cell.size() <= 4 && std::ranges::find(kBlanks, folded(cell)) != kBlanks.end();
}

bool is_number(std::string_view cell) {
  return TypedNumber::take(cell).has_value();
}

class TableReader {
 public:
  TableReader(std::istream& text, const TableOptions& options)
      : text_(*text.rdbuf()), options_(options) {}

  SampleTable read() {
    find_header();
    std::optional<CsvRows> rows(delimiter_);
    while (next_line()) {
      row_number_ = line_number_;
      if (take_comment()) {
        continue;
      }
      // What seemed the header may have been a title or a comment that names the columns.
      if (table_.rows.empty() && take_any_header()) {
        rows.emplace(delimiter_);
      } else {
        cells_ = whole_row(*rows);
        take_row();
      }
    }
    settle_doubts();
    table_.influential_columns = unread_.influential();
    if (!device_.empty() || options_.pastix_version != pastix::Version::kGuess) {
      table_.name_pastix_kernels(options_.pastix_version);
    }
    return std::move(table_);
  }

 private:
  /// A number such as 1,234, whose mark may set off decimals or thousands. It is stored as a
  /// fraction, and corrected once the rest of the table has shown which mark is the decimal one.
  struct AmbiguousNumber {
    Rows* rows;
    size_t row;
    Column column;
    char mark;
    uint64_t line_number;
  };

  [[noreturn]] void refuse(std::string_view cause) const {
    throw TableError(fmt::format("line {}: {}", row_number_, cause));
  }

  /// A line ends in LF, CRLF or CR.
  bool next_line() {
    line_.clear();
    ++line_number_;
    int byte = text_.sbumpc();
    for (; byte != EOF && byte != '\n' && byte != '\r'; byte = text_.sbumpc()) {
      if (byte == 0 || line_.size() == kMaxLineBytes) {
        row_number_ = line_number_;
        refuse(byte == 0 ? "this is not UTF-8 text; save the table as CSV in UTF-8"
                         : "it is longer than 1 MiB, so this is no sample table");
      }
      line_ += static_cast<char>(byte);
    }
    if (byte == '\r' && text_.sgetc() == '\n') {
      text_.sbumpc();
    }
    line_.erase(0, line_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    return byte != EOF || !line_.empty();
  }

  const std::vector<std::string>& whole_row(CsvRows& rows) {
    for (size_t bytes = 0; !rows.add_line(line_); bytes += line_.size() + 1) {
      if (bytes > kMaxLineBytes || !next_line()) {
        refuse("a quote is never closed");
      }
    }
    return rows.cells();
  }

  void find_header() {
    while (line_number_ < kMaxTitleLines && next_line()) {
      row_number_ = line_number_;
      if (take_any_header()) {
        return;
      }
      take_comment();
    }
    throw TableError(nearest_header_);
  }

  /// Tries the line with each delimiter.
  bool take_any_header() {
    return std::ranges::any_of(std::array{',', ';', '\t'}, [this](char delimiter) {
      CsvRows rows(delimiter);
      rows.add_line(line_);
      const SampleHeader header = SampleHeader::of(rows.cells(), options_.hints);
      if (take_header(header, rows.cells())) {
        delimiter_ = delimiter;
        return true;
      }
      // One word alone is more likely a title.
      if (header.width > 1 && header.known_columns() > most_columns_) {
        most_columns_ = header.known_columns();
        nearest_header_ = fmt::format("line {}: the header has no column named {}", line_number_,
                                      header.missing());
      }
      return false;
    });
  }

  bool take_header(const SampleHeader& header, std::span<const std::string> cells) {
    // A sample such as "N,512,1.5,ms" has the names of a size and a unit too.
    const bool is_sample =
        header_.width > 0 && !header.places[kKernel] && std::ranges::any_of(cells, is_number);
    if (is_sample || !header.missing().empty()) {
      return false;
    }
    if (!header.fault.empty()) {
      refuse(header.fault);
    }
    header_ = header;
    unread_.begin(header, cells);
    return true;
  }

  /// PaStiX's comments say where its samples were taken, and in which precision.
  bool take_comment() {
    const std::string_view line =
        trimmed(std::string_view(line_).substr(line_.starts_with('"') ? 1 : 0));
    if (!line.starts_with('#')) {
      return line.starts_with("```");  // The table was copied with its Markdown fence.
    }
    const std::string words = folded(trimmed(line.substr(1)));
    constexpr std::string_view kPrefix = "precision: ";
    if (words.starts_with("cpu model data") || words.starts_with("gpu model data")) {
      device_ = words.substr(0, 3);
    } else if (words.starts_with(kPrefix) && words.size() > kPrefix.size()) {
      const auto number = static_cast<size_t>(words[kPrefix.size()] - '0');
      precision_ =
          number < pastix::kPrecisionNames.size() ? pastix::kPrecisionNames.at(number) : "";
    }
    return true;
  }

  [[nodiscard]] std::string_view cell(Column column) const {
    const size_t place = header_.places.at(column).value_or(cells_.size());
    return place < cells_.size() ? trimmed(cells_[place]) : "";
  }

  void take_row() {
    if (std::ranges::all_of(kSampleColumns, [this](Column one) { return cell(one).empty(); })) {
      return;
    }
    // Files that were joined repeat their header.
    if (!is_number(cell(kTime)) && take_header(SampleHeader::of(cells_, options_.hints), cells_)) {
      return;
    }
    if (take_units()) {
      return;
    }
    check_width();
    const bool is_named = header_.places[kKernel].has_value();
    if (is_named && cell(kKernel).empty()) {
      refuse("it names no kernel");
    }
    table_.has_unnamed_rows = table_.has_unnamed_rows || !is_named;
    if (is_blank(cell(kM)) && is_blank(cell(kN)) && is_blank(cell(kK))) {
      refuse(fmt::format("{} has no size; put a # before a line that is no sample",
                         is_named ? fmt::format("'{}'", cell(kKernel)) : "it"));
    }
    Rows& rows = table_.rows[key_of()];
    SampleTable::Row row{.sizes = {}, .seconds = time_in(rows)};
    for (const Column column : {kM, kN, kK}) {
      row.sizes.at(column - kM) = size_in(column, &rows);
    }
    rows.push_back(row);
    unread_.add(&rows, row, cells_);
  }

  /// Some tools write the units in a row of their own, below the header.
  bool take_units() {
    const std::string_view unit = cell(kTime);
    if (!table_.rows.empty() || std::ranges::any_of(cells_, is_number)) {
      return false;
    }
    const std::optional<double> seconds = unit_in_name(unit);
    header_.unit_seconds = seconds.value_or(header_.unit_seconds);
    return seconds || is_blank(unit);
  }

  SampleTable::Key key_of() {
    const std::string precision = folded(cell(kPrecision));
    const std::string_view device = cell(kDevice);
    const std::string_view kernel = cell(kKernel);
    return {.kernel = kernel.empty() ? options_.kernel : std::string(kernel),
            .precision =
                precision.empty() ? precision_ : std::string(pastix::precision_named(precision)),
            .device = device.empty() ? device_ : std::string(device),
            .batch = static_cast<uint64_t>(std::max(1.0, size_in(kBatch, nullptr))),
            .input = header_.input()};
  }

  void check_width() const {
    size_t needed = 0;
    for (const Column column : kSampleColumns) {
      needed = std::max(needed, header_.places.at(column).value_or(0) + 1);
    }
    if (cells_.size() < needed) {
      refuse(fmt::format("it has only {} of the header's {} cells", cells_.size(), header_.width));
    }
    // A spreadsheet pads the header with an empty cell above a column that has no name. In a file
    // with commas, a person may have typed such a cell too.
    const size_t width = delimiter_ == ',' ? header_.width : header_.cell_count;
    for (size_t place = width; place < cells_.size(); ++place) {
      if (is_number(cells_[place]) || (!cells_[place].empty() && has_split_time())) {
        refuse(fmt::format("it has {} cells and the header {}; {}", cells_.size(), width,
                           delimiter_ == ','
                               ? "put a number or name with a comma in quotes, or set the cells "
                                 "apart by semicolons"
                               : "put just one semicolon or tab between two cells"));
      }
    }
    for (const std::string& text : cells_) {
      const size_t end = text.find('\n');
      if (end != std::string::npos &&
          std::cmp_greater_equal(std::ranges::count(text.substr(end), delimiter_) + 1, needed)) {
        refuse("a quote opens here and takes in the next row; remove it, or a ditto mark");
      }
    }
  }

  /// Whether a decimal comma may have cut the time in two.
  [[nodiscard]] bool has_split_time() const {
    const size_t next = header_.places[kTime].value_or(0) + 1;
    return delimiter_ == ',' && next < cells_.size() && is_number(cells_[next]);
  }

  /// Leaves what follows the number in `text`.
  TypedNumber number_in(std::string_view& text, Column column) {
    const std::string_view whole = text;
    const std::optional<TypedNumber> number = TypedNumber::take(text);
    text = trimmed(text);
    if (!number || (!text.empty() && (column != kTime || !seconds_in(text)))) {
      refuse(fmt::format("{} is '{}', which is no number", header_.name_of(column), whole));
    }
    if (number->value < 0) {
      refuse(fmt::format("{} is {}, which is negative", header_.name_of(column), whole));
    }
    if (number->decimal_mark != 0) {
      decimal_marks_.insert(number->decimal_mark);
    }
    return *number;
  }

  void note_doubt(const TypedNumber& number, Column column, Rows* rows) {
    if (number.doubtful_mark != 0 && rows != nullptr) {
      doubts_.push_back({rows, rows->size(), column, number.doubtful_mark, row_number_});
    }
  }

  double time_in(Rows& rows) {
    const std::string_view text = cell(kTime);
    if (is_blank(text)) {
      return 0;
    }
    std::string_view unit = text;
    const TypedNumber number = number_in(unit, kTime);
    // A `unit` cell that is no unit of time describes some other column.
    const double seconds =
        number.value * seconds_in(unit.empty() ? cell(kUnit) : unit).value_or(header_.unit_seconds);
    if (seconds != 0 && (seconds < kMinSeconds || seconds > kMaxSeconds)) {
      refuse(fmt::format("time is {}; it must be from 1e-15 to 1e9 seconds", text));
    }
    has_short_fraction_ |= number.decimal_mark != 0 && number.value < 1000;
    note_doubt(number, kTime, &rows);
    return seconds;
  }

  double size_in(Column column, Rows* rows) {
    const std::string_view text = cell(column);
    if (is_blank(text)) {
      return 0;
    }
    std::string_view rest = text;
    const TypedNumber number = number_in(rest, column);
    const bool is_whole = number.value == std::floor(number.value);
    if (number.doubtful_mark != 0 && !is_whole) {
      decimal_marks_.insert(number.doubtful_mark == '.' ? ',' : '.');
      return std::round(number.value * 1000);
    }
    if (!is_whole || number.value > kMaxSize) {
      refuse(fmt::format("{} is {}; it must be a whole number, up to 2^53", header_.name_of(column),
                         text));
    }
    note_doubt(number, column, rows);
    return number.value;
  }

  void settle_doubts() {
    char mark = options_.decimal_mark;
    if (mark == 0 && decimal_marks_.size() == 1) {
      mark = *decimal_marks_.begin();
    } else if (mark == 0 && decimal_marks_.empty() && delimiter_ == ',' &&
               std::ranges::count(doubts_, ',', &AmbiguousNumber::mark) == 0) {
      mark = '.';
    }
    for (const AmbiguousNumber& doubt : doubts_) {
      SampleTable::Row& row = doubt.rows->at(doubt.row);
      // Nobody writes some times with a mark between thousands and only the others with decimals.
      const bool is_mixed = options_.decimal_mark == 0 && doubt.column == kTime &&
                            doubt.mark != mark && has_short_fraction_;
      if (mark == 0 || is_mixed) {
        row_number_ = doubt.line_number;
        refuse(
            fmt::format("the '{}' in its {} may set off decimals or thousands; give "
                        "--decimal point or --decimal comma",
                        doubt.mark, header_.name_of(doubt.column)));
      }
      (doubt.column == kTime ? row.seconds : row.sizes.at(doubt.column - kM)) *=
          doubt.mark == mark ? 1 : 1000;
    }
  }

  std::streambuf& text_;
  const TableOptions& options_;
  std::string line_;
  std::span<const std::string> cells_;  ///< Those of the row that is being taken.
  uint64_t line_number_ = 0;
  uint64_t row_number_ = 0;  ///< The line that messages name.
  char delimiter_ = ',';
  std::string nearest_header_ =
      "it has no header with columns such as kernel, m, n, k and time, set apart by commas, "
      "semicolons or tabs; if they have other names, give --column time=NAME and --column m=NAME";
  size_t most_columns_ = 0;
  SampleHeader header_;
  UnreadColumns unread_;
  std::string device_;
  std::string precision_;
  std::set<char> decimal_marks_;
  bool has_short_fraction_ = false;  ///< Whether a time has decimals, and no thousands.
  std::vector<AmbiguousNumber> doubts_;
  SampleTable table_;
};

}  // namespace

SampleTable SampleTable::read(std::istream& text, const TableOptions& options) {
  return TableReader(text, options).read();
}

}  // namespace kerntap::read
