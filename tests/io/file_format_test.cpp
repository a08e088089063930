#include "io/zip_bytes.h"
#include "support/helpers.h"

namespace weft {
namespace {

using namespace std::string_literals;

TEST(FileFormat, EveryReaderNamesAFileFromTorchSaveAndItsConversion) {
  const TemporaryFolder folder;
  for (const std::string& contents :
       {zip_bytes({{"model/data.pkl", "\x80\2}."}, {"model/version", "3\n"}}),
        "\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\2M\xe9\3."s}) {
    const std::filesystem::path path = folder.write("Al's\n\xff.pt", contents);
    for (const std::string& error :
         {error_of([&] { load_safetensors(path); }), error_of([&] { load_checkpoint(path); }),
          error_of([&] { load_safetensors_metadata(path); }), error_of([&] { load_npy(path); }),
          error_of([&] { load_npz(path); }), error_of([&] { load_idx(path); }),
          error_of([&] { load_csv(path); })}) {
      EXPECT_THAT(error, testing::HasSubstr("a PyTorch file from torch.save"));
      EXPECT_THAT(error, testing::HasSubstr(R"(/Al\x27s\x0a\udcff.pt', map_location='cpu')"));
    }
  }
}

TEST(FileFormat, AnotherReadersFileNamesThatReader) {
  const TemporaryFolder folder;
  save_npy(folder / "npy", counting({2}));
  save_safetensors(folder / "safetensors", {});
  EXPECT_ERROR(load_npz(folder / "npy"), "which load_npy reads");
  EXPECT_ERROR(load_npy(folder / "safetensors"), "which load_safetensors reads");
  EXPECT_ERROR(load_safetensors(folder.write("npz", zip_bytes({{"a.npy", ""}}))),
               "which load_npz reads");
  EXPECT_ERROR(load_npz(folder.write("lfs", "version 1\noid sha256:0\n")), "Git LFS pointer");
}

TEST(FileFormat, AHeadersLengthMaySpellAnotherSignature) {
  const TemporaryFolder folder;
  for (const uint64_t length : {uint64_t{'{'}, uint64_t{0x088B1F}}) {
    const std::string file = zip_fields(8, {length}) + "{}" + std::string(length - 2, ' ');
    EXPECT_TRUE(load_safetensors(folder.write("a", file)).empty()) << length;
  }
}

}  // namespace
}  // namespace weft
