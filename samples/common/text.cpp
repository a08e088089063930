#include "common/text.h"

#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <set>
#include <sstream>

namespace samples {

namespace fs = std::filesystem;
using namespace weft;

std::string read_text(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || fs::is_directory(path)) throw Error(fmt::format("cannot read '{}'", path.string()));
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::vector<fs::path> text_files(const std::string& path) {
  if (!path.empty()) return {path};
  const fs::path folder = "/usr/share/games/fortunes";
  std::set<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    if (entry.is_regular_file() && !entry.path().has_extension()) files.insert(entry.path());
  }
  if (files.empty()) {
    throw Error(
        "the fortunes package was not found: `./dev train` installs it, or --data names a text");
  }
  return {files.begin(), files.end()};
}

std::vector<Tensor> next_token_batch(std::span<const int64_t> tokens, int64_t rows, int64_t length,
                                     uint64_t seed, int64_t step) {
  if (std::ssize(tokens) <= length) {
    throw Error(
        fmt::format("the text is too short: {} tokens for a context of {}", tokens.size(), length));
  }
  std::mt19937_64 engine(std::mt19937_64(seed)() + step);
  std::vector<Tensor> batch{Tensor::empty({rows, length}, DType::i64),
                            Tensor::empty({rows, length}, DType::i64)};
  for (int64_t row = 0; row < rows; ++row) {
    const size_t start = engine() % (tokens.size() - length);
    for (const int later : {0, 1}) {
      std::copy_n(&tokens[start + later], length, &batch[later].data<int64_t>()[row * length]);
    }
  }
  return batch;
}

int64_t sample_token(const Tensor& logits, double temperature, std::mt19937_64& engine) {
  std::vector<double> weights = logits.to_vector<double>();
  const auto likeliest = std::ranges::max_element(weights);
  if (temperature == 0) return likeliest - weights.begin();
  const double highest = *likeliest;
  for (double& weight : weights) weight = std::exp((weight - highest) / temperature);
  return std::discrete_distribution<int64_t>(weights.begin(), weights.end())(engine);
}

std::string printable(std::string_view bytes) {
  std::string text(bytes);
  std::erase_if(text, [](unsigned char byte) {
    return (byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f;
  });
  return text;
}

}  // namespace samples
