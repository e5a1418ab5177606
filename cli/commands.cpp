#include "cli/commands.h"

#include <new>

namespace freshet {

std::vector<std::string> Arguments::all(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::string Arguments::text(std::string_view name, std::string_view otherwise) const {
  const std::vector<std::string> values = all(name);
  return values.empty() ? std::string(otherwise) : values.back();
}

uint64_t Arguments::number(std::string_view name, uint64_t otherwise, ValueKind kind, std::string_view choices) const {
  try {
    return has(name) ? parse_value(kind, text(name), choices).number : otherwise;
  } catch (const Error& error) {
    fail(Exit::usage, "{}: {}", name, error.what());
  }
}

std::optional<Duration> Arguments::duration(std::string_view name) const {
  return has(name) ? std::optional(Duration(number(name, 0, ValueKind::duration))) : std::nullopt;
}

ShownError shown_error(const std::exception& cause) {
  if (const auto* shown = dynamic_cast<const ShownError*>(&cause)) return *shown;
  if (const auto* error = dynamic_cast<const Error*>(&cause)) return {*error, {}};
  const bool is_memory = dynamic_cast<const std::bad_alloc*>(&cause) != nullptr;
  return {{Exit::failed, is_memory ? "out of memory: lower --memory, --threads or --max-files" : cause.what()}, {}};
}

}  // namespace freshet
