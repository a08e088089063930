// Compares what a program of the manual prints with the output that its page shows.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>

namespace docs {

/// Collects what goes to `std::cout` while it lives, and then undoes any change of format.
class CapturedOutput {
 public:
  CapturedOutput() : original_(std::cout.rdbuf(text_.rdbuf())) { text_.copyfmt(std::cout); }
  ~CapturedOutput() {
    std::cout.copyfmt(text_);
    std::cout.rdbuf(original_);
  }
  CapturedOutput(const CapturedOutput&) = delete;
  CapturedOutput& operator=(const CapturedOutput&) = delete;

  std::string text() const { return text_.str(); }

 private:
  std::ostringstream text_;
  std::streambuf* original_;
};

/// Whether the two are equal, where `...` in `shown` also stands for any run of digits.
inline bool matches(std::string_view printed, std::string_view shown) {
  constexpr std::string_view ellipsis = "...";
  while (!shown.empty() && !printed.empty()) {
    if (shown.starts_with(ellipsis) && !printed.starts_with(ellipsis)) {
      shown.remove_prefix(ellipsis.size());
      printed.remove_prefix(std::min(printed.find_first_not_of("0123456789"), printed.size()));
    } else if (shown.front() == printed.front()) {
      shown.remove_prefix(1);
      printed.remove_prefix(1);
    } else {
      return false;
    }
  }
  return shown.empty() && printed.empty();
}

inline testing::AssertionResult prints(void (*program)(), std::string_view shown) {
  const CapturedOutput output;
  program();
  return testing::AssertionResult(matches(output.text(), shown))
         << "\nThe program prints:\n"
         << output.text() << "The page shows:\n"
         << shown;
}

}  // namespace docs
