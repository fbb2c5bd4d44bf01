// The readers and writers, with the options that the catalog of formats gives each.

#include <deque>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <fmt/format.h>

#include <levada/formats/file_options.hpp>
#include <levada/formats/folders.hpp>
#include <levada/formats/in_memory.hpp>
#include <levada/formats/streamed.hpp>
#include <levada/remote/storage.hpp>

#include "formats/writing/write_stream.hpp"
#include "program/catalog/catalog.hpp"
#include "python/chain.hpp"
#include "python/module.hpp"
#include "python/operation.hpp"
#include "python/stages/support.hpp"
#include "python/values/entries.hpp"

namespace levada::python {
namespace {

struct shared_storage {
  std::shared_ptr<storage> store;
};

const detail::format_entry& entry_named(const std::string& name) {
  const detail::format_entry* const found =
      name == "images" ? &detail::image_folders_entry() : detail::format_named(name);
  if (found == nullptr) {
    throw usage_error("there is no format " + name);
  }
  return *found;
}

/// The package has checked each value against its kind.
detail::settings settings_of(const nb::dict& options) {
  detail::settings given;
  for (const auto [key, value] : options) {
    const std::string name = string_of(key);
    if (PyBool_Check(value.ptr())) {
      given.set(name, value.is(Py_True));
    } else if (PyLong_Check(value.ptr())) {
      given.set(name, nb::cast<std::uint64_t>(value));
    } else if (PyList_Check(value.ptr())) {
      given.set(name, strings_of(value));
    } else {
      given.set(name, string_of(value));
    }
  }
  return given;
}

chain read_format(const std::string& format, const paths& files, const nb::dict& options) {
  const detail::settings given = settings_of(options);
  const detail::format_entry& entry = entry_named(format);
  const without_gil released;  // It looks the files up.
  return entry.read(files, given);
}

/// The plan views its settings.
task<write_summary> write_records(const detail::format_entry& format, reader<record> source,
                                  std::string path, detail::settings given,
                                  std::shared_ptr<storage> on, open_options where) {
  detail::output_plan plan = format.plan_output(std::move(path), given);
  if (on) {
    plan.target = std::move(on);
  }
  task<write_summary> writing = detail::write_stream(source, std::move(plan), where, {});
  co_return co_await std::move(writing);
}

operation start_writing(const std::string& format, const chain& source, nb::handle path,
                        const nb::dict& options, const std::optional<shared_storage>& on,
                        std::optional<std::uint64_t> memory_limit) {
  return operation_for(
      write_records(entry_named(format), source.records("a writer"), string_of(path),
                    settings_of(options), on ? on->store : nullptr,
                    {.memory_limit = memory_limit.value_or(automatic)}),
      [](const write_summary& written) -> nb::object {
        return nb::make_tuple(written.records, written.files, written.bytes);
      });
}

/// `options` has those that were given.
shared_storage make_remote_storage(const nb::dict& options) {
  remote_options made;
  std::deque<std::string> texts;  // What `made` views.
  const auto read = [&]<class T>(const char* name, T& member) {
    if (!options.contains(name)) {
      return;
    }
    const nb::object given = options[name];
    if constexpr (std::same_as<T, std::string_view>) {
      member = texts.emplace_back(string_of(given));
    } else if constexpr (std::same_as<T, duration>) {
      member = from_seconds(nb::cast<double>(given));
    } else {
      member = nb::cast<std::conditional_t<std::same_as<T, natural>, std::uint64_t, bool>>(given);
    }
  };
  const std::vector<std::string> headers = strings_of(nb::object(options["http_headers"]));
  made.http_headers = headers;
  read("cache_folder", made.cache_folder);
  read("cache_bytes", made.cache_bytes);
  read("attempts", made.attempts);
  read("backoff", made.backoff);
  read("idle_timeout", made.idle_timeout);
  read("requests", made.requests);
  read("ca_file", made.ca_file);
  read("endpoint", made.endpoint);
  read("region", made.region);
  read("profile", made.profile);
  read("access_key", made.access_key);
  read("secret_key", made.secret_key);
  read("session_token", made.session_token);
  read("anonymous", made.anonymous);
  read("path_style", made.path_style);
  read("part_bytes", made.part_bytes);
  return {remote_storage(made)};
}

task<std::vector<std::string>> find_classes(paths folders, std::vector<std::string> endings,
                                            std::uint64_t class_depth) {
  const folder_options options{.endings = endings, .class_depth = class_depth};
  task<std::vector<std::string>> finding = image_classes(folders, options);
  co_return co_await std::move(finding);
}

operation start_finding_classes(const paths& folders, nb::handle endings,
                                std::uint64_t class_depth) {
  return operation_for(find_classes(folders, strings_of(endings), class_depth),
                       [](const std::vector<std::string>& found) -> nb::object {
                         nb::list names;
                         for (const std::string& each : found) {
                           names.append(text_object(each));
                         }
                         return names;
                       });
}

paths streamed_items(const chain& chunks, const std::string& name) {
  const auto to_bytes = [](item&& chunk) {
    auto* const string = chunk.get_if<item_string>();
    if (string == nullptr) {
      throw usage_error(fmt::format("streamed needs bytes or str, but got {}", chunk.what()));
    }
    return std::move(string->bytes);
  };
  return levada::streamed(converted(chunks.items(), to_bytes), name);
}

chain list_paths(const paths& files) {
  const without_gil released;
  return converted(levada::list_files(files),
                   [](std::string&& path) { return item{item_string{std::move(path)}}; });
}

}  // namespace

void bind_files(nb::module_& module) {
  nb::class_<shared_storage>(module, "Storage")
      .def("__init__", [](shared_storage* self, const nb::dict& options) {
        new (self) shared_storage(make_remote_storage(options));
      });
  nb::class_<paths>(module, "Files")
      .def("shard", [](const paths& self, std::uint64_t rank,
                       std::uint64_t world) { return self.shard(rank, world); })
      .def("on", [](const paths& self, const shared_storage& on) { return self.on(on.store); });
  module.def("paths", [](nb::handle entries) { return paths(strings_of(entries)); });
  module.def("in_memory", [](nb::handle data, const std::string& name) {
    return in_memory(string_of(data), name);
  });
  module.def("streamed", &streamed_items);
  module.def("list_files", &list_paths);
  module.def("image_classes", &start_finding_classes);
  module.def("read", &read_format);
  module.def("write", &start_writing);
  module.attr("everything") = everything.value();
}

}  // namespace levada::python
