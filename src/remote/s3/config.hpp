#pragma once

// AWS's conventions: an option comes before an environment variable, and that before the profile.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <levada/remote/storage.hpp>

namespace levada::detail::remote {

/// A missing name has an empty value.
struct named_values {
  [[nodiscard]] std::string operator[](std::string_view name) const {
    const auto found = values.find(name);
    return found != values.end() ? found->second : std::string();
  }

  std::map<std::string, std::string, std::less<>> values;
};

class aws_config {
 public:
  /// Keeps the options, and the environment as it is now.
  explicit aws_config(const remote_options& options);

  /// Reads the config and credentials files. It blocks. Throws `usage_error` for a bad setting.
  void load();

  /// The rest is for after `load`.
  [[nodiscard]] const named_values& options() const noexcept { return options_; }
  [[nodiscard]] const named_values& environment() const noexcept { return environment_; }

  [[nodiscard]] std::string profile_name() const;
  /// Throws `usage_error` if there is none, unless it is "default".
  [[nodiscard]] named_values profile(const std::string& name) const;

  [[nodiscard]] std::string region() const;
  /// Where the objects of `bucket` are, without a slash at the end.
  [[nodiscard]] std::string bucket_url(const std::string& bucket, const std::string& region) const;
  [[nodiscard]] std::string sts_url() const;
  [[nodiscard]] std::string instance_url() const;
  /// Empty outside a container. Throws `usage_error` for one that must not get its token.
  [[nodiscard]] std::string container_url() const;

 private:
  void read_file(const std::string& path, std::string_view prefix);
  /// `service` is "s3" or "sts". Empty for AWS's own.
  [[nodiscard]] std::string endpoint(const std::string& service) const;

  named_values options_;
  named_values environment_;
  std::map<std::string, named_values> sections_;  // By "profile NAME" or "services NAME".
};

/// Whether `text` can be a region, or a part of a host's name.
bool is_plain_label(std::string_view text) noexcept;

}  // namespace levada::detail::remote
