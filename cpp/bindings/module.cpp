// The Python module. Each binding checks its arrays' types and shapes, releases the GIL, and calls
// a kernel.
#include "bindings/arrays.hpp"

#if defined(__unix__) || defined(__APPLE__)
#include <pthread.h>
#endif

#include "core/cpu.hpp"

namespace rankfill {
void bind_indexes(py::module_& m);
void bind_entries(py::module_& m);
void bind_dense(py::module_& m);
void bind_images(py::module_& m);
void bind_tables(py::module_& m);
}  // namespace rankfill

PYBIND11_MODULE(RANKFILL_MODULE, m) {
  using namespace rankfill;
#if defined(__unix__) || defined(__APPLE__)
  pthread_atfork(release_workers, nullptr, nullptr);
#endif
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const std::range_error& cause) {
      PyErr_SetString(PyExc_FloatingPointError, cause.what());
    }
  });

#ifdef _OPENMP
  m.attr("openmp") = true;
#else
  m.attr("openmp") = false;
#endif
  m.attr("compiler") = RANKFILL_COMPILER;
  m.attr("eigen") = EIGEN_VERSION_STRING;
  m.def("cpu_has_avx2", cpu_has_avx2);
  m.def("cpu_has_avx512", cpu_has_avx512);
  m.def("openmp_threads", openmp_threads);
  m.def("recycle", [](bool active) { recycler.set_active(active); });
  m.def("set_threads", [](int threads) { context.threads = threads; });

  bind_indexes(m);
  bind_entries(m);
  bind_dense(m);
  bind_images(m);
  bind_tables(m);
}
