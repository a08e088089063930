// Finds the table in a CSV file, and refuses one that can be read in two ways.
#pragma once

#include <weft/io/csv_sample.h>

namespace weft::detail {

struct CsvLayout {
  CsvSample sample;
  CsvRows rows;                         ///< Its next row is the first of the data.
  std::optional<char> rival_separator;  ///< One that would explain the file as well.

  /// Of the header, or else of the data.
  int64_t first_line() const { return sample.table()[0].line; }
};

CsvLayout find_layout(std::string_view text, const CsvOptions& options);

}  // namespace weft::detail
