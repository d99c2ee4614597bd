// A Python module whose kernels work on NumPy's arrays, and share the device's memory with CuPy or
// PyTorch through DLPack. docs/python.md says how to build and use it.
#include <gpuc/gpuc.hpp>

#include <dlpack/dlpack.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <memory>

namespace py = pybind11;

namespace {

/// One step of diffusion along a rod whose ends keep their values.
void diffuse(gpuc::view<double> cells, gpuc::buffer<double> &change) {
  const gpuc::range inner{1, std::max<std::size_t>(cells.size(), 2) - 1};
  gpuc::parallel_for(inner, [&](std::int64_t i) {
    change[i] = 0.25 * (cells[i - 1] - 2 * cells[i] + cells[i + 1]);
  });
  gpuc::parallel_for(inner, [&](std::int64_t i) { cells[i] += change[i]; });
}

/// Returns where this thread's kernels run, in DLPack's terms.
DLDevice ownDevice() {
  const std::string name = gpuc::device_name();
  if (name.rfind("cpu", 0) == 0)
    return {kDLCPU, 0};
  return {name.rfind("cuda", 0) == 0 ? kDLCUDA : kDLROCM, gpuc::current_device()};
}

/// A NumPy array that stays on the device for as long as this lives. Python may still use it.
class Rod {
public:
  explicit Rod(py::array_t<double, py::array::c_style> values)
      : array(std::move(values)), cells(array.mutable_data(), array.size()), keep(cells),
        change(cells.size(), gpuc::uninitialized) {}

  void step() { diffuse(cells, change); }
  [[nodiscard]] double heat() const {
    return gpuc::reduce(cells.size(), 0.0, std::plus<>(), [&](std::int64_t i) { return cells[i]; });
  }

private:
  friend class Loan;

  py::array_t<double, py::array::c_style> array;
  gpuc::view<double> cells;
  gpuc::resident keep;
  gpuc::buffer<double> change;
};

/// The device's copy of a rod, while another library has it.
class Loan {
public:
  static py::capsule of(const py::object &rod) {
    auto loan = std::make_unique<Loan>(rod);
    // The borrower has streams of its own.
    gpuc::wait_for_device();
    py::capsule capsule(&loan->tensor, "dltensor", [](PyObject *ending) {
      // A borrower renames the capsule, and calls the deleter itself.
      if (PyCapsule_IsValid(ending, "dltensor") != 0)
        end(static_cast<DLManagedTensor *>(PyCapsule_GetPointer(ending, "dltensor")));
    });
    loan.release(); // NOLINT(bugprone-unused-return-value): the capsule owns it now.
    return capsule;
  }

  explicit Loan(const py::object &lender)
      : rod(lender), accessor(gpuc::native_write(rod.cast<Rod &>().cells)),
        length(static_cast<std::int64_t>(accessor.size())),
        tensor{
            {accessor.data(), ownDevice(), 1, {kDLFloat, 64, 1}, &length, nullptr, 0}, this, end} {}

private:
  // NOLINTNEXTLINE(bugprone-exception-escape): a deleter cannot fail, so an error ends the process.
  static void end(DLManagedTensor *tensor) noexcept {
    const py::gil_scoped_acquire lock;
    gpuc::wait_for_device();
    delete static_cast<Loan *>(tensor->manager_ctx);
  }

  py::object rod;
  gpuc::native_accessor<double> accessor;
  std::int64_t length;
  DLManagedTensor tensor;
};

/// Takes an array of any library that speaks DLPack, where it lies.
void diffuseInPlace(const py::object &array, int steps) {
  const py::capsule capsule = array.attr("__dlpack__")();
  const DLTensor &tensor = capsule.get_pointer<DLManagedTensor>()->dl_tensor;
  if (tensor.ndim != 1 || tensor.dtype.code != kDLFloat || tensor.dtype.bits != 64 ||
      tensor.dtype.lanes != 1 || (tensor.strides && tensor.shape[0] > 1 && tensor.strides[0] != 1))
    throw py::type_error("the array must be a contiguous row of float64");
  auto *first = reinterpret_cast<double *>(static_cast<char *>(tensor.data) + tensor.byte_offset);
  const auto run = [steps](gpuc::view<double> cells) {
    gpuc::buffer<double> change(cells.size(), gpuc::uninitialized);
    for (int step = 0; step < steps; ++step)
      diffuse(cells, change);
  };
  if (tensor.device.device_type == kDLCPU)
    return run(gpuc::view(first, tensor.shape[0]));
  if (const DLDevice own = ownDevice();
      tensor.device.device_type != own.device_type || tensor.device.device_id != own.device_id)
    throw py::value_error("the array is not on " + gpuc::device_name() + ", where kernels run");
  const gpuc::native_memory memory(first, tensor.shape[0]);
  run(memory.view());
}

} // namespace

PYBIND11_MODULE(diffusion, module) {
  module.def("device_name", gpuc::device_name);
  module.def("diffuse", diffuseInPlace, py::arg("array"), py::arg("steps"));
  py::class_<Rod>(module, "Rod")
      // A converted array would be a copy, which the caller never sees.
      .def(py::init<py::array_t<double, py::array::c_style>>(), py::arg("array").noconvert())
      .def("step", &Rod::step)
      .def("heat", &Rod::heat)
      .def(
          "__dlpack__", [](const py::object &rod, const py::object &) { return Loan::of(rod); },
          py::arg("stream") = py::none())
      .def("__dlpack_device__", [](const Rod &) {
        const DLDevice device = ownDevice();
        return std::pair<int, int>(device.device_type, device.device_id);
      });
}
