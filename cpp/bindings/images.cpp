// Kernels over the patches of an image.
#include "bindings/arrays.hpp"
#include "kernels.hpp"

namespace rankfill {
namespace {

Image image_of(py::handle object, Size size) {
  const py::array array = array_of<float>(object, 3);
  require(array.flags() & py::array::c_style, "a kernel got a strided image");
  const Image image{static_cast<const float*>(array.data()), array.shape(0), array.shape(1),
                    array.shape(2)};
  require(size >= 1 && size <= std::min(image.height, image.width) && image.channels > 0,
          "a patch is larger than its image");
  require(image.height * image.width <= INT32_MAX, "the image has too many pixels");
  return image;
}

void require_inside(const Image& image, const std::int32_t* corners, Size count, Size size) {
  const auto inside = [&](std::int32_t corner) {
    const auto width = std::int32_t(image.width);
    return corner >= 0 && corner / width + size <= image.height && corner % width + size <= width;
  };
  require(std::all_of(corners, corners + count, inside), "a patch lies outside its image");
}

py::object py_match_patches(py::object pixels, py::array corners, Size size, Size reach,
                            Size count) {
  const Image image = image_of(pixels, size);
  const auto* from = vector_of<std::int32_t>(corners, corners.size());
  require_inside(image, from, corners.size(), size);
  const auto choices = [&](Size side) { return std::min(reach, side - size) + 1; };
  require(reach >= 0 && count >= 1 && count <= choices(image.height) * choices(image.width),
          "a group is larger than its neighbourhood");
  py::array_t<std::int32_t> groups({Size(corners.size()), count});
  const auto view = matrix_of<std::int32_t>(groups);
  without_gil([&] { match_patches(image, from, size, reach, view); });
  return groups;
}

py::object py_shrink_patches(py::object pixels, py::object groups, Size size, float level) {
  const Image image = image_of(pixels, size);
  const auto view = matrix_of<std::int32_t>(groups);
  require(view.cols >= 1 && level > 0, "a group is empty, or the level is not positive");
  for (Size g = 0; g < view.rows; ++g) require_inside(image, view.row(g), view.cols, size);
  py::array_t<float> out({image.height, image.width, image.channels});
  without_gil([&, to = out.mutable_data()] { shrink_patches(image, view, size, level, to); });
  return out;
}

}  // namespace

void bind_images(py::module_& m) {
  m.def("match_patches", py_match_patches, "image"_a, "corners"_a, "size"_a, "reach"_a, "count"_a);
  m.def("shrink_patches", py_shrink_patches, "image"_a, "groups"_a, "size"_a, "level"_a);
}

}  // namespace rankfill
