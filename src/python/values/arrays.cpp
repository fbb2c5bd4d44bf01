#include "python/values/arrays.hpp"

#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "data/support.hpp"

namespace levada::python {
namespace {

nb::dlpack::dtype dlpack_type(dtype element) {
  using code = nb::dlpack::dtype_code;
  const code kind = element == dtype::boolean    ? code::Bool
                    : element == dtype::bfloat16 ? code::Bfloat
                    : detail::is_real(element)   ? code::Float
                    : element >= dtype::uint8    ? code::UInt
                                                 : code::Int;
  return {static_cast<std::uint8_t>(kind), static_cast<std::uint8_t>(8 * detail::width_of(element)),
          1};
}

/// nanobind shows 64-bit integers as `long long`, which NumPy tells apart from its own int64.
const char* format_of_longs(dtype element) noexcept {
  static_assert(sizeof(long) == sizeof(std::int64_t));
  return element == dtype::int64 ? "l" : element == dtype::uint64 ? "L" : nullptr;
}

template <class T>
concept integer = std::integral<T> && !std::same_as<T, bool>;

/// In a loop that the compiler vectorises. False unless both are integers and every value fits.
template <class From, class To>
bool convert_integers(const std::byte* source, std::byte* target, std::size_t count) {
  if constexpr (integer<From> && integer<To>) {
    From lost = 0;
    for (std::size_t index = 0; index < count; ++index) {
      const auto wide = detail::load<From>(source + (index * sizeof(From)));
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is an int8.
      const auto narrow = static_cast<To>(wide);
      std::memcpy(target + (index * sizeof(To)), &narrow, sizeof(To));
      lost |= static_cast<From>(static_cast<From>(narrow) ^ wide);
      if constexpr (std::is_signed_v<From> != std::is_signed_v<To>) {
        lost |= static_cast<From>((wide < From{}) != (narrow < To{}));
      }
    }
    return lost == 0;
  } else {
    return false;
  }
}

/// The deleter by which borrowed memory is known.
struct lender {
  std::shared_ptr<const void> owner;
  void operator()(const void* /*unused*/) noexcept { owner.reset(); }
};

template <class... Framework>
nb::object array_for(const tensor_view& numbers) {
  using owner = std::shared_ptr<const void>;
  static std::max_align_t nothing;  // Some libraries refuse a null pointer, even to no numbers.
  const nb::capsule kept(new owner(numbers.owner),
                         [](void* held) noexcept { delete static_cast<owner*>(held); });
  const std::vector<std::size_t> shape(numbers.shape.begin(), numbers.shape.end());
  const bool on_host = numbers.device.is_host();
  return nb::cast(nb::ndarray<Framework...>(
      numbers.data == nullptr && on_host ? &nothing : numbers.data, shape.size(), shape.data(),
      kept, numbers.strides.data(), dlpack_type(detail::storage_of(numbers.element)),
      on_host ? nb::device::cpu::value : nb::device::cuda::value, numbers.device.index));
}

}  // namespace

std::optional<foreign_array> foreign_array::of(nb::handle value) {
  foreign_array found{};
  const bool may_be_one =
      PyObject_CheckBuffer(value.ptr()) != 0 || nb::hasattr(value, "__dlpack__");
  // The numbers alone would lose a masked array's mask, and NumPy shows a time as its bytes.
  const std::string_view type = Py_TYPE(value.ptr())->tp_name;
  if (!may_be_one || type.starts_with("Masked") ||
      (type.starts_with("pyarrow") && type.ends_with("Scalar")) || type == "numpy.timedelta64" ||
      type == "numpy.datetime64" || !nb::try_cast(value, found.source)) {
    return std::nullopt;
  }
  for (auto each = dtype::boolean; each <= dtype::bfloat16;
       each = static_cast<dtype>(static_cast<int>(each) + 1)) {
    if (detail::is_number(each) && dlpack_type(each) == found.source.dtype()) {
      found.element = each;
      found.shape.assign(found.source.shape_ptr(), found.source.shape_ptr() + found.source.ndim());
      return found;
    }
  }
  return std::nullopt;
}

record_batch as_borrowed(const record_batch& batch) {
  return {batch.schema(), detail::each_column(batch, [](const column& each) {
            column_parts parts = each.parts();
            parts.for_each_buffer([](buffer& bytes) {
              if (!bytes.empty()) {
                bytes =
                    buffer::wrap(bytes.data(), bytes.size(), {bytes.data(), lender{bytes.owner()}});
              }
            });
            return column(each.name(), std::move(parts), detail::trusted{});
          })};
}

bool is_borrowed(const tensor_view& numbers) noexcept {
  return std::get_deleter<lender>(numbers.owner) != nullptr;
}

nb::object exported_array(const tensor_view& numbers) {
  return is_borrowed(numbers) ? array_for<nb::array_api, nb::ro>(numbers)
                              : array_for<nb::array_api>(numbers);
}

nb::object numpy_array(const tensor_view& numbers) {
  nb::object array =
      is_borrowed(numbers) ? array_for<nb::numpy, nb::ro>(numbers) : array_for<nb::numpy>(numbers);
  const char* const format = format_of_longs(numbers.element);
  return format != nullptr ? array.attr("view")(format) : array;
}

int fill_buffer(const tensor_view& numbers, Py_buffer* view, int flags) {
  const int status = PyObject_GetBuffer(exported_array(numbers).ptr(), view, flags);
  if (const char* const format = format_of_longs(numbers.element);
      format && status == 0 && view->format) {
    view->format = const_cast<char*>(format);
  }
  return status;
}

std::optional<dtype> common_number(dtype left, dtype right) noexcept {
  const auto counts = [](dtype type) { return detail::is_number(type) && type != dtype::boolean; };
  if (!counts(left) || !counts(right)) {
    return std::nullopt;
  }
  if (detail::is_real(left) || detail::is_real(right)) {
    return left == right ? left : dtype::float64;
  }
  return left == right                                     ? left
         : left == dtype::uint64 || right == dtype::uint64 ? dtype::uint64
                                                           : dtype::int64;
}

void convert_numbers(const std::byte* source, dtype from, std::byte* target, dtype to,
                     std::size_t count, std::string_view column) {
  const std::size_t from_width = detail::width_of(from);
  const std::size_t to_width = detail::width_of(to);
  if (from == to) {
    std::copy_n(source, count * to_width, target);
    return;
  }
  const auto as_integers = [&]<class From>(From /*zero*/) {
    return detail::visit_number(to, [&](auto zero) {
      return convert_integers<From, decltype(zero)>(source, target, count);
    });
  };
  if (detail::visit_number(from, as_integers)) {
    return;
  }
  for (; count != 0; --count, source += from_width, target += to_width) {
    if (!detail::is_real(from) || !detail::is_real(to)) {
      detail::exact_number(source, from, to, target, column);
      continue;
    }
    const double value = detail::visit_number(
        from, [&]<class T>(T /*zero*/) { return static_cast<double>(detail::load<T>(source)); });
    const double rounded = detail::visit_number(to, [&]<class T>(T /*zero*/) {
      const auto narrow = static_cast<T>(value);
      std::memcpy(target, &narrow, sizeof(T));
      return static_cast<double>(narrow);
    });
    const bool vanishes = to == dtype::float16 && rounded == 0 && value != 0;
    if (vanishes || (std::isinf(rounded) && !std::isinf(value))) {
      throw data_error(fmt::format("column {} is {}, which cannot hold {}",
                                   detail::in_quotes(column), to_string(to), value));
    }
  }
}

}  // namespace levada::python
