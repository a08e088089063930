// NumPy's default print options, and its way of aligning elements.
#include <weft/graph/elements.h>
#include <weft/graph/format.h>

#include <charconv>
#include <cmath>
#include <ostream>

namespace weft {

using namespace detail;

namespace {

constexpr int64_t kMostShownInFull = 1000;
constexpr int64_t kEdgeItems = 3;
constexpr int kMostDecimals = 8;
constexpr size_t kLineWidth = 75;

using Words = std::vector<std::string>;

// The decimals that `value` needs to be read back as the same element, in style 'f' or 'e'.
int decimals_needed(double value, DType dtype, char style) {
  const auto text = [&](int decimals) {
    return style == 'e' ? fmt::format("{:.{}e}", value, decimals)
                        : fmt::format("{:.{}f}", value, decimals);
  };
  const auto read = [](const std::string& digits) {
    double number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
  };
  const double rounded = read(text(kMostDecimals));
  for (int decimals = 0; decimals < kMostDecimals; ++decimals) {
    const double number = read(text(decimals));
    const double element =
        visit_dtype(dtype, [&]<class T>(T) { return convert<double>(convert<T>(number)); });
    if (number == rounded || element == value) return decimals;
  }
  return kMostDecimals;
}

bool needs_exponents(const std::vector<double>& values) {
  double least = INFINITY;
  double most = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
  }
  return most >= 1e8 || least < 1e-4 || most / least > 1000;
}

// All end as far behind their point, so that aligning their ends aligns the points.
Words float_words(const std::vector<double>& values, DType dtype) {
  const char style = needs_exponents(values) ? 'e' : 'f';
  std::vector<int> decimals;
  decimals.reserve(values.size());
  for (const double value : values) {
    decimals.push_back(std::isfinite(value) ? decimals_needed(value, dtype, style) : 0);
  }
  const int most = std::ranges::max(decimals);
  Words words;
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) {
      words.emplace_back("nan");
    } else if (std::isinf(values[i])) {
      words.emplace_back(values[i] > 0 ? "inf" : "-inf");
    } else if (style == 'e') {
      words.push_back(fmt::format("{:#.{}e}", values[i], most));
    } else {
      words.push_back(fmt::format("{:.{}f}{}{:{}}", values[i], decimals[i],
                                  decimals[i] == 0 ? "." : "", "", most - decimals[i]));
    }
  }
  return words;
}

Words aligned_words(const Tensor& tensor, const std::vector<int64_t>& positions) {
  Words words;
  std::vector<double> floats;
  for (const int64_t position : positions) {
    visit_dtype(tensor.dtype(), [&]<class T>(T) {
      const T value = tensor.data<T>()[position];
      if constexpr (std::same_as<T, bool>) {
        words.emplace_back(value ? " True" : "False");
      } else if constexpr (Integer<T>) {
        words.push_back(element_text(tensor, position));
      } else {
        floats.push_back(convert<double>(value));
      }
    });
  }
  if (!floats.empty()) words = float_words(floats, tensor.dtype());
  const size_t width = std::ranges::max(words, {}, &std::string::size).size();
  for (std::string& word : words) word.insert(0, width - word.size(), ' ');
  return words;
}

std::string scalar_text(const Tensor& tensor) {
  if (tensor.dtype() == DType::boolean) return tensor.item<bool>() ? "True" : "False";
  const std::string text = element_text(tensor, 0);
  if (text == "NaN") return "nan";
  const bool looks_whole = text.find_first_of(".ei") == std::string::npos;
  return is_float(tensor.dtype()) && looks_whole ? text + ".0" : text;
}

// Puts words in brackets and lines, as the innermost axes end.
class Layout {
 public:
  explicit Layout(size_t rank) : rank_(rank), text_(rank, '[') {}

  void add(const std::string& word) {
    const size_t column = text_.size() - line_start_;
    if (column > rank_ && column + 1 + word.size() > kLineWidth - rank_) {
      text_.erase(text_.find_last_not_of(' ') + 1);
      break_line(1, rank_);
    } else if (column > rank_) {
      text_ += ' ';
    }
    text_ += word;
  }

  /// Ends this many axes and starts them again, after a line of dots if some were left out.
  void next(size_t axes, bool leaves_out) {
    text_.append(axes, ']');
    break_line(axes, rank_ - axes);
    if (leaves_out) {
      text_ += "...";
      break_line(axes, rank_ - axes);
    }
    text_.append(axes, '[');
  }

  std::string finished() const { return text_ + std::string(rank_, ']'); }

 private:
  void break_line(size_t lines, size_t indent) {
    text_.append(lines, '\n');
    line_start_ = text_.size();
    text_.append(indent, ' ');
  }

  size_t rank_;
  std::string text_;
  size_t line_start_ = 0;
};

// The index along an axis of the `shown`-th of `count` that are shown.
int64_t index_of_shown(int64_t shown, int64_t count, int64_t length) {
  return shown < kEdgeItems ? shown : shown + length - count;
}

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.has_value()) return "(no tensor)";
  if (tensor.size() == 0) return "[]";
  const Extents dims = tensor.shape().extents();
  if (dims.empty()) return scalar_text(tensor);

  Extents shown = dims;
  if (tensor.size() > kMostShownInFull) {
    for (int64_t& count : shown) count = std::min(count, 2 * kEdgeItems);
  }
  std::vector<int64_t> positions(Shape(shown).element_count().value());
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    const Extents index = unravel(i, shown);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      positions[i] =
          positions[i] * dims[axis] + index_of_shown(index[axis], shown[axis], dims[axis]);
    }
  }

  const Words words = aligned_words(tensor, positions);
  Layout layout(dims.size());
  layout.add(words[0]);
  for (int64_t i = 1; i < std::ssize(words); ++i) {
    const Extents index = unravel(i, shown);
    size_t axis = dims.size() - 1;
    while (index[axis] == 0) --axis;
    const bool leaves_out = index[axis] == kEdgeItems && shown[axis] < dims[axis];
    if (axis + 1 < dims.size()) {
      layout.next(dims.size() - 1 - axis, leaves_out);
    } else if (leaves_out) {
      layout.add("...");
    }
    layout.add(words[i]);
  }
  return layout.finished();
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << to_string(tensor);
}

}  // namespace weft
