// What the language models share.
#pragma once

#include <weft/weft.h>

#include <filesystem>
#include <random>
#include <string>

namespace samples {

/// The bytes of a file.
std::string read_text(const std::filesystem::path& path);

/// Just `path`, or if that is empty, the texts of Debian's fortunes package.
std::vector<std::filesystem::path> text_files(const std::string& path);

/// Inputs and targets, each (rows, length): stretches of `tokens` from places that depend on the
/// seed and the step alone, and the same stretches one token later.
std::vector<weft::Tensor> next_token_batch(std::span<const int64_t> tokens, int64_t rows,
                                           int64_t length, uint64_t seed, int64_t step);

/// Draws from the softmax of `logits / temperature`. At 0 that is the likeliest token.
int64_t sample_token(const weft::Tensor& logits, double temperature, std::mt19937_64& engine);

/// `bytes` without the control characters that a terminal would obey.
std::string printable(std::string_view bytes);

}  // namespace samples
