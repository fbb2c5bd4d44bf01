// Arrow's PyCapsule protocol.

#include <cstring>
#include <memory>

#include <nanobind/stl/optional.h>

#include <levada/data/arrow.hpp>
#include <levada/reader/detail/failures.hpp>

#include "python/errors.hpp"
#include "python/module.hpp"
#include "python/values/arrays.hpp"

namespace levada::python {
namespace {

template <class T>
constexpr const char* capsule_name = std::same_as<T, ArrowSchema>  ? "arrow_schema"
                                     : std::same_as<T, ArrowArray> ? "arrow_array"
                                                                   : "arrow_array_stream";

/// A capsule with an empty `T`, which it releases unless a consumer has taken that.
template <class T>
nb::capsule new_capsule() {
  return {new T{}, capsule_name<T>, [](void* held) noexcept {
            const std::unique_ptr<T> owned(static_cast<T*>(held));
            if (owned->release != nullptr) {
              owned->release(owned.get());
            }
          }};
}

template <class T>
T* inside(nb::handle capsule) {
  void* const held = PyCapsule_GetPointer(capsule.ptr(), capsule_name<T>);
  if (held == nullptr) {
    throw nb::python_error();
  }
  return static_cast<T*>(held);
}

/// The one member of a struct, in a capsule of its own.
template <class T>
nb::capsule only_child(nb::handle parent) {
  nb::capsule child = new_capsule<T>();
  T& source = *inside<T>(parent)->children[0];
  *inside<T>(child) = source;
  source.release = nullptr;
  return child;
}

nb::tuple export_batch(const record_batch& batch) {
  const nb::capsule layout = new_capsule<ArrowSchema>();
  const nb::capsule array = new_capsule<ArrowArray>();
  to_arrow(batch, inside<ArrowArray>(array), inside<ArrowSchema>(layout));
  return nb::make_tuple(layout, array);
}

/// A consumer may call the stream on any thread, with or without the GIL.
nb::capsule export_stream(nb::handle batches) {
  nb::capsule stream = new_capsule<ArrowArrayStream>();
  const auto next = [iterator = held(nb::iter(batches))]() -> std::optional<record_batch> {
    const with_gil gil;
    try {
      const nb::object batch = call(nb::builtins()["next"], iterator.get(), nb::none());
      return batch.is_none() ? std::nullopt : std::optional(nb::cast<const record_batch&>(batch));
    } catch (...) {
      std::rethrow_exception(detail::cause_of(current_failure()));
    }
  };
  to_arrow(next, inside<ArrowArrayStream>(stream));
  return stream;
}

/// A producer may need the GIL to release an array, and the runtime's threads must not wait for it.
void release_as_errand(ArrowArray& array) {
  if (array.release == nullptr) {
    return;
  }
  array.private_data = new ArrowArray(array);
  array.release = [](ArrowArray* proxy) {
    proxy->release = nullptr;
    post_errand([original = static_cast<ArrowArray*>(proxy->private_data)] {
      original->release(original);
      delete original;
    });
  };
}

record_batch import_batch(nb::handle layout, nb::handle array) {
  release_as_errand(*inside<ArrowArray>(array));
  return as_borrowed(from_arrow(inside<ArrowArray>(array), inside<ArrowSchema>(layout)));
}

/// The batches of an Arrow stream, for one of Python's threads.
class arrow_batches {
 public:
  explicit arrow_batches(nb::handle capsule) {
    ArrowArrayStream& given = *inside<ArrowArrayStream>(capsule);
    if (given.release == nullptr) {
      throw usage_error("this Arrow stream has been read before");
    }
    ArrowArrayStream proxy{
        .get_schema =
            [](ArrowArrayStream* self, ArrowSchema* out) {
              return original(self)->get_schema(original(self), out);
            },
        .get_next =
            [](ArrowArrayStream* self, ArrowArray* out) {
              const int code = original(self)->get_next(original(self), out);
              if (code == 0) {
                release_as_errand(*out);
              }
              return code;
            },
        .get_last_error =
            [](ArrowArrayStream* self) { return original(self)->get_last_error(original(self)); },
        .release =
            [](ArrowArrayStream* self) {
              const std::unique_ptr<ArrowArrayStream> owned(original(self));
              owned->release(owned.get());
              self->release = nullptr;
            },
        .private_data = new ArrowArrayStream(given)};
    given.release = nullptr;
    next_ = detail::arrow_batches(&proxy);
  }

  std::optional<record_batch> next() const {
    const without_gil released;
    const std::optional<record_batch> batch = next_();
    return batch ? std::optional(as_borrowed(*batch)) : std::nullopt;
  }

 private:
  static ArrowArrayStream* original(ArrowArrayStream* proxy) noexcept {
    return static_cast<ArrowArrayStream*>(proxy->private_data);
  }

  std::function<std::optional<record_batch>()> next_;
};

record_batch import_table(nb::handle capsule) {
  const arrow_batches batches(capsule);
  std::vector<record_batch> parts;
  while (std::optional<record_batch> each = batches.next()) {
    parts.push_back(std::move(*each));
  }
  return parts.empty()       ? record_batch()
         : parts.size() == 1 ? parts.front()
                             : record_batch::concat(parts);
}

}  // namespace

void bind_arrow(nb::module_& module, nb::class_<record_batch>& batches,
                nb::class_<column>& columns) {
  // The protocol lets a producer ignore the schema that is asked for.
  const auto requested = nb::arg("requested_schema") = nb::none();
  batches
      .def(
          "__arrow_c_array__",
          [](const record_batch& self, nb::handle /*requested*/) { return export_batch(self); },
          requested)
      .def("__arrow_c_schema__",
           [](const record_batch& self) -> nb::object {
             return export_batch(record_batch::from_records({}, self.schema()))[0];
           })
      .def(
          "__arrow_c_stream__",
          [](nb::handle self, nb::handle /*requested*/) {
            return export_stream(nb::make_tuple(self));
          },
          requested);
  columns.def(
      "__arrow_c_array__",
      [](const column& self, nb::handle /*requested*/) {
        const nb::tuple whole = export_batch({self});
        return nb::make_tuple(only_child<ArrowSchema>(whole[0]), only_child<ArrowArray>(whole[1]));
      },
      requested);
  nb::class_<arrow_batches>(module, "ArrowBatches")
      .def(nb::init<nb::handle>())
      .def("next", &arrow_batches::next);
  module.def("export_stream", &export_stream);
  module.def("import_batch", &import_batch);
  module.def("import_table", &import_table);
}

}  // namespace levada::python
