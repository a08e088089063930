#include "common/fashion_mnist.h"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

namespace samples {
namespace {

namespace fs = std::filesystem;
using namespace weft;

constexpr const char* kImages = "-images-idx3-ubyte";
constexpr const char* kLabels = "-labels-idx1-ubyte";

fs::path default_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path caches =
      cache != nullptr ? cache : fs::path(home != nullptr ? home : "") / ".cache";
  for (const fs::path& folder : {fs::path("/usr/share/datasets"), caches / "weft"}) {
    if (fs::is_directory(folder / "fashion-mnist")) return folder / "fashion-mnist";
  }
  throw Error("Fashion-MNIST was not found: `./dev train` fetches it, or --data names its folder");
}

fs::path chosen_folder(const std::string& folder) {
  return folder.empty() ? default_folder() : fs::path(folder);
}

Tensor load_file(const fs::path& folder, const std::string& name) {
  return load_idx(fs::exists(folder / name) ? folder / name : folder / (name + ".gz"));
}

std::vector<Tensor> load_split(const fs::path& folder, const std::string& split) {
  const Tensor images = load_file(folder, split + kImages);
  const Tensor labels = load_file(folder, split + kLabels);
  const int64_t count = labels.size();
  if (count == 0 || images.shape() != Shape{count, 28, 28} || labels.shape() != Shape{count}) {
    throw Error(fmt::format("the {} split has images {} and labels {}, not (n, 28, 28) and (n)",
                            split, to_string(images.shape()), to_string(labels.shape())));
  }
  return {images, labels};
}

}  // namespace

FashionMnist load_fashion_mnist(const std::string& folder) {
  const fs::path path = chosen_folder(folder);
  return {load_split(path, "train"), load_split(path, "t10k")};
}

std::vector<fs::path> fashion_mnist_files(const std::string& folder) {
  std::vector<fs::path> files;
  for (const char* split : {"train", "t10k"}) {
    for (const char* part : {kImages, kLabels}) {
      for (const char* packing : {"", ".gz"}) {
        files.push_back(chosen_folder(folder) / fmt::format("{}{}{}", split, part, packing));
      }
    }
  }
  return files;
}

double accuracy(const Function& count_correct, const std::vector<Tensor>& split,
                int64_t batch_size) {
  Batches batches(split, {.batch_size = batch_size, .shuffle = false});
  double correct = 0;
  for (const std::vector<Tensor>& batch : batches.epoch(0)) {
    correct += count_correct(batch)[0].item<double>();
  }
  return correct / static_cast<double>(split[1].size());
}

}  // namespace samples
