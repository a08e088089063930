#pragma once

#include <weft/graph/tensor.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weft {

/// `separator`, `decimal` and `header` are found from the file unless they are set.
struct CsvOptions {
  std::optional<char> separator = {};  ///< ' ' stands for any run of spaces and tabs.
  std::optional<char> decimal = {};    ///< '.' or ','.
  std::optional<bool> header = {};     ///< Whether the table's first row names the columns.
  int64_t skip_lines = 0;              ///< Lines at the start that are no part of the table.
  std::vector<std::string> ignore_columns = {};  ///< By name. They may hold any text.
  std::optional<double> missing = {};  ///< The value of an empty or NA cell; unset, an error.
  DType dtype = DType::f32;            ///< f32 or f64.
};

struct CsvTable {
  Tensor values;                     ///< Of shape (rows, columns).
  std::vector<std::string> columns;  ///< One without a name has its position, from "1".
  /// What was guessed where the file allows another reading, for showing to the user.
  std::vector<std::string> notes = {};
};

/// Reads a table of numbers as spreadsheets and programs save it, whatever the locale. A cell that
/// is not a number, or that can be read in two ways, is an error that gives its line and column.
/// True and false are 1 and 0.
CsvTable load_csv(const std::filesystem::path& path, const CsvOptions& options = {});

}  // namespace weft
