// libFuzzer's target for the reader that WEFT_FUZZ_READER names. It works in the current folder.
//
// An input's first byte is a mode, and the rest is the file. A reader may throw an Error and
// nothing else, and what it accepts must be consistent.
#include <weft/graph/error.h>
#include <weft/io/checkpoint.h>
#include <weft/io/csv.h>
#include <weft/io/idx.h>
#include <weft/io/npy.h>
#include <weft/io/npz.h>
#include <weft/onnx.h>

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "io/zip_bytes.h"

namespace weft {
namespace {

constexpr const char* kInput = "input";
constexpr const char* kCopy = "copy";

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

void write_input(const std::string& contents) {
  std::ofstream(kInput, std::ios::binary) << contents;
}

// What `load` returns, or nothing if it refuses the file.
template <class Load>
auto accepted(const Load& load) -> std::optional<decltype(load())> {
  try {
    return load();
  } catch (const Error& error) {
    require(std::string_view(error.what()).find("'input': ") != std::string_view::npos,
            "the error does not name the file");
    return std::nullopt;
  }
}

bool is_same(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() &&
         std::ranges::equal(a.bytes(), b.bytes());
}

// Mutation alone seldom keeps a header's length right. In odd modes `start` and the length are put
// in front, and the first newline ends the header.
std::string framed(uint8_t mode, std::string_view start, size_t width, const std::string& file) {
  if (mode % 2 == 0) return file;
  const uint64_t length = std::min(file.find('\n'), file.size() - 1) + 1;
  return std::string(start).append(reinterpret_cast<const char*>(&length), width) + file;
}

void fuzz_safetensors(uint8_t mode, const std::string& file) {
  write_input(framed(mode, "", 8, file));
  const auto metadata = accepted([] { return load_safetensors_metadata(kInput); });
  const auto tensors = accepted([] { return load_safetensors(kInput); });
  const auto checkpoint = accepted([] { return load_checkpoint(kInput); });
  require(!checkpoint || tensors, "a checkpoint is not a safetensors file");
  if (!tensors) return;
  save_safetensors(kCopy, *tensors, metadata.value());
  const auto is_same_entry = [](const auto& a, const auto& b) {
    return a.first == b.first && is_same(a.second, b.second);
  };
  require(std::ranges::equal(load_safetensors(kCopy), *tensors, is_same_entry), "tensors changed");
  require(load_safetensors_metadata(kCopy) == metadata, "the metadata changed");
}

void fuzz_npy(uint8_t mode, const std::string& file) {
  write_input(framed(mode, {"\x93NUMPY\1\0", 8}, 2, file));
  const auto tensor = accepted([] { return load_npy(kInput); });
  if (!tensor) return;
  save_npy(kCopy, *tensor);
  require(is_same(load_npy(kCopy), *tensor), "the tensor changed");
}

// Odd modes pack the file as an archive's member, since mutation cannot keep a checksum right.
void fuzz_npz(uint8_t mode, const std::string& file) {
  write_input(mode % 2 == 0 ? file : zip_bytes({{"a.npy", file, (mode & 2) != 0}}));
  const auto arrays = accepted([] { return load_npz(kInput); });
  if (mode % 2 == 0) return;
  write_input(file);
  const auto plain = accepted([] { return load_npy(kInput); });
  require(plain ? arrays && is_same(*plain, arrays->at("a")) : !arrays, "zip changed the result");
}

// The file is an index, beside the shards "one" and "two".
void fuzz_shards(uint8_t /*mode*/, const std::string& file) {
  const Tensor value = Tensor::full({2}, 1);
  if (!std::filesystem::exists("two")) {
    save_safetensors("one", {{"a", value}, {"b", value}});
    save_safetensors("two", {{"c", value}});
  }
  write_input(file);
  const auto metadata = accepted([] { return load_safetensors_metadata(kInput); });
  const auto tensors = accepted([] { return load_safetensors(kInput); });
  if (!tensors || !file.starts_with("{\"") || file.find('\0') != file.npos) return;
  require(metadata.has_value(), "the shards have tensors but no metadata");
  require(tensors->contains("a") == tensors->contains("b"), "part of a shard was lost");
  for (const auto& entry : *tensors) require(is_same(entry.second, value), "a tensor changed");
}

// Odd modes also gzip the file, since mutation cannot keep a checksum right.
void fuzz_idx(uint8_t mode, const std::string& file) {
  write_input(file);
  const auto plain = accepted([] { return load_idx(kInput); });
  if (mode % 2 == 0 || file.starts_with("\x1f\x8b")) return;
  gzFile packed = gzopen(kInput, "wb1");
  gzwrite(packed, file.data(), file.size());
  gzclose(packed);
  const auto unpacked = accepted([] { return load_idx(kInput); });
  require(plain ? unpacked && is_same(*plain, *unpacked) : !unpacked, "gzip changed the result");
}

void fuzz_csv(uint8_t mode, const std::string& file) {
  write_input(file);
  CsvOptions options;
  options.separator = std::array<std::optional<char>, 4>{std::nullopt, ',', ' ', '\t'}[mode % 4];
  if ((mode & 4) != 0) options.decimal = (mode & 8) != 0 ? ',' : '.';
  if ((mode & 16) != 0) options.header = (mode & 8) != 0;
  if ((mode & 32) != 0) options.missing = -1;
  if ((mode & 64) != 0) options.ignore_columns = {"1"};
  if ((mode & 128) != 0) options.skip_lines = 1;
  const auto table = accepted([&] { return load_csv(kInput, options); });
  if (!table) return;
  require(table->values.size(0) > 0 && table->values.size(1) == std::ssize(table->columns),
          "the names do not fit the values");
  const auto is_finite = [](float value) { return std::isfinite(value); };
  require(std::ranges::all_of(table->values.data<float>(), is_finite), "a value is not finite");
}

// It does not run the model, whose cost a short file can make as high as it likes.
void fuzz_onnx(uint8_t mode, const std::string& file) {
  write_input(file);
  const auto model = accepted([&] { return load_onnx(kInput, {.merge_ops = mode % 2 == 0}); });
  if (!model) return;
  const auto has_value = [](const Node& node) { return node.has_value(); };
  require(std::ranges::all_of(model->outputs, has_value), "an output is empty");
  require(model->on(model->inputs).value_names() == model->value_names(), "the names changed");
}

auto chosen_reader() {
  const char* name = std::getenv("WEFT_FUZZ_READER");
  require(name != nullptr, "WEFT_FUZZ_READER is not set");
  const std::map<std::string, void (*)(uint8_t, const std::string&)> readers{
      {"safetensors", fuzz_safetensors},
      {"shards", fuzz_shards},
      {"npy", fuzz_npy},
      {"npz", fuzz_npz},
      {"idx", fuzz_idx},
      {"csv", fuzz_csv},
      {"onnx", fuzz_onnx}};
  return readers.at(name);
}

}  // namespace
}  // namespace weft

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto fuzz = weft::chosen_reader();
  if (size > 0) fuzz(data[0], std::string(data + 1, data + size));
  return 0;
}
