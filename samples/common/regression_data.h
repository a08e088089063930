#pragma once

#include <weft/io/csv.h>

#include "common/command_line.h"

namespace samples {

/// Each split is its features, f64 of shape (n, features), and its targets, f64 of shape (n, 1).
struct RegressionData {
  std::vector<weft::Tensor> train;
  std::vector<weft::Tensor> test;
  std::string target_name;
};

/// The flags that name a CSV file, its target column and how to read it.
class RegressionSource {
 public:
  explicit RegressionSource(CommandLine& command_line);

  /// From the file, or generated if there is none. A random fifth of the rows is held out.
  RegressionData load(uint64_t seed) const;

 private:
  weft::CsvOptions csv_options() const;

  std::string path_;
  std::string target_;
  std::string ignore_columns_;
  std::string separator_;
  std::string decimal_;
  std::string header_;
  std::string missing_;
  int64_t skip_lines_ = 0;
};

}  // namespace samples
