// What cuDNN needs to know of a GPU to plan for it, from NVIDIA's data sheets.
#pragma once

#include <weft/runtime/cuda/cudnn.h>

#include <dlfcn.h>
#include <fmt/format.h>

namespace bench {

struct DescribedGpu {
  const char* name;
  int architecture;
  int multiprocessors;
  int clock_khz;
  int memory_clock_khz;
  int l2_bytes;
  int shared_bytes;  ///< The most for one block.
  int pci_id;

  /// Null in a build without cuDNN.
  std::unique_ptr<weft::detail::cuda::Cudnn> cudnn() const {
    // Its engines for attention want the driver's library, though only to run. The toolkit has a
    // stub of that.
    if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) dlopen(WEFT_CUDA_DRIVER_STUB, RTLD_LAZY);
    const std::string description = fmt::format(
        R"({{"deviceName": "{}", "deviceVer": {}, "multiProcessorCount": {}, "smClockRateKHz": {},
          "memClockRateKHz": {}, "l2CacheSize": {}, "maxSharedMemoryPerBlockOptin": {},
          "pciDeviceId": {}, "totalGlobalMem": 85000000000, "driverVer": 13000, "cudaDeviceId": 0,
          "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64],
          "regsPerBlock": 65536, "maxRegistersPerSM": 65536, "warpSize": 32, "maxCtasPerSM": 32,
          "maxSharedMemoryPerBlock": 49152, "reservedSharedMemoryPerBlock": 1024,
          "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048, "isTccDriver": 0,
          "supportCoopLaunch": 1}})",
        name, 10 * architecture, multiprocessors, clock_khz, memory_clock_khz, l2_bytes,
        shared_bytes, pci_id);
    return weft::detail::cuda::cudnn_for(description, architecture);
  }
};

constexpr DescribedGpu kA100{
    "NVIDIA A100-SXM4-80GB", 80, 108, 1'410'000, 1'593'000, 40 << 20, 163 << 10, 0x20b2};
constexpr DescribedGpu kH100{
    "NVIDIA H100 80GB HBM3", 90, 132, 1'980'000, 2'619'000, 50 << 20, 227 << 10, 0x2330};

}  // namespace bench
