// The readers and writers, with the options that the catalog of formats gives each.

#include <algorithm>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <fmt/format.h>

#include <levada/formats/file_options.hpp>
#include <levada/formats/in_memory.hpp>
#include <levada/formats/streamed.hpp>

#include "formats/writing/write_stream.hpp"
#include "program/catalog/catalog.hpp"
#include "python/chain.hpp"
#include "python/module.hpp"
#include "python/operation.hpp"
#include "python/values/entries.hpp"

namespace levada::python {
namespace {

using detail::option_kind;

const detail::format_entry& entry_named(const std::string& name) {
  const detail::format_entry* const found =
      name == "images" ? &detail::image_folders_entry() : detail::format_named(name);
  if (found == nullptr) {
    throw usage_error("there is no format " + name);
  }
  return *found;
}

const char* kind_name(option_kind kind) {
  switch (kind) {
    case option_kind::count:
    case option_kind::size:
      return "count";
    case option_kind::size_or_all:
      return "count_or_all";
    case option_kind::text:
      return "text";
    case option_kind::texts:
    case option_kind::repeated:
      return "texts";
    default:
      return "flag";
  }
}

/// For each option its name, its kind and its help.
nb::list describe_options(const std::string& format, bool writing) {
  const detail::format_entry& entry = entry_named(format);
  nb::list described;
  for (const detail::option_entry& each : writing ? entry.write_options : entry.read_options) {
    described.append(
        nb::make_tuple(std::string(each.name), kind_name(each.kind), std::string(each.help)));
  }
  return described;
}

/// The package has checked each value against its kind, and made bytes of text.
detail::settings settings_of(const nb::dict& options) {
  detail::settings given;
  for (const auto [key, value] : options) {
    const std::string name = string_of(key);
    if (PyBool_Check(value.ptr())) {
      given.set(name, value.is(Py_True));
    } else if (PyLong_Check(value.ptr())) {
      given.set(name, nb::cast<std::uint64_t>(value));
    } else if (PyList_Check(value.ptr())) {
      std::vector<std::string> texts;
      for (const nb::handle each : value) {
        texts.push_back(string_of(each));
      }
      given.set(name, std::move(texts));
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
                                  std::string path, detail::settings given, open_options where) {
  detail::output_plan plan = format.plan_output(std::move(path), given);
  task<write_summary> writing =
      detail::write_stream(source, std::move(plan), where, [](const stream_stats&) {});
  co_return co_await std::move(writing);
}

operation start_writing(const std::string& format, const chain& source, nb::handle path,
                        const nb::dict& options, std::optional<std::uint64_t> epoch,
                        std::optional<std::uint64_t> memory_limit) {
  return operation_for(
      write_records(entry_named(format), source.records("a writer"), string_of(path),
                    settings_of(options),
                    {.epoch = epoch, .memory_limit = memory_limit.value_or(automatic)}),
      [](const write_summary& written) -> nb::object {
        return nb::make_tuple(written.records, written.files, written.bytes);
      });
}

paths paths_of(const nb::list& entries) {
  std::vector<std::string> names;
  for (const nb::handle each : entries) {
    names.push_back(string_of(each));
  }
  return names;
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
  nb::class_<paths>(module, "Files")
      .def("shard", [](const paths& self, std::uint64_t rank, std::uint64_t world) {
        return self.shard(rank, world);
      });
  module.def("paths", &paths_of);
  module.def("in_memory", [](nb::handle data, const std::string& name) {
    return in_memory(string_of(data), name);
  });
  module.def("streamed", &streamed_items);
  module.def("list_files", &list_paths);
  module.def("options_of", &describe_options);
  module.def("formats", [] {
    std::vector<std::string> names{"images"};
    for (const detail::format_entry& each : detail::format_catalog()) {
      names.emplace_back(each.name);
    }
    return names;
  });
  module.def("read", &read_format);
  module.def("write", &start_writing);
  module.attr("everything") = everything.value();
}

}  // namespace levada::python
