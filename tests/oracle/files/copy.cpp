// Loads the files that the Python packages wrote, and saves what Weft made of them.
// usage: weft_oracle_files FROM_FOLDER TO_FOLDER
// NAME.txt gets the dtypes and elements that Weft saw, or else the error that it gave.
#include <weft/io/npy.h>
#include <weft/io/npz.h>
#include <weft/io/safetensors.h>

#include <fstream>
#include <iostream>

namespace {

namespace fs = std::filesystem;
using namespace weft;

// As text, so that a fault which reading and writing share cannot cancel out.
void describe(std::ostream& out, const Tensor& tensor) {
  out << tensor.dtype() << std::hexfloat;
  if (is_float(tensor.dtype())) {
    for (const double value : tensor.to_vector<double>()) out << ' ' << value;
  } else {
    for (const int64_t value : tensor.to_vector<int64_t>()) out << ' ' << value;
  }
  out << '\n';
}

void copy_tensors(const fs::path& from, const fs::path& to, std::ostream& report) {
  if (from.extension() == ".npy") {
    const Tensor tensor = load_npy(from);
    describe(report, tensor);
    save_npy(to, tensor);
  } else if (from.extension() == ".npz") {
    const std::map<std::string, Tensor> arrays = load_npz(from);
    for (const auto& [name, array] : arrays) describe(report, array);
    save_safetensors(to, arrays);
  } else {
    const std::map<std::string, Tensor> tensors = load_safetensors(from);
    for (const auto& [name, tensor] : tensors) describe(report, tensor);
    save_safetensors(to, tensors, load_safetensors_metadata(from));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: weft_oracle_files FROM_FOLDER TO_FOLDER\n";
    return 2;
  }
  for (const fs::directory_entry& file : fs::directory_iterator(argv[1])) {
    if (file.is_directory()) continue;
    const fs::path to = argv[2] / file.path().filename();
    std::ofstream report(to.string() + ".txt");
    try {
      copy_tensors(file.path(), to, report);
    } catch (const Error& error) {
      report << "error: " << error.what() << '\n';
    }
  }
}
