// Stands in for the module in a build without it.

#include <levada/base/error.hpp>
#include <levada/image/decode.hpp>

#include "image/contact_sheet.hpp"

namespace levada {
namespace {

[[noreturn]] void refuse_images() {
  throw usage_error(
      "this build of Levada has no images; install libjpeg-turbo, libspng, libwebp and Highway, "
      "and build it with -Dimage=enabled");
}

}  // namespace

detail::image_adaptor decode_image(std::string /*column*/, const image_options& /*options*/) {
  refuse_images();
}

reader<record> detail::image_adaptor::attach(const reader<record>& /*source*/) const {
  static_cast<void>(settings_);
  refuse_images();
}

detail::images::contact_sheet detail::images::make_contact_sheet(
    std::span<const record> /*records*/, const sheet_options& /*options*/) {
  refuse_images();
}

}  // namespace levada
