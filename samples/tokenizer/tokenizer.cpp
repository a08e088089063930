#include "tokenizer/tokenizer.h"

#include <weft/graph/error.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <pcre2.h>

#include <algorithm>
#include <memory>
#include <sstream>

#include "common/text.h"

namespace samples {
namespace {

// How GPT-2 cuts text into words, within which alone pairs merge.
constexpr const char* kWord =
    R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)";

// The files write each byte as a visible character: itself if it is one in Latin-1, else the next
// free one from U+0100 on.
std::string bytes_of(std::string_view visible) {
  static const std::map<int, char> kByteOf = [] {
    std::map<int, char> table;
    for (int byte = 0, next = 0x100; byte < 0x100; ++byte) {
      const bool is_visible = (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      table[is_visible ? byte : next++] = static_cast<char>(byte);
    }
    return table;
  }();
  std::string bytes;
  for (size_t at = 0; at < visible.size(); ++at) {
    int code = static_cast<unsigned char>(visible[at]);
    if (code >= 0x80) code = (code & 0x3f) << 6 | (visible.at(++at) & 0x3f);
    if (!kByteOf.contains(code)) throw weft::Error(fmt::format("'{}' is no token", visible));
    bytes += kByteOf.at(code);
  }
  return bytes;
}

/// Cuts a text into the matches of a pattern, and whatever lies between them.
class Cutter {
 public:
  explicit Cutter(const char* pattern) {
    int status = 0;
    PCRE2_SIZE position = 0;
    code_.reset(
        pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern), PCRE2_ZERO_TERMINATED,
                      PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF, &status, &position, nullptr),
        pcre2_code_free);
    if (!code_) throw weft::Error("PCRE2 was built without Unicode");
    // Without the JIT, each match would check the rest of the text for UTF-8 again.
    is_compiled_ = pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE) == 0;
  }

  std::vector<std::string_view> operator()(std::string_view text) const {
    const auto find = is_compiled_ ? pcre2_jit_match : pcre2_match;
    const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create(1, nullptr),
                                                  pcre2_match_data_free);
    const PCRE2_SIZE* const ends = pcre2_get_ovector_pointer(match.get());
    std::vector<std::string_view> parts;
    for (size_t done = 0; done < text.size(); done += parts.back().size()) {
      const bool found = find(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                              done, 0, match.get(), nullptr) >= 0;
      const size_t end = !found ? text.size() : ends[0] > done ? ends[0] : ends[1];
      parts.push_back(text.substr(done, end - done));
    }
    return parts;
  }

 private:
  std::shared_ptr<pcre2_code> code_;
  bool is_compiled_;
};

std::string pattern_for_any_of(const std::vector<std::string>& texts) {
  std::string pattern = "(*FAIL)";
  for (const std::string& text : texts) pattern += "|\\Q" + text + "\\E";
  return pattern;
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& folder, TokenizerOptions options)
    : options_(std::move(options)) {
  try {
    const auto vocabulary = nlohmann::json::parse(samples::read_text(folder / "vocab.json"));
    for (const auto& [visible, token] : vocabulary.items()) {
      tokens_[bytes_[token.get<int64_t>()] = bytes_of(visible)] = token;
    }
    std::istringstream lines(samples::read_text(folder / "merges.txt"));
    for (std::string line; std::getline(lines, line);) {
      std::string left;
      std::string right;
      if (line.starts_with("#version") || !(std::istringstream(line) >> left >> right)) continue;
      merges_.insert({{token_of(bytes_of(left)), token_of(bytes_of(right))},
                      {std::ssize(merges_), token_of(bytes_of(left + right))}});
    }
  } catch (const std::exception& error) {
    throw weft::Error(fmt::format("no tokenizer in '{}': {}", folder.string(), error.what()));
  }
}

std::vector<int64_t> Tokenizer::encode(std::string_view text) const {
  std::vector<int64_t> tokens;
  for (const std::string_view part :
       Cutter(pattern_for_any_of(options_.special_tokens).c_str())(text)) {
    if (std::ranges::count(options_.special_tokens, part) > 0) {
      tokens.push_back(token_of(std::string(part)));
    } else {
      encode_plain(part, tokens);
    }
  }
  return tokens;
}

void Tokenizer::encode_plain(std::string_view text, std::vector<int64_t>& tokens) const {
  static const Cutter kDigits(R"(\p{N})");
  static const Cutter kWords(kWord);
  for (const std::string_view part : options_.splits_digits ? kDigits(text) : std::vector{text}) {
    for (const std::string_view word : kWords(part)) encode_word(word, tokens);
  }
}

const std::string& Tokenizer::decode(int64_t token) const {
  if (!bytes_.contains(token))
    throw weft::Error(fmt::format("the vocabulary has no token {}", token));
  return bytes_.at(token);
}

bool Tokenizer::is_special(int64_t token) const {
  return std::ranges::count(options_.special_tokens, decode(token)) > 0;
}

int64_t Tokenizer::token_of(const std::string& bytes) const {
  if (!tokens_.contains(bytes)) throw weft::Error(fmt::format("the vocabulary lacks {:?}", bytes));
  return tokens_.at(bytes);
}

// From single bytes on, the pair with the lowest rank merges wherever it stands, until none can.
void Tokenizer::encode_word(std::string_view word, std::vector<int64_t>& tokens) const {
  std::vector<int64_t> parts;
  for (const char byte : word) parts.push_back(token_of({byte}));
  while (true) {
    auto best = merges_.end();
    for (size_t at = 1; at < parts.size(); ++at) {
      const auto merge = merges_.find({parts[at - 1], parts[at]});
      if (merge == merges_.end()) continue;
      if (best == merges_.end() || merge->second.rank < best->second.rank) best = merge;
    }
    if (best == merges_.end()) break;
    size_t kept = 0;
    for (size_t at = 0; at < parts.size(); ++at) {
      const bool merges =
          at + 1 < parts.size() && std::pair(parts[at], parts[at + 1]) == best->first;
      parts[kept++] = merges ? best->second.token : parts[at];
      if (merges) ++at;
    }
    parts.resize(kept);
  }
  tokens.insert(tokens.end(), parts.begin(), parts.end());
}

}  // namespace samples
