// The baseline on an NVIDIA GPU: `cudaMemcpy`.
#include "perf/cuda_support.cuh"
#include "perf/transfers.h"

namespace perf {
namespace {

class CudaMover final : public Mover {
public:
  explicit CudaMover(Bytes &data) : host(data), device(allocate<unsigned char>(data.size())) {}

  void upload() override {
    check(cudaMemcpy(device.get(), host.data(), host.size(), cudaMemcpyHostToDevice));
    // It returns once the last bytes are in the driver's buffer.
    check(cudaStreamSynchronize(nullptr));
  }
  void download() override {
    check(cudaMemcpy(host.data(), device.get(), host.size(), cudaMemcpyDeviceToHost));
  }

private:
  Bytes &host;
  Memory<unsigned char> device;
};

} // namespace

std::unique_ptr<Mover> makeCudaMover(Bytes &data, int device) {
  check(cudaSetDevice(device));
  return std::make_unique<CudaMover>(data);
}

} // namespace perf
